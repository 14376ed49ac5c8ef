"""Replay cables, hoses and tethers against a recorded motion, as rods with real constants."""

from ouro_cable.cycle import Cycle
from ouro_cable.errors import CableError, OverstretchWarning, SceneError, SolveError
from ouro_cable.replay import animate, animate_many
from ouro_cable.scene import Scene
from ouro_cable.simulation import Simulation
from ouro_cable.track import Track
from ouro_cable.tracks import Tracks

__all__ = [
    "CableError",
    "Cycle",
    "OverstretchWarning",
    "Scene",
    "SceneError",
    "Simulation",
    "SolveError",
    "Track",
    "Tracks",
    "animate",
    "animate_many",
]

"""Replay cables, hoses and tethers against a recorded motion, as rods with real constants."""

from ouro_cable.animation import animate, animate_many
from ouro_cable.errors import CableError, OverstretchWarning, SceneError, SolveError
from ouro_cable.motion.cycle import Cycle
from ouro_cable.results.answer import Extreme, extremes
from ouro_cable.results.track import Track
from ouro_cable.results.tracks import Tracks
from ouro_cable.scene.scene import Scene
from ouro_cable.simulation import Simulation
from ouro_cable.tuning import TunedCable, tune

__all__ = [
    "CableError",
    "Cycle",
    "Extreme",
    "OverstretchWarning",
    "Scene",
    "SceneError",
    "Simulation",
    "SolveError",
    "Track",
    "Tracks",
    "TunedCable",
    "animate",
    "animate_many",
    "extremes",
    "tune",
]

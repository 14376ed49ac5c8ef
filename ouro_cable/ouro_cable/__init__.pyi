from .animation import animate, animate_many
from .errors import CableError, OverstretchWarning, SceneError, SolveError
from .motion.cycle import Cycle
from .results.answer import Extreme, extremes
from .results.track import Track
from .results.tracks import Tracks
from .scene.scene import Scene
from .simulation import Simulation
from .tuning import TunedCable, tune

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

from .animation import animate, animate_many
from .checking.judging import check, judge
from .errors import CableError, OverstretchWarning, SceneError, SolveError
from .motion.cycle import Cycle
from .results.answer import Extreme, extremes
from .results.track import Track
from .results.tracks import Tracks
from .results.verdict import CableVerdict, TunedCable, Verdict
from .scene.scene import Scene
from .simulation import Simulation
from .tuning import tune

__all__ = [
    "CableError",
    "CableVerdict",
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
    "Verdict",
    "animate",
    "animate_many",
    "check",
    "extremes",
    "judge",
    "tune",
]

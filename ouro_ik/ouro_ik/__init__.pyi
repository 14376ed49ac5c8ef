from .errors import FileFormatError, IKError, MarkerSetError
from .formats.bvh import save_bvh
from .formats.error_plot import save_plot
from .formats.marker_files import load_markers, save_markers
from .formats.model_files import load_skeleton, save_skeleton
from .formats.opensim.ik_setup import Setup, load_setup
from .formats.opensim.reader import with_marker_set
from .formats.opensim.scale_setup import ScaleSetup, load_scale_setup
from .formats.opensim.scaling import ScaledModel, scale_model
from .formats.robots.joint_bag import save_bag
from .formats.robots.mapping import with_mapping
from .formats.tables import save_errors, save_poses, save_uncertainty
from .model.ball_joints import with_quaternions
from .model.markers import Markers, Repair
from .model.skeleton import Skeleton
from .solving.matching import Matching
from .solving.settings import CoordinateTask, Settings
from .solving.solution import Solution
from .solving.solver import Solver
from .trials.cleaning import clean
from .trials.fitting import fit
from .trials.trial import solve

__all__ = [
    "CoordinateTask",
    "FileFormatError",
    "IKError",
    "MarkerSetError",
    "Markers",
    "Matching",
    "Repair",
    "ScaleSetup",
    "ScaledModel",
    "Settings",
    "Setup",
    "Skeleton",
    "Solution",
    "Solver",
    "clean",
    "fit",
    "load_markers",
    "load_scale_setup",
    "load_setup",
    "load_skeleton",
    "save_bag",
    "save_bvh",
    "save_errors",
    "save_markers",
    "save_plot",
    "save_poses",
    "save_skeleton",
    "save_uncertainty",
    "scale_model",
    "solve",
    "with_mapping",
    "with_marker_set",
    "with_quaternions",
]

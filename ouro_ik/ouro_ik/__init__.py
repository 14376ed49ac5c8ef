"""Inverse kinematics for any skeleton, from motion-capture markers."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ouro_ik.errors import FileFormatError, IKError, MarkerSetError
    from ouro_ik.formats.bvh import save_bvh
    from ouro_ik.formats.error_plot import save_plot
    from ouro_ik.formats.marker_files import load_markers, save_markers
    from ouro_ik.formats.model_files import load_skeleton, save_skeleton
    from ouro_ik.formats.opensim.ik_setup import Setup, load_setup
    from ouro_ik.formats.opensim.reader import with_marker_set
    from ouro_ik.formats.opensim.scale_setup import ScaleSetup, load_scale_setup
    from ouro_ik.formats.opensim.scaling import ScaledModel, scale_model
    from ouro_ik.formats.robots.joint_bag import save_bag
    from ouro_ik.formats.robots.mapping import with_mapping
    from ouro_ik.formats.tables import save_errors, save_poses
    from ouro_ik.model.ball_joints import with_quaternions
    from ouro_ik.model.markers import Markers
    from ouro_ik.model.skeleton import Skeleton
    from ouro_ik.solving.fitting import fit
    from ouro_ik.solving.matching import Matching
    from ouro_ik.solving.settings import CoordinateTask, Settings
    from ouro_ik.solving.solution import Solution
    from ouro_ik.solving.solver import Solver
    from ouro_ik.solving.trial import solve

__all__ = [
    "CoordinateTask",
    "FileFormatError",
    "IKError",
    "MarkerSetError",
    "Markers",
    "Matching",
    "ScaleSetup",
    "ScaledModel",
    "Settings",
    "Setup",
    "Skeleton",
    "Solution",
    "Solver",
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
    "scale_model",
    "solve",
    "with_mapping",
    "with_marker_set",
    "with_quaternions",
]

# Loaded on first use, lightest first: reading markers or estimating a shape needs no Numba.
_MODULES = (
    "errors",
    "model.markers",
    "formats.marker_files",
    "formats.model_files",
    "model.ball_joints",
    "solving.settings",
    "solving.trial",
    "solving.solver",
    "solving.fitting",
    "formats.tables",
    "formats.bvh",
    "formats.error_plot",
    "formats.opensim.reader",
    "formats.opensim.ik_setup",
    "formats.opensim.scale_setup",
    "formats.opensim.scaling",
    "formats.robots.mapping",
    "formats.robots.joint_bag",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

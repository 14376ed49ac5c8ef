"""Inverse kinematics for any skeleton, from motion-capture markers."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ouro_ik.errors import FileFormatError, IKError, MarkerSetError
    from ouro_ik.formats.bvh import save_bvh
    from ouro_ik.formats.error_plot import save_plot
    from ouro_ik.formats.marker_files import load_markers, save_markers
    from ouro_ik.formats.skel.reader import load_skeleton
    from ouro_ik.formats.skel.writer import save_skeleton
    from ouro_ik.formats.tables import save_errors, save_poses
    from ouro_ik.model.ball_joints import with_quaternions
    from ouro_ik.model.markers import Markers
    from ouro_ik.model.skeleton import Skeleton
    from ouro_ik.solving.fitting import fit
    from ouro_ik.solving.matching import Matching
    from ouro_ik.solving.problem import Settings
    from ouro_ik.solving.solution import Solution
    from ouro_ik.solving.solver import Solver
    from ouro_ik.solving.tracking import solve

__all__ = [
    "FileFormatError",
    "IKError",
    "MarkerSetError",
    "Markers",
    "Matching",
    "Settings",
    "Skeleton",
    "Solution",
    "Solver",
    "fit",
    "load_markers",
    "load_skeleton",
    "save_bvh",
    "save_errors",
    "save_markers",
    "save_plot",
    "save_poses",
    "save_skeleton",
    "solve",
    "with_quaternions",
]

# Loaded on first use, lightest first: reading markers or estimating a shape needs no Numba.
_MODULES = (
    "errors",
    "model.markers",
    "formats.marker_files",
    "formats.skel.reader",
    "formats.skel.writer",
    "model.ball_joints",
    "solving.tracking",
    "solving.solver",
    "solving.fitting",
    "formats.tables",
    "formats.bvh",
    "formats.error_plot",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        modules = (import_module(f"{__name__}.{module}") for module in _MODULES)
        return next(getattr(module, name) for module in modules if hasattr(module, name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})

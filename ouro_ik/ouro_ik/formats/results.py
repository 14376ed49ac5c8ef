"""The files that a solution can be saved as."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ouro_common.outputs import FileKind
from ouro_ik.formats.bvh import save_bvh
from ouro_ik.formats.error_plot import PLOT, save_plot
from ouro_ik.formats.marker_files import MARKER_FILE, save_markers
from ouro_ik.formats.skel.writer import save_skeleton
from ouro_ik.formats.tables import save_errors, save_poses
from ouro_ik.solving.solution import Solution


class ResultFile(NamedTuple):
    usual_name: str
    kind: FileKind
    save: Callable[[Path, Solution], None]


_SKELETON = FileKind("skeleton", (".skel",), r"^\s*dofs\s*\{")
_POSES = FileKind("pose table", (".csv",), r"\Aframe[,;]time[,;](.*[,;])?sse$")
_ERRORS = FileKind("error table", (".csv",), r"\Aframe[,;]time[,;]sse[,;]rms")


def _save_fitted_skeleton(path: Path, solution: Solution) -> None:
    save_skeleton(path, solution.skeleton)


def _save_fitted_markers(path: Path, solution: Solution) -> None:
    save_markers(path, solution.fitted_markers())


RESULT_FILES = {
    "fit": ResultFile("fitted.skel", _SKELETON, _save_fitted_skeleton),
    "poses": ResultFile("poses.csv", _POSES, save_poses),
    "errors": ResultFile("errors.csv", _ERRORS, save_errors),
    "bvh": ResultFile("motion.bvh", FileKind("BVH motion", (".bvh",), r"\AHIERARCHY"), save_bvh),
    "c3d": ResultFile("fitted.c3d", MARKER_FILE, _save_fitted_markers),
    "plot": ResultFile("errors.png", PLOT, save_plot),
}

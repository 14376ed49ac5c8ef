"""The files that a solution can be saved as."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from ouro_common.outputs import FileKind
from ouro_ik.formats.bvh import save_bvh
from ouro_ik.formats.error_plot import PLOT, save_plot
from ouro_ik.formats.marker_files import MARKER_FILE, save_markers
from ouro_ik.formats.model_files import save_skeleton, saved_suffix
from ouro_ik.formats.tables import save_errors, save_poses, save_uncertainty
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.solution import Solution


class ResultFile(NamedTuple):
    usual_name: str
    kind: FileKind
    save: Callable[[Path, Solution], Iterable[str] | None]  # it may return notes


OPENSIM_MODEL = FileKind("OpenSim model", (".osim",))
MARKS = FileKind("list of unmeasured values", (".json",), r'"barely_seen":')
_SKELETON = FileKind("skeleton", (".skel",), r"^\s*dofs\s*\{")
_POSES = FileKind("pose table", (".csv",), r"\Aframe[,;]time[,;](.*[,;])?sse$")
_ERRORS = FileKind("error table", (".csv",), r"\Aframe[,;]time[,;]sse[,;]rms")


class _MotionKind(FileKind):
    def describes(self, path: Path) -> bool:
        """Tell a motion from measured forces, which are kept in `.mot` files too."""
        with path.open("rb") as file:
            head = file.read(2**16).lower()
        return super().describes(path) and not re.search(rb"force\w*_v[xyz]\b", head)


POSE_TABLE = ResultFile("poses.csv", _POSES, save_poses)
MOTION = ResultFile("poses.mot", _MotionKind("motion", (".mot", ".sto")), save_poses)


def _save_fitted_skeleton(path: Path, solution: Solution) -> None:
    save_skeleton(path, solution.skeleton)


def _save_fitted_markers(path: Path, solution: Solution) -> Iterable[str]:
    return save_markers(path, solution.fitted_markers())


def result_files(skeleton: Skeleton) -> dict[str, ResultFile]:
    """Return the files that suit a skeleton, by their option of `ouro ik solve`."""
    suffix, fitted = saved_suffix(skeleton), {}
    if suffix:
        kind = OPENSIM_MODEL if suffix == ".osim" else _SKELETON
        fitted["fit"] = ResultFile(f"fitted{suffix}", kind, _save_fitted_skeleton)
    poses = MOTION if suffix == ".osim" else POSE_TABLE
    return fitted | {
        "poses": poses,
        "uncertainty": ResultFile(
            poses.usual_name.replace("poses", "uncertainty"), poses.kind, save_uncertainty
        ),
        "errors": ResultFile("errors.csv", _ERRORS, save_errors),
        "bvh": ResultFile(
            "motion.bvh", FileKind("BVH motion", (".bvh",), r"\AHIERARCHY"), save_bvh
        ),
        "c3d": ResultFile("fitted.c3d", MARKER_FILE, _save_fitted_markers),
        "plot": ResultFile("errors.png", PLOT, save_plot),
    }

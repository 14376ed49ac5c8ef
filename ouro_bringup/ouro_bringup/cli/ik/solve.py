"""`ouro ik solve`"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from ouro_bringup.cli.ik import options as ik_options
from ouro_bringup.installation import user_or_example_path
from ouro_core.errors import OuroError

if TYPE_CHECKING:
    from ouro_ik import Solution

# Option: (its name under --out, the suffixes it can have if that matters, what it holds).
_OUTPUTS = {
    "poses": ("poses.csv", (), "each frame's pose and sum of squared errors, as CSV"),
    "errors": ("errors.csv", (), "each frame's errors, marker by marker, as CSV"),
    "bvh": ("motion.bvh", (), "the motion, for animation tools"),
    "c3d": ("fitted.c3d", (".c3d", ".trc"), "the fitted markers, as .c3d or .trc"),
    "plot": ("errors.png", (".png", ".svg", ".pdf"), "the error by frame and by marker"),
}
_DEFAULT_FIT = Path("fitted.skel")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("skeleton", type=user_or_example_path, metavar="SKELETON", help=".skel")
    parser.add_argument("markers", type=user_or_example_path, metavar="MARKERS", help="C3D or TRC")
    parser.add_argument(
        "--frames", type=_frames, metavar="A:B[:STEP]", help="only these, as a Python slice"
    )
    parser.add_argument(
        "--fit",
        nargs="?",
        type=Path,
        const=_DEFAULT_FIT,
        metavar="FILE",
        help=f"first fit bone lengths and marker offsets, and save them (default {_DEFAULT_FIT})",
    )
    ik_options.add_matching(parser)
    ik_options.add_settings(parser)
    group = parser.add_argument_group("output")
    group.add_argument("--out", type=Path, metavar="FOLDER", help="write all of these there")
    for name, (_, _, summary) in _OUTPUTS.items():
        group.add_argument(f"--{name}", type=Path, metavar="FILE", help=summary)
    group.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    import ouro_ik

    outputs = _planned_outputs(args)
    settings, matching = ik_options.settings(args), ik_options.matching(args)
    skeleton = ouro_ik.load_skeleton(args.skeleton)
    markers = ouro_ik.load_markers(args.markers, units=args.units)
    if args.frames:
        markers = markers[args.frames]
    if args.quaternions:
        skeleton = ouro_ik.with_quaternions(skeleton, limits=settings.limits)
    if args.fit:
        skeleton = ouro_ik.fit(skeleton, markers, settings, matching, progress=_progress("Fitting"))
    solution = ouro_ik.solve(skeleton, markers, settings, matching, progress=_progress("Solving"))

    writers: dict[str, Callable[[Path, Solution], None]] = {
        "fit": lambda path, solved: ouro_ik.save_skeleton(path, solved.skeleton),
        "poses": ouro_ik.save_poses,
        "errors": ouro_ik.save_errors,
        "bvh": ouro_ik.save_bvh,
        "c3d": lambda path, solved: ouro_ik.save_markers(path, solved.fitted_markers()),
        "plot": ouro_ik.save_plot,
    }
    for name, path in outputs.items():
        writers[name](path, solution)
    if sys.stderr.isatty():
        print("\r\033[K", end="", file=sys.stderr, flush=True)
    ik_options.print_notes(solution.notes)
    if args.json:
        print(json.dumps(_figures(solution)))
    else:
        print(_summary(solution), *(f"Wrote {path}" for path in outputs.values()), sep="\n")


def _planned_outputs(args: argparse.Namespace) -> dict[str, Path]:
    """Every file to write, checked before the work starts."""
    outputs = {}
    if args.fit is _DEFAULT_FIT:
        outputs["fit"] = (args.out or Path()) / _DEFAULT_FIT
        if outputs["fit"].exists():
            raise OuroError(f"{outputs['fit']} exists. Name the file to write: --fit FILE.")
    elif args.fit:
        outputs["fit"] = args.fit
    for name, (default, suffixes, _) in _OUTPUTS.items():
        path = getattr(args, name) or (args.out and args.out / default)
        if path and suffixes and path.suffix.lower() not in suffixes:
            raise OuroError(f"--{name} {path}: the name must end in {' or '.join(suffixes)}.")
        if path:
            outputs[name] = path
    ik_options.refuse_clashes([args.skeleton, args.markers], outputs.values())
    return outputs


def _figures(solution: "Solution") -> dict[str, object]:
    by_handle = zip(solution.skeleton.handle_names, solution.rms_by_handle.tolist(), strict=True)
    return {
        "frames": len(solution.poses),
        "missing": solution.missing,
        "rms_mean": solution.rms_mean,
        "rms_max": solution.rms_max,
        "solve_seconds": solution.solve_seconds,
        "notes": solution.notes,
        "rms_by_marker": {name: None if math.isnan(rms) else rms for name, rms in by_handle},
        "sse": solution.sse.tolist(),
    }


def _summary(solution: "Solution") -> str:
    import numpy as np

    from ouro_ik.wording import counted

    names, by_handle = solution.skeleton.handle_names, solution.rms_by_handle
    worst = [i for i in np.argsort(-by_handle)[:3] if not math.isnan(by_handle[i])]
    return (
        f"Solved {counted(len(solution.poses), 'frame')} in {solution.solve_seconds:.3f} s; "
        f"{counted(solution.missing, 'sample')} missing\n"
        f"RMS error: mean {1000 * solution.rms_mean:.3f} mm, "
        f"worst {1000 * solution.rms_max:.3f} mm (frame {np.nanargmax(solution.rms)})\n"
        "Farthest markers: " + ", ".join(f"{names[i]} {1000 * by_handle[i]:.1f} mm" for i in worst)
    )


def _progress(label: str) -> Callable[[int, int], None]:
    """A counter on standard error, once the work has taken long enough to need one."""
    start, end, period = ("\r", "\033[K", 0.5) if sys.stderr.isatty() else ("", "\n", 10.0)
    due = time.monotonic() + period

    def show(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + period
            print(f"{start}{label}: {done} of {total}", end=end, file=sys.stderr, flush=True)

    return show


def _frames(text: str) -> slice:
    try:
        bounds = [int(part) if part.strip() else None for part in text.split(":")]
    except ValueError:
        bounds = []
    if len(bounds) not in (2, 3) or bounds[2:] == [0]:
        raise argparse.ArgumentTypeError(f"expected a range such as 0:100 or ::4, not {text!r}")
    return slice(*bounds)

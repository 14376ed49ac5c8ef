"""`ouro ik solve`"""

import argparse
import json
import math
from pathlib import Path

import numpy as np

import ouro_ik
from ouro_bringup.cli.ik import options as ik_options
from ouro_bringup.installation import user_or_example_path
from ouro_common.errors import OuroError
from ouro_common.outputs import check_outputs
from ouro_common.terminal import progress
from ouro_common.wording import counted

_OUTPUTS = {
    "poses": "each frame's pose and sum of squared errors, as CSV",
    "errors": "each frame's errors, marker by marker, as CSV",
    "bvh": "the motion, for animation tools",
    "c3d": "the fitted markers, as .c3d or .trc",
    "plot": "the error by frame and by marker",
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
    for name, summary in _OUTPUTS.items():
        group.add_argument(f"--{name}", type=Path, metavar="FILE", help=summary)
    group.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from ouro_ik.formats.results import RESULT_FILES

    outputs = _planned_outputs(args)
    settings, matching = ik_options.settings(args), ik_options.matching(args)
    skeleton = ouro_ik.load_skeleton(args.skeleton)
    markers = ouro_ik.load_markers(args.markers, units=args.units)
    if args.frames:
        markers = markers[args.frames]
    if args.quaternions:
        skeleton = ouro_ik.with_quaternions(skeleton, limits=settings.limits)
    if args.fit:
        with progress("Fitting") as show:
            skeleton = ouro_ik.fit(skeleton, markers, settings, matching, progress=show)
    with progress("Solving") as show:
        solution = ouro_ik.solve(skeleton, markers, settings, matching, progress=show)
    for name, path in outputs.items():
        RESULT_FILES[name].save(path, solution)
    ik_options.print_notes(solution.notes)
    if args.json:
        print(json.dumps(_figures(solution)))
    else:
        print(_summary(solution), *(f"Wrote {path}" for path in outputs.values()), sep="\n")


def _planned_outputs(args: argparse.Namespace) -> dict[str, Path]:
    """Every file to write, checked before the work starts."""
    from ouro_ik.formats.results import RESULT_FILES

    outputs = {}
    if args.fit is _DEFAULT_FIT:
        outputs["fit"] = (args.out or Path()) / _DEFAULT_FIT
        if outputs["fit"].exists():
            raise OuroError(f"{outputs['fit']} exists. Name the file to write: --fit FILE.")
    elif args.fit:
        outputs["fit"] = args.fit
    for name in _OUTPUTS:
        usual_name, kind, _ = RESULT_FILES[name]
        if path := getattr(args, name) or (args.out and args.out / usual_name):
            outputs[name] = path
            if name in ("c3d", "plot") and path.suffix.lower() not in kind.suffixes:
                endings = " or ".join(kind.suffixes)
                raise OuroError(f"--{name} {path}: the name must end in {endings}.")
    kinds = [(path, RESULT_FILES[name].kind) for name, path in outputs.items()]
    check_outputs(kinds, [args.skeleton, args.markers])
    return outputs


def _figures(solution: "ouro_ik.Solution") -> dict[str, object]:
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


def _summary(solution: "ouro_ik.Solution") -> str:
    names, by_handle = solution.skeleton.handle_names, solution.rms_by_handle
    worst = [i for i in np.argsort(-by_handle)[:3] if not math.isnan(by_handle[i])]
    return (
        f"Solved {counted(len(solution.poses), 'frame')} in {solution.solve_seconds:.3f} s; "
        f"{counted(solution.missing, 'sample')} missing\n"
        f"RMS error: mean {1000 * solution.rms_mean:.3f} mm, "
        f"worst {1000 * solution.rms_max:.3f} mm (frame {np.nanargmax(solution.rms)})\n"
        "Farthest markers: " + ", ".join(f"{names[i]} {1000 * by_handle[i]:.1f} mm" for i in worst)
    )


def _frames(text: str) -> slice:
    try:
        bounds = [int(part) if part.strip() else None for part in text.split(":")]
    except ValueError:
        bounds = []
    if len(bounds) not in (2, 3) or bounds[2:] == [0]:
        raise argparse.ArgumentTypeError(f"expected a range such as 0:100 or ::4, not {text!r}")
    return slice(*bounds)

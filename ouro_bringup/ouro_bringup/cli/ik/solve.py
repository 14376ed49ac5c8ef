"""`ouro ik solve`"""

import argparse
import gc
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import ouro_ik
from ouro_bringup.cli import options
from ouro_bringup.cli.ik import options as ik_options
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.terminal import table
from ouro_common.wording import counted, shown

if TYPE_CHECKING:
    from ouro_bringup.cli.ik.job import Job, TrialOutcome

_OUTPUTS = {
    "poses": "each frame's pose, as CSV in radians or as .mot in degrees",
    "uncertainty": "the poses' standard deviations; skin motion and a wrong model are not in them",
    "errors": "each frame's errors, marker by marker, as CSV",
    "bvh": "the motion, for animation tools",
    "c3d": "the fitted markers, as .c3d or .trc",
    "plot": "the error by frame and by marker",
}
_DEFAULT_FIT = Path("fitted.skel")


def configure(parser: argparse.ArgumentParser) -> None:
    ik_options.add_file(parser, "skeleton", ".skel, .osim, URDF or MJCF")
    ik_options.add_file(parser, "markers", "C3D, TRC, CSV or a folder; solved on all cores", "+")
    ik_options.add_frames(parser)
    parser.add_argument(
        "--fit",
        nargs="?",
        type=Path,
        const=_DEFAULT_FIT,
        metavar="FILE",
        help=f"first fit bone lengths and marker offsets, and save them (default {_DEFAULT_FIT})",
    )
    summary = "how firmly --fit holds the angles (default 0.001; 0.1 for an .osim)"
    parser.add_argument("--anchor", type=float, metavar="W", help=summary)
    summary = "the .mot that the setup's coordinate tasks follow, in place of its own"
    ik_options.add_model(parser).add_argument(
        "--coordinates", type=Path, metavar="FILE", help=summary
    )
    ik_options.add_matching(parser)
    ik_options.add_cleaning(parser)
    ik_options.add_settings(parser)
    group = parser.add_argument_group("output", "In a name, {trial} stands for the trial's own.")
    group.add_argument("--out", type=Path, metavar="FOLDER", help="write these seven there")
    for name, summary in _OUTPUTS.items():
        group.add_argument(f"--{name}", type=Path, metavar="FILE", help=summary)
    summary = "a CSV row for each trial, flagged past 2 cm RMS or 4 cm; the settings go beside it"
    group.add_argument("--summary", type=Path, metavar="FILE", help=summary)
    group.add_argument("--bag", type=Path, metavar="FOLDER", help="a robot's motion, for rviz")
    options.add_force(parser)
    group.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    gc.disable()  # Searching Numba's many objects for garbage would slow a short run.
    try:
        from ouro_bringup.cli.ik import outputs
        from ouro_bringup.cli.ik.job import Job
    finally:
        gc.freeze()
        gc.enable()

    setup = _load_setup(args)
    model, trials = _inputs(args, setup)
    skeleton, settings = ik_options.load_model(args, model), ik_options.settings(args)
    if args.quaternions:
        written, skeleton = skeleton, ouro_ik.with_quaternions(skeleton, limits=settings.limits)
        shows_poses = args.poses or args.out or args.fit
        if not (ik_options.warn_if_unchanged(written, skeleton) or shows_poses):
            warn("--quaternions has no effect here: it changes only what --poses and --fit write.")
    is_many = len(trials) > 1 or any(path.is_dir() for path in args.markers or ())
    named = _named_outputs(args, setup, skeleton)
    planned = outputs.plan(skeleton, trials, named, args.out, is_many)
    read = [model, *trials, args.marker_set, args.mapping, args.coordinates]
    read += setup.files_read if setup else ()
    outputs.claim(args.outputs, planned, skeleton, read, fit_is_named=args.fit is not _DEFAULT_FIT)
    summary = outputs.claim_summary(args.outputs, args.summary, args.out, trials, read)

    settings = setup.settings(skeleton, settings) if setup else settings
    choices = args.units, args.frames, args.anchor, args.lowpass, args.fill
    job = Job(skeleton, settings, ik_options.matching(args), setup, *choices)
    outcomes = (
        _run_many(args, job, planned) if is_many else [job.run(trials[0], planned[trials[0]])]
    )
    if summary:
        roles = {"model": model, "setup": args.setup, "marker_set": args.marker_set}
        roles |= {"mapping": args.mapping, "coordinates": setup and setup.coordinate_file}
        job.save_summary(summary, outcomes, roles, {"scale": args.scale, "fit": bool(args.fit)})
    if args.json:
        figures = [{"file": str(t), **o.figures} for t, o in zip(trials, outcomes, strict=True)]
        single = outcomes[0].figures | {"notes": args.warnings}
        options.print_json(args, {"trials": figures} if is_many else single)
    else:
        text = _table(outcomes) if is_many else outcomes[0].summary
        print(
            text, *([f"Wrote {summary}, and the settings beside it"] if summary else []), sep="\n"
        )
    if failed := sum("error" in outcome.figures for outcome in outcomes):
        raise OuroError(f"{failed} of {counted(len(outcomes), 'trial')} could not be solved.")


def _load_setup(args: argparse.Namespace) -> "ouro_ik.Setup | None":
    from ouro_ik.formats.model_files import xml_root

    if args.anchor is not None and not args.fit:
        raise OuroError("--anchor says how firmly a fit holds the angles. Add --fit.")
    if args.setup and xml_root(args.setup) == "ScaleTool":
        raise OuroError(f"{args.setup} is a scale setup. Give it to `ouro ik scale`.")
    setup = ouro_ik.load_setup(args.setup) if args.setup else None
    if args.coordinates and not (setup and setup.from_file):
        raise OuroError("--coordinates needs a --setup with a coordinate task that is from_file.")
    return replace(setup, coordinate_file=args.coordinates) if setup and args.coordinates else setup


def _inputs(args: argparse.Namespace, setup: "ouro_ik.Setup | None") -> tuple[Path, list[Path]]:
    """Return the model and the trials of the command line, or else of the setup."""
    from ouro_ik.formats.marker_files import trials_in

    if setup and ik_options.is_trial(args.skeleton):
        args.skeleton, args.markers = None, [args.skeleton, *(args.markers or ())]
    model = args.skeleton or (setup and setup.model_file)
    trials = args.markers or ([setup.marker_file] if setup and setup.marker_file else [])
    if not (model and trials):
        raise OuroError("give a skeleton and a marker file, or a --setup that names them.")
    return model, [
        each for path in trials for each in (trials_in(path) if path.is_dir() else [path])
    ]


def _named_outputs(
    args: argparse.Namespace, setup: "ouro_ik.Setup | None", skeleton: "ouro_ik.Skeleton"
) -> dict[str, Path]:
    from ouro_bringup.cli.ik.outputs import fit_file

    named = {}
    if args.fit:
        named["fit"] = fit_file(None if args.fit is _DEFAULT_FIT else args.fit, args.out, skeleton)
    named |= {name: getattr(args, name) for name in (*_OUTPUTS, "bag") if getattr(args, name)}
    # A setup names its output after its own trial, so another trial must not replace that.
    if setup and (motion := setup.output_file) and not (args.markers or args.out or named):
        is_motion = motion.suffix.lower() in (".mot", ".sto")
        named["poses"] = motion if is_motion else Path(f"{motion}.mot")
    return named


def _run_many(
    args: argparse.Namespace, job: "Job", planned: dict[Path, dict[str, Path]]
) -> "list[TrialOutcome]":
    outcomes, shared_notes = [], [*args.warnings]
    for outcome, trial in zip(job.run_all(planned), planned, strict=True):
        outcomes.append(outcome)
        for note in outcome.notes:
            warn(f"{trial}: {note}")
        if "error" in outcome.figures:
            print(f"ouro: {trial}: {outcome.figures['error']}", file=sys.stderr)
        elif args.json:
            outcome.figures["notes"] = [*shared_notes, *outcome.notes]
        else:
            print(f"{trial}:", *outcome.summary.splitlines(), sep="\n  ", flush=True)
    return outcomes


def _table(outcomes: "Sequence[TrialOutcome]") -> str:
    rows = [["Trial", "RMS, mm", "Worst, mm", "Marker", "Status"]]
    for row in (outcome.row for outcome in outcomes):
        errors = (
            f"{1000 * m:.1f}" if m is not None else "" for m in (row.rms_mean, row.worst_distance)
        )
        status = f"flagged: {row.reason}" if row.status == "flagged" else row.status
        rows.append([shown(row.trial, 200), *errors, shown(row.worst_marker), status])
    return "\n" + table(rows, right=(1, 2))

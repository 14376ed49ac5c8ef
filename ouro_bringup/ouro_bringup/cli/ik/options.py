"""Options that the `ouro ik` actions share."""

import argparse
from pathlib import Path

import ouro_ik
from ouro_bringup.cli.options import number
from ouro_bringup.installation import user_or_example_path
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_ik.model.markers import UNSTATED_UP


def add_units(parser: "argparse._ActionsContainer") -> None:
    parser.add_argument("--units", help="mm, cm, m, in or ft, in place of the file's own")


def add_model(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("OpenSim models and robots")
    for flag, summary in (
        ("--setup", "OpenSim's IK setup: weights, coordinate tasks, time range and files"),
        ("--marker-set", "markers to add to an OpenSim model"),
        ("--mapping", "how a URDF or MJCF robot follows the markers; see examples/ik/g1.yaml"),
    ):
        group.add_argument(flag, type=user_or_example_path, metavar="FILE", help=summary)
    summary = "multiply the person's size by this, in place of the mapping's own"
    group.add_argument("--scale", type=float, metavar="FACTOR", help=summary)
    return group


def add_file(
    parser: argparse.ArgumentParser, name: str, summary: str, nargs: str | None = None
) -> None:
    """Add a positional argument that a setup file can stand in for.

    With nargs "?" or "*", argparse would take it as left out on meeting any option before it.
    """
    action = parser.add_argument(
        name, nargs=nargs, type=user_or_example_path, metavar=name.upper(), help=summary
    )
    action.required = False


def load_model(args: argparse.Namespace, path: Path) -> "ouro_ik.Skeleton":
    skeleton = ouro_ik.load_skeleton(path)
    if args.marker_set:
        skeleton = ouro_ik.with_marker_set(skeleton, args.marker_set)
    if args.mapping:
        return ouro_ik.with_mapping(skeleton, args.mapping, scale=args.scale)
    if args.scale is not None:
        raise OuroError("--scale is for a robot, with --mapping. For a model, run `ouro ik scale`.")
    return skeleton


def add_matching(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("markers")
    add_units(group)
    group.add_argument(
        "--up",
        default=UNSTATED_UP,
        metavar="AXIS",
        help="the file's vertical: x, y, z or --up=-y (default: the model's own; z for a .skel)",
    )
    group.add_argument("--subject", metavar="NAME", help="use only the labels NAME:... or NAME_...")
    group.add_argument(
        "--map",
        action="append",
        default=[],
        type=_pair,
        metavar="HANDLE=LABEL",
        help="pair a handle with a label, or with marker #N; repeatable",
    )
    group.add_argument("--by-order", action="store_true", help="pair by order, ignoring labels")
    summary = "take the markers as they are: put no swap right, and leave no jump out"
    group.add_argument("--no-mend", action="store_true", help=summary)


def add_cleaning(parser: argparse.ArgumentParser) -> "argparse._ArgumentGroup":
    group = parser.add_argument_group("clean-up")
    summary = "filter the markers: fourth-order zero-lag Butterworth, -3 dB here; try 6"
    group.add_argument("--lowpass", type=number(float, 1e-3, 1e6), metavar="HZ", help=summary)
    summary = "fill each marker's gaps of up to this long; try 0.2"
    group.add_argument("--fill", type=number(float, 0, 10), metavar="SECONDS", help=summary)
    return group


def add_frames(parser: argparse.ArgumentParser) -> None:
    summary = "only these, as a Python slice"
    parser.add_argument("--frames", type=_frames, metavar="A:B[:STEP]", help=summary)


def is_trial(path: Path | None) -> bool:
    """Tell whether a first argument is markers, which leaves the model to a setup."""
    return bool(path and (path.suffix.lower() in (".c3d", ".trc", ".csv") or path.is_dir()))


def add_settings(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("solver")
    group.add_argument(
        "--method",
        choices=("lm", "gradient"),
        default="lm",
        help="Levenberg-Marquardt (default), or gradient descent with an adaptive step",
    )
    group.add_argument("--no-limits", action="store_true", help="ignore the joint limits")
    group.add_argument(
        "--weight",
        action="append",
        default=[],
        type=_weight,
        metavar="HANDLE=W",
        help="weigh a marker, or a pattern such as 'L*' (default 1); repeatable",
    )
    group.add_argument(
        "--rest",
        type=float,
        default=0.0,
        metavar="W",
        help="pull toward the initial pose; try 0.001",
    )
    group.add_argument(
        "--smooth", type=float, default=0.0, metavar="W", help="resist change by frame; try 0.05"
    )
    joints = group.add_mutually_exclusive_group()
    joints.add_argument(
        "--quaternions", action="store_true", help="give ball joints as quaternions in the poses"
    )
    joints.add_argument(
        "--euler", action="store_true", help="solve ball joints in Euler angles, not as quaternions"
    )


def matching(args: argparse.Namespace) -> "ouro_ik.Matching":
    return ouro_ik.Matching(args.up, args.subject, dict(args.map), args.by_order, not args.no_mend)


def settings(args: argparse.Namespace) -> "ouro_ik.Settings":
    return ouro_ik.Settings(
        method=args.method,
        limits=not args.no_limits,
        weights=dict(args.weight),
        rest=args.rest,
        smooth=args.smooth,
        euler=args.euler,
    )


def warn_if_unchanged(written: "ouro_ik.Skeleton", converted: "ouro_ik.Skeleton") -> bool:
    """Say why `--quaternions` has changed no joint, and return whether that is so."""
    if written.source:
        warn("--quaternions has no effect: the model's own coordinates are kept.")
    elif converted.dof_names == written.dof_names:
        warn(
            "--quaternions has no effect: no joint is three angles that can take every rotation. "
            "A ball joint with tighter limits counts only with --no-limits."
        )
    return bool(written.source) or converted.dof_names == written.dof_names


def _pair(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"expected HANDLE=VALUE, not {text!r}")
    return name.strip(), value.strip()


def _weight(text: str) -> tuple[str, float]:
    name, value = _pair(text)
    try:
        return name, float(value)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{value!r} is not a number") from None


def _frames(text: str) -> slice:
    try:
        bounds = [int(part) if part.strip() else None for part in text.split(":")]
    except ValueError:
        bounds = []
    if len(bounds) not in (2, 3) or bounds[2:] == [0]:
        raise argparse.ArgumentTypeError(f"expected a range such as 0:100 or ::4, not {text!r}")
    return slice(*bounds)

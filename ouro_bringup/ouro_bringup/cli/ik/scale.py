"""`ouro ik scale`"""

import argparse
from pathlib import Path

import ouro_ik
from ouro_bringup.cli import options
from ouro_bringup.cli.ik import options as ik_options
from ouro_common.errors import OuroError
from ouro_common.outputs import FileKind
from ouro_common.terminal import table
from ouro_common.wording import counted, shown

_SCALE_SET = FileKind("scale set", (".xml",), r"<OpenSimDocument[^>]*>\s*<ScaleSet")


def configure(parser: argparse.ArgumentParser) -> None:
    ik_options.add_file(parser, "model", "the generic .osim, in place of the setup's")
    ik_options.add_file(parser, "static", "the static trial, in place of the setup's")
    for flag, summary in (
        ("--setup", "OpenSim's scale setup; without it, the scales are fitted to the markers"),
        ("--marker-set", "markers to add to the model, in place of the setup's"),
        ("--out", "write the subject's .osim"),
        ("--scales", "write the scales, as XML for OpenSim"),
    ):
        parser.add_argument(flag, type=Path, metavar="FILE", help=summary)
    summary = "the subject's mass; needed without a setup"
    parser.add_argument("--mass", type=options.number(float, 1e-6, 1e5), metavar="KG", help=summary)
    ik_options.add_frames(parser)
    parser.add_argument(
        "--drop-forces", action="store_true", help="leave out the muscles and other forces"
    )
    ik_options.add_matching(parser)
    options.add_force(parser)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    from ouro_ik.formats.model_files import check_savable
    from ouro_ik.formats.opensim.forces import UnscaledForcesError
    from ouro_ik.formats.opensim.scale_setup import Measurement
    from ouro_ik.formats.opensim.scaling import NO_SETUP
    from ouro_ik.formats.results import OPENSIM_MODEL

    if not (args.setup or (args.model and args.static and args.mass)):
        raise OuroError("give a model, a static trial and --mass KG, or OpenSim's --setup.")
    setup = ouro_ik.load_scale_setup(args.setup) if args.setup else NO_SETUP
    if ik_options.is_trial(args.model) and not args.static:
        args.model, args.static = None, args.model
    model, static = args.model or setup.model_file, args.static or setup.marker_file
    placing = args.static or (setup.placement and setup.placement.marker_file) or static
    marker_set = args.marker_set or setup.marker_set_file
    needs_trial = setup.placement or any(isinstance(step, Measurement) for step in setup.steps)
    if not model or (needs_trial and not static):
        raise OuroError(
            f"{args.setup} names no model or no static trial. Give both before --setup."
        )
    outputs = [(args.out, OPENSIM_MODEL), (args.scales, _SCALE_SET)]
    args.outputs.claim(outputs, [*setup.files_read, model, static, placing, marker_set])
    skeleton = ouro_ik.load_skeleton(model)
    if marker_set:
        skeleton = ouro_ik.with_marker_set(skeleton, marker_set)
    if args.out:
        check_savable(args.out, skeleton)

    trials: dict[Path | None, ouro_ik.Markers] = {
        path: ouro_ik.load_markers(path, units=args.units)[args.frames or slice(None)]
        for path in {static, placing}
        if path and needs_trial
    }
    inputs = skeleton, trials.get(static), setup, ik_options.matching(args)
    drop = args.drop_forces or not args.out  # Forces change no figure, only the saved model.
    try:
        scaled = ouro_ik.scale_model(
            *inputs, mass=args.mass, placing=trials.get(placing), drop_forces=drop
        )
    except UnscaledForcesError as error:
        raise OuroError(f"{str(error).removesuffix('.')}, with --drop-forces.") from None
    if args.out:
        ouro_ik.save_skeleton(args.out, scaled.skeleton)
    if args.scales:
        scaled.save_scales(args.scales)
    if args.json:
        options.print_json(args, _figures(scaled))
        return
    written = [f"Wrote {path}" for path, _ in outputs if path]
    print(*_summary(scaled), *(written or ["To save the model, add --out FILE.osim."]), sep="\n")


def _figures(scaled: "ouro_ik.ScaledModel") -> dict[str, object]:
    pose = scaled.static_pose
    values = pose.skeleton.coordinate_values(pose.poses[0]) if pose else {}
    return {
        "scales": {body: factors.tolist() for body, factors in scaled.scales.items()},
        "static_rms": pose.rms_mean if pose else None,
        "static_pose": {name: float(value) for name, value in values.items()},
        "moved": scaled.moved,
        "notes": scaled.notes,
    }


def _summary(scaled: "ouro_ik.ScaledModel") -> list[str]:
    rows = [
        [shown(body), *(f"{f:.4f}" for f in factors)] for body, factors in scaled.scales.items()
    ]
    lines = [table([["Body", "x", "y", "z"], *rows[1:]], right=(1, 2, 3))]
    if scaled.static_pose:
        lines.append(f"Static pose: RMS error {1000 * scaled.static_pose.rms_mean:.1f} mm")
    if scaled.moved:
        furthest = sorted(scaled.moved.items(), key=lambda item: -item[1])[:3]
        most = ", ".join(f"{shown(name)} {1000 * metres:.1f} mm" for name, metres in furthest)
        lines.append(f"Placed {counted(len(scaled.moved), 'marker')}; the furthest: {most}")
    return lines

"""`ouro model`"""

import argparse
from pathlib import Path

from ouro_bringup.cli import options
from ouro_common.files import write_file
from ouro_common.outputs import FileKind
from ouro_core.options import add_option
from ouro_core.profile import design_for
from ouro_description import body, mjcf, urdf

_MJCF = FileKind("MuJoCo model", (".xml", ".mjcf"), r"<mujoco\b")
_URDF = FileKind("URDF", (".urdf",), r"<robot\b(?![^>]*xacro)")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mjcf", type=Path, metavar="FILE", help="write the MuJoCo model here")
    parser.add_argument("--urdf", type=Path, metavar="FILE", help="write the URDF here")
    options.add_force(parser)
    add_option(parser, "robot", default=None)
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")


def run(args: argparse.Namespace) -> None:
    import mujoco

    args.outputs.claim([(args.mjcf, _MJCF), (args.urdf, _URDF)], [args.robot])
    design = design_for(args.robot)
    documents = [(args.mjcf, mjcf(design)), (args.urdf, urdf(design))]
    written = [(path, text) for path, text in documents if path]
    for path, text in written:
        write_file(path, text)

    model = mujoco.MjModel.from_xml_string(mjcf(design))
    mass = float(model.body_mass.sum())
    if args.json:
        figures = {"coordinates": model.nq, "degrees_of_freedom": model.nv, "servos": model.nu}
        options.print_json(args, {"links": body.LINK_COUNT, "mass": mass, **figures})
        return
    print(
        f"Ouro: {body.LINK_COUNT} links, {model.nu} servos, {mass * 1000:.0f} g; "
        f"{model.nq} coordinates, {model.nv} degrees of freedom"
    )
    for path, _ in written:
        print(f"Wrote {path}")

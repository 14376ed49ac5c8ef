"""`ouro ik view`"""

import argparse
from pathlib import Path

import ouro_ik
from ouro_bringup.cli import options
from ouro_bringup.cli.ik import options as ik_options
from ouro_bringup.installation import user_or_example_path
from ouro_common.errors import OuroError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        type=user_or_example_path,
        metavar="FILE",
        help="a skeleton or model, a marker file or both; the page can open them too",
    )
    parser.add_argument(
        "--port",
        type=options.number(int, 0, 65535),
        default=8080,
        help="default 8080, or the next free",
    )
    ik_options.add_model(parser)
    ik_options.add_matching(parser)
    ik_options.add_cleaning(parser)
    parser.add_argument(
        "--drop-forces", action="store_true", help="scale without the muscles and other forces"
    )
    ik_options.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from ouro_viewer.ik.page import IKPage
    from ouro_viewer.ik.workspace import Workspace

    if len(args.files) > 2:
        raise OuroError("give one skeleton and one marker file at most.")
    if args.scale is not None and not (args.mapping and 0 < args.scale < 1e6):
        raise OuroError("--scale is for a robot, with --mapping, and is above zero, such as 0.75.")
    settings, matching = ik_options.settings(args), ik_options.matching(args)
    workspace = Workspace(settings, matching, args.units, args.quaternions, args.scale)
    workspace.lowpass, workspace.fill = args.lowpass, args.fill
    workspace.drop_forces = args.drop_forces
    for path in _files(args):
        workspace.open(path)
    if workspace.waiting:  # There is no work to keep yet.
        workspace.use_waiting_files()
    workspace.history.clear()
    if args.quaternions and (model := workspace.inputs.model) and workspace.skeleton:
        ik_options.warn_if_unchanged(model, workspace.skeleton)
    with IKPage(workspace, args.port, args.warnings) as view:
        view.run()


def _files(args: argparse.Namespace) -> list[Path]:
    """List the files in an order in which each can be opened. A setup names the rest."""
    from ouro_viewer.ik.inputs import MARKERS, SCALE_SETUP, SETUP, SKELETON, role_of

    files: dict[str, Path | None] = {SKELETON: None, MARKERS: None}
    if args.setup and (role := role_of(args.setup)) in (SETUP, SCALE_SETUP):
        setup = (ouro_ik.load_setup if role == SETUP else ouro_ik.load_scale_setup)(args.setup)
        files = {SKELETON: setup.model_file, MARKERS: setup.marker_file}
    given = {role_of(path): path for path in args.files}
    if len(given) < len(args.files):
        raise OuroError("these two files are of one kind. Give a skeleton and a marker file.")
    files |= given
    model = [files.pop(SKELETON), args.marker_set, args.mapping]
    return [path for path in (*model, *files.values(), args.setup) if path]

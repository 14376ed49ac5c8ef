"""`ouro ik view`"""

import argparse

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
        help="a .skel, a marker file or both; the page can open them too",
    )
    parser.add_argument(
        "--port",
        type=options.number(int, 0, 65535),
        default=8080,
        help="default 8080, or the next free",
    )
    ik_options.add_matching(parser)
    ik_options.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from ouro_viewer.ik.page import IKPage
    from ouro_viewer.ik.workspace import Workspace

    if len(args.files) > 2:
        raise OuroError("give one skeleton and one marker file at most.")
    workspace = Workspace(
        ik_options.settings(args), ik_options.matching(args), args.units, args.quaternions
    )
    for path in args.files:
        workspace.open(path)
    with IKPage(workspace, args.port) as view:
        view.run()

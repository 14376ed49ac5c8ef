"""`ouro cable view` plays a scene or saved tracks in a browser."""

import argparse
import zipfile

from ouro_bringup.cli import options
from ouro_bringup.cli.cable.run import replay, report_problems
from ouro_bringup.installation import user_or_example_path
from ouro_common.errors import OuroError
from ouro_common.messages import warn


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=user_or_example_path, metavar="FILE", help="a YAML scene, or saved tracks")
    add("--port", type=options.number(int, 0, 65535), default=8080, help="default %(default)s")


def run(args: argparse.Namespace) -> None:
    from ouro_cable import Scene, Tracks
    from ouro_viewer.cable.page import CableView

    is_saved = args.file.suffix.lower() == ".npz" or zipfile.is_zipfile(args.file)
    tracks = Tracks.load(args.file) if is_saved else replay(Scene.load(args.file))
    if not tracks:
        raise OuroError(" ".join(tracks.failures.values()) or f"{args.file} holds no cables.")
    problems = report_problems(args, tracks)
    for text in tracks.warnings:  # Saved tracks bring their scene's warnings with them.
        warn(text)
    with CableView(tracks, args.file.name, problems, args.port, args.warnings) as view:
        view.run()

"""`ouro cable view` designs a scene, or plays saved tracks, in a browser."""

import argparse
import zipfile

from ouro_bringup.cli import options
from ouro_bringup.installation import user_or_example_path
from ouro_common.errors import OuroError
from ouro_common.messages import notify, warn
from ouro_common.terminal import progress


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", type=user_or_example_path, metavar="FILE", help="a YAML scene, or saved tracks")
    add("--port", type=options.number(int, 0, 65535), default=8080, help="default %(default)s")
    options.add_force(parser, "when the page saves a scene")


def run(args: argparse.Namespace) -> None:
    from ouro_cable import Tracks, animate_many, judge
    from ouro_cable.scene.writing import Draft
    from ouro_viewer.cable.designer import Designer
    from ouro_viewer.cable.page import CableView

    is_saved = args.file.suffix.lower() == ".npz" or zipfile.is_zipfile(args.file)
    draft = None if is_saved else Draft.load(args.file)
    with progress("Solving") as show:
        tracks = animate_many(draft.scene, progress=show) if draft else Tracks.load(args.file)
    if not tracks:
        raise OuroError(" ".join(tracks.failures.values()) or f"{args.file} holds no cables.")
    for text in tracks.warnings:  # Saved tracks bring their scene's warnings with them.
        warn(text)
    verdict = judge(tracks)
    designer = Designer(draft, args.file, verdict, args.force) if draft else None
    try:
        with CableView(verdict, args.file.name, args.port, args.warnings, designer) as view:
            view.run()
    finally:
        if designer and (kept := designer.close()):
            notify(f"The page's scene was not saved, so it is kept as {kept}.")

"""`ouro examples`"""

import argparse
import shutil
from pathlib import Path

from ouro_bringup.installation import shared_path
from ouro_common.errors import OuroError
from ouro_common.files import write_file


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path("examples"), metavar="FOLDER")


def run(args: argparse.Namespace) -> None:
    args.outputs.reserve(folder := args.folder.resolve())
    if folder.exists():
        raise OuroError(f"{args.folder} already exists. Name a new folder.")
    shipped = shared_path("examples")
    try:
        # `copytree` would carry over the permissions of a read-only install.
        for file in shipped.rglob("*.*"):
            if "__pycache__" not in file.parts:
                write_file(args.folder / file.relative_to(shipped), file.read_bytes())
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for path in sorted(args.folder.rglob("*.*")):
        print(path)

"""`ouro examples`"""

import argparse
import shutil
from pathlib import Path

from ouro_bringup.installation import shared_path
from ouro_core.errors import OuroError


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", type=Path, default=Path("examples"), metavar="FOLDER")


def run(args: argparse.Namespace) -> None:
    if args.folder.exists():
        raise OuroError(f"{args.folder} already exists. Name a new folder.")
    shutil.copytree(shared_path("examples"), args.folder, ignore=shutil.ignore_patterns("__*"))
    for path in sorted(args.folder.rglob("*.*")):
        print(path)

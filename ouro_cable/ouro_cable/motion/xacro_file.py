"""Expand a xacro file. It can run code, so only one that a scene names as such comes here."""

from collections.abc import Mapping
from pathlib import Path
from unittest import mock

import xacro
from xacro import substitution_args

from ouro_common.errors import FileError
from ouro_common.files import read_bytes
from ouro_common.models.urdf import MAX_BYTES, Urdf, mesh_file
from ouro_common.wording import shown


def expand(
    path: Path, arguments: Mapping[str, str], packages: Mapping[str, Path]
) -> tuple[Urdf, list[Path]]:
    """Return the robot and the files that it includes. Packages are sought as for meshes."""

    def find(package: str) -> str:
        manifest = mesh_file(f"package://{package}/package.xml", path.parent)
        if folder := packages.get(package, manifest and manifest.parent):
            return str(folder.resolve())
        raise substitution_args.SubstitutionException(
            f"the package {package} is not found; add cycle.packages: {{{package}: FOLDER}}"
        )

    read_bytes(path, "xacro file", MAX_BYTES)
    # xacro itself finds packages only in a built workspace, and has no hook for others.
    with (
        mock.patch.object(substitution_args, "_eval_find", find),
        mock.patch.dict(substitution_args._eval_dict, find=find),
    ):
        try:
            text = xacro.process_file(str(path), mappings=dict(arguments)).toxml()
        except Exception as error:  # Its expressions are Python's, and may raise anything.
            reason = f"xacro cannot expand it: {shown(str(error), 400)}"
            raise FileError(path, f"{reason}. Give any arguments as cycle.xacro_args") from None
    return Urdf(text, str(path)), [Path(name) for name in xacro.all_includes]

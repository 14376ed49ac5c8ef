"""Skeletons from files of any format."""

import re
from dataclasses import replace
from pathlib import Path

from ouro_common.errors import FileError, OuroError
from ouro_common.files import decode
from ouro_common.messages import collected
from ouro_ik.formats import c3d, files
from ouro_ik.formats.opensim.document import MAX_MIB, Document
from ouro_ik.formats.opensim.reader import read_model
from ouro_ik.formats.opensim.writer import write_model
from ouro_ik.formats.skel import reader, writer
from ouro_ik.model.skeleton import Skeleton

SUFFIXES = (".skel", ".osim", ".urdf", ".xml", ".mjcf")


def load_skeleton(path: str | Path) -> Skeleton:
    """Read a `.skel`, an OpenSim model, a URDF or an MJCF file, whatever its name.

    Args:
        path: The file. A robot has no handles until `with_mapping` gives it some.
    """
    path = Path(path)
    data = files.read_bytes(path, "skeleton", MAX_MIB)
    if (c3d.is_c3d(data) and b"\0" in data) or data.startswith(b"PathFileType"):
        raise FileError(path, "this is a marker file; the skeleton (.skel) comes first")
    root = xml_root(data)
    if root is None:
        if len(data) > reader.MAX_MIB << 20:
            raise FileError(path, f"a .skel can have {reader.MAX_MIB} MiB at most")
        return reader.parse_skeleton(decode(data), path)
    if root == "robot":
        from ouro_ik.formats.robots.urdf import read_urdf

        with collected() as notes:
            robot = read_urdf(decode(data), path)
        return replace(robot, notes=tuple(notes))
    if root == "mujoco":
        from ouro_ik.formats.robots.mjcf import read_mjcf

        return read_mjcf(path)
    return read_model(Document(data, path))


def xml_root(source: bytes | Path) -> str | None:
    """Return what an XML file holds, such as "robot" or "MarkerSet", or None if it is not XML."""
    data = source if isinstance(source, bytes) else files.read_bytes(source, "file", MAX_MIB)
    # Tags are ASCII, so they show in any encoding once its marks and zero bytes are left out.
    head = data[: 2**16].replace(b"\0", b"").decode("ascii", "ignore").lstrip()
    head = re.sub(r"<!--.*?(-->|\Z)", "<!>", head, flags=re.S)
    tags = (tag for tag in re.findall(r"<(\w+)", head) if tag != "OpenSimDocument")
    return next(tags, "") if head.startswith("<") else None


def save_skeleton(path: str | Path, skeleton: Skeleton) -> None:
    """Write a skeleton in the format that it came from, so that it reads back the same.

    Args:
        path: The file to write: .osim for an OpenSim model, of which only the markers change.
        skeleton: A `.skel` skeleton or an OpenSim model.
    """
    check_savable(Path(path), skeleton)
    (write_model if skeleton.source else writer.write_skel)(Path(path), skeleton)


def saved_suffix(skeleton: Skeleton) -> str | None:
    """Return the suffix to save a skeleton under, or None for a robot, which cannot be saved."""
    return {"osim": ".osim"}.get(skeleton.source.format) if skeleton.source else ".skel"


def check_savable(path: Path, skeleton: Skeleton) -> None:
    suffix = saved_suffix(skeleton)
    if suffix is None:
        raise OuroError(
            "A URDF or MJCF robot cannot be saved. Its handles are in its mapping file."
        )
    if (suffix == ".osim") != (path.suffix.lower() == ".osim"):
        raise OuroError(
            f"{path}: this skeleton can only be saved as {suffix}; end the name in that."
        )

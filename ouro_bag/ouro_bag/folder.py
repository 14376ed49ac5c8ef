"""Which files make up a bag, and how many messages its metadata promises."""

import re
from collections import Counter
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ouro_common.documents import read_yaml
from ouro_common.errors import FileError
from ouro_common.messages import warn
from ouro_common.wording import command_line, listing

METADATA = "metadata.yaml"
_STORAGE = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


class BagContents(NamedTuple):
    files: list[Path]
    promised: Counter[str] | None = None  # The metadata gives a count for each topic.


def find_contents(path: Path) -> BagContents:
    if not path.exists():
        raise FileError(path, "there is no bag there. Check the path.")
    if path.is_dir():
        found = _storage_files(path)
        if (path / METADATA).is_file():
            return _by_metadata(path, found)
        if found:
            return BagContents(found)
    elif (path.name == METADATA or path.suffix == ".zstd") and path.with_name(METADATA).is_file():
        return find_contents(path.parent)
    elif path.name.endswith(_STORAGE):
        return BagContents([path])
    elif path.suffix == ".bag":
        command = command_line("rosbags-convert", "--src", path, "--dst", path.with_suffix(""))
        raise FileError(path, f"is a ROS 1 bag. Convert it: {command}")
    raise FileError(path, "is not a rosbag2 bag. Give a bag's folder, or an .mcap or .db3 file.")


def _storage_files(folder: Path) -> list[Path]:
    """List the files in recorded order, but no compressed copy, which may be half made."""
    files = [
        file
        for file in folder.iterdir()
        if file.name.endswith(_STORAGE)
        and not file.name.startswith("._")  # macOS leaves these on memory sticks.
        and not (file.suffix == ".zstd" and file.with_suffix("").exists())
    ]
    return sorted(files, key=lambda file: ([*map(int, re.findall(r"\d+", file.name))], file.name))


def _by_metadata(folder: Path, found: list[Path]) -> BagContents:
    """Read only what every version of the metadata has. The files tell the rest themselves."""
    promised = Counter[str]()
    try:
        metadata = read_yaml(folder / METADATA)["rosbag2_bagfile_information"]
        # Up to version 3, each path starts with the name that the folder had then.
        files = [folder / PureWindowsPath(each).name for each in metadata["relative_file_paths"]]
        for topic in metadata["topics_with_message_count"] or ():
            promised["/" + topic["topic_metadata"]["name"].lstrip("/")] += topic["message_count"]
    except (LookupError, TypeError, ValueError, AttributeError):
        if not found:
            raise FileError(folder, f"has a damaged {METADATA}, and no messages.") from None
        warn(f"{folder / METADATA} is damaged, so it was passed over.")
        return BagContents(found)
    if missing := [file.name for file in files if not file.is_file()]:
        advice = f"Copy the whole bag, or delete {METADATA} to read the files that are there."
        raise FileError(folder, f"lacks {listing(missing)}, which its {METADATA} lists. {advice}")
    listed = {file.name.removesuffix(".zstd") for file in files}
    for file in found:
        if file.name.removesuffix(".zstd") not in listed:
            advice = f"Delete {METADATA} to read it too."
            warn(f"{file} was not read, since {METADATA} does not list it. {advice}")
    return BagContents(list(dict.fromkeys(files)), promised)

"""Which files make up a bag, and how many messages its metadata promises."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import yaml

from ouro_cable.errors import BagError

METADATA = "metadata.yaml"
_STORAGE = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd")


@dataclass(frozen=True)
class Contents:
    files: list[Path]
    promised: Counter[str] | None = None  # Messages on each topic, where there is metadata.
    warnings: list[str] = field(default_factory=list)


def find_contents(path: Path) -> Contents:
    if not path.exists():
        raise BagError(f"there is no bag at {path}. Check the path.")
    if path.is_dir():
        found = _storage_files(path)
        if (path / METADATA).is_file():
            return _by_metadata(path, found)
        if found:
            return Contents(found)
    elif (path.name == METADATA or path.suffix == ".zstd") and path.with_name(METADATA).is_file():
        return find_contents(path.parent)
    elif path.name.endswith(_STORAGE):
        return Contents([path])
    elif path.suffix == ".bag":
        raise BagError(
            f"{path} is a ROS 1 bag. Convert it: rosbags-convert --src FILE --dst FOLDER"
        )
    raise BagError(
        f"{path} is not a rosbag2 bag. Give the folder that holds {METADATA}, or an .mcap or "
        ".db3 file."
    )


def _storage_files(folder: Path) -> list[Path]:
    """In recorded order. Of a file and its compressed twin, which may be half made, the first."""
    files = [
        file
        for file in folder.iterdir()
        if file.name.endswith(_STORAGE)
        and not file.name.startswith("._")  # macOS leaves these on memory sticks.
        and not (file.suffix == ".zstd" and file.with_suffix("").exists())
    ]
    return sorted(files, key=lambda file: ([*map(int, re.findall(r"\d+", file.name))], file.name))


def _by_metadata(folder: Path, found: list[Path]) -> Contents:
    """Reads only what every version of the metadata has. The files tell the rest themselves."""
    promised = Counter[str]()
    try:
        metadata = yaml.safe_load((folder / METADATA).read_bytes())["rosbag2_bagfile_information"]
        # Up to version 3, each path starts with the name that the folder had then.
        files = [folder / PureWindowsPath(each).name for each in metadata["relative_file_paths"]]
        for topic in metadata["topics_with_message_count"] or ():
            promised["/" + topic["topic_metadata"]["name"].lstrip("/")] += topic["message_count"]
    except (yaml.YAMLError, RecursionError, LookupError, TypeError, ValueError, AttributeError):
        if not found:
            raise BagError(
                f"{folder} has a damaged {METADATA}, and no .mcap or .db3 file."
            ) from None
        return Contents(found, None, [f"{folder / METADATA} is damaged, so it was passed over."])
    if missing := [file.name for file in files if not file.is_file()]:
        raise BagError(
            f"{folder} lacks {', '.join(missing)}, which its {METADATA} lists. Copy the whole "
            f"bag, or delete {METADATA} to read the files that are there."
        )
    listed = {file.name.removesuffix(".zstd") for file in files}
    warnings = [
        f"{file} was not read, since {METADATA} does not list it. Delete {METADATA} to read it too."
        for file in found
        if file.name.removesuffix(".zstd") not in listed
    ]
    return Contents(list(dict.fromkeys(files)), promised, warnings)

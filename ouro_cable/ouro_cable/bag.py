"""Reading a rosbag2 bag, with no ROS install: MCAP or sqlite3, split or compressed."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from ouro_cable.errors import CableError
from ouro_cable.mcap_ending import is_cut_short, mended_copy

_METADATA = "metadata.yaml"
_STORAGE = (".mcap", ".db3")
_MOST_LISTED = 30


class BagError(CableError):
    """A bag is missing or damaged, or lacks what was asked of it."""


class Bag:
    """An open bag. A topic's name is relative to `namespace`, unless it starts with a slash.

    Only standard message types are decoded: the definitions in a bag are never compiled.
    """

    def __init__(self, path: Path, readers: Sequence[Reader]) -> None:
        self.path, self._readers = path, readers
        self.namespace = ""  # With no slash at either end.
        self.connections: dict[str, Connection] = {  # By full name, for topics with messages.
            _absolute(connection.topic): connection
            for reader in readers
            for connection in reader.connections
            if connection.msgcount
        }

    def __contains__(self, name: str) -> bool:
        return self.resolve(name) in self.connections

    def resolve(self, name: str) -> str:
        return name if name.startswith("/") else _absolute(f"{self.namespace}/{name}")

    def relative(self, topic: str) -> str:
        """The inverse of `resolve`. A topic outside the namespace keeps its full name."""
        return topic.removeprefix(self.resolve(""))

    def require(self, name: str, message_type: str | None = None) -> None:
        topic = self.resolve(name)
        if topic not in self.connections:
            topics = ", ".join(sorted(self.connections)[:_MOST_LISTED]) or "none"
            raise BagError(f"{self.path} has no messages on {topic}. Its topics are: {topics}.")
        found = self.connections[topic].msgtype
        if message_type not in (None, found):
            raise BagError(f"{topic} in {self.path} is {found}, where {message_type} is needed.")

    def raw(self, *names: str) -> Iterator[tuple[str, int, bytes]]:
        """The name as asked, the recording time in nanoseconds and the CDR bytes, in order.

        A topic that the bag lacks gives nothing.
        """
        asked = {self.resolve(name): name for name in names}
        with _reading(self.path):
            for reader in self._readers:
                chosen = [each for each in reader.connections if _absolute(each.topic) in asked]
                for connection, time_ns, data in reader.messages(chosen) if chosen else ():
                    yield asked[_absolute(connection.topic)], time_ns, bytes(data)

    def messages(self, *names: str) -> Iterator[tuple[str, int, Any]]:
        """As `raw`, but decoded. A message has its ROS fields, with NumPy arrays for numbers."""
        types = {
            name: self.connections[self.resolve(name)].msgtype for name in names if name in self
        }
        for name, message_type in types.items():
            if message_type not in typestore().fielddefs:
                raise BagError(f"{name} in {self.path} is {message_type}, not a standard type.")
        with _reading(self.path):
            for name, time_ns, data in self.raw(*types):
                yield name, time_ns, typestore().deserialize_cdr(data, types[name])

    def namespaces_with(self, name: str) -> list[str]:
        """Where a topic is found. One namespace hides those within it, such as its `sim`."""
        found = [
            topic.removesuffix(name) for topic in self.connections if topic.endswith(f"/{name}")
        ]
        return sorted(
            prefix.strip("/")
            for prefix in found
            if not any(prefix != outer and prefix.startswith(outer) for outer in found)
        )


@contextmanager
def open_bag(
    path: str | os.PathLike[str],
    namespace: str | None = None,
    landmarks: Sequence[str] = ("joint_states",),
) -> Iterator[Bag]:
    """Open a bag's folder, or one of its files.

    Without a `namespace`, take that of the first of the `landmarks` that the bag has.
    """
    path = Path(path)
    with ExitStack() as stack:
        with _reading(path):
            parts = [_mended(part, stack) for part in _parts(path)]
            bag = Bag(path, [stack.enter_context(Reader(part)) for part in parts])
        bag.namespace = _only_namespace(bag, landmarks) if namespace is None else namespace
        bag.namespace = bag.namespace.strip("/")
        yield bag


@cache
def typestore() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


def _parts(path: Path) -> list[Path]:
    """What to open. A recorder that was killed leaves its files without their metadata."""
    if not path.exists():
        raise BagError(f"there is no bag at {path}. Check the path.")
    if path.is_dir():
        if (path / _METADATA).is_file():
            return [path]
        files = [each for each in path.iterdir() if each.suffix in _STORAGE]
        if files:
            return sorted(files, key=lambda file: [*map(int, re.findall(r"\d+", file.stem))])
    elif path.suffix in _STORAGE:
        return [path]
    elif path.suffix == ".bag":
        raise BagError(
            f"{path} is a ROS 1 bag. Convert it: rosbags-convert --src FILE --dst FOLDER"
        )
    elif (path.name == _METADATA or path.suffix == ".zstd") and path.with_name(_METADATA).is_file():
        return [path.parent]
    raise BagError(
        f"{path} is not a rosbag2 bag. Give the folder that holds {_METADATA}, or an .mcap or "
        ".db3 file."
    )


def _mended(part: Path, stack: ExitStack) -> Path:
    if not (part.suffix == ".mcap" and part.is_file() and is_cut_short(part)):
        return part
    return mended_copy(part, Path(stack.enter_context(TemporaryDirectory()), part.name))


def _only_namespace(bag: Bag, landmarks: Sequence[str]) -> str:
    found = next(filter(None, map(bag.namespaces_with, landmarks)), [""])
    if len(found) > 1:
        raise BagError(
            f"{bag.path} holds several robots. Give the namespace of one: {', '.join(found)}."
        )
    return found[0]


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (CableError, PermissionError):
        raise
    except Exception as error:  # Each storage format and codec raises its own kinds.
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        raise BagError(
            f"cannot read the bag {path}: {cause}. If its recording was cut short, try "
            "`mcap recover` or `ros2 bag reindex`."
        ) from error

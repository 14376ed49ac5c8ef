"""Reading a rosbag2 bag, with no ROS install.

A bag may be MCAP or sqlite3, split, and compressed by file, by message or by chunk, with zstd or,
for chunks, lz4. Its files are never changed: one that is compressed, or has a pending journal, is
read from a copy in the temporary folder. Messages that may be missing get a warning. A listed file
that is absent, damage within a file, or a needed topic that is not CDR is an error.
"""

import heapq
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import zstandard

from ouro_bag.folder import METADATA, find_contents
from ouro_bag.messages import typestore
from ouro_bag.steadying import Row, steadied
from ouro_bag.storage import McapFile, SqliteFile, Storage
from ouro_common.errors import FileError
from ouro_common.messages import warn
from ouro_common.wording import listing

_MAX_MESSAGE_BYTES = 1 << 30


class BagTopic(NamedTuple):
    type: str
    encoding: str
    messages: int


class Bag:
    """An open bag. A topic's name is relative to `namespace`, unless it starts with a slash.

    Only standard message types are decoded: the definitions in a bag are never compiled.
    """

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.namespace = ""  # It has no slash at either end.
        self.topics: dict[str, BagTopic] = {}  # Each has messages, and its full name.
        contents = find_contents(path)
        self._files: dict[Path, Storage] = {
            file: SqliteFile(plain, scratch) if plain.suffix == ".db3" else McapFile(plain)
            for file, plain in zip(contents.files, _unpacked(contents.files, scratch), strict=True)
        }
        for storage in self._files.values():
            for stream, count in (+storage.counts).items():
                self._add(_absolute(stream.topic), _full_type(stream.type), stream.encoding, count)
        for file, storage in self._files.items():
            if storage.is_cut_short and not self.topics:
                raise FileError(file, "was cut short before its first message.")
            if storage.is_cut_short:
                warn(
                    f"{file} was cut short, so the end of the recording may be missing. Its "
                    f"{storage.counts.total():,} whole messages were read."
                )
        if contents.promised is not None:
            held = Counter({name: topic.messages for name, topic in self.topics.items()})
            self._compare(held, contents.promised, METADATA)

    def __contains__(self, name: str) -> bool:
        return self.resolve(name) in self.topics

    def resolve(self, name: str) -> str:
        return name if name.startswith("/") else _absolute(f"{self.namespace}/{name}")

    def relative(self, topic: str) -> str:
        """Undo `resolve`. A topic outside the namespace keeps its full name."""
        return topic.removeprefix(self.resolve(""))

    def require(self, name: str, message_type: str | None = None) -> None:
        topic = self.resolve(name)
        if topic not in self.topics:
            topics = listing(sorted(self.topics), most=30) or "none"
            raise FileError(self.path, f"has no messages on {topic}. Its topics are: {topics}.")
        if message_type not in (None, found := self.topics[topic].type):
            raise FileError(self.path, f"{topic} is {found}, where {message_type} is needed.")

    def raw(self, *names: str) -> Iterator[Row]:
        """Yield the name as asked, the recording time in nanoseconds and the CDR bytes, in order.

        A topic that the bag lacks gives nothing.
        """
        asked = {self.resolve(name): name for name in names if name in self}
        for topic in asked:
            if (encoding := self.topics[topic].encoding) != "cdr":
                raise FileError(self.path, f"{topic} is encoded as {encoding}, and not as cdr.")
        parts = [
            storage.rows(chosen)
            for storage in self._files.values()
            if (chosen := {s.topic for s in storage.counts if _absolute(s.topic) in asked})
        ]
        if any(storage.is_unsteady for storage in self._files.values()):
            written = (storage.written_rows() for storage in self._files.values() if storage.counts)
            parts = [(row for row in steadied(chain(*written)) if _absolute(row[0]) in asked)]
        read = Counter[str]()
        with _reading(self.path):
            for topic, time_ns, data in heapq.merge(*parts, key=itemgetter(1)):
                topic = _absolute(topic)
                read[topic] += 1
                if data.startswith(zstandard.FRAME_HEADER):  # CDR starts with a zero.
                    data = zstandard.decompress(data, _MAX_MESSAGE_BYTES)
                yield asked[topic], time_ns, data
        self._compare(read, Counter({t: self.topics[t].messages for t in asked}), "index")

    def messages(self, *names: str) -> Iterator[tuple[str, int, Any]]:
        """Yield what `raw` does, but decoded, with NumPy arrays for a message's numbers."""
        types = {name: self.topics[self.resolve(name)].type for name in names if name in self}
        for name, message_type in types.items():
            if message_type not in typestore().fielddefs:
                raise FileError(self.path, f"{name} is {message_type}, not a standard type.")
        with _reading(self.path):
            for name, time_ns, data in self.raw(*types):
                yield name, time_ns, typestore().deserialize_cdr(data, types[name])

    def namespaces_with(self, name: str) -> list[str]:
        """List the namespaces that have a topic, but none within another, such as its `sim`."""
        found = [topic.removesuffix(name) for topic in self.topics if topic.endswith(f"/{name}")]
        return sorted(
            prefix.strip("/")
            for prefix in found
            if not any(prefix != outer and prefix.startswith(outer) for outer in found)
        )

    def _add(self, name: str, message_type: str, encoding: str, count: int) -> None:
        known = self.topics.get(name, BagTopic(message_type, encoding, 0))
        types = sorted({*known.type.split(" and "), message_type})
        self.topics[name] = BagTopic(" and ".join(types), encoding, known.messages + count)

    def _compare(self, held: Counter[str], promised: Counter[str], source: str) -> None:
        wrong = [
            f"{held[topic]:,} on {topic}, not {promised[topic]:,}"
            for topic in sorted({*held, *promised})
            if held[topic] != promised[topic]
        ]
        if wrong:
            more = f"; and so for {len(wrong) - 3} more topics" if len(wrong) > 3 else ""
            warn(
                f"{self.path} does not hold the messages that its {source} lists: "
                f"{'; '.join(wrong[:3])}{more}. All that it holds was read."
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
    with TemporaryDirectory(prefix="ouro-") as scratch:
        with _reading(path):
            bag = Bag(path, Path(scratch))
        bag.namespace = _only_namespace(bag, landmarks) if namespace is None else namespace
        bag.namespace = bag.namespace.strip("/")
        yield bag


def _unpacked(files: list[Path], scratch: Path) -> Iterator[Path]:
    """Yield each file, or a plain copy of one that is compressed.

    If a file fills whole blocks, rosbag2 leaves its frame open and may go on in the next.
    """
    stream = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
    for file in files:
        if file.suffix != ".zstd":
            yield file
            continue
        with file.open("rb") as packed, (scratch / file.stem).open("wb") as plain:
            if packed.peek().startswith(zstandard.FRAME_HEADER):
                stream = zstandard.ZstdDecompressor().decompressobj(read_across_frames=True)
            while block := packed.read(4096):
                plain.write(stream.decompress(block))
        yield scratch / file.stem


def _full_type(written: str) -> str:
    """Restore the `msg` that early releases of ROS 2 left out of a type's name."""
    return written.replace("/", "/msg/") if written.count("/") == 1 else written


def _only_namespace(bag: Bag, landmarks: Sequence[str]) -> str:
    found = next(filter(None, map(bag.namespaces_with, landmarks)), [""])
    if len(found) > 1:
        advice = f"Give the namespace of one: {listing(found, most=30)}."
        raise FileError(bag.path, f"holds several robots. {advice}")
    return found[0]


def _absolute(topic: str) -> str:
    return "/" + topic.lstrip("/")


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileError, PermissionError):
        raise
    except Exception as error:  # Each storage format and codec raises its own kinds.
        cause = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
        advice = "`mcap recover` or sqlite3's `.recover` may save part of a damaged file."
        if isinstance(error, OSError):
            advice = "A compressed bag needs room in the temporary folder, which TMPDIR sets."
        raise FileError(path, f"cannot read the bag: {cause}. {advice}") from error

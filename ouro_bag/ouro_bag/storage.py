"""One file of a bag, MCAP or sqlite3, whole or as a killed recorder left it."""

import io
import shutil
import sqlite3
import struct
from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from mcap.exceptions import EndOfFile, InvalidMagic, McapError
from mcap.reader import SeekingReader
from mcap.records import Channel, ChunkIndex, McapRecord, Message, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import MCAP0_MAGIC
from zstandard import ZstdError

from ouro_bag.steadying import Row, in_order, is_unsteady

# A record that a power cut left half written raises one of these. lz4 raises RuntimeError.
_TORN = (McapError, ZstdError, RuntimeError, ValueError, struct.error)
_SECTOR_BYTES = 512
# A message index starts with its opcode, its length, its channel and the size of its entries.
_MESSAGE_INDEX_HEAD = struct.Struct("<BQHI")


class ChannelKind(NamedTuple):
    """What the messages of one publisher have in common."""

    topic: str
    type: str
    encoding: str


class Storage(Protocol):
    counts: Counter[ChannelKind]
    is_cut_short: bool
    is_unsteady: bool  # The computer's clock stepped back.

    def rows(self, topics: Collection[str]) -> Iterator[Row]:
        """Yield the messages of these topics, in order of recording time."""

    def written_rows(self) -> Iterator[Row]:
        """Yield the messages of all topics, in the order of writing."""


class McapFile:
    """An MCAP file. With no index, it is read through once to count it and measure its disorder."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.counts = Counter[ChannelKind]()
        self._lateness_ns: int | None = None  # It stays None if an index gives the order.
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - _SECTOR_BYTES, len(MCAP0_MAGIC)))
            ending = file.read()
            self.is_cut_short = not ending.endswith(MCAP0_MAGIC)
            self._ends_in_zeros = ending == bytes(_SECTOR_BYTES)
            file.seek(0)
            summary = None if self.is_cut_short else SeekingReader(file).get_summary()
        if (
            summary
            and summary.statistics
            and summary.chunk_indexes
            and summary.channels
            and summary.schemas
        ):
            for number, count in summary.statistics.channel_message_counts.items():
                self.counts[_kind_of(summary.channels[number], summary.schemas)] += count
            times = self._indexed_times(summary.chunk_indexes)
        else:
            times = defaultdict(lambda: array("Q"))
            newest_ns = self._lateness_ns = 0
            for stream, message in self._as_written():
                self.counts[stream] += 1
                times[message.channel_id].append(message.log_time)
                newest_ns = max(newest_ns, message.log_time)
                self._lateness_ns = max(self._lateness_ns, newest_ns - message.log_time)
        self.is_unsteady = any(map(is_unsteady, times.values()))

    def written_rows(self) -> Iterator[Row]:
        return ((stream.topic, each.log_time, each.data) for stream, each in self._as_written())

    def rows(self, topics: Collection[str]) -> Iterator[Row]:
        if self._lateness_ns is None:
            with self._path.open("rb") as file:
                reader = SeekingReader(file, validate_crcs=True)
                for _, channel, message in reader.iter_messages(topics):
                    yield channel.topic, message.log_time, message.data
        else:
            chosen = (row for row in self.written_rows() if row[0] in topics)
            yield from in_order(chosen, self._lateness_ns)

    def _indexed_times(self, chunks: list[ChunkIndex]) -> dict[int, "array[int]"]:
        """Return each channel's times in the order of writing, with no chunk unpacked."""
        times: dict[int, array[int]] = defaultdict(lambda: array("Q"))
        with self._path.open("rb") as file:
            for chunk in sorted(chunks, key=lambda chunk: chunk.chunk_start_offset):
                for channel, offset in chunk.message_index_offsets.items():
                    file.seek(offset)
                    *_, size = _MESSAGE_INDEX_HEAD.unpack(file.read(_MESSAGE_INDEX_HEAD.size))
                    data = file.read(min(size, chunk.message_index_length))
                    own, places = np.frombuffer(data, "<u8").reshape(-1, 2).T
                    times[channel].extend(own[places.argsort()].tolist())
        return times

    def _as_written(self) -> Iterator[tuple[ChannelKind, Message]]:
        schemas: dict[int, Schema] = {}
        streams: dict[int, ChannelKind] = {}
        last = None
        for record in self._records():
            if isinstance(record, Message):
                if last:
                    yield streams[last.channel_id], last
                last = record
            elif isinstance(record, Channel):
                streams[record.id] = _kind_of(record, schemas)
            elif isinstance(record, Schema):
                schemas[record.id] = record
        # After a power cut, a file may end in zeros that began within its last message.
        if last and not self._ends_in_zeros:
            yield streams[last.channel_id], last

    def _records(self) -> Iterator[McapRecord]:
        with _WholeReads(io.FileIO(self._path)) as file:
            try:
                yield from StreamReader(file, validate_crcs=True).records
            except _TORN as error:
                is_foreign = isinstance(error, InvalidMagic) and file.tell() == len(MCAP0_MAGIC)
                if is_foreign or not self.is_cut_short or _has_more(file):
                    raise


class _WholeReads(io.BufferedReader):
    """Refuses a short read, which the MCAP library would take for a whole message."""

    def read(self, size: int | None = -1, /) -> bytes:
        data = super().read(size)
        if len(data) != size:
            raise EndOfFile()
        return data


def _has_more(file: io.BufferedReader) -> bool:
    """Tell whether anything but zeros follows, which makes a torn record damage, not an ending."""
    return any(block.strip(b"\0") for block in iter(file.read1, b""))


def _kind_of(channel: Channel, schemas: dict[int, Schema]) -> ChannelKind:
    schema = schemas.get(channel.schema_id)
    return ChannelKind(
        channel.topic, schema.name if schema else "untyped", channel.message_encoding
    )


class SqliteFile:
    """A sqlite3 file. It is never written to, so one with a pending journal is read as a copy."""

    def __init__(self, path: Path, scratch: Path) -> None:
        journals = [path.with_name(path.name + ending) for ending in ("-wal", "-journal")]
        journals = [each for each in journals if each.is_file() and each.stat().st_size]
        self.is_cut_short = bool(journals) or not path.stat().st_size
        self._address = f"{path.resolve().as_uri()}?immutable=1"
        if journals:
            for each in (path, *journals):
                shutil.copyfile(each, scratch / each.name)
            self._address = (scratch / path.name).as_uri()
        self.counts = Counter[ChannelKind]()
        times: dict[int, array[int]] = defaultdict(lambda: array("q"))
        if path.stat().st_size:
            for topic, time_ns in self._query(
                "SELECT topic_id, timestamp FROM messages ORDER BY id"
            ):
                times[topic].append(time_ns)
            for *stream, count in self._query(
                "SELECT name, type, serialization_format, count FROM topics JOIN"
                " (SELECT topic_id, COUNT(*) AS count FROM messages GROUP BY topic_id)"
                " ON topics.id = topic_id"
            ):
                self.counts[ChannelKind(*stream)] += count
        self.is_unsteady = any(map(is_unsteady, times.values()))

    def written_rows(self) -> Iterator[Row]:
        return self._query(
            "SELECT name, timestamp, data FROM messages CROSS JOIN topics ON topics.id = topic_id"
            " ORDER BY messages.id"
        )

    def rows(self, topics: Collection[str]) -> Iterator[Row]:
        return self._query(
            "SELECT name, timestamp, data FROM messages CROSS JOIN topics ON topics.id = topic_id"
            f" WHERE name IN ({','.join('?' * len(topics))}) ORDER BY timestamp, messages.id",
            *topics,
        )

    def _query(self, statement: str, *values: str) -> Iterator[tuple]:
        with closing(sqlite3.connect(self._address, uri=True)) as database:
            yield from database.execute(statement, values)

"""Writing a rosbag2 MCAP bag that is readable at every moment, and not only once it is closed."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final

from rosbags.interfaces import Connection, Qos
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer, WriterError
from rosbags.rosbag2.storage_mcap import McapWriter
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from ouro_bringup.installation import message_definition
from ouro_cable.mcap_ending import UNINDEXED_ENDING
from ouro_core.errors import OuroError

_JAZZY_FORMAT: Final = 9


class BagWriter:
    """After `secure`, what was written survives a kill, a power cut or a full disk."""

    def __init__(self, folder: Path) -> None:
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._connections: dict[str, Connection] = {}
        self._newest_ns = 0
        self._writer = Writer(folder, version=_JAZZY_FORMAT, storage_plugin=StoragePlugin.MCAP)
        self._writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        self._writer.open()
        assert isinstance(self._writer.storage, McapWriter)
        self._mcap = self._writer.storage
        self.secure()

    def __contains__(self, topic: str) -> bool:
        return topic in self._connections

    def add_topic(self, topic: str, message_type: str, offers: Sequence[Qos]) -> None:
        """Raises OuroError for a type whose definition is not installed."""
        try:
            self._define(message_type)
            self._connections[topic] = self._writer.add_connection(
                topic, message_type, typestore=self._types, offered_qos_profiles=offers
            )
        except (TypesysError, WriterError) as error:
            raise OuroError(f"the definition of {message_type} cannot be read: {error}") from error

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        # A file without its index must be in order, even if the wall clock steps back.
        self._newest_ns = max(self._newest_ns, time_ns)
        self._writer.write(self._connections[topic], self._newest_ns, data)

    def secure(self) -> None:
        """Ends the file properly, with an ending that the next write replaces."""
        if self._mcap.chunk.msgs:
            self._mcap.close_chunk()
        file = self._mcap.bio
        end = file.tell()
        file.write(UNINDEXED_ENDING)
        file.flush()
        os.fsync(file.fileno())
        self._secured_bytes = file.seek(end)

    def close(self) -> None:
        """Adds the index and `metadata.yaml`."""
        self.secure()
        self._writer.close()

    def abandon(self) -> None:
        """After a failed write: back to the last `secure`, which needs no new room."""
        with suppress(OSError):
            self._writer.abort()
        with suppress(OSError), self._mcap.path.open("r+b") as file:
            file.truncate(self._secured_bytes + len(UNINDEXED_ENDING))
            file.seek(self._secured_bytes)
            file.write(UNINDEXED_ENDING)

    def _define(self, message_type: str) -> None:
        if message_type not in self._types.fielddefs:
            types = get_types_from_msg(message_definition(message_type), message_type)
            for used in set(re.findall(r"\w+/msg/\w+", repr(types))) - {message_type}:
                self._define(used)
            self._types.register(types)

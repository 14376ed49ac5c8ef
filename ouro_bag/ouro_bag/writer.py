"""Writing a rosbag2 MCAP bag that is readable at every moment, and not only once it is closed."""

import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from mcap.data_stream import RecordBuilder
from mcap.records import DataEnd, Footer
from mcap.writer import MCAP0_MAGIC, Writer
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore

from ouro_common.errors import OuroError
from ouro_common.files import write_file

_INFINITE = {"sec": 9223372036, "nsec": 854775807}


class Offer(NamedTuple):
    """The QoS of one publisher, in rosbag2's words."""

    reliability: str = "reliable"
    durability: str = "volatile"


class BagWriter:
    """Writes one bag. After `secure`, what it wrote survives a kill, a power cut or a full disk."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._path = folder / f"{folder.name}_0.mcap"  # `ros2 bag reindex` finds no other name.
        self._types = get_typestore(Stores.ROS2_JAZZY)
        self._schemas: dict[str, int] = {}
        self._channels: dict[str, int] = {}
        self._listed: dict[str, dict[str, Any]] = {}  # These are the metadata's entries.
        self._first_ns = self._newest_ns = 0
        self._file = self._path.open("xb")
        self._mcap = Writer(self._file)
        self._mcap.start(profile="ros2")
        self._embed_metadata()
        self.secure()

    def __contains__(self, topic: str) -> bool:
        return topic in self._channels

    def add_topic(self, topic: str, message_type: str, offers: Sequence[Offer]) -> None:
        """Add a topic. Raise OuroError for a type whose definition is not installed."""
        try:
            self._define(message_type)
            definition, _ = self._types.generate_msgdef(message_type, ros_version=2)
            digest = self._types.hash_rihs01(message_type)
        except TypesysError as error:
            raise OuroError(f"the definition of {message_type} cannot be read: {error}") from error
        if message_type not in self._schemas:
            schema = self._mcap.register_schema(message_type, "ros2msg", definition.encode())
            self._schemas[message_type] = schema
        profiles = [_profile(offer) for offer in offers]
        notes = {"offered_qos_profiles": _yaml(profiles), "topic_type_hash": digest}
        schema = self._schemas[message_type]
        self._channels[topic] = self._mcap.register_channel(topic, "cdr", schema, notes)
        described = {
            "name": topic,
            "type": message_type,
            "serialization_format": "cdr",
            "offered_qos_profiles": profiles,
            "type_description_hash": digest,
        }
        self._listed[topic] = {"topic_metadata": described, "message_count": 0}

    def write(self, topic: str, time_ns: int, data: bytes) -> None:
        # Other readers need a file with no index to be in order, even if the clock steps back.
        self._newest_ns = max(self._newest_ns, time_ns)
        self._first_ns = self._first_ns or time_ns
        self._mcap.add_message(self._channels[topic], self._newest_ns, data, self._newest_ns)
        self._listed[topic]["message_count"] += 1

    def secure(self) -> None:
        """End the file properly, with an ending that the next write replaces."""
        self._mcap.flush()
        end = self._file.tell()
        self._file.write(_ending())
        self._sync()
        self._secured_bytes = self._file.seek(end)

    def close(self) -> None:
        """Add the index and `metadata.yaml`."""
        self.secure()
        self._embed_metadata()
        self._mcap.finish()
        self._sync()
        self._file.close()
        metadata = _yaml({"rosbag2_bagfile_information": self._metadata()})
        write_file(self._path.with_name("metadata.yaml"), metadata)

    def abandon(self) -> None:
        """After a failed write, go back to the last `secure`, which needs no new room."""
        with suppress(OSError):
            self._file.close()
        with suppress(OSError), self._path.open("r+b") as file:
            file.seek(self._secured_bytes)
            file.write(_ending())
            file.truncate()

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def _embed_metadata(self) -> None:
        """Tell `ros2 bag`, when given the file alone, in which version the QoS is written."""
        self._mcap.add_metadata("rosbag2", {"serialized_metadata": _yaml(self._metadata())})

    def _metadata(self) -> dict[str, Any]:
        def extent() -> dict[str, Any]:
            return {
                "starting_time": {"nanoseconds_since_epoch": self._first_ns},
                "duration": {"nanoseconds": self._newest_ns - self._first_ns},
                "message_count": sum(each["message_count"] for each in self._listed.values()),
            }

        return {
            "version": 9,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": list(self._listed.values()),
            "compression_format": "",  # MCAP compresses its own chunks.
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **extent()}],
            "custom_data": None,
            "ros_distro": "jazzy",
        }

    def _define(self, message_type: str) -> None:
        if message_type not in self._types.fielddefs:
            types = get_types_from_msg(_installed_definition(message_type), message_type)
            for used in set(re.findall(r"\w+/msg/\w+", repr(types))) - {message_type}:
                self._define(used)
            self._types.register(types)


def _installed_definition(message_type: str) -> str:
    workspaces = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    for prefix in (*workspaces, sys.prefix):
        if (path := Path(prefix, "share", f"{message_type}.msg")).is_file():
            return path.read_text()
    raise OuroError(f"{message_type} is not installed. Source the workspace that has it.")


def _profile(offer: Offer) -> dict[str, Any]:
    """Describe a publisher's QoS. Discovery does not tell its depth, so the usual one stands in."""
    limits = ("deadline", "lifespan", "liveliness_lease_duration")
    return {
        "history": "keep_last",
        "depth": 10,
        **offer._asdict(),
        **{limit: {**_INFINITE} for limit in limits},
        "liveliness": "automatic",
        "avoid_ros_namespace_conventions": False,
    }


def _ending() -> bytes:
    """Return the last bytes of an MCAP file that has no index."""
    records = RecordBuilder()
    DataEnd(0).write(records)
    Footer(0, 0, 0).write(records)
    return records.end() + MCAP0_MAGIC


def _yaml(content: object) -> str:
    return yaml.safe_dump(content, sort_keys=False)

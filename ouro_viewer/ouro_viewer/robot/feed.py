"""What the viewer hears. Messages stay as bytes until a browser needs them, which saves CPU."""

import math
import time
from collections import deque
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.msg import Log
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import Marker, MarkerArray

from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import xyz
from ouro_core.ros.topics import Topic
from ouro_viewer.robot.drawing import Strand
from ouro_viewer.robot.plots import WINDOW_SECONDS

_PLOTTED = (topics.CURRENT, topics.IMU_HEAD, topics.IMU_MID, topics.BATTERY)
_DRAWN = (topics.JOINT_STATES, topics.ODOM, topics.LATCH, topics.CABLES, topics.IK_TARGET)
_STATUS_SECONDS, _LOG_SECONDS = 3.0, 8.0  # for which each is shown
_LOG = Topic("/rosout", Log)


class Feed:
    def __init__(self, node: Node, frozen_in_silence: bool) -> None:
        """A paused replay is silent, and what it said last still holds."""
        self._node = node
        self._status_seconds = math.inf if frozen_in_silence else _STATUS_SECONDS
        self._stream: deque[tuple[Topic, bytes]] = deque(
            maxlen=round(len(_PLOTTED) * WINDOW_SECONDS / TELEMETRY_PERIOD)
        )
        self._unread: dict[Topic, bytes] = {}
        self._statuses: dict[str, tuple[float, DiagnosticStatus]] = {}
        self._sensed_at = -math.inf
        self._warning = (-math.inf, "")
        for topic in (*_PLOTTED, *_DRAWN):
            keep = self._on_sensor if topic in _PLOTTED else self._unread.__setitem__
            qos = topic.qos(reliable=False)
            node.create_subscription(topic.type, topic.name, partial(keep, topic), qos, raw=True)
        topics.DIAGNOSTICS.subscribe(node, self._on_diagnostics)
        _LOG.subscribe(node, self._on_log)

    def take(self, topic: Topic) -> Any:
        """The newest message, or None if it has been taken."""
        data = self._unread.pop(topic, None)
        return None if data is None else deserialize_message(data, topic.type)

    def take_stream(self) -> Iterator[tuple[Topic, Any]]:
        for _ in range(len(self._stream)):
            topic, data = self._stream.popleft()
            yield topic, deserialize_message(data, topic.type)

    def statuses(self) -> dict[str, DiagnosticStatus]:
        """By subject. The robot node's own hold while its sensors are heard, however slowly."""
        since = time.monotonic() - self._status_seconds
        return {
            subject: status
            for subject, (heard_at, status) in self._statuses.copy().items()
            if max(heard_at, self._sensed_at if subject == "servos" else heard_at) >= since
        }

    def warning(self) -> str | None:
        """What a controller has just complained of, such as why a behavior stopped."""
        heard_at, text = self._warning
        return text if time.monotonic() - heard_at < _LOG_SECONDS else None

    def _on_sensor(self, topic: Topic, data: bytes) -> None:
        self._sensed_at = time.monotonic()
        self._stream.append((topic, data))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        ours = diagnostics.status_name(self._node, "")
        for status in message.status:
            if status.name.startswith(ours):
                self._statuses[status.name.removeprefix(ours)] = time.monotonic(), status

    def _on_log(self, message: Log) -> None:
        prefix = topics.frame_prefix(self._node).replace("/", ".")
        if message.level >= Log.WARN and message.name in (f"{prefix}policy", f"{prefix}recorder"):
            self._warning = time.monotonic(), message.msg


def strands(message: MarkerArray, frame_prefix: str) -> dict[str, Strand]:
    """The lines and beads of a `cables` message, which is complete in itself."""
    found = {}
    for index, marker in enumerate(message.markers):
        if marker.action != Marker.ADD or len(marker.points) < 2:
            continue
        tints = marker.colors or [marker.color] * len(marker.points)
        rows = np.array(
            [(*xyz(p), c.r, c.g, c.b) for p, c in zip(marker.points, tints, strict=False)]
        )
        if marker.type == Marker.LINE_STRIP:
            rows = np.stack([rows[:-1], rows[1:]], axis=1)
        elif marker.type != Marker.SPHERE_LIST:
            continue
        frame = marker.header.frame_id.removeprefix(frame_prefix)
        beads = marker.type == Marker.SPHERE_LIST
        key = f"{index} {marker.type} {marker.scale.x:.4f}"
        found[key] = Strand(frame, rows[..., :3], rows[..., 3:], marker.scale.x, beads)
    return found

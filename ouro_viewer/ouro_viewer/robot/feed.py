"""What the viewer hears. Messages stay as bytes until a browser needs them, which saves CPU."""

import math
import time
from collections import deque
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.node import Node
from rclpy.serialization import deserialize_message
from visualization_msgs.msg import Marker, MarkerArray

from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import seconds, xyz
from ouro_core.ros.topics import Topic
from ouro_viewer.robot.drawing import Strand
from ouro_viewer.robot.plots import PLOTTED, WINDOW_SECONDS, RobotPlots
from ouro_viewer.robot.reports import REPORTED, Reports

_DRAWN = (
    topics.JOINT_STATES,
    topics.ODOM,
    topics.GROUND_ODOM,
    topics.LATCH,
    topics.CABLES,
    topics.IK_TARGET,
)


class Feed:
    """With `frozen_in_silence`, what was said last still holds, as in a paused replay."""

    def __init__(self, node: Node, frozen_in_silence: bool) -> None:
        self.reports = Reports(diagnostics.status_name(node, ""))
        self._frozen_in_silence = frozen_in_silence
        self._stream: deque[tuple[Topic, bytes]] = deque(
            maxlen=round(len(PLOTTED) * WINDOW_SECONDS / TELEMETRY_PERIOD)
        )
        self._unread: dict[Topic, bytes] = {}
        self._sensed_at = self._stamp = -math.inf
        for topic in PLOTTED:
            topic.subscribe_raw(node, partial(self._on_sensor, topic))
        for topic in _DRAWN:
            topic.subscribe_raw(node, partial(self._unread.__setitem__, topic))
        for topic in REPORTED:
            topic.subscribe(node, partial(self._on_report, topic))

    def take(self, topic: Topic) -> Any:
        """Return the newest message, or None if it has been taken."""
        data = self._unread.pop(topic, None)
        return None if data is None else deserialize_message(data, topic.type)

    def plot(self, plots: RobotPlots) -> None:
        """Plot what has come since the last call. `current` has no stamp, and takes the IMUs'."""
        for _ in range(len(self._stream)):
            topic, data = self._stream.popleft()
            message = deserialize_message(data, topic.type)
            if topic is topics.IMU_MID:
                self._stamp = seconds(message.header.stamp)
            stamp = seconds(message.header.stamp) if topic is topics.BATTERY else self._stamp
            plots.add(topic, stamp, message)
        if math.isfinite(self._stamp):
            plots.draw(self._stamp)

    def statuses(self) -> dict[str, DiagnosticStatus]:
        now = -math.inf if self._frozen_in_silence else time.monotonic()
        return self.reports.statuses(now, self._sensed_at)

    def _on_sensor(self, topic: Topic, data: bytes) -> None:
        self._sensed_at = time.monotonic()
        self._stream.append((topic, data))

    def _on_report(self, topic: Topic, message: Any) -> None:
        self.reports.hear(topic, time.monotonic(), message)


def strands(message: MarkerArray, frame_prefix: str) -> dict[str, Strand]:
    """Return the lines and beads of a `cables` message, which is complete in itself."""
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

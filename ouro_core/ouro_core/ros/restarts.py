"""Telling a controller that was started again from one that was frozen, and has woken."""

import math
import time

from rclpy.node import Node

from ouro_core.requests import COMMAND_TIMEOUT
from ouro_core.ros import topics

_UNKNOWN_NODE = "_NODE_NAME_UNKNOWN_"  # ROS learns a publisher's node a moment after the publisher.


class RestartWatch:
    """A new program has a new publisher. No message names its publisher, so this asks the graph."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._topic = node.resolve_topic_name(topics.COMMAND.name)
        self._first_seen: dict[bytes, float] = {}
        self._last_heard: dict[str, tuple[float, float]] = {}  # It holds robot and wall time.

    def look(self) -> list[tuple[str, float]]:
        """Return each publisher's node, and when it was first seen. Call it every so often."""
        now = time.monotonic()
        return [
            (each.node_name, self._first_seen.setdefault(bytes(each.endpoint_gid), now))
            for each in self._node.get_publishers_info_by_topic(self._topic)
        ]

    def is_new_program(self, controller: str, now: float) -> bool:
        """Note a command, and return whether it ends a silence in which its publisher appeared."""
        heard_at, heard_at_wall = self._last_heard.get(controller, (-math.inf, -math.inf))
        publishers = self.look() if now - heard_at > COMMAND_TIMEOUT else []
        self._last_heard[controller] = now, time.monotonic()
        # A controller that does not bear its node's name may be any of the publishers.
        if any(node == controller for node, _ in publishers):
            publishers = [each for each in publishers if each[0] in (controller, _UNKNOWN_NODE)]
        return any(first_seen > heard_at_wall for _, first_seen in publishers)

"""Both ends of `cmd_vel`, which may carry Twist or TwistStamped.

A process can use only one type on a topic. So the listener takes the type of the newest publisher,
and Ouro's own publishers take the listener's.
"""

import abc
import threading
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Twist, TwistStamped
from rclpy.node import Node

from ouro_common.messages import warn
from ouro_core.ros import topics
from ouro_core.ros.nodes import steady_clock

_TOPICS = {topics.type_name(each.type): each for each in (topics.CMD_VEL, topics.CMD_VEL_STAMPED)}
_LOOK_PERIOD = 0.1
_LISTENER_NODE = "policy"
_ADAPTING_NODES = ("viewer", "teleop")
_LOOKS_BEFORE_WARNING = 5  # A new publisher's node has no name at first.


class _Endpoint(abc.ABC):
    """Is made once the node spins, so that no launch waits for it, and again for another type."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._name = node.resolve_topic_name(topics.CMD_VEL.name)
        self._topic = topics.CMD_VEL
        self._handle: Any = None
        self._lock = threading.Lock()
        node.create_timer(_LOOK_PERIOD, self._look, clock=steady_clock())

    @abc.abstractmethod
    def _wanted(self) -> topics.Topic: ...

    @abc.abstractmethod
    def _create(self) -> Any: ...

    @abc.abstractmethod
    def _destroy(self) -> None: ...

    def _look(self) -> None:
        wanted = self._wanted()
        with self._lock:
            if self._handle is None:
                self._topic = wanted
                self._handle = self._create()
            elif wanted is not self._topic:  # The executor lets go of it before the next look.
                self._destroy()
                self._handle = None


class SpeedListener(_Endpoint):
    """Calls back with each Twist, and warns while both types are published."""

    def __init__(self, node: Node, callback: Callable[[Twist], None]) -> None:
        super().__init__(node)
        self._callback = callback
        self._known: list[bytes] = []  # The publishers' ids are kept oldest first.
        self._mixed_looks = 0

    def _wanted(self) -> topics.Topic:
        found = {
            bytes(each.endpoint_gid): each
            for each in self._node.get_publishers_info_by_topic(self._name)
            if each.topic_type in _TOPICS and each.node_name not in _ADAPTING_NODES
        }
        self._known = [gid for gid in dict.fromkeys([*self._known, *found]) if gid in found]
        if not found:
            return self._topic
        newest = found[self._known[-1]]
        others = [each for each in found.values() if each.topic_type != newest.topic_type]
        self._mixed_looks = self._mixed_looks + 1 if others else 0
        if self._mixed_looks == _LOOKS_BEFORE_WARNING:
            warn(
                f"{self._name} is published as both Twist and TwistStamped. Following "
                f"{newest.node_name}'s {_TOPICS[newest.topic_type].type.__name__}, and ignoring "
                f"{', '.join(each.node_name for each in others)}. Make them send the same type."
            )
        return _TOPICS[newest.topic_type]

    def _create(self) -> Any:
        return self._topic.subscribe(self._node, lambda m: self._callback(getattr(m, "twist", m)))

    def _destroy(self) -> None:
        self._node.destroy_subscription(self._handle)


class SpeedPublisher(_Endpoint):
    """Sends speeds in the type that the policy node listens to. Any thread may use it."""

    @property
    def is_heard(self) -> bool:
        with self._lock:
            return self._handle is not None and self._handle.get_subscription_count() > 0

    def send(self, speed: float) -> None:
        """Ask for a speed toward the head, in m/s."""
        message = TwistStamped()
        message.header.stamp = self._node.get_clock().now().to_msg()
        message.header.frame_id = topics.frame_prefix(self._node) + "base_footprint"
        message.twist.linear.x = float(speed)
        with self._lock:
            if self._handle is not None:
                self._handle.publish(message.twist if self._topic is topics.CMD_VEL else message)

    def _wanted(self) -> topics.Topic:
        found = self._node.get_subscriptions_info_by_topic(self._name)
        types = [each.topic_type for each in found if each.node_name == _LISTENER_NODE]
        return _TOPICS.get(types[-1], self._topic) if types else self._topic

    def _create(self) -> Any:
        return self._topic.publisher(self._node)

    def _destroy(self) -> None:
        self._node.destroy_publisher(self._handle)

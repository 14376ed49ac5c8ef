"""Holding a start until the nodes of a launch can all hear one another.

DDS discovery is one-sided: a node may see a peer before the peer sees it. So each node says what it
publishes and subscribes to, and says again once it has matched all that its peers have named.
"""

import json
import re
import threading
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

_TOPIC = "_roll_call"  # The underscore hides it from lists and recorders.
_OF_ROS_ITSELF = re.compile(r"/parameter_events|/rosout|.*/_.*")
_LOOK_PERIOD = 0.05
_COMPLAINT_PERIOD = 10.0


@dataclass
class _Answer:
    name: str
    publishes: list[str]
    subscribes: list[str]
    # Each process that listens on this node's behalf has a pattern of the topics that it hears.
    helper_nodes: dict[str, str]
    listeners: list[str]  # Users' nodes give no answer, but all must wait for them.
    has_matched: bool = False


class RollCall:
    """Waits for the `peers`. Make it once the node has its publishers and subscriptions."""

    def __init__(
        self,
        node: Node,
        peers: Sequence[str],
        helper_nodes: dict[str, str],
        listeners: Sequence[str],
    ) -> None:
        self._node, self._peers = node, set(peers) - {node.get_name()}
        self._publishers = _by_topic(node.publishers)
        self._subscriptions = _by_topic(node.subscriptions)
        self._own = _Answer(
            node.get_name(), [*self._publishers], [*self._subscriptions], helper_nodes, [*listeners]
        )
        self._answers: dict[str, _Answer] = {}
        if self._peers:
            qos = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL)
            self._publisher = node.create_publisher(String, _TOPIC, qos)
            node.create_subscription(String, _TOPIC, self._on_answer, qos)
            steady = Clock(clock_type=ClockType.STEADY_TIME)
            self._timer = node.create_timer(_LOOK_PERIOD, self._look, clock=steady)
            self._answer()

    @property
    def is_complete(self) -> bool:
        return self._answers.keys() == self._peers

    def clear_helper_nodes(self) -> None:
        """Withdraw the helper nodes, so that nobody waits for one that has ended."""
        self._own.helper_nodes = {}
        if self._peers:
            self._answer()

    def wait(self, stopping: threading.Event) -> None:
        """Return once all peers have matched, and the listeners listen to one of them."""
        complain_at = time.monotonic() + _COMPLAINT_PERIOD
        while (missing := self._missing()) and not stopping.wait(_LOOK_PERIOD):
            if time.monotonic() > complain_at:
                complain_at += _COMPLAINT_PERIOD
                self._node.get_logger().info(f"Waiting for these nodes: {', '.join(missing)}.")

    def _missing(self) -> list[str]:
        answers = self._answers.copy()
        absent = self._peers - answers.keys()
        late = {n for n, a in answers.items() if not (a.has_matched and self._has_matched(a))}
        return sorted(absent | self._unheard_listeners() or late)

    def _unheard_listeners(self) -> set[str]:
        answers = [self._own, *self._answers.copy().values()]
        topics = {topic for answer in answers for topic in answer.publishes}
        return {name for a in answers for name in a.listeners if not self._listens(name, topics)}

    def _listens(self, name: str, topics: set[str]) -> bool:
        """Check our own side's match, which is all that a node with no answer lets us know."""
        heard = [
            topic
            for topic in topics
            for each in self._node.get_subscriptions_info_by_topic(topic)
            if (each.node_name, each.node_namespace) == (name, self._node.get_namespace())
        ]
        return bool(heard) and all(self._reaches(name, t) for t in heard if t in self._publishers)

    def _has_matched(self, peer: _Answer) -> bool:
        readers = [(peer.name, topic) for topic in peer.subscribes if topic in self._publishers]
        for name, pattern in peer.helper_nodes.items():
            readers += [(name, topic) for topic in self._publishers if re.match(pattern, topic)]
        return all(self._reaches(*reader) for reader in readers) and all(
            self._hears(peer.name, topic)
            for topic in peer.publishes
            if topic in self._subscriptions
        )

    def _reaches(self, name: str, topic: str) -> bool:
        names = [each.node_name for each in self._node.get_subscriptions_info_by_topic(topic)]
        return self._are_matched(name, names, self._publishers[topic].get_subscription_count())

    def _hears(self, name: str, topic: str) -> bool:
        names = [each.node_name for each in self._node.get_publishers_info_by_topic(topic)]
        return self._are_matched(name, names, self._subscriptions[topic].get_publisher_count())

    def _are_matched(self, name: str, known: list[str], matched: int) -> bool:
        """Compare DDS's count of matches with our peers only: a stranger's QoS may never match."""
        return name in known and matched >= len({*known} & {name, *self._peers})

    def _on_answer(self, message: String) -> None:
        answer = _Answer(**json.loads(message.data))
        if answer.name in self._peers:
            self._answers[answer.name] = answer

    def _look(self) -> None:
        has_matched = self.is_complete and all(map(self._has_matched, self._answers.values()))
        if has_matched and not self._unheard_listeners():
            self._timer.cancel()
            self._own.has_matched = True
            self._answer()

    def _answer(self) -> None:
        self._publisher.publish(String(data=json.dumps(asdict(self._own))))


def _by_topic(endpoints: Any) -> dict[str, Any]:
    return {e.topic_name: e for e in endpoints if not _OF_ROS_ITSELF.fullmatch(e.topic_name)}

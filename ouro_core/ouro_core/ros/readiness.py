"""Holding a start until the nodes launched alongside are listening."""

import threading
import time
from collections.abc import Sequence

from rclpy.node import Node

from ouro_core.ros.topics import JOINT_STATES

_COMPLAIN_EVERY = 10.0
# Discovery is one-sided: we can see a listener a moment before it sees us.
_GRACE_SECONDS = 0.4


def wait_for_listeners(node: Node, names: Sequence[str], stopping: threading.Event) -> None:
    """Returns once each named node of our namespace subscribes to something that we publish."""
    if not names:
        return
    complain_at = time.monotonic() + _COMPLAIN_EVERY
    while (missing := sorted(set(names) - _listeners(node))) and not stopping.wait(0.05):
        if time.monotonic() > complain_at:
            complain_at += _COMPLAIN_EVERY
            node.get_logger().info(f"Waiting for these nodes to listen: {', '.join(missing)}.")
    stopping.wait(_GRACE_SECONDS)


def _listeners(node: Node) -> set[str]:
    ours = {publisher.topic_name for publisher in node.publishers} - {"/parameter_events"}
    ours.add(node.resolve_topic_name(JOINT_STATES.name))  # perhaps by way of the estimator
    return {
        listener.node_name
        for topic in ours
        for listener in node.get_subscriptions_info_by_topic(topic)
        if listener.node_namespace == node.get_namespace()
    }

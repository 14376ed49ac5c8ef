"""Writing every topic that matches a pattern into a bag."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from operator import itemgetter
from pathlib import Path
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from ouro_bag.writer import BagWriter, Offer
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_core.ros import topics

_DEPTH = 4000  # So 40 s of each sensor's messages may wait while a disk stalls.
_SECURE_SECONDS = 0.4
_DISCOVER_SECONDS = 0.25
_ORDERING_NS = 50_000_000  # A message waits so long, in case an earlier one is yet to come.


class TopicRecorder:
    """Listens on a node of its own, which is never spun.

    Messages wait in their subscriptions until `step` takes them, which wakes the process far less.
    """

    def __init__(self, folder: Path, name: str, namespace: str, pattern: str) -> None:
        self._bag = BagWriter(folder)
        self._node = Node(
            name,
            namespace=namespace,
            use_global_arguments=False,
            enable_rosout=False,
            start_parameter_services=False,
        )
        self._pattern = re.compile(pattern)
        self._subscriptions: dict[str, Subscription] = {}
        self._refused: set[str] = set()
        self._waiting: list[tuple[str, int, bytes]] = []
        self._secured_at = self._discovered_at = time.monotonic()
        # Our own topics are heard ahead of their publishers, so no first message is missed.
        for topic in vars(topics).values():
            # Which of its two types `cmd_vel` has is only known from its publisher.
            if isinstance(topic, topics.Topic) and topic.name != topics.CMD_VEL.name:
                self._subscribe(self._node.resolve_topic_name(topic.name), topic.type, topic.qos())

    def step(self) -> None:
        """Write what has come. If that fails, leave the bag readable and raise OSError."""
        now = time.monotonic()
        if now - self._discovered_at > _DISCOVER_SECONDS:
            self._discovered_at = now
            self._discover()
        with self._abandoning_on_failure():
            self._write(until_ns=time.time_ns() - _ORDERING_NS)
            if now - self._secured_at > _SECURE_SECONDS:
                self._secured_at = now
                self._bag.secure()

    def close(self) -> None:
        with self._abandoning_on_failure():
            self._write(until_ns=2**63)
            self._bag.close()
        self._node.destroy_node()

    @contextmanager
    def _abandoning_on_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            self._bag.abandon()
            self._node.destroy_node()
            raise

    def _subscribe(self, topic: str, message_class: Any, qos: QoSProfile) -> None:
        qos.depth = _DEPTH
        self._subscriptions[topic] = self._node.create_subscription(
            message_class, topic, lambda _: None, qos, raw=True
        )

    def _discover(self) -> None:
        for topic, (message_type, *_) in self._node.get_topic_names_and_types():
            is_known = topic in self._subscriptions or topic in self._refused
            if is_known or "/_" in topic or not self._pattern.match(topic):
                continue
            if offers := self._offers(topic):
                try:
                    message_class = _message_class(message_type)
                    self._add(topic, message_type, offers)
                    self._subscribe(topic, message_class, _asking_no_more_than(offers))
                except OuroError as error:
                    self._refused.add(topic)
                    warn(f"{topic} is not recorded: {error}")

    def _offers(self, topic: str) -> list[QoSProfile]:
        return [each.qos_profile for each in self._node.get_publishers_info_by_topic(topic)]

    def _add(self, topic: str, message_type: str, offers: list[QoSProfile]) -> None:
        named = [Offer(qos.reliability.name.lower(), qos.durability.name.lower()) for qos in offers]
        self._bag.add_topic(topic, message_type, named)

    def _write(self, until_ns: int) -> None:
        for topic, subscription in self._subscriptions.items():
            kind, count = subscription.msg_type, len(self._waiting)
            with subscription.handle:
                while taken := subscription.handle.take_message(kind, True):
                    self._waiting.append((topic, taken[1]["received_timestamp"], taken[0]))
            if len(self._waiting) > count and topic not in self._bag:
                offers = self._offers(topic) or [subscription.qos_profile]
                self._add(topic, topics.type_name(kind), offers)
        self._waiting.sort(key=itemgetter(1))
        # Anything dated after the present was received before the wall clock stepped back.
        held = range(until_ns, time.time_ns() + 1)
        for message in self._waiting:
            if message[1] not in held:
                self._bag.write(*message)
        self._waiting = [message for message in self._waiting if message[1] in held]


def _message_class(message_type: str) -> Any:
    module, _, name = message_type.replace("/", ".").rpartition(".")
    try:
        return getattr(import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise OuroError(f"{message_type} is not installed.") from error


def _asking_no_more_than(offers: list[QoSProfile]) -> QoSProfile:
    qos = QoSProfile(depth=_DEPTH)
    if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
        qos.reliability = ReliabilityPolicy.BEST_EFFORT
    if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
        qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
    return qos

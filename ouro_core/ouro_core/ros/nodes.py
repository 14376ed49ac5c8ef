"""What every node needs: parameters, a main loop, and a clean end."""

import gc
import os
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.signals import SignalHandlerOptions

from ouro_common.errors import OuroError
from ouro_common.signals import StopRequest
from ouro_core.ros.readiness import RollCall
from ouro_core.ros.topics import Topic

try:
    from rclpy.experimental import EventsExecutor as Executor  # half the CPU
except ImportError:
    from rclpy.executors import SingleThreadedExecutor as Executor

_Value = TypeVar("_Value", bool, int, float, str)
_DELIVERY_SECONDS = 4.0  # Fast DDS asks for acknowledgements every 3 s
_CLOSING_SECONDS = 2.0
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


class OuroNode(Node):
    """Callbacks run on one thread, and `work` on the main one."""

    listeners: Sequence[str] = ()  # users' nodes that the launch must wait for
    roll_call: RollCall  # made once the node is built, for the peers that its launch names

    def deputies(self) -> dict[str, str]:
        """The names of nodes that listen on this one's behalf, each with a pattern of topics."""
        return {}

    def work(self, stopping: threading.Event) -> None:
        """The node ends when this returns, which it must do soon after `stopping` is set."""
        stopping.wait()

    def close(self) -> None:
        """Called on every exit, while the node can still publish."""

    def parameter(self, name: str, default: _Value, changeable: bool = False) -> _Value:
        descriptor = ParameterDescriptor(dynamic_typing=True, read_only=not changeable)
        return coerce(name, self.declare_parameter(name, default, descriptor).value, type(default))


def coerce(name: str, value: Any, kind: type[_Value]) -> _Value:
    """ROS reads `gain:=1` as an integer and `port:=7` as a number; both are fine."""
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    if type(value) is kind or (is_number and kind in (float, str)):
        return kind(value)
    raise OuroError(f"{name} is {value!r}. Give {_KINDS[kind]}.")


def run_node(create: Callable[[], OuroNode], keeps_nothing: bool = False) -> int:
    """Runs a node until it ends or is signalled. Returns the exit code.

    One that `keeps_nothing` may be cut short after a signal, as when it is still compiling.
    """
    stopping = StopRequest()

    def on_signal(*_: object) -> None:
        if keeps_nothing and not stopping.is_set():
            cut_off = threading.Timer(_CLOSING_SECONDS, os._exit, [0])
            cut_off.daemon = True
            cut_off.start()
        stopping.set()

    # rclpy's own handlers would end the context before `close` could use it.
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), on_signal)
    rclpy.init(
        args=[*sys.argv, *_log_file_arguments()], signal_handler_options=SignalHandlerOptions.NO
    )
    try:
        _run(create(), stopping)
    except OuroError as error:
        print(f"ouro: {error}", file=sys.stderr)
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


def _log_file_arguments() -> list[str]:
    """ROS would die of a log folder that it cannot write to; the terminal's log is enough."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    folder = Path(os.environ.get("ROS_LOG_DIR") or f"{home}/log").expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        print(
            f"ouro: no log is kept in {folder}, which is read-only. Set ROS_LOG_DIR.",
            file=sys.stderr,
        )
        return ["--ros-args", "--disable-external-lib-logs"]
    return []


def _run(node: OuroNode, stopping: threading.Event) -> None:
    node.roll_call = RollCall(
        node, node.parameter("peers", "").split(), node.deputies(), node.listeners
    )
    # A full collection would walk all that numba has loaded, and stall the servos' commands.
    gc.freeze()
    executor = Executor()
    executor.add_node(node)
    failures: list[BaseException] = []

    def spin() -> None:
        try:
            while not stopping.is_set():
                executor.spin_once(0.1)
        except BaseException as failure:
            failures.append(failure)
            stopping.set()

    callbacks = threading.Thread(target=spin, name="callbacks")
    callbacks.start()
    try:
        node.work(stopping)
    finally:
        stopping.set()
        try:
            node.close()
        finally:
            callbacks.join()
            executor.shutdown()
            node.destroy_node()
    if failures:
        raise failures[0]


def await_delivery(node: Node) -> None:
    """Waits until listeners acknowledge the last messages, which a busy one might lose."""
    deadline = time.monotonic() + _DELIVERY_SECONDS
    for publisher in node.publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0.0)))


def steady_clock() -> Clock:
    """For timers that must fire even when simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)


def explain_silence(node: Node, topic: Topic) -> str:
    name = node.resolve_topic_name(topic.name)
    publishers = node.get_publishers_info_by_topic(name)
    if not publishers:
        cause = "Nothing publishes it: start a robot with the same namespace and ROS_DOMAIN_ID."
    elif all(p.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT for p in publishers):
        cause = "Its publisher is best-effort, and this node needs a reliable one."
    else:
        cause = f"{publishers[0].node_name} publishes it, but is sending nothing."
    return f"Waiting for {name}. {cause}"

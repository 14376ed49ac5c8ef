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
from typing import Any, ClassVar

import rclpy
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from ouro_common.errors import OuroError
from ouro_common.messages import shown_by, warn
from ouro_common.signals import StopRequest, handle_ending_signals
from ouro_core import option_kinds as kinds
from ouro_core.options import Option, parameters_of
from ouro_core.ros.readiness import RollCall
from ouro_core.ros.topics import Topic
from ouro_core.ros.transport import without_shared_memory

try:
    from rclpy.experimental import EventsExecutor as Executor  # It takes half the CPU.
except ImportError:
    from rclpy.executors import SingleThreadedExecutor as Executor

_DELIVERY_SECONDS = 4.0  # Fast DDS asks for acknowledgements every 3 s.
_CLOSING_SECONDS = 2.0


class OuroNode(Node):
    """A node whose callbacks run on one thread, and whose `work` runs on the main one."""

    listeners: Sequence[str] = ()  # The launch must wait for these nodes of the user's.
    roll_call: RollCall  # It is made once the node is built, for the peers that its launch names.
    newest: ClassVar["OuroNode | None"] = None  # It logs messages even while it is being built.

    def __init__(self, name: str) -> None:
        """Take the options that the table lists under `name`, whatever ROS renames the node to."""
        super().__init__(name)
        self._options = parameters_of(name)
        OuroNode.newest = self

    def helper_nodes(self) -> dict[str, str]:
        """Name the nodes that listen on this one's behalf, each with a pattern of topics."""
        return {}

    def work(self, stopping: threading.Event) -> None:
        """Run until the node should end, which must be soon after `stopping` is set."""
        stopping.wait()

    def close(self) -> None:
        """Finish up on every exit, while the node can still publish."""

    def parameter(self, name: str, default: Any = None) -> Any:
        """Declare a parameter as `ouro_core.options` has it, and return its checked value.

        Args:
            name: The parameter's name.
            default: A default that is known only at run time, in place of the table's.
        """
        option = self._options[name]
        # The first declaration only fetches the value, which ROS would refuse with a traceback.
        default = option.default if default is None else default
        value = self.declare_parameter(
            name, default, ParameterDescriptor(dynamic_typing=True)
        ).value
        self.undeclare_parameter(name)
        if value is not None:
            value = option.check(value)
        self.declare_parameter(name, value, _descriptor(option), ignore_override=True)
        return value

    def checked(self, name: str, value: object) -> Any:
        """Return a parameter's new value in its type, or raise OuroError with what to give."""
        return self._options[name].check(value)


def _descriptor(option: Option) -> ParameterDescriptor:
    """Describe an option to ROS. Its type is dynamic, because ROS reads `gain:=1` as an integer."""
    kind = option.kind
    descriptor = ParameterDescriptor(
        description=option.help, dynamic_typing=True, read_only=not option.is_live
    )
    if not isinstance(kind, kinds.Number):
        descriptor.additional_constraints = str(kind)
    elif kind.type is int:
        descriptor.integer_range = [IntegerRange(from_value=kind.low, to_value=kind.high)]
    else:
        limits = FloatingPointRange(from_value=float(kind.low), to_value=float(kind.high))
        descriptor.floating_point_range = [limits]
    return descriptor


def run_node(create: Callable[[], OuroNode], keeps_nothing: bool = False) -> int:
    """Run a node until it ends or is signalled, and return the exit code.

    A compilation cannot be interrupted. So a signalled node is cut off after a short wait, if it
    is still being built or if it `keeps_nothing`.
    """
    stopping = StopRequest()
    node: OuroNode | None = None

    def cut_off() -> None:
        if keeps_nothing or node is None:
            os._exit(0)

    def on_signal(_: int) -> None:
        if not stopping.is_set():
            stopping.set()
            timer = threading.Timer(_CLOSING_SECONDS, cut_off)
            timer.daemon = True
            timer.start()

    # rclpy's own handlers would end the context before `close` could use it.
    handle_ending_signals(on_signal)
    if sys.platform != "win32":  # A launch holds Ctrl-C back while the node's modules load.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    if stopping.is_set():
        return 0
    arguments = [*sys.argv, *_log_file_arguments()]
    try:
        # rclpy allows each calling line one severity, so each severity has its own line.
        with shown_by(
            lambda text: _logger().warning(text),
            lambda text: _logger().info(text),
        ):
            with without_shared_memory():
                rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
                node = create()
            _run(node, stopping)
    except OuroError as error:
        print(f"ouro: {error}", file=sys.stderr)
        return 1
    finally:
        rclpy.try_shutdown()
    return 0


def _logger() -> Any:
    """Return the node's logger, since no other reaches /rosout."""
    return OuroNode.newest.get_logger() if OuroNode.newest else rclpy.logging.get_logger("ouro")


def _log_file_arguments() -> list[str]:
    """Turn the log file off if its folder is read-only, since ROS would die of that."""
    home = os.environ.get("ROS_HOME") or "~/.ros"
    folder = Path(os.environ.get("ROS_LOG_DIR") or f"{home}/log").expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        warn(f"ouro: no log is kept in {folder}, which is read-only. Set ROS_LOG_DIR.")
        return ["--ros-args", "--disable-external-lib-logs"]
    return []


def _run(node: OuroNode, stopping: threading.Event) -> None:
    node.roll_call = RollCall(
        node, node.parameter("peers").split(), node.helper_nodes(), node.listeners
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
    """Wait until listeners acknowledge the last messages, which a busy one might lose."""
    deadline = time.monotonic() + _DELIVERY_SECONDS
    for publisher in node.publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(deadline - time.monotonic(), 0.0)))


def steady_clock() -> Clock:
    """Return the clock for timers, which must fire even when simulated time stands still."""
    return Clock(clock_type=ClockType.STEADY_TIME)


def explain_silence(node: Node, topic: Topic) -> str:
    name = node.resolve_topic_name(topic.name)
    publishers = node.get_publishers_info_by_topic(name)
    if not publishers:
        cause = "Nothing publishes it: start a robot with the same namespace and ROS_DOMAIN_ID."
    else:
        cause = f"{publishers[0].node_name} publishes it, but is sending nothing."
    return f"Waiting for {name}. {cause}"

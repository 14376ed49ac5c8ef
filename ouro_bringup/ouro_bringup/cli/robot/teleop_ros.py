"""The ROS side of `ouro teleop`: `cmd_vel` out, and the policy node's behavior and status."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from ouro_bringup.launching.network import discovery_environment
from ouro_common.errors import OuroError
from ouro_core.ros import topics
from ouro_core.ros.cmd_vel import SpeedPublisher
from ouro_core.ros.diagnostics import reserves_in, status_of, values_of
from ouro_core.ros.transport import without_shared_memory
from ouro_core.stop_rules import Reserves

_PATIENCE_SECONDS = 30.0


class LaunchedRobot:
    def __init__(self, node: Node, say: Callable[[str], None]) -> None:
        self._node, self._say = node, say
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._running, self._ending = "", ""
        self._parameters = node.create_client(SetParameters, "policy/set_parameters")
        self.reserves: Reserves | None = None
        self._battery_warning = ""
        topics.DIAGNOSTICS.subscribe(node, self._on_diagnostics)
        topics.BEHAVIOR_STATUS.subscribe(node, self._on_status)
        self._speeds, self._has_status = SpeedPublisher(node), False
        say(f"Looking for a robot on {node.resolve_topic_name(topics.CMD_VEL.name)}")
        self._wait(lambda: self._has_status and self._parameters.service_is_ready())
        self._wait(lambda: self._speeds.is_heard)

    def request(self, behavior: str) -> None:
        if behavior != self._running:
            setting = Parameter("behavior", value=behavior).to_parameter_msg()
            self._parameters.call_async(SetParameters.Request(parameters=[setting]))
            self._running = behavior
        self._ending = ""

    def hold(self, speed: float | None, seconds: float) -> None:
        if speed is not None:
            self._speeds.send(speed)
        ends_at = time.monotonic() + seconds
        while (left := ends_at - time.monotonic()) > 0:
            self._executor.spin_once(left)
        ending, self._ending = self._ending, ""
        if ending and speed:
            raise OuroError("Speed 0: press a key to drive again.")

    def let_go(self) -> None:
        self._speeds.send(0.0)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        servos, battery = (status_of(self._node, message, each) for each in ("servos", "battery"))
        self.reserves = reserves_in(servos, battery) or self.reserves
        if battery and battery.level == battery.WARN and battery.message != self._battery_warning:
            self._battery_warning = battery.message
            self._say(f"Take care: {battery.message}.")

    def _on_status(self, status: DiagnosticStatus) -> None:
        state, self._has_status = values_of(status).get("state", ""), True
        self._say(f"{status.name} {state}: {status.message}")
        if state == "running":
            self._running = status.name
        elif status.name == self._running:
            self._running, self._ending = "", state

    def _wait(self, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not is_ready():
            if time.monotonic() > deadline:
                raise OuroError(
                    "found no robot. Start one with `ouro launch`, in the same namespace and "
                    "ROS_DOMAIN_ID, or give --port."
                )
            self._executor.spin_once(0.05)


@contextmanager
def launched_robot(
    namespace: str, network: bool, say: Callable[[str], None]
) -> Iterator[LaunchedRobot]:
    """Find a launched robot. If this process is killed, it brakes when `cmd_vel` stops."""
    os.environ.update(discovery_environment(network))
    context = rclpy.Context()
    with without_shared_memory():
        rclpy.init(args=[], context=context, signal_handler_options=SignalHandlerOptions.NO)
        node = rclpy.create_node("teleop", namespace=f"/{namespace}", context=context)
    try:
        robot = LaunchedRobot(node, say)
        try:
            yield robot
        finally:
            robot.let_go()
            if robot.reserves:
                say(str(robot.reserves))
    finally:
        node.destroy_node()
        context.shutdown()

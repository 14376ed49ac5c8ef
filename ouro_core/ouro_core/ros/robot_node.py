"""Any backend as a robot node. The sim node and the hardware node are both this."""

import json
import math
import threading
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from ouro_common.errors import OuroError
from ouro_core.backend import Backend, Command, Telemetry
from ouro_core.control import ControlLoop, describe_run
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import joint_angles, joint_message, seconds, stamp
from ouro_core.ros.nodes import OuroNode
from ouro_core.ros.telemetry import TelemetryPublisher
from ouro_core.stop_rules import HEAT_BUDGET, StopRules
from ouro_core.supervisor import State, Supervisor
from ouro_description import urdf
from ouro_description.design import Design

_DIAGNOSTICS_PERIOD = 0.5


class RobotNode(OuroNode):
    """A subclass reads its parameters, then calls `attach` with its backend."""

    def attach(self, backend: Backend, design: Design) -> None:
        self.duration = self.parameter("duration", 0.0)
        self.listeners = self.parameter("wait_for", "").split()
        self._json = self.parameter("json", False)
        rules = self.stop_rules(self.parameter("heat_budget", HEAT_BUDGET), design)
        self.supervisor = Supervisor(backend, rules, self._on_state_change, self._on_applied)
        self._applied = topics.APPLIED.publisher(self)
        self.telemetry = TelemetryPublisher(self)
        self._loop = ControlLoop(self.supervisor, self.get_logger().warning)
        self._diagnosed_at = -math.inf
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        topics.ROBOT_DESCRIPTION.publisher(self).publish(String(data=urdf(design)))
        self.commands = topics.COMMAND.subscribe(self, self._on_command)
        self.create_service(SetBool, topics.ENABLE_SERVICE, self._on_enable)

    def stop_rules(self, heat_budget: float, design: Design) -> StopRules:
        return StopRules(heat_budget, design)

    def ros_time(self, backend_time: float) -> Time:
        return stamp(backend_time)

    def enable(self) -> None:
        """Raises OuroError with the reason, if the robot may not be armed."""
        self.supervisor.enable()

    def disable(self) -> None:
        self.supervisor.disable()

    def obey(self, message: JointState) -> None:
        """Raises OuroError with the reason, if the command is refused."""
        answers = seconds(message.header.stamp)
        self.supervisor.command(message.header.frame_id, joint_angles(message), answers)

    def publish(self, sample: Telemetry) -> None:
        self.telemetry.publish(sample, self.ros_time(sample.time))

    def reports(self) -> list[diagnostics.Report]:
        return diagnostics.robot_reports(self.supervisor)

    def figures(self) -> dict[str, Any]:
        """What is printed when the duration is up."""
        return self._loop.figures() | {"duration": self.duration}

    def failure(self) -> str | None:
        """Why a timed run that ends now has failed."""
        return self.supervisor.reason if self.supervisor.state is State.FAULT else None

    def tick(self) -> list[Telemetry]:
        """One telemetry period."""
        samples = self._loop.tick()
        for sample in samples:
            self.publish(sample)
        if self.supervisor.backend.now() - self._diagnosed_at >= _DIAGNOSTICS_PERIOD:
            self._publish_diagnostics()
        return samples

    def work(self, stopping: threading.Event) -> None:
        backend = self.supervisor.backend
        ends_at = backend.now() + self.duration - 1e-9 if self.duration > 0 else math.inf
        while not stopping.is_set():
            self.tick()
            if backend.now() >= ends_at:
                figures = self.figures()
                print(json.dumps(figures) if self._json else describe_run(figures), flush=True)
                if failure := self.failure():
                    raise OuroError(f"the run ended with the servos stopped: {failure}.")
                return

    def close(self) -> None:
        self.supervisor.close()

    def _on_command(self, message: JointState) -> None:
        try:
            self.obey(message)
        except OuroError as error:
            self.get_logger().warning(f"Refused a command: {error}", throttle_duration_sec=2.0)

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        try:
            self.enable() if request.data else self.disable()
            response.success, response.message = True, self.supervisor.state.value
        except OuroError as error:
            response.success, response.message = False, str(error)
        return response

    def _on_applied(self, command: Command) -> None:
        if command.angles is None:
            message = JointState()
            message.header.stamp = self.ros_time(self.supervisor.backend.now())
        else:
            answers = stamp(command.answers or 0.0)
            message = joint_message(command.angles, answers, self.supervisor.controller)
        self._applied.publish(message)

    def _on_state_change(self) -> None:
        line = f"Servos {self.supervisor.state}: {self.supervisor.reason}."
        if self.supervisor.state is State.FAULT:
            self.get_logger().error(f"{line} Then call {topics.ENABLE_SERVICE} with true.")
        else:
            self.get_logger().info(line)
        self._publish_diagnostics()

    def _publish_diagnostics(self) -> None:
        self._diagnosed_at = self.supervisor.backend.now()
        message = DiagnosticArray(status=[report.message(self) for report in self.reports()])
        message.header.stamp = self.ros_time(self._diagnosed_at)
        self._diagnostics.publish(message)

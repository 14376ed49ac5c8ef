"""Any backend as a robot node. The sim node and the hardware node are both this."""

import json
import math
import threading
from typing import Any

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from ouro_common.errors import OuroError
from ouro_core.backend import Backend, Command, Telemetry
from ouro_core.control import ControlLoop, describe_run
from ouro_core.requests import BUSY_ADVICE, controller_of
from ouro_core.robot_info import RobotInfo
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import joint_angles, joint_message, seconds, stamp
from ouro_core.ros.nodes import OuroNode
from ouro_core.ros.restarts import RestartWatch
from ouro_core.ros.telemetry import TelemetryPublisher
from ouro_core.stop_rules import STALE_SECONDS, Stop, StopRules
from ouro_core.supervisor import State, Supervisor
from ouro_description import urdf
from ouro_description.design import Design

_DIAGNOSTICS_PERIOD = 0.5
_OWN_CONTROLLERS = ("policy", "ik", "viewer")  # These tell the user of an ending themselves.
_MAX_DELAY = 60.0  # A stamp that is older by more seconds comes from another clock.


class RobotNode(OuroNode):
    """A subclass reads its parameters, then calls `attach` with its backend, and `describe`."""

    def attach(self, backend: Backend, design: Design) -> None:
        self.duration = self.parameter("duration")
        self.listeners = self.parameter("wait_for").split()
        self._json = self.parameter("json")
        rules = StopRules(self.parameter("heat_budget"), design)
        self.supervisor = Supervisor(
            backend, rules, self._on_state_change, self._on_applied, self._announce_end
        )
        self._ended = topics.ENDED.publisher(self)
        self._restarts = RestartWatch(self)
        self._applied = topics.APPLIED.publisher(self)
        self.telemetry = TelemetryPublisher(self)
        self._loop = ControlLoop(self.supervisor)
        self._diagnosed_at = -math.inf
        self._diagnostics = topics.DIAGNOSTICS.publisher(self)
        self._info = topics.ROBOT_INFO.publisher(self)
        self._description = topics.ROBOT_DESCRIPTION.publisher(self)
        self.commands = topics.COMMAND.subscribe(self, self._on_command)
        self.create_service(SetBool, topics.ENABLE_SERVICE, self._on_enable)

    def describe(self, info: RobotInfo) -> None:
        """Tell the graph which robot this is. Call it before the first telemetry goes out."""
        self.telemetry.design = info.design
        self._info.publish(String(data=info.to_json()))
        self._description.publish(String(data=urdf(info.design)))

    def ros_time(self, backend_time: float) -> Time:
        return stamp(backend_time)

    def enable(self) -> None:
        """Arm the servos, or raise OuroError with the reason."""
        self.supervisor.enable()

    def disable(self) -> None:
        self.supervisor.disable()

    def obey(self, message: JointState) -> None:
        """Offer a command to the supervisor. Raise OuroError with the reason, if it is refused."""
        request, answers = message.header.frame_id, seconds(message.header.stamp)
        now = self.supervisor.backend.now()
        age = seconds(self.ros_time(now)) - answers
        if not -STALE_SECONDS <= age <= _MAX_DELAY:
            raise OuroError(
                f"its stamp is {abs(age):.2f} s {'old' if age > 0 else 'ahead'}. Give it the stamp "
                "of the IMU pair that it answers, or the present time."
            )
        angles = joint_angles(message) if message.name or message.position else None
        controller, lateness = controller_of(request), age if age > STALE_SECONDS else 0.0
        if self._restarts.is_new_program(controller, now):
            self.supervisor.forget(controller)
        was_live = not self.supervisor.ending(request)
        self.supervisor.command(request, angles, answers, lateness)
        if ending := self.supervisor.ending(request):
            if not was_live:  # Its sender may not have been listening yet.
                self._announce_end(request, ending)
            if controller not in _OWN_CONTROLLERS:
                raise OuroError(
                    f"the request of {controller or 'an unnamed controller'} has ended, because "
                    f"{ending.reason}. To make a new one, start its node again, or put a new "
                    f'number in header.frame_id: "{controller}#2".'
                )
        elif lateness:
            raise OuroError(f"it came {age:.2f} s after the sample that it answers. {BUSY_ADVICE}.")

    def publish(self, sample: Telemetry) -> None:
        share = self.supervisor.rules.battery_share
        self.telemetry.publish(sample, self.ros_time(sample.time), share)

    def reports(self) -> list[diagnostics.StatusReport]:
        return diagnostics.robot_reports(self.supervisor)

    def figures(self) -> dict[str, Any]:
        """Return what is printed when the duration is up."""
        return self._loop.figures() | {"duration": self.duration}

    def failure(self) -> str | None:
        """Say why a timed run that ends now has failed, if it has."""
        return self.supervisor.reason if self.supervisor.state is State.FAULT else None

    def tick(self) -> list[Telemetry]:
        """Run for one telemetry period, and return its samples."""
        samples = self._loop.tick()
        for sample in samples:
            self.publish(sample)
        if self.supervisor.backend.now() - self._diagnosed_at >= _DIAGNOSTICS_PERIOD:
            self._publish_diagnostics()
            self._restarts.look()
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
        time = stamp(command.answers or 0.0)
        if command.angles is None:
            time = self.ros_time(self.supervisor.backend.now())
        self._applied.publish(joint_message(command.angles, time, self.supervisor.controller))

    def _announce_end(self, request: str, ending: Stop) -> None:
        status = DiagnosticStatus(name=request, message=ending.reason, level=diagnostics.WARN)
        status.values = [KeyValue(key="cause", value=ending.rule)]
        self._ended.publish(status)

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

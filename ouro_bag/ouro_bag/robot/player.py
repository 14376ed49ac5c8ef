"""The player node: a bag onto one robot's topics, with pause and seek."""

import math
import threading
import time
from pathlib import Path

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from std_msgs.msg import String

from ouro_bag.robot.opening import open_robot_bag, recorded_robot
from ouro_bag.robot.outlets import BODY, Outlets
from ouro_bag.robot.tape import Tape
from ouro_common.errors import OuroError
from ouro_common.messages import notify
from ouro_core.ros import diagnostics, topics
from ouro_core.ros.messages import stamp
from ouro_core.ros.nodes import OuroNode, await_delivery
from ouro_description import urdf

_SHOWN_FROM_THE_START = [topic.name for topic in (*BODY, *topics.SENSORS, topics.SIM_GROUND)]
_TICK_SECONDS = 0.01
_REPORT_SECONDS = 0.1
# After a seek, the estimator needs this much of the run before it, which is played at this speed.
_LEAD_IN_SECONDS = 1.0
_LEAD_IN_SPEED = 2.0
_MAX_STEP_SECONDS = 0.05  # After a stall, a longer step would flood the listeners' queues.


class PlayerNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("player")
        self.listeners = self.parameter("wait_for").split()
        self._exit_at_end = self.parameter("exit_at_end")
        self._loop = self.parameter("loop")
        self._paused = self.parameter("paused")
        self._speed = self.parameter("speed")
        self._seek: float | None = self.parameter("seek")
        duration = self.parameter("duration")
        self._seconds_left = duration if duration > 0 else math.inf
        self._position = 0.0

        body, cables = self.parameter("body"), self.parameter("cables")
        path, namespace = Path(self.parameter("bag")), self.parameter("bag_namespace")
        with open_robot_bag(path, namespace or None) as bag:
            robot = recorded_robot(bag, self.parameter("robot"))
            self._outlets = Outlets(self, bag, robot.design, body, cables)
            types = {name: topics.type_name(kind) for name, kind in self._outlets.types.items()}
            self._tape = Tape(bag, types)
        self._clock_publisher = topics.CLOCK.publisher(self)
        topics.ROBOT_DESCRIPTION.publisher(self).publish(String(data=urdf(robot.design)))
        topics.ROBOT_INFO.publisher(self).publish(String(data=robot.to_json()))
        self.add_on_set_parameters_callback(self._on_parameters)

    def work(self, stopping: threading.Event) -> None:
        self.roll_call.wait(stopping)
        notify(f"Playing {self._tape.duration:.1f} s.")
        ticked_at, reported_at = time.monotonic(), -math.inf
        while not stopping.wait(_TICK_SECONDS):
            now = time.monotonic()
            if (seek := self._seek) is not None:
                self._seek = None
                self._jump(seek, stopping)
                reported_at = now = time.monotonic()
            elif not self._paused and not self._advance((now - ticked_at) * self._speed):
                notify(f"Played to {self._position:.1f} s.")
                await_delivery(self)
                return
            ticked_at = now
            if now - reported_at > _REPORT_SECONDS:
                reported_at = now
                if self._paused:
                    self._tell_time()
                    self._outlets.repeat()
                self._report()

    def _stamp(self, later: float = 0.0) -> Time:
        return stamp(max(self._tape.clock.stamp_at(self._position), 0.0) + later)

    def _tell_time(self, later: float = 0.0) -> None:
        self._clock_publisher.publish(Clock(clock=self._stamp(later)))

    def _jump(self, position: float, stopping: threading.Event) -> None:
        position = min(position, self._tape.duration)
        self._show(position if self._outlets.body else max(position - _LEAD_IN_SECONDS, 0.0))
        while self._position < position and not stopping.wait(_TICK_SECONDS):
            before = self._position
            self._position = min(before + _LEAD_IN_SPEED * _TICK_SECONDS, position)
            self._outlets.play(self._tape.between(before, self._position))
        if self._paused:
            # The clock then steps back, so rviz forgets transforms that were on their way.
            self._tell_time(later=1e-3)

    def _show(self, position: float) -> None:
        self._position, self._outlets.last_cables = position, None
        self._tell_time()
        self._outlets.play(self._tape.newest(position, or_first=_SHOWN_FROM_THE_START))

    def _advance(self, step: float) -> bool:
        """Play on by some seconds of the run, and tell whether there is more to do."""
        if self._position >= self._tape.duration:  # Playing from the end starts again.
            self._show(0.0)
        step = min(step, _MAX_STEP_SECONDS, self._seconds_left)
        self._seconds_left -= step
        before, self._position = self._position, min(self._position + step, self._tape.duration)
        self._tell_time()
        self._outlets.play(self._tape.between(before, self._position))
        if self._position >= self._tape.duration and not self._loop:
            if self._exit_at_end or self._seconds_left < math.inf:
                return False
            self.set_parameters([Parameter("paused", value=True)])
        return self._seconds_left > 0

    def _report(self) -> None:
        values: dict[str, object] = {
            "position_s": f"{self._position:.2f}",
            "duration_s": f"{self._tape.duration:.2f}",
            "paused": self._paused,
            "speed": self._speed,
        }
        text = "paused" if self._paused else "playing"
        message = DiagnosticArray(
            status=[diagnostics.StatusReport("replay", diagnostics.OK, text, values).message(self)]
        )
        message.header.stamp = self._stamp()
        self._outlets.publishers[topics.DIAGNOSTICS.name].publish(message)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        live = (each for each in parameters if each.name in ("paused", "speed", "seek"))
        try:
            values = {each.name: self.checked(each.name, each.value) for each in live}
        except OuroError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self._paused = values.get("paused", self._paused)
        self._speed = values.get("speed", self._speed)
        if "seek" in values:
            self._seek = values["seek"]
        return SetParametersResult(successful=True)

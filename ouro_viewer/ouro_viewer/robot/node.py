"""The viewer node: the robot in a browser, be it simulated, emulated, real or replayed."""

import itertools
import math
import threading
from contextlib import suppress

import numpy as np
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String

from ouro_core.backend import Array
from ouro_core.errors import OuroError
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, seconds, xyz
from ouro_core.ros.nodes import OuroNode, explain_silence
from ouro_core.supervisor import State
from ouro_viewer import serving
from ouro_viewer.robot.controls import MANUAL, DriveControls, ReplayControls
from ouro_viewer.robot.drawing import RobotScene
from ouro_viewer.robot.feed import Feed, strands
from ouro_viewer.robot.plots import RobotPlots
from ouro_viewer.robot.remote_control import RemoteControl
from ouro_viewer.robot.status import RobotStatus, status_card

_FRAME_SECONDS = 1 / 30
_FRAMES_PER_CABLES, _FRAMES_PER_PANEL = 3, 6
_STATES = {state.value: state for state in State}


class ViewerNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("viewer")
        replay = self.parameter("replay", False)
        self._prefix = topics.frame_prefix(self)
        title = f"Ouro {self._prefix.rstrip('/')}".strip()
        self._server = server = serving.serve(title, self.parameter("port", 8080))
        self._scene = RobotScene(server)
        self._card = server.gui.add_html("")
        self._remote = RemoteControl(self, replay)
        self._drive = None if replay else DriveControls(server, self._scene, self._remote)
        self._transport = ReplayControls(server.gui, self._remote) if replay else None
        self._plots = RobotPlots(server.gui)
        self._angles: Array | None = None
        self._behavior: str | None = None
        self._latched: bool | None = None
        self._distance = self._volts = self._amperes = self._head_rate = math.nan
        self._feed = Feed(self, frozen_in_silence=replay)
        topics.BEHAVIOR.subscribe(self, self._on_behavior)

    def work(self, stopping: threading.Event) -> None:
        for frame in itertools.count():
            if stopping.wait(_FRAME_SECONDS):
                return
            if not self._server.get_clients():
                if self._remote.pose is not None:  # and nobody is there to press stop
                    self._remote.let_go()
                if self._drive:
                    self._drive.forget_pose()
                continue
            with suppress(OuroError):  # joint states that are not this robot's
                self._draw_body()
            if frame % _FRAMES_PER_CABLES == 0 and (cables := self._feed.take(topics.CABLES)):
                self._scene.show_cables(strands(cables, self._prefix))
            if frame % _FRAMES_PER_PANEL == 0:
                self._draw_plots()
                self._draw_panel()

    def close(self) -> None:
        serving.stop(self._server)

    def _on_behavior(self, message: String) -> None:
        self._behavior = message.data
        if message.data != MANUAL:
            self._remote.pose = None
        elif self._drive:
            self._remote.listen()

    def _draw_body(self) -> None:
        if latch := self._feed.take(topics.LATCH):
            self._latched = latch.data
            self._scene.show_latch(latch.data)
        if joints := self._feed.take(topics.JOINT_STATES):
            angles = joint_angles(joints)
            self._angles = angles if np.isfinite(angles).all() else self._angles
        if self._angles is not None and (odometry := self._feed.take(topics.ODOM)):
            pose = odometry.pose.pose
            position, turn = xyz(pose.position), (*xyz(pose.orientation), pose.orientation.w)
            if np.isfinite([*position, *turn]).all() and any(turn):
                self._scene.show(self._angles, position, turn)
                self._distance = self._scene.centre[0]

    def _draw_plots(self) -> None:
        plots = self._plots
        for topic, message in self._feed.take_stream():
            if topic is topics.CURRENT:
                self._amperes = message.data
            elif topic is topics.IMU_HEAD:
                self._head_rate = message.angular_velocity.y
            elif topic is topics.IMU_MID:
                time = seconds(message.header.stamp)
                plots.current.add(time, self._amperes)
                plots.gyros.add(time, self._head_rate, message.angular_velocity.y)
            else:
                self._volts = message.voltage
                plots.battery.add(seconds(message.header.stamp), message.voltage)
        plots.draw()

    def _draw_panel(self) -> None:
        statuses = self._feed.statuses()
        servos = statuses.pop("servos", None)
        state = _STATES.get(_values(servos).get("state", ""))
        warnings = [f"{s}: {x.message}" for s, x in statuses.items() if x.level != x.OK]
        warnings += filter(None, [self._feed.warning()])
        reason = servos.message if servos else self._why_unheard()
        facts = self._behavior, self._latched, self._distance, self._volts
        self._card.content = status_card(RobotStatus(state, reason, *facts, warnings))
        if self._transport and "replay" in statuses:
            self._transport.show(_values(statuses["replay"]))
        if self._drive:
            self._drive.show(state, self._behavior, self._angles)
            target = self._feed.take(topics.IK_TARGET)
            if target and target.header.frame_id.removeprefix(self._prefix) in ("", "odom"):
                self._drive.show_target(np.nan_to_num(xyz(target.point)))

    def _why_unheard(self) -> str:
        if self._transport:
            return "the bag has not said what state the servos are in"
        return explain_silence(self, topics.IMU_MID)


def _values(status: DiagnosticStatus | None) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values} if status else {}

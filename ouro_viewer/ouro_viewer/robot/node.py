"""The viewer node: the robot in a browser, be it simulated, emulated, real or replayed."""

import itertools
import math
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles, xyz
from ouro_core.ros.nodes import OuroNode, explain_silence
from ouro_viewer import serving
from ouro_viewer.robot.controls import ReplayControls, RobotControls
from ouro_viewer.robot.drawing import RobotScene
from ouro_viewer.robot.feed import Feed, strands
from ouro_viewer.robot.plots import RobotPlots
from ouro_viewer.robot.recording import Recording
from ouro_viewer.robot.remote_control import Parameters, RemoteControl
from ouro_viewer.robot.reports import state_of, values_of
from ouro_viewer.robot.requests import Requests
from ouro_viewer.robot.status import RobotStatus, reason_for, status_card, warnings_in
from ouro_viewer.scripts import add_script

_FRAME_SECONDS = 1 / 30
_FRAMES_PER_CABLES, _FRAMES_PER_PANEL = 3, 6
_PANEL_WIDTH = 300  # pixels


class ViewerNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("viewer")
        replay = self.parameter("replay", False)
        bag, bag_namespace = self.parameter("bag", ""), self.parameter("bag_namespace", "")
        self._recording = Recording(Path(bag), bag_namespace) if replay and bag else None
        self._feed = feed = Feed(self, frozen_in_silence=replay)
        self._prefix = topics.frame_prefix(self)
        title = f"Ouro {self._prefix.rstrip('/')}".strip()
        self._server = server = serving.serve(title, self.parameter("port", 8080))
        # Docked, the panels take their room from the scene, and so never hide the robot.
        server.gui.main_panel.dock_right()
        server.gui.main_panel.set_width(_PANEL_WIDTH)
        add_script(server.gui, "robot/layout.js")
        self._scene = RobotScene(server)
        self._card = server.gui.add_html("")
        self._requests = Requests()
        self._controls: RobotControls | None = None
        self._transport: ReplayControls | None = None
        if replay:  # it gets no means of moving a robot
            self._transport = ReplayControls(server.gui, Parameters(self, "player"), self._requests)
        else:
            remote = RemoteControl(self, lambda: state_of(feed.statuses().get("servos")))
            self._controls = RobotControls(server, self._scene, remote, self._requests)
        self._plots = RobotPlots(server.gui)
        self._angles: Array | None = None
        self._pose: Array | None = None  # position, then orientation
        self._latched: bool | None = None
        self._distance = math.nan

    def work(self, stopping: threading.Event) -> None:
        for frame in itertools.count():
            if stopping.wait(_FRAME_SECONDS):
                return
            is_watched = bool(self._server.get_clients())
            if self._controls:
                self._controls.tick(is_watched)
            if not is_watched:
                continue
            self._draw_body()
            if frame % _FRAMES_PER_CABLES == 0 and (cables := self._feed.take(topics.CABLES)):
                self._scene.show_cables(strands(cables, self._prefix))
            if frame % _FRAMES_PER_PANEL == 0:
                self._draw_panels()

    def close(self) -> None:
        serving.stop(self._server)
        self._requests.close()

    def _draw_body(self) -> None:
        if latch := self._feed.take(topics.LATCH):
            self._latched = latch.data
            self._scene.show_latch(latch.data)
        if joints := self._feed.take(topics.JOINT_STATES):
            with suppress(OuroError):  # joint states that are not this robot's
                angles = joint_angles(joints)
                self._angles = angles if np.isfinite(angles).all() else self._angles
        if odometry := self._feed.take(topics.ODOM):
            at = odometry.pose.pose
            pose = np.array([*xyz(at.position), *xyz(at.orientation), at.orientation.w])
            self._pose = pose if np.isfinite(pose).all() and pose[3:].any() else self._pose
        if (joints or odometry) and self._angles is not None and self._pose is not None:
            self._scene.show(self._angles, self._pose[:3], self._pose[3:])
            self._distance = self._scene.centre[0]

    def _draw_panels(self) -> None:
        player = values_of(self._feed.statuses().get("replay"))
        if self._transport and player:
            self._transport.show(player)
        if self._recording is None:
            self._feed.plot(self._plots)
        elif player:
            self._recording.go_to(float(player["position_s"]), self._plots)
        self._card.content = status_card(self._status(self._recording or self._feed))
        if self._controls:
            self._controls.show(self._angles)
            target = self._feed.take(topics.IK_TARGET)
            if target and target.header.frame_id.removeprefix(self._prefix) in ("", "odom"):
                self._controls.show_target(np.nan_to_num(xyz(target.point)))

    def _status(self, source: Feed | Recording) -> RobotStatus:
        statuses, reports = source.statuses(), source.reports
        if servos := statuses.get("servos"):
            reason = reason_for(servos, reports)
        elif self._transport:
            reason = "the bag has not said what state the servos are in"
        else:
            reason = explain_silence(self, topics.IMU_MID)
        warnings = warnings_in(statuses)
        # A behavior's end is logged too, and the card tells of that.
        if (logged := self._feed.warning()) and not (reports.run and reports.run.message in logged):
            warnings.append(logged)
        facts = reports.behavior, self._latched, self._distance, self._plots.volts
        return RobotStatus(state_of(servos), reason, *facts, warnings)

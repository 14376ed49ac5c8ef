"""The viewer node: the robot in a browser, be it simulated, emulated, real or replayed."""

import itertools
import math
import threading
from contextlib import suppress
from pathlib import Path

import numpy as np
from nav_msgs.msg import Odometry

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_core.ground import BARE, REACH, Ground
from ouro_core.ros import topics
from ouro_core.ros.diagnostics import reserves_in
from ouro_core.ros.following import follow_robot
from ouro_core.ros.messages import joint_angles, xyz
from ouro_core.ros.nodes import OuroNode, explain_silence
from ouro_core.ros.terrain import follow_ground
from ouro_description.body import TREAD_RADIUS
from ouro_viewer import serving
from ouro_viewer.banner import Banner
from ouro_viewer.robot.bag_history import BagHistory
from ouro_viewer.robot.controls import ReplayControls, RobotControls
from ouro_viewer.robot.drawing import RobotScene
from ouro_viewer.robot.feed import Feed, strands
from ouro_viewer.robot.logs import NodeLogs
from ouro_viewer.robot.plots import RobotPlots
from ouro_viewer.robot.remote_control import RemoteControl, RemoteParameters
from ouro_viewer.robot.reports import state_of, values_of
from ouro_viewer.robot.request_queue import RequestQueue
from ouro_viewer.robot.status import RobotStatus, reason_for, status_card, warnings_in

_FRAME_SECONDS = 1 / 30
_FRAMES_PER_CABLES = 3
_FRAMES_PER_PANEL = 6
_AT_THE_ORIGIN = np.array([0, 0, TREAD_RADIUS, 0, 0, 0, 1])  # It stands in for a missing `odom`.


class ViewerNode(OuroNode):
    def __init__(self) -> None:
        super().__init__("viewer")
        replay = self.parameter("replay")
        bag, bag_namespace = self.parameter("bag"), self.parameter("bag_namespace")
        self._history = BagHistory(Path(bag), bag_namespace) if replay and bag else None
        self._feed = feed = Feed(self, frozen_in_silence=replay)
        self._prefix = topics.frame_prefix(self)
        title = f"Ouro {self._prefix.rstrip('/')}".strip()
        self._server = server = serving.serve(title, self.parameter("port"))
        self._scene = RobotScene(server)
        follow_robot(
            self, lambda info: self._scene.show_design(info.design), self.parameter("robot")
        )
        self._ground = BARE
        self._footprint: Odometry | None = None
        follow_ground(self, self._adopt_ground)
        self._logs = NodeLogs(self)
        self._banner = Banner(server.gui)
        self._card = server.gui.add_html("")
        self._requests = RequestQueue(server)
        self._controls: RobotControls | None = None
        self._transport: ReplayControls | None = None
        if replay:  # It gets no means of moving a robot.
            player = RemoteParameters(self, "player")
            self._transport = ReplayControls(server.gui, player, self._requests)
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

    def _adopt_ground(self, ground: Ground) -> None:
        self._ground = ground

    def _draw_body(self) -> None:
        self._scene.show_ground(self._ground)
        self._footprint = self._feed.take(topics.GROUND_ODOM) or self._footprint
        if latch := self._feed.take(topics.LATCH):
            self._latched = latch.data
            self._scene.show_latch(latch.data)
        if joints := self._feed.take(topics.JOINT_STATES):
            with suppress(OuroError):  # These joint states are another robot's.
                angles = joint_angles(joints)
                self._angles = angles if np.isfinite(angles).all() else self._angles
        if odometry := self._feed.take(topics.ODOM):
            at = odometry.pose.pose
            pose = np.array([*xyz(at.position), *xyz(at.orientation), at.orientation.w])
            self._pose = pose if np.isfinite(pose).all() and pose[3:].any() else self._pose
        if (joints or odometry) and self._angles is not None:
            pose = _AT_THE_ORIGIN if self._pose is None else self._pose
            floor = self._footprint.pose.pose.position.z if self._footprint else 0.0
            self._scene.show(self._angles, pose[:3], pose[3:], floor if abs(floor) < REACH else 0.0)
            self._distance = math.nan if self._pose is None else self._scene.centre[0]

    def _draw_panels(self) -> None:
        player = values_of(self._feed.statuses().get("replay"))
        if self._transport and player:
            self._transport.show(player)
        if self._history is None:
            self._feed.plot(self._plots)
        elif player:
            self._history.go_to(float(player["position_s"]), self._plots)
        self._draw_status(self._history or self._feed)
        if self._controls:
            target, point = self._feed.take(topics.IK_TARGET), None
            if target and target.header.frame_id.removeprefix(self._prefix) in ("", "odom"):
                point = np.nan_to_num(xyz(target.point))
            self._controls.show(self._angles, self._footprint, point)

    def _draw_status(self, source: Feed | BagHistory) -> None:
        statuses, reports, notices = source.statuses(), source.reports, self._logs.notices()
        if servos := statuses.get("servos"):
            reason = reason_for(servos, reports)
        elif self._transport:
            reason = "the bag has not said what state the servos are in"
        else:
            reason = "it is starting" if notices else explain_silence(self, topics.IMU_MID)
        facts = reports.behavior, self._latched, self._distance, self._plots.volts
        reserves = reserves_in(servos, statuses.get("battery"))
        self._card.content = status_card(RobotStatus(state_of(servos), reason, *facts, reserves))
        # Nodes log what they report too, and that is on the page already.
        told = [
            each.message
            for each in (*statuses.values(), reports.run)
            if each and each.level != each.OK
        ]
        logged = [text for text in self._logs.warnings() if not any(t in text for t in told)]
        self._banner.show([*warnings_in(statuses), *logged], notices)

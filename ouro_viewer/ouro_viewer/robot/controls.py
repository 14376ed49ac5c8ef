"""What the viewer offers for driving a robot, and for playing a bag."""

import math
import time
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import viser
from nav_msgs.msg import Odometry

from ouro_common.arrays import Array
from ouro_core.robot_info import MAX_GAIN
from ouro_policy.behaviors.registry import NONE
from ouro_policy.repertoire import Repertoire
from ouro_viewer import number_boxes, serving
from ouro_viewer.number_boxes import HANDS_OFF_SECONDS
from ouro_viewer.playback import TIME, PlaybackControls
from ouro_viewer.robot.drawing import ODOM, RobotScene
from ouro_viewer.robot.goals import FloorGoals
from ouro_viewer.robot.remote_control import IK, MANUAL, RemoteControl, RemoteParameters
from ouro_viewer.robot.request_queue import RequestQueue
from ouro_viewer.robot.sliders import JointSliders
from ouro_viewer.robot.steering import Steering
from ouro_viewer.scripts import add_scripts

_HOW_TO_DRIVE = "To drive, hold an arrow key, use a gamepad, or click the green lane."
_TARGET_OFFSET = np.array([0.0, 0.0, 0.06])  # from the head's tip, until a target is sent
_TARGET_SLACK = 0.005  # The head's trembling must not move the target from under the pointer.
_REPLAY_SPEEDS = (0.05, 5.0)


class RobotControls:
    """No control comes or goes above another, so that no button moves under the pointer."""

    def __init__(
        self,
        server: viser.ViserServer,
        scene: RobotScene,
        remote: RemoteControl,
        requests: RequestQueue,
    ) -> None:
        gui, self._scene, self._remote, self._requests = server.gui, scene, remote, requests
        self._behavior: str | None = None
        add_scripts(gui, "layout.js", "robot/overlay.js")
        stop = gui.add_command("Stop", description="Let the servos go limp", hotkey="escape")
        stop.on_trigger(self._on_stop)
        self._arm = gui.add_button("Arm the servos", icon=viser.Icon.POWER, disabled=True)
        self._arm.on_click(requests.listener(remote.arm))
        with gui.add_folder("Behavior"):
            buttons = gui.add_button_group("Run", [*Repertoire().names(), MANUAL, IK, NONE])
            buttons.on_click(requests.listener(lambda: remote.run(buttons.value)))
            gui.add_html(serving.paragraphs([_HOW_TO_DRIVE], "font-size:12px;opacity:.7"))
            self._steering = Steering(server, remote, requests)
            gain = number_boxes.slider(gui, "Gain", (0, MAX_GAIN), 0.05, 1.0, "Scales a policy")
            gain.on_change(lambda value: requests.put(gain, partial(remote.set_gain, value)))
            self._gain = gain
        with gui.add_folder("Joints, rad"):
            self._joints = JointSliders(gui, remote, requests)
        self._reset = gui.add_button(
            "Reset with a new build", color="gray", icon=viser.Icon.REFRESH, visible=False
        )
        self._reset.on_click(requests.listener(self._on_reset))
        self._goals = FloorGoals(server.scene, scene, remote, requests)
        self._target = server.scene.add_transform_controls(
            f"{ODOM}/target", 0.07, disable_rotations=True, depth_test=False, visible=False
        )
        server.scene.add_icosphere(f"{self._target.name}/ball", 0.01, (214, 51, 132))
        self._target.on_update(serving.listener(self._on_drag))
        self._dragged_at = -math.inf
        self._is_aimed = False
        remote.on_end = self._forget

    def tick(self, is_watched: bool) -> None:
        """Send what is asked for. Call it at every frame, with or without a browser."""
        if not is_watched or self._remote.is_stopped():  # With no page, nobody can press STOP.
            self._forget()
        self._steering.tick()

    def show(self, angles: Array | None, ground: Odometry | None, target: Array | None) -> None:
        """Show the joints, and the newest `ground/odom`, and any new `ik/target`."""
        remote = self._remote
        behavior, is_stopped = remote.behavior, remote.is_stopped()
        self._arm.disabled = not is_stopped
        self._reset.visible = remote.can_reset()
        if (gain := remote.gain()) is not None:
            self._gain.follow(gain)
        if behavior != self._behavior:
            self._behavior, self._is_aimed = behavior, False
            if behavior not in (MANUAL, NONE):
                self._joints.forget()
        self._joints.show(angles)
        self._show_target(target)
        self._target.visible = self._scene.hold_still = behavior == IK
        if self._steering.is_driving:
            self._goals.forget()
        self._goals.show(ground)

    def _show_target(self, sent: Array | None) -> None:
        if self._behavior != IK or time.monotonic() - self._dragged_at < HANDS_OFF_SECONDS:
            return
        in_sight = self._scene.knuckles[-1] + _TARGET_OFFSET
        if sent is not None:
            self._target.position, self._is_aimed = sent, True
        elif not self._is_aimed and math.dist(self._target.position, in_sight) > _TARGET_SLACK:
            self._target.position = in_sight

    def _forget(self) -> None:
        self._joints.forget()
        self._steering.forget()
        self._goals.forget()

    def _on_stop(self, _: Any) -> None:
        """Stop on one of viser's threads, so as to wait for no other request."""
        self._requests.drop_waiting()
        self._forget()
        self._requests.do_now(self._remote.stop)

    def _on_reset(self) -> None:
        self._forget()
        self._is_aimed = False
        self._remote.reset()

    def _on_drag(self) -> None:
        self._dragged_at, self._is_aimed = time.monotonic(), True
        self._requests.do_now(partial(self._remote.aim_at, self._target.position))


class ReplayControls:
    def __init__(self, gui: viser.GuiApi, player: RemoteParameters, requests: RequestQueue) -> None:
        def send(name: str, value: object) -> None:
            requests.put(name, partial(player.set, name, value))

        def play(is_wanted: bool) -> None:
            send("paused", not is_wanted)

        self._playback = PlaybackControls(gui, TIME, play, partial(send, "seek"), _REPLAY_SPEEDS)
        self._playback.speed.on_change(partial(send, "speed"))

    def show(self, values: dict[str, str]) -> None:
        """Show the values of the player's status on `/diagnostics`."""
        with suppress(KeyError, ValueError):
            self._playback.show(values["paused"] != "true", float(values["duration_s"]))
            self._playback.position.follow(float(values["position_s"]), decimals=2)
            self._playback.speed.follow(float(values["speed"]), decimals=3)

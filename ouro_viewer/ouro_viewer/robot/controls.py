"""What the viewer offers for driving a robot, and for playing a bag."""

import math
import time
from contextlib import suppress
from functools import partial
from typing import Any

import viser

from ouro_common.arrays import Array
from ouro_policy.repertoire import MAX_GAIN, Repertoire
from ouro_policy.ros.status import NONE
from ouro_viewer import number_boxes
from ouro_viewer.robot.drawing import ODOM, RobotScene
from ouro_viewer.robot.remote_control import IK, MANUAL, Parameters, RemoteControl
from ouro_viewer.robot.requests import Requests
from ouro_viewer.robot.sliders import HANDS_OFF_SECONDS, JointSliders, SharedSlider
from ouro_viewer.robot.steering import Steering
from ouro_viewer.scripts import add_script


class RobotControls:
    """None of them comes or goes above another, so that no button moves under the pointer."""

    def __init__(
        self,
        server: viser.ViserServer,
        scene: RobotScene,
        remote: RemoteControl,
        requests: Requests,
    ) -> None:
        gui, self._scene, self._remote, self._requests = server.gui, scene, remote, requests
        self._behavior: str | None = None
        add_script(gui, "robot/overlay.js")
        stop = gui.add_command("Stop", description="Let the servos go limp", hotkey="escape")
        stop.on_trigger(self._on_stop)
        self._arm = gui.add_button("Arm the servos", icon=viser.Icon.POWER, disabled=True)
        self._arm.on_click(requests.listener(self._on_arm))
        with gui.add_folder("Behavior"):
            buttons = gui.add_button_group("Run", [*Repertoire().names(), MANUAL, IK, NONE])
            buttons.on_click(requests.listener(lambda: remote.run(buttons.value)))
            self._steering = Steering(server, remote, requests)
            gain = number_boxes.slider(
                gui, "Gain", 0.0, MAX_GAIN, 0.05, 1.0, marks=(), hint="Scales a policy"
            )
            self._gain = SharedSlider(gain, requests, partial(remote.policy.set, "gain"))
        with gui.add_folder("Joints, rad"):
            self._joints = JointSliders(gui, remote, requests)
        self._reset = gui.add_button(
            "Reset with a new build", color="gray", icon=viser.Icon.REFRESH, visible=False
        )
        self._reset.on_click(requests.listener(remote.reset))
        self._target = server.scene.add_transform_controls(
            f"{ODOM}/target", 0.07, disable_rotations=True, depth_test=False, visible=False
        )
        server.scene.add_icosphere(f"{self._target.name}/ball", 0.007, (214, 51, 132))
        self._target.on_update(self._on_drag)
        self._dragged_at = -math.inf

    def tick(self, is_watched: bool) -> None:
        """At every frame, with or without a browser."""
        if not is_watched and self._remote.pose is not None:  # and nobody is there to press stop
            self._remote.let_go()
        if self._remote.is_stopped() or not is_watched:
            self._forget()
        self._steering.tick()

    def show(self, angles: Array | None) -> None:
        remote = self._remote
        behavior, is_stopped = remote.behavior, remote.is_stopped()
        self._arm.disabled = not is_stopped
        self._reset.visible = remote.can_reset()
        if (gain := remote.gain()) is not None:
            self._gain.show(gain)
        if behavior != self._behavior:
            self._behavior = behavior
            self._target.visible = self._scene.hold_still = behavior == IK
            self._target.position = self._scene.tip
            if behavior not in (MANUAL, NONE):
                self._joints.forget()
        self._joints.show(behavior == MANUAL and not is_stopped, angles)

    def show_target(self, point: Array) -> None:
        """Whoever sent it."""
        if time.monotonic() - self._dragged_at > HANDS_OFF_SECONDS:
            self._target.position = point

    def _forget(self) -> None:
        self._joints.forget()
        self._steering.forget()

    def _on_stop(self, event: Any) -> None:
        """On one of viser's threads, so that it waits for no other request."""
        self._requests.drop_waiting()
        self._forget()
        self._requests.do_now(event.client, self._remote.stop)

    def _on_arm(self) -> None:
        self._forget()
        self._remote.arm()

    async def _on_drag(self, _: viser.TransformControlsEvent) -> None:
        """A coroutine, since viser runs those in order."""
        self._dragged_at = time.monotonic()
        self._remote.aim_at(self._target.position)


class ReplayControls:
    def __init__(self, gui: viser.GuiApi, player: Parameters, requests: Requests) -> None:
        self._paused = False
        with gui.add_folder("Replay"):
            self._button = gui.add_button("Pause", icon=viser.Icon.PLAYER_PAUSE)
            self._time = number_boxes.slider(gui, "Time, s", 0.0, 1.0, 0.01, 0.0)
            speed = number_boxes.slider(gui, "Speed", 0.1, 4.0, 0.1, 1.0)
        toggle = requests.listener(lambda: player.set("paused", not self._paused))
        self._button.on_click(toggle)
        gui.add_command("Play or pause", hotkey="K").on_trigger(toggle)
        self._position = SharedSlider(self._time, requests, partial(player.set, "seek"))
        self._speed = SharedSlider(speed, requests, partial(player.set, "speed"))

    def show(self, values: dict[str, str]) -> None:
        """From the player's status on `/diagnostics`."""
        self._paused = values.get("paused") == "true"
        self._button.label = "Play" if self._paused else "Pause"
        self._button.icon = viser.Icon.PLAYER_PLAY if self._paused else viser.Icon.PLAYER_PAUSE
        with suppress(KeyError, ValueError):
            self._time.max = float(values["duration_s"])
            self._position.show(float(values["position_s"]))
            self._speed.show(float(values["speed"]))

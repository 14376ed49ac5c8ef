"""What the viewer offers for driving a robot, and for playing a bag."""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np
import viser

from ouro_core.backend import Array
from ouro_core.errors import OuroError
from ouro_core.supervisor import State
from ouro_description.body import JOINT_NAMES, JOINT_RANGE
from ouro_policy.repertoire import MAX_GAIN, Repertoire
from ouro_viewer import number_boxes
from ouro_viewer.robot.drawing import ODOM, RobotScene

if TYPE_CHECKING:
    from ouro_viewer.robot.remote_control import RemoteControl

MANUAL, IK = "manual", "ik"
_HANDS_OFF_SECONDS = 1.5  # a slider that the user has just moved is not moved for them

# Every panel of viser's can be scrolled or folded away, so this button lives outside them all,
# and presses the hotkey. An image's error handler is how added HTML gets to run a script.
_PIN_STOP_BUTTON = """
if (!document.getElementById('stop_button')) {
  const button = document.body.appendChild(document.createElement('button'));
  button.id = 'stop_button';
  button.textContent = 'STOP';
  button.title = 'Lets the servos go limp (Esc)';
  button.style.cssText = `position:fixed; top:15px; left:calc(50% - 85px); z-index:10000;
    width:170px; padding:12px 0; font:700 22px sans-serif; letter-spacing:.08em; color:white;
    background:#d92626; border:3px solid white; border-radius:12px; box-shadow:0 2px 10px #0005;
    cursor:pointer`;
  const press = () => document.documentElement.dispatchEvent(
    new KeyboardEvent('keydown', {key: 'Escape', code: 'Escape', bubbles: true}));
  button.onpointerdown = button.onclick = press;
  // viser ignores its hotkeys while a field has the focus.
  document.addEventListener('keydown', (event) => {
    if (event.key === 'Escape' && event.target.tagName === 'INPUT') press();
  }, true);
}
"""


def _telling(action: Callable[[], object]) -> Callable[[Any], None]:
    """A handler for what a user does, as against our own updates. It shows them any refusal."""

    def handle(event: Any) -> None:
        if event.client is not None:
            try:
                action()
            except OuroError as error:
                event.client.add_notification("That did not work", str(error), color="red")

    return handle


def _move(slider: viser.GuiSliderHandle[float], value: float) -> None:
    """viser would send even a value that has not changed."""
    if (rounded := round(value, 2)) != slider.value:
        slider.value = rounded  # type: ignore[misc]  # viser hides its setter from mypy


class _SharedSlider:
    """Sets a value that others may set too."""

    def __init__(self, slider: viser.GuiSliderHandle[float], send: Callable[[float], None]) -> None:
        self._slider, self._send = slider, send
        self._touched_at = -math.inf
        slider.on_update(_telling(self._on_touch))

    def show(self, value: float) -> None:
        if time.monotonic() - self._touched_at > _HANDS_OFF_SECONDS:
            _move(self._slider, value)

    def _on_touch(self) -> None:
        self._touched_at = time.monotonic()
        self._send(float(self._slider.value))


class DriveControls:
    def __init__(
        self, server: viser.ViserServer, scene: RobotScene, remote: "RemoteControl"
    ) -> None:
        gui, self._scene, self._remote = server.gui, scene, remote
        self._behavior: str | None = None
        self._touched: set[int] = set()
        self._has_pose = False
        gui.add_html(f'<img hidden src="data:," onerror="{escape(_PIN_STOP_BUTTON)}">')
        stop = gui.add_command("Stop", description="Let the servos go limp", hotkey="escape")
        stop.on_trigger(_telling(remote.stop))
        self._arm = gui.add_button("Arm the servos", icon=viser.Icon.POWER, visible=False)
        self._arm.on_click(_telling(remote.arm))
        with gui.add_folder("Behavior"):
            buttons = gui.add_button_group("Run", [*Repertoire().names(), MANUAL, IK, "none"])
            buttons.on_click(_telling(lambda: self._choose(buttons.value)))
            gain = number_boxes.slider(
                gui, "Gain", 0.0, MAX_GAIN, 0.05, 1.0, hint="Scales a policy"
            )
            self._gain = _SharedSlider(gain, partial(remote.set_parameter, "policy", "gain"))
        with gui.add_folder("Joints, rad"):
            self._joints = [
                number_boxes.slider(gui, name, *JOINT_RANGE, 0.01, 0.0) for name in JOINT_NAMES
            ]
        for joint, slider in enumerate(self._joints):
            slider.on_update(_telling(partial(self._on_joint, joint)))
        self._reset = gui.add_button(
            "Reset with a new build", color="gray", icon=viser.Icon.REFRESH, visible=False
        )
        self._reset.on_click(_telling(remote.reset))
        self._target = server.scene.add_transform_controls(
            f"{ODOM}/target", 0.07, disable_rotations=True, depth_test=False, visible=False
        )
        server.scene.add_icosphere(f"{self._target.name}/ball", 0.007, (214, 51, 132))
        self._target.on_update(self._on_drag)
        self._dragged_at = -math.inf

    def show(self, state: State | None, behavior: str | None, angles: Array | None) -> None:
        self._arm.visible = state in (State.DISABLED, State.FAULT)
        self._reset.visible = self._remote.can_reset()
        if (gain := self._remote.gain()) is not None:
            self._gain.show(gain)
        if behavior != self._behavior:
            self._behavior = behavior
            self._target.visible = self._scene.hold_still = behavior == IK
            self._target.position = self._scene.tip
            self._touched.clear()
        if angles is not None and not (behavior == MANUAL and self._has_pose):
            self._take_pose(angles)
        self._remote.pose = self._pose() if behavior == MANUAL and self._has_pose else None

    def forget_pose(self) -> None:
        """For while the sliders are not following the body."""
        self._has_pose = False

    def show_target(self, point: Array) -> None:
        """Whoever sent it."""
        if time.monotonic() - self._dragged_at > _HANDS_OFF_SECONDS:
            self._target.position = point

    def _pose(self) -> Array:
        return np.array([slider.value for slider in self._joints], dtype=float)

    def _take_pose(self, angles: Array) -> None:
        """So that taking over by hand keeps every joint but the one that was moved."""
        self._has_pose = True
        for joint, angle in enumerate(angles.clip(*JOINT_RANGE)):
            if joint not in self._touched:
                _move(self._joints[joint], float(angle))

    def _choose(self, behavior: str) -> None:
        self._remote.set_parameter("policy", "behavior", behavior)

    def _on_joint(self, joint: int) -> None:
        if self._behavior == MANUAL:
            self._remote.pose = self._pose() if self._has_pose else None
            return
        self._touched.add(joint)
        try:
            self._choose(MANUAL)
        except OuroError:
            self._touched.clear()
            raise

    async def _on_drag(self, _: viser.TransformControlsEvent) -> None:
        """A coroutine, since viser runs those in order."""
        self._dragged_at = time.monotonic()
        self._remote.aim_at(self._target.position)


class ReplayControls:
    def __init__(self, gui: viser.GuiApi, remote: "RemoteControl") -> None:
        tell_player = partial(remote.set_parameter, "player")
        self._paused = False
        with gui.add_folder("Replay"):
            self._button = gui.add_button("Pause", icon=viser.Icon.PLAYER_PAUSE)
            self._time = number_boxes.slider(gui, "Time, s", 0.0, 1.0, 0.01, 0.0)
            speed = number_boxes.slider(gui, "Speed", 0.1, 4.0, 0.1, 1.0)
        toggle = _telling(lambda: tell_player("paused", not self._paused))
        self._button.on_click(toggle)
        gui.add_command("Play or pause", hotkey="K").on_trigger(toggle)
        self._position = _SharedSlider(self._time, partial(tell_player, "seek"))
        self._speed = _SharedSlider(speed, partial(tell_player, "speed"))

    def show(self, values: dict[str, str]) -> None:
        """From the player's status on `/diagnostics`."""
        self._paused = values.get("paused") == "true"
        self._button.label = "Play" if self._paused else "Pause"
        self._button.icon = viser.Icon.PLAYER_PLAY if self._paused else viser.Icon.PLAYER_PAUSE
        with suppress(KeyError, ValueError):
            self._time.max = float(values["duration_s"])
            self._position.show(float(values["position_s"]))
            self._speed.show(float(values["speed"]))

"""Sliders for values that something else moves too."""

import math
import threading
import time
from functools import partial

import viser

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_description.body import JOINT_NAMES, JOINT_RANGE
from ouro_viewer import number_boxes
from ouro_viewer.number_boxes import NumberControl
from ouro_viewer.robot.remote_control import MANUAL, RemoteControl
from ouro_viewer.robot.request_queue import RequestQueue

HANDS_OFF_SECONDS = 1.5  # A control that the user has just moved is not moved for them.


class SharedSlider:
    """Shows a value of another node's, which takes a moment to follow the user's change."""

    def __init__(self, slider: NumberControl) -> None:
        self._slider = slider
        self._touched_at = -math.inf
        slider.on_change(self._on_touch)

    def show(self, value: float, decimals: int) -> None:
        if time.monotonic() - self._touched_at > HANDS_OFF_SECONDS:
            self._slider.show(value, decimals)

    def _on_touch(self, _: float) -> None:
        self._touched_at = time.monotonic()


class JointSliders:
    """They follow the body. Moving one takes over, and keeps the other joints where they are."""

    def __init__(self, gui: viser.GuiApi, remote: RemoteControl, requests: RequestQueue) -> None:
        self._remote, self._requests = remote, requests
        self._lock = threading.Lock()
        self._pose: Array | None = None  # while they are obeyed
        self._moved: dict[int, float] = {}  # before they are
        self._sliders = [
            number_boxes.slider(gui, name, JOINT_RANGE, 0.01, 0.0, advice="Angles are in radians.")
            for name in JOINT_NAMES
        ]
        for joint, slider in enumerate(self._sliders):
            slider.on_change(partial(self._on_move, joint))

    def show(self, angles: Array | None) -> None:
        with self._lock:
            is_posing = self._remote.is_posing
            if not is_posing:
                self._pose = None
            if self._pose is None and angles is not None:
                pose = angles.clip(*JOINT_RANGE).round(2)
                pose[list(self._moved)] = list(self._moved.values())
                for slider, angle in zip(self._sliders, pose.tolist(), strict=True):
                    slider.show(angle, decimals=12)
                if is_posing:
                    self._pose, self._moved = pose, {}
            self._remote.pose = self._pose

    def forget(self) -> None:
        """Forget what was moved, so that none of it is obeyed later."""
        with self._lock:
            self._remote.end_pose()
            self._pose = self._remote.pose = None
            self._moved = {}

    def _on_move(self, joint: int, angle: float) -> None:
        with self._lock:
            self._sliders[joint].show(angle, decimals=12)  # `show` may have just moved it.
            if self._pose is not None:
                self._pose[joint] = angle
                return
            self._moved[joint] = angle
        self._requests.put(self, self._take_over)

    def _take_over(self) -> None:
        try:
            if not self._remote.is_posing:
                self._remote.run(MANUAL)
        except OuroError:
            self.forget()
            raise

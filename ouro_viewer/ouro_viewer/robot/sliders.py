"""Sliders for values that something else moves too."""

import math
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import viser

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_description.body import JOINT_NAMES, JOINT_RANGE
from ouro_viewer import number_boxes
from ouro_viewer.robot.remote_control import MANUAL, RemoteControl
from ouro_viewer.robot.requests import Requests

HANDS_OFF_SECONDS = 1.5  # a control that the user has just moved is not moved for them


class SharedSlider:
    """Sets a value that others may set too."""

    def __init__(self, slider: Any, requests: Requests, send: Callable[[float], None]) -> None:
        self._slider, self._requests, self._send = slider, requests, send
        self._touched_at = -math.inf
        slider.on_update(self._on_touch)

    def show(self, value: float) -> None:
        if time.monotonic() - self._touched_at > HANDS_OFF_SECONDS:
            _move(self._slider, value)

    async def _on_touch(self, event: viser.GuiEvent[Any]) -> None:
        if event.client is not None:
            self._touched_at = time.monotonic()
            self._requests.put(self, event.client, partial(self._send, float(self._slider.value)))


class JointSliders:
    """They follow the body. Moving one takes over, and keeps the other joints where they are."""

    def __init__(self, gui: viser.GuiApi, remote: RemoteControl, requests: Requests) -> None:
        self._remote, self._requests = remote, requests
        self._lock = threading.Lock()
        self._pose: Array | None = None  # while they are obeyed
        self._moved: dict[int, float] = {}  # before they are
        self._sliders = [
            number_boxes.slider(gui, name, *JOINT_RANGE, 0.01, 0.0, marks=())
            for name in JOINT_NAMES
        ]
        for joint, slider in enumerate(self._sliders):
            slider.on_update(partial(self._on_move, joint))

    def show(self, is_manual: bool, angles: Array | None) -> None:
        with self._lock:
            if not is_manual:
                self._pose = None
            if self._pose is None and angles is not None:
                pose = angles.clip(*JOINT_RANGE).round(2)
                pose[list(self._moved)] = list(self._moved.values())
                for joint, slider in enumerate(self._sliders):
                    if is_manual:  # even if unchanged: an older value may have crossed the user's
                        slider.value = float(pose[joint])
                    elif joint not in self._moved:
                        _move(slider, float(pose[joint]))
                if is_manual:
                    self._pose, self._moved = pose, {}
            self._remote.pose = self._pose

    def forget(self) -> None:
        """What was moved, so that none of it is obeyed later."""
        with self._lock:
            self._pose = self._remote.pose = None
            self._moved = {}

    async def _on_move(self, joint: int, event: viser.GuiEvent[Any]) -> None:
        if event.client is None:
            return
        angle = float(event.target.value)
        with self._lock:
            if self._pose is not None:
                self._pose[joint] = angle
                return
            self._moved[joint] = angle
        self._requests.put(self, event.client, self._take_over)

    def _take_over(self) -> None:
        try:
            self._remote.keep_running(MANUAL)
        except OuroError:
            self.forget()
            raise


def _move(slider: Any, value: float) -> None:
    """viser would send even a value that has not changed."""
    if (rounded := round(value, 2) + 0.0) != slider.value:  # adding zero turns -0 into 0
        slider.value = rounded

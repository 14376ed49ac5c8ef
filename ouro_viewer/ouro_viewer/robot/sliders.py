"""The sliders that pose the robot joint by joint."""

import threading
from functools import partial

import viser

from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_description.body import JOINT_NAMES, JOINT_RANGE
from ouro_viewer import number_boxes
from ouro_viewer.robot.remote_control import MANUAL, RemoteControl
from ouro_viewer.robot.request_queue import RequestQueue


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

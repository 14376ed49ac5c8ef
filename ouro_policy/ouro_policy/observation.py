"""What a policy sees. Training, scoring and the robot all build it here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_core.backend import CURRENT, HEAD_ACCEL, HEAD_GYRO, LATCH, MID_ACCEL, MID_GYRO, Array
from ouro_description.body import GRAVITY, JOINT_COUNT

FRAMES = 3
GYRO_UNIT = 5.0  # rad/s
# One frame of the published observation: each signal, and how many numbers it has.
LAYOUT = {
    "head_accel": 3,
    "mid_accel": 3,
    "head_gyro": 3,
    "mid_gyro": 3,
    "current": 1,
    "latch": 1,
    "previous_action": JOINT_COUNT,
}
FRAME_SIZE = sum(LAYOUT.values())


@dataclass(frozen=True)
class Sensed:
    """All that the real robot can know, in SI units, with one row for each robot."""

    head_accel: Array
    mid_accel: Array
    head_gyro: Array
    mid_gyro: Array
    current: Array
    latch: Array
    previous_action: Array

    @classmethod
    def of(cls, readings: Array, previous_action: Array) -> "Sensed":
        columns = (HEAD_ACCEL, MID_ACCEL, HEAD_GYRO, MID_GYRO, CURRENT, LATCH)
        head_accel, mid_accel, head_gyro, mid_gyro, current, latch = (
            readings[:, column] for column in columns
        )
        return cls(head_accel, mid_accel, head_gyro, mid_gyro, current, latch, previous_action)


FrameFunction = Callable[[Sensed], Array]


def published_frame(sensed: Sensed) -> Array:
    imus = np.hstack(
        [
            sensed.head_accel / GRAVITY,
            sensed.mid_accel / GRAVITY,
            sensed.head_gyro / GYRO_UNIT,
            sensed.mid_gyro / GYRO_UNIT,
        ]
    )
    current = np.clip(sensed.current, 0.0, 3.2) / 3
    return np.column_stack([np.clip(imus, -4, 4), current, sensed.latch, sensed.previous_action])


class FrameStack:
    """The last three frames of each robot, oldest first."""

    def __init__(self, count: int, frame: FrameFunction = published_frame) -> None:
        self._frame = frame
        self.size = FRAMES * frame_size(frame)
        self._frames = np.zeros((count, FRAMES, self.size // FRAMES), np.float32)

    def restart(self, readings: Array, ids: Any = slice(None)) -> None:
        """The first frame fills all three, and there is no previous action."""
        no_action = np.zeros((len(readings), JOINT_COUNT))
        self._frames[ids] = self._frame(Sensed.of(readings, no_action))[:, None]

    def push(self, readings: Array, previous_action: Array) -> None:
        self._frames[:, :-1] = self._frames[:, 1:]
        self._frames[:, -1] = self._frame(Sensed.of(readings, previous_action))

    def observations(self) -> NDArray[np.float32]:
        return self._frames.reshape(len(self._frames), -1).copy()


def frame_size(frame: FrameFunction) -> int:
    at_rest = np.zeros((2, LATCH + 1))
    at_rest[:, [HEAD_ACCEL.stop - 1, MID_ACCEL.stop - 1]] = GRAVITY
    return frame(Sensed.of(at_rest, np.zeros((2, JOINT_COUNT)))).shape[1]

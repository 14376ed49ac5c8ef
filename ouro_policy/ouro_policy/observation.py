"""What a policy sees. Training, scoring and the robot all build it here."""

from collections.abc import Callable, Mapping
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
    """All that the real robot can know, with noise and bias, and one row for each robot.

    Attributes:
        head_accel: The head IMU's three accelerations, in m/s².
        mid_accel: The mid IMU's.
        head_gyro: The head IMU's three rates of turn, in rad/s.
        mid_gyro: The mid IMU's.
        current: Of the servo rail, in amperes. For other servos it is scaled, so that their
            safety limit reads 3.1.
        latch: 1 if its contact is closed, else 0.
        previous_action: Eight numbers in [-1, 1].
    """

    head_accel: Array
    mid_accel: Array
    head_gyro: Array
    mid_gyro: Array
    current: Array
    latch: Array
    previous_action: Array

    @classmethod
    def of(cls, readings: Array, previous_action: Array) -> "Sensed":
        """Split rows of telemetry.

        Args:
            readings: One `Telemetry.reading` for each robot.
            previous_action: Eight numbers in [-1, 1] for each robot.
        """
        imus = (readings[:, columns] for columns in (HEAD_ACCEL, MID_ACCEL, HEAD_GYRO, MID_GYRO))
        return cls(*(*imus, readings[:, CURRENT], readings[:, LATCH], previous_action))


FrameFunction = Callable[[Sensed], Array]
GoalRanges = Mapping[str, tuple[float, float]]


def published_frame(sensed: Sensed) -> Array:
    accels, gyros = (sensed.head_accel, sensed.mid_accel), (sensed.head_gyro, sensed.mid_gyro)
    imus = np.hstack([np.hstack(accels) / GRAVITY, np.hstack(gyros) / GYRO_UNIT])
    current = np.clip(sensed.current, 0.0, 3.2) / 3
    return np.column_stack([np.clip(imus, -4, 4), current, sensed.latch, sensed.previous_action])


class FrameStack:
    """The last three frames of each robot, oldest first, and then its row of `goals`.

    `goals` are in SI units. A policy sees each as -1 to 1 over its range.
    """

    def __init__(self, count: int, frame: FrameFunction, goal: GoalRanges) -> None:
        self._frame = frame
        self._frames = np.zeros((count, FRAMES, frame_size(frame)), np.float32)
        low, high = np.reshape(list(goal.values()), (-1, 2)).T
        self._goal_middle, self._goal_reach = (low + high) / 2, (high - low) / 2
        self.goals = np.tile(self._goal_middle, (count, 1))
        self.size = self._frames[0].size + len(goal)

    def restart(self, readings: Array, ids: Any = slice(None)) -> None:
        """Start afresh: the first frame fills all three, and there is no previous action."""
        no_action = np.zeros((len(readings), JOINT_COUNT))
        self._frames[ids] = self._frame(Sensed.of(readings, no_action))[:, None]

    def push(self, readings: Array, previous_action: Array) -> None:
        self._frames[:, :-1] = self._frames[:, 1:]
        self._frames[:, -1] = self._frame(Sensed.of(readings, previous_action))

    def observations(self) -> NDArray[np.float32]:
        goals = (self.goals - self._goal_middle) / self._goal_reach
        return np.hstack([self._frames.reshape(len(self._frames), -1), goals], dtype=np.float32)


def frame_size(frame: FrameFunction) -> int:
    return _frame_at_rest(frame, np.zeros((2, JOINT_COUNT))).shape[1]


def previous_action_columns(frame: FrameFunction) -> list[int]:
    """Find where a frame has each number of the previous action, or nothing unless it has all."""
    actions = np.linspace(-0.93, 0.87, 2 * JOINT_COUNT).reshape(2, JOINT_COUNT)
    first, second = np.isclose(_frame_at_rest(frame, actions)[:, None], actions[..., None])
    same = first & second
    return same.argmax(axis=1).tolist() if same.any(axis=1).all() else []


def _frame_at_rest(frame: FrameFunction, previous_actions: Array) -> Array:
    at_rest = np.zeros((2, LATCH + 1))
    at_rest[:, [HEAD_ACCEL.stop - 1, MID_ACCEL.stop - 1]] = GRAVITY
    return frame(Sensed.of(at_rest, previous_actions))

"""The body's pose without the estimator: the commanded angles, tilted as the mid IMU is."""

import math

import numpy as np

from ouro_common.rotations import from_euler, from_rotation_vector, rotate
from ouro_core.backend import MID_ACCEL, MID_GYRO, Array, Telemetry
from ouro_core.body_state import BodyState
from ouro_description import body
from ouro_description.kinematics import knuckles, link_pitches

_TRUST_GYRO_SECONDS = 0.5
_LONGEST_GAP = 0.2


class RoughBody:
    """It rests on the floor over the origin: neither travel nor heading is known."""

    def __init__(self) -> None:
        self._up = np.array([0.0, 0.0, body.GRAVITY])  # in the mid link's axes
        self._time = -math.inf

    def observe(self, sample: Telemetry) -> None:
        elapsed, self._time = sample.time - self._time, sample.time
        if elapsed > _LONGEST_GAP:
            self._up = sample.reading[MID_ACCEL].copy()
            return
        self._up = rotate(from_rotation_vector(-elapsed * sample.reading[MID_GYRO]), self._up)
        self._up += elapsed / _TRUST_GYRO_SECONDS * (sample.reading[MID_ACCEL] - self._up)

    def state(self, angles: Array) -> BodyState:
        x, y, z = self._up
        lean, pitch = math.atan2(y, math.hypot(x, z)), math.atan2(x, z)
        base_pitch = link_pitches(angles)[body.MID_LINK] - pitch
        turn = from_euler(np.array([lean, base_pitch, 0.0]), (0, 1, 2))
        joints = rotate(turn, knuckles(angles))
        position = -joints.mean(axis=0)
        position[2] = body.TREAD_RADIUS - joints[:, 2].min()
        return BodyState(angles, position, turn)

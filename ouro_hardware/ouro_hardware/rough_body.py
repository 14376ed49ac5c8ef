"""A first picture of the real body: the commanded angles, tilted as the mid IMU is."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from ouro_core.backend import MID_ACCEL, MID_GYRO, Array, Telemetry
from ouro_core.body_state import BodyState
from ouro_description import body
from ouro_description.kinematics import link_pitches, link_poses

_MID_LINK = body.IMUS["imu_mid"][0]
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
        self._up = Rotation.from_rotvec(-elapsed * sample.reading[MID_GYRO]).apply(self._up)
        self._up += elapsed / _TRUST_GYRO_SECONDS * (sample.reading[MID_ACCEL] - self._up)

    def state(self, angles: Array) -> BodyState:
        x, y, z = self._up
        lean, pitch = math.atan2(y, math.hypot(x, z)), math.atan2(x, z)
        turn = Rotation.from_euler("XY", [lean, link_pitches(angles)[_MID_LINK] - pitch])
        origins, rotations = link_poses(angles)
        joints = turn.apply(np.vstack([origins, origins[-1] + rotations[-1] @ body.HEAD_POINT]))
        position = -joints.mean(axis=0)
        position[2] = body.TREAD_RADIUS - joints[:, 2].min()
        return BodyState(angles, position, turn.as_quat())

"""Simulated robots that are put where a recorded robot was, and kept in step with it.

A wheel that is replayed open-loop soon lies on another facet than the recorded one did, and from
then on its commands mean nothing. So a shadow's latch follows the recorded latch, and its wheel
is turned, as one rigid body, toward the recorded pitch. Its shape is left to its own servos.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Indices
from ouro_core.backend import MID_GYRO, TELEMETRY_PERIOD, Array
from ouro_description.body import MID_LINK, WHEEL_ANGLE
from ouro_sim.build import Build
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.model import resting_positions
from ouro_sim.robots import Robots
from ouro_sim.shard import Shard
from ouro_sim.world import World

_PITCH_GAIN = 100.0  # 1/s²
_RATE_GAIN = 12.0  # 1/s
_GUIDED_CAPTURE = 0.04  # metres


class Shadows(Robots):
    """Robots that follow a recording. A pitch is the mid IMU's turn about its y axis."""

    def put_down(
        self,
        builds: Sequence[Build],
        world: World,
        angles: Array,
        pitches: Array,
        latched: NDArray[np.bool_],
    ) -> None:
        """Place each robot with its own build, angles and pitch. A latched one starts round."""
        angles = np.where(latched[:, None], WHEEL_ANGLE, angles)
        turns = pitches + angles[:, :MID_LINK].sum(axis=1)

        def place(shard: Shard, local: Indices, first: int) -> None:
            shard.reset(local, [builds[first + i] for i in local], [world] * len(local), "flat")
            for i in local:
                shard.batch.qpos[i] = resting_positions(angles[first + i], turns[first + i])
                shard.batch.eq_active[i] = latched[first + i]
            shard.batch.qvel[:] = 0.0

        self._on_shards(self._everyone, place)
        self.state.latched[:] = latched
        self.go_limp(self._everyone)

    def follow(
        self, ids: Indices, aims: Array, pitches: Array, rates: Array, latched: NDArray[np.bool_]
    ) -> None:
        """Advance `ids` by one telemetry period. A row of NaN in `aims` is limp."""
        state, limp = self.state, np.isnan(aims[:, 0])
        self.go_limp(ids[limp])
        self.command(aims[~limp], ids[~limp])
        state.magnet[ids] = np.where(latched, math.inf, -math.inf)
        state.capture[ids] = np.where(latched, _GUIDED_CAPTURE, 0.0)
        is_wheel = state.latched[ids]

        def turn_and_step(shard: Shard, local: Indices, first: int) -> None:
            rows = np.searchsorted(ids, first + local)
            wheels = is_wheel[rows]
            if wheels.any():
                _turn_toward(shard, local[wheels], pitches[rows[wheels]], rates[rows[wheels]])
            shard.advance(local, TICKS_PER_SAMPLE)

        self._ticks = TICKS_PER_SAMPLE
        self._on_shards(ids, turn_and_step)


def _turn_toward(shard: Shard, ids: Indices, pitches: Array, rates: Array) -> None:
    """Add a roll about the point of the floor that is under the centre of mass."""
    state, qpos, qvel = shard.state, shard.batch.qpos, shard.batch.qvel
    w, x, y, z = qpos[ids, 3:7].T
    base_pitch = np.arctan2(2 * (w * y - x * z), 1 - 2 * (x * x + y * y))
    pitch = base_pitch - state.angles[ids, :MID_LINK].sum(axis=1)
    behind = np.angle(np.exp(1j * (pitches - pitch)))
    slower = rates - state.imu[ids, MID_GYRO.start + 1]
    spin = TELEMETRY_PERIOD * (_PITCH_GAIN * behind + _RATE_GAIN * slower)
    axle = np.column_stack([2 * (x * y - w * z), 1 - 2 * (x * x + z * z), 2 * (y * z + w * x)])
    lever = qpos[ids, :3] - state.centre[ids] * (1, 1, 0)
    qvel[ids, :3] += spin[:, None] * np.cross(axle, lever)
    qvel[ids, 4] += spin

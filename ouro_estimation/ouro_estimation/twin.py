"""The likeliest robot, simulated in its plane of motion and steered to agree with the real one.

The simulation supplies what no sensor sees: how the joints sag, which way the gears' slack falls,
what the floor and the closed loop allow, and how far the treads carry the body. Two imaginary
springs turn the links that carry the IMUs toward their measured pitch. A twin's floor is flat,
and a slope is a tilt of its gravity.
"""

import math
from dataclasses import replace

import numpy as np

from ouro_common.arrays import Array, Flags, Indices
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.profile import BuildRanges
from ouro_description import body
from ouro_description.kinematics import link_pitches
from ouro_sim.build import draw_build
from ouro_sim.fast.shard import FastShard
from ouro_sim.kernels import TICKS_PER_SAMPLE
from ouro_sim.starts import Placement, resting
from ouro_sim.state import QUEUE_TICKS, RECORD
from ouro_sim.world import REALISTIC, World

STEERING_STIFFNESS = 0.7  # N·m/rad; a servo has 1
STEERING_DAMPING = 0.01  # N·m·s/rad
STEERING_TORQUE = 0.3  # N·m at most
SENSOR_LAG = 0.004  # s, from the IMUs' low-pass

_SENSED_LINKS = np.array([link for link, _ in body.IMUS.values()])
_BEFORE = (np.arange(body.JOINT_COUNT)[:, None] < _SENSED_LINKS).astype(float)
_WORLD = World(
    sensor_filters=REALISTIC.sensor_filters,
    leaf_springs=REALISTIC.leaf_springs,
    cable_drag=REALISTIC.cable_drag,
)


class Twins:
    """Twins that have the middle of each of the `ranges`. Pairs of values are head, then mid.

    Attributes:
        state: That of the simulator, on each twin's own floor.
        motion: The engine's record of each body.
        slopes: How each floor rises toward +x, in radians.
    """

    def __init__(self, ranges: BuildRanges, count: int) -> None:
        self._build = replace(draw_build(0, ranges, randomize=False), slew=math.inf)
        queues = np.zeros((count, QUEUE_TICKS, body.JOINT_COUNT))
        self._shard = FastShard(ranges.design, np.zeros(count, RECORD), queues)
        self.state, self.slopes = self._shard.state, np.zeros(count)
        self._builds, self.motion = self._shard.bodies["build"], self._shard.bodies["motion"]
        self._everyone = np.arange(count)

    def place(self, ids: Indices, angles: Array, mid_pitches: Array) -> None:
        """Put twins at rest on their floors, with their centres of mass at x = 0."""
        turns = angles[:, : body.MID_LINK].sum(axis=1) - (mid_pitches - self.slopes[ids])
        builds, is_latched = [self._build] * len(ids), np.zeros(len(ids), bool)
        position = resting(builds, angles, turns, 0.0, self._shard.design)
        placed = Placement(angles, angles, is_latched, position, turns)
        self._shard.place(ids, builds, [_WORLD] * len(ids), placed)
        self._builds["steering"][ids] = STEERING_STIFFNESS, STEERING_DAMPING, STEERING_TORQUE
        self.state.magnet[ids], self.state.capture[ids] = math.inf, 0.0
        self._shard.advance(ids, 0)

    def advance(
        self, aims: Array, is_driven: Flags, is_latched: Flags, pitches: Array, rates: Array
    ) -> None:
        """Simulate one telemetry period. The pitches and rates are those measured at its end."""
        state, motion = self.state, self.motion
        state.commanded[:], state.powered[:], state.latched[:] = aims, is_driven, is_latched
        self._builds["gravity"] = -1j * body.GRAVITY * np.exp(-1j * self.slopes)
        own = (motion["pitch"] + self.slopes)[:, None] + state.angles @ _BEFORE
        errors = pitches + (SENSOR_LAG - TELEMETRY_PERIOD) * rates - own
        motion["steering_error"] = (errors + math.pi) % math.tau - math.pi
        motion["steering_rate"], motion["steering_impulse"] = rates, 0.0
        self._shard.advance(self._everyone, TICKS_PER_SAMPLE)

    def centre_velocity(self, i: int) -> complex:
        motion = self.motion[i]
        headings = np.exp(1j * (motion["pitch"] + link_pitches(motion["angle"])))
        arms = self._builds["share"][i] * headings
        return complex(motion["tail_velocity"] + 1j * (arms @ motion["spin"]))

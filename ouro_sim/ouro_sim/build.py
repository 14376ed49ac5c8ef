"""A build: one robot drawn at random, with its own slop, lag and masses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_core.backend import ACCEL_NOISE, GYRO_NOISE, Array
from ouro_core.ground import BARE, Ground
from ouro_core.profile import BuildRanges, each_joint
from ouro_description import body

# These follow the columns of a reading: accelerometers, gyros and current.
_NOISE = np.array([ACCEL_NOISE] * 6 + [GYRO_NOISE] * 6 + [0.05])
_BIAS = np.array([0.3] * 6 + [0.05] * 6 + [0.0])
_POSE_NOISE = math.radians(3)
_NOMINAL_TURN = math.radians(160)
# Each kind of draw starts here, after those for the joints.
_LINKS = 4 * body.JOINT_COUNT
_ROBOT = _LINKS + body.LINK_COUNT
_SENSORS = _ROBOT + 8
_POSE = _SENSORS + len(_BIAS)


@dataclass(frozen=True)
class Build:
    """One robot, in SI units. Arrays are per joint, link (`mass_factor`) or sensor column."""

    stiffness: Array
    stall_torque: Array
    backlash: Array
    offset: Array
    mass_factor: Array
    deadband: float
    slew: float
    latency_steps: int
    friction: float
    magnet: float
    capture: float
    gravity: Array
    bias: Array
    noise: Array
    flat_pose: Array  # A flat start has these joint angles.
    wheel_turn: float  # A wheel starts turned this far.
    key: int  # It seeds all that is random during an episode.
    ground: Ground = BARE


def draw_build(seed: int, ranges: BuildRanges, randomize: bool = True) -> Build:
    """Draw a build. Without `randomize`, take the middle of each range, and perfect sensors."""
    random, (low, span) = np.random.default_rng(seed), _limits(ranges)
    values = low + (random.random(len(low)) if randomize else 0.5) * span
    stiffness, stall, backlash, offset = values[:_LINKS].reshape(4, -1)
    deadband, slew, latency, friction, magnet, capture, *tilt = values[_ROBOT:_SENSORS].tolist()
    return Build(
        stiffness=body.SERVO_STIFFNESS * stiffness,
        stall_torque=ranges.design.servo_torque * stall,
        backlash=backlash,
        offset=offset,
        mass_factor=values[_LINKS:_ROBOT],
        deadband=deadband,
        slew=slew,
        latency_steps=int(latency),
        friction=friction,
        magnet=magnet,
        capture=capture,
        gravity=tilted_gravity(*tilt),
        bias=_BIAS * values[_SENSORS:_POSE],
        noise=_NOISE * randomize,
        flat_pose=values[_POSE:-1],
        wheel_turn=float(values[-1]) if randomize else _NOMINAL_TURN,
        key=int(random.integers(2**63)),
    )


@lru_cache(maxsize=32)
def _limits(ranges: BuildRanges) -> tuple[Array, Array]:
    """Return the low end and the span of all that is drawn, in the order of the draws."""
    first, last = ranges.latency_steps
    joints = (ranges.stiffness, ranges.stall, ranges.backlash, ranges.offset)
    rows: list[Any] = [
        *map(each_joint, joints),
        [ranges.mass] * body.LINK_COUNT,
        [ranges.deadband, ranges.slew, (first, last + 1), ranges.friction],
        [ranges.magnet, ranges.capture, ranges.tilt_along, ranges.tilt_across],
        [(-1, 1)] * len(_BIAS),
        each_joint((-_POSE_NOISE, _POSE_NOISE)),
        [(0, 2 * math.pi)],
    ]
    low, high = np.concatenate(rows).T
    return low, high - low


def each_of(builds: Sequence[Build], name: str) -> NDArray[Any]:
    """Return one field of many builds, with a row for each."""
    values = [getattr(build, name) for build in builds]
    return np.array(values, np.uint64 if name == "key" else None)


def tilted_gravity(along: float, across: float) -> Array:
    level = math.cos(along)
    return body.GRAVITY * np.array(
        [math.sin(along), level * math.sin(across), -level * math.cos(across)]
    )

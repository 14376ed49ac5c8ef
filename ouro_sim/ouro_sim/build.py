"""A build: one robot drawn at random, with its own slop, lag and masses."""

import math
from dataclasses import dataclass

import numpy as np

from ouro_core.backend import ACCEL_NOISE, GYRO_NOISE, Array
from ouro_core.ground import BARE, Ground
from ouro_core.profile import BuildRanges, JointRanges, Range
from ouro_description import body

# These follow the columns of a reading: accelerometers, gyros and current.
_NOISE = np.array([ACCEL_NOISE] * 6 + [GYRO_NOISE] * 6 + [0.05])
_BIAS = np.array([0.3] * 6 + [0.05] * 6 + [0.0])
_POSE_NOISE = math.radians(3)
_NOMINAL_TURN = math.radians(160)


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
    random = np.random.default_rng(seed)

    def draws(limits: JointRanges, count: int) -> Array:
        low, high = np.transpose(limits)
        shares = random.random(count) if randomize else np.full(count, 0.5)
        return low + shares * (high - low)

    def draw(limits: Range) -> float:
        return float(draws(limits, 1)[0])

    joints = body.JOINT_COUNT
    min_latency, max_latency = ranges.latency_steps
    return Build(
        stiffness=body.SERVO_STIFFNESS * draws(ranges.stiffness, joints),
        stall_torque=ranges.design.servo_torque * draws(ranges.stall, joints),
        backlash=draws(ranges.backlash, joints),
        offset=draws(ranges.offset, joints),
        mass_factor=draws(ranges.mass, body.LINK_COUNT),
        deadband=draw(ranges.deadband),
        slew=draw(ranges.slew),
        latency_steps=int(draw((min_latency, max_latency + 1))),
        friction=draw(ranges.friction),
        magnet=draw(ranges.magnet),
        capture=draw(ranges.capture),
        gravity=tilted_gravity(draw(ranges.tilt_along), draw(ranges.tilt_across)),
        bias=_BIAS * draws((-1, 1), len(_BIAS)),
        noise=_NOISE * randomize,
        flat_pose=draws((-_POSE_NOISE, _POSE_NOISE), joints),
        wheel_turn=draw((0, 2 * math.pi)) if randomize else _NOMINAL_TURN,
        key=int(random.integers(2**63)),
    )


def tilted_gravity(along: float, across: float) -> Array:
    level = math.cos(along)
    return body.GRAVITY * np.array(
        [math.sin(along), level * math.sin(across), -level * math.cos(across)]
    )

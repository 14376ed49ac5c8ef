"""A robot as it might be: its numbers as one vector, and what was put together wrongly."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Self

import numpy as np

from ouro_common.arrays import Array
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.profile import MAX_LATENCY, BuildRanges, each_joint
from ouro_description import body
from ouro_description.body import JOINT_COUNT, LINK_COUNT
from ouro_description.design import Design
from ouro_hardware.calibration import TOOTH
from ouro_hardware.faults import Fault, FaultKind
from ouro_sim.build import Build, draw_build, tilted_gravity

# These are the places in the vector. What can only be positive is held as its logarithm.
DELAY = 0
TILT = 1
SLEW = 2
DEADBAND = 3
FRICTION = 4
OFFSET = slice(FRICTION + 1, FRICTION + 1 + JOINT_COUNT)
STRENGTH = slice(OFFSET.stop, OFFSET.stop + JOINT_COUNT)
STIFFNESS = slice(STRENGTH.stop, STRENGTH.stop + JOINT_COUNT)
BACKLASH = slice(STIFFNESS.stop, STIFFNESS.stop + JOINT_COUNT)
MASS = slice(BACKLASH.stop, BACKLASH.stop + LINK_COUNT)
SIZE = MASS.stop
IS_LOGARITHM = np.ones(SIZE, dtype=bool)
IS_LOGARITHM[[DELAY, TILT]] = IS_LOGARITHM[OFFSET] = False

_WEAK_SERVO_STRENGTH = 0.4  # One weak servo is first tried at this strength.
DRAIN = Fault(FaultKind.DRAIN)
MISWIRINGS = [
    *(Fault(FaultKind.SWAPPED, pair) for pair in combinations(range(JOINT_COUNT), 2)),
    *(Fault(FaultKind.REVERSED, (joint,)) for joint in range(JOINT_COUNT)),
]
HORNS = [
    Fault(FaultKind.HORN, (joint,), amount=teeth)
    for joint in range(JOINT_COUNT)
    for teeth in (1, -1)
]


@dataclass(frozen=True, eq=False)
class Guess:
    """A robot's numbers and faults. A delay, slow or weak fault only names what the numbers say."""

    vector: Array
    faults: tuple[Fault, ...] = ()

    @classmethod
    def middle_of(cls, ranges: BuildRanges) -> Self:
        return cls(_vector(limits_of(ranges).mean(axis=1)))

    @property
    def values(self) -> Array:
        """Its numbers, in SI units or as factors on the nominal robot."""
        return np.where(IS_LOGARITHM, np.exp(self.vector), self.vector)

    @property
    def delay(self) -> float:
        """The time from the sending of a command to the servos' answer."""
        return float(np.clip(self.vector[DELAY], 0.0, MAX_LATENCY))

    @property
    def slew(self) -> float:
        return math.exp(self.vector[SLEW])

    @property
    def strength(self) -> float:
        """The geometric mean of the servos' strengths."""
        return math.exp(self.vector[STRENGTH].mean())

    def changed(self, delay: float = math.nan, slew: float = 0.0, strength: float = 0.0) -> Self:
        vector = self.vector.copy()
        vector[DELAY] = self.delay if math.isnan(delay) else delay
        vector[SLEW] = math.log(slew or self.slew)
        vector[STRENGTH] += math.log((strength or self.strength) / self.strength)
        return replace(self, vector=vector)

    def also(self, fault: Fault) -> Self:
        """Add one more fault. An IMU lies only one way, so a new way replaces the old."""
        kept = (each for each in self.faults if not (fault.imu and each.imu == fault.imu))
        return replace(self, faults=(*kept, fault))

    def in_numbers(self) -> Self:
        """Move each fault that is only an unusual number into the vector."""
        vector, others = self.vector.copy(), []
        for fault in self.faults:
            if fault.kind == FaultKind.WEAK_SERVO:
                vector[STRENGTH][list(fault.joints)] += math.log(_WEAK_SERVO_STRENGTH)
            elif fault.kind == FaultKind.HORN:
                vector[OFFSET][list(fault.joints)] += fault.amount * TOOTH
            else:
                others.append(fault)
        return replace(self, vector=vector, faults=tuple(others))

    def build(self, design: Design, grip: float = 1.0) -> Build:
        """Make its build, for a floor that has the share `grip` of its friction."""
        values = self.in_numbers().values
        dead = [fault.joints[0] for fault in self.faults if fault.kind == FaultKind.DEAD]
        values[STIFFNESS][dead] *= 1e-9  # The simulator divides by it, so it is not zero.
        return replace(
            _NOMINAL,
            stiffness=body.SERVO_STIFFNESS * values[STIFFNESS],
            stall_torque=design.servo_torque * values[STRENGTH],
            backlash=values[BACKLASH],
            offset=values[OFFSET],
            mass_factor=values[MASS],
            deadband=values[DEADBAND],
            slew=values[SLEW],
            friction=grip * values[FRICTION],
            gravity=tilted_gravity(values[TILT], 0.0),
        )


def wired(aims: Array, faults: Iterable[Fault]) -> Array:
    """Return where each joint is sent, for rows of the angles that the computer meant."""
    sources, signs = np.arange(JOINT_COUNT), np.ones(JOINT_COUNT)
    for fault in faults:
        joints = list(fault.joints)
        if fault.kind == FaultKind.SWAPPED:
            sources[joints] = sources[joints[::-1]]
        elif fault.kind == FaultKind.REVERSED:
            signs[joints] = -1.0
    return aims[:, sources] * signs


def limits_of(ranges: BuildRanges) -> Array:
    """Return the minimum and the maximum of each of a guess's `values`."""
    limits = np.zeros((SIZE, 2))
    limits[DELAY] = np.multiply(ranges.latency_steps, CONTROL_PERIOD)
    limits[TILT], limits[SLEW] = ranges.tilt_along, ranges.slew
    limits[DEADBAND], limits[FRICTION], limits[MASS] = ranges.deadband, ranges.friction, ranges.mass
    limits[OFFSET], limits[BACKLASH] = each_joint(ranges.offset), each_joint(ranges.backlash)
    limits[STRENGTH], limits[STIFFNESS] = each_joint(ranges.stall), each_joint(ranges.stiffness)
    return limits


def spreads_of(ranges: BuildRanges) -> Array:
    """Return the standard deviation of each place in the vector, among the ranges' builds."""
    low, high = limits_of(ranges).T
    return (_vector(high) - _vector(low)) / math.sqrt(12)


def _vector(values: Array) -> Array:
    return np.log(values, out=values.copy(), where=IS_LOGARITHM)


_NOMINAL = replace(draw_build(0, BuildRanges(), randomize=False), latency_steps=0)

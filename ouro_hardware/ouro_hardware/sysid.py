"""Measures the loop's delay and the servos' slew, by stepping joints and watching the gyros."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ouro_core.backend import HEAD_GYRO, MID_GYRO, Array, Telemetry
from ouro_core.errors import OuroError
from ouro_hardware.session import Session, bent

# Only joints between the two IMUs can be timed, and only these lift their load with ease.
JOINTS = ("j8", "j7", "j6")
# Both are clear of the desk, so gravity holds the backlash on one side.
_LOW, _HIGH = 0.25, 1.15
_REPEATS = 3
_STEP_SECONDS = 0.7
_MOVING = 0.5  # rad/s
# From a servo getting its command to the gyro passing that rate: spin-up, and the gyro's filter.
# The simulator's figure; with other servos, the difference counts as delay.
_SPIN_UP_SECONDS = 0.009
_STEADY_PART = (0.4, 0.8)  # of the travel
_LEAST_TRAVEL = 0.4 * (_HIGH - _LOW)


@dataclass(frozen=True)
class JointResponse:
    """Medians over one joint's steps."""

    latency: float
    rising_speed: float
    falling_speed: float


@dataclass(frozen=True)
class Identification:
    joints: dict[str, JointResponse]  # those that moved

    @property
    def latency(self) -> float:
        return max(float(np.median([joint.latency for joint in self.joints.values()])), 0.0)

    @property
    def slew(self) -> float:
        """Load only ever slows a servo, so the limit shows in the fastest."""
        return max(max(j.rising_speed, j.falling_speed) for j in self.joints.values())


@dataclass(frozen=True)
class _Step:
    onset: float
    speed: float
    rising: bool


def identify(session: Session, progress: Callable[[str], object] = lambda _: None) -> Identification:
    """Starts and ends flat."""
    joints = {}
    for name in JOINTS:
        progress(f"Stepping {name}...")
        if response := _measure_joint(session, name):
            joints[name] = response
        else:
            progress(f"{name} hardly moved, or moved the wrong way. Run `ouro calibrate --check`.")
    session.glide(bent())
    if not joints:
        raise OuroError(
            f"none of {', '.join(JOINTS)} moved the head as it should. Check that the servos have "
            "power, then run `ouro calibrate`."
        )
    return Identification(joints)


def _measure_joint(session: Session, name: str) -> JointResponse | None:
    session.glide(bent(**{name: _LOW}))
    session.hold(_STEP_SECONDS)
    steps = []
    for angle in (_HIGH, _LOW) * _REPEATS:
        began = session.jump(bent(**{name: angle}))
        steps.append(_analyse(session.hold(_STEP_SECONDS), began, rising=angle == _HIGH))
    rises = [step for step in steps if step and step.rising]
    falls = [step for step in steps if step and not step.rising]
    if len(rises) < _REPEATS - 1 or not falls:
        return None
    return JointResponse(
        latency=float(np.median([step.onset for step in rises])) - _SPIN_UP_SECONDS,
        rising_speed=float(np.median([step.speed for step in rises])),
        falling_speed=float(np.median([step.speed for step in falls])),
    )


def _analyse(samples: list[Telemetry], began: float, rising: bool) -> _Step | None:
    # The joint axis is -y. The mid gyro's share is the whole body rocking.
    rates = np.array([0.0] + [s.reading[MID_GYRO][1] - s.reading[HEAD_GYRO][1] for s in samples])
    rates *= 1 if rising else -1
    times = np.array([0.0] + [sample.time - began for sample in samples])
    travel = np.concatenate([[0.0], np.cumsum(np.diff(times) * (rates[1:] + rates[:-1]) / 2)])
    if travel[-1] < _LEAST_TRAVEL:
        return None
    start, end = (_first_reaching(share * travel[-1], travel, times) for share in _STEADY_PART)
    speed = (_STEADY_PART[1] - _STEADY_PART[0]) * travel[-1] / (end - start)
    # Counting back from the motion itself, so that a twitch before it is not taken for its start.
    still = np.flatnonzero((times <= start) & (rates < _MOVING))[-1]
    onset = _first_reaching(_MOVING, rates[still:], times[still:])
    return _Step(onset, speed, rising) if math.isfinite(onset) else None


def _first_reaching(level: float, values: Array, times: Array) -> float:
    after = int(np.argmax(values >= level))
    if after == 0:
        return math.nan
    return float(np.interp(level, values[after - 1 : after + 1], times[after - 1 : after + 1]))

"""The loop's delay and the servos' slew, measured by stepping a joint and watching the gyros."""

import math
import statistics
from dataclasses import dataclass

import numpy as np

from ouro_common.errors import OuroError
from ouro_core.backend import HEAD_GYRO, MID_GYRO, Array, Telemetry
from ouro_hardware.procedures.poser import Poser, bent

# Only j8 is timed. The head IMU sits on the link that it turns, and that link is so light that
# the servo runs at its own limit; the other joints are slowed by their load, and whip the links
# beyond them through their backlash. Both angles are clear of the desk, and only rises are timed,
# so gravity has already taken up the backlash.
_LOW = bent(j8=0.25)
_HIGH = bent(j8=1.35)
STEPS = 10
_STEP_SECONDS = 0.8
_MOVING = 0.5  # Above this many rad/s, the joint has started.
# The servo's spin-up and the gyro's filter take this long, from a command to that rate. It is the
# simulator's figure, so with other servos, the difference counts as delay.
_SPIN_UP_SECONDS = 0.007
_STEADY_PART = (0.3, 0.85)  # The speed is steady between these shares of the travel.
_MIN_TRAVEL = 0.5 * (_HIGH - _LOW).max()


@dataclass(frozen=True)
class StepResponse:
    latency: float  # It runs from a sample to the start of the motion that answers it.
    slew: float


def identify(poser: Poser) -> StepResponse:
    """Return the medians of several steps. The robot starts and ends flat."""
    steps = []
    for _ in range(STEPS):
        poser.glide(_LOW)
        poser.hold(_STEP_SECONDS / 2)
        began = poser.jump(_HIGH)
        if step := _analyse(poser.hold(_STEP_SECONDS), began):
            steps.append(step)
    poser.glide(bent())
    if len(steps) <= STEPS / 2:
        raise OuroError(
            f"the head rose in only {len(steps)} of {STEPS} steps. Check that j8 has power and is "
            "free to move, then run `ouro calibrate --auto`."
        )
    latency = statistics.median(step.latency for step in steps)
    return StepResponse(max(latency, 0.0), statistics.median(step.slew for step in steps))


def _analyse(samples: list[Telemetry], began: float) -> StepResponse | None:
    # The joint axis is -y. The mid gyro's share is the whole body rocking.
    rates = np.array([0.0] + [s.reading[MID_GYRO][1] - s.reading[HEAD_GYRO][1] for s in samples])
    times = np.array([0.0] + [sample.time - began for sample in samples])
    travel = np.concatenate([[0.0], np.cumsum(np.diff(times) * (rates[1:] + rates[:-1]) / 2)])
    if travel[-1] < _MIN_TRAVEL:
        return None
    start, end = (_first_reaching(share * travel[-1], travel, times) for share in _STEADY_PART)
    speed = (_STEADY_PART[1] - _STEADY_PART[0]) * travel[-1] / (end - start)
    # The onset is sought back from the motion, so that an earlier twitch is not taken for it.
    still = np.flatnonzero((times <= start) & (rates < _MOVING))[-1]
    onset = _first_reaching(_MOVING, rates[still:], times[still:])
    return StepResponse(onset - _SPIN_UP_SECONDS, float(speed)) if math.isfinite(onset) else None


def _first_reaching(level: float, values: Array, times: Array) -> float:
    after = int(np.argmax(values >= level))
    if after == 0:
        return math.nan
    return float(np.interp(level, values[after - 1 : after + 1], times[after - 1 : after + 1]))

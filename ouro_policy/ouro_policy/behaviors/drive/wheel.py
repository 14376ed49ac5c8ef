"""Rolling at a commanded speed, by holding the wheel as an oval that leans.

The oval's depth flattens the wheel, which then rests steadily on a long side. Its lean tips it
forward or back, so that gravity turns it. Both are in radians of joint angle. A joint that has come
p radians from the bottom is sent

    WHEEL_ANGLE - depth cos 2p + lean sin 2p + egg sin 3p

and for a planned speed v and a measured speed u, a PI loop with feed-forward sets

    lean = KV v + KA dv/dt + KP (v - u) + KI ∫(v - u) dt

The constants come from searches on simulated builds, for speed error and current.
"""

import cmath
import math
from typing import Any

import numpy as np

from ouro_core.backend import (
    CONTROL_PERIOD,
    HEAD_ACCEL,
    HEAD_GYRO,
    MID_ACCEL,
    MID_GYRO,
    Array,
    Telemetry,
)
from ouro_description import body
from ouro_description.body import WHEEL_ANGLE

WHEEL_TOP_SPEED = 0.55  # m/s
# One turn lays the whole rim on the floor, whatever its shape. Simulated treads lose 1.5 %.
ROLLING_RADIUS = 0.985 * (body.LENGTH / math.tau + body.TREAD_RADIUS)
# These are the joints' places on the rim, from the mid link.
RIM = WHEEL_ANGLE * (np.arange(body.JOINT_COUNT) + 0.5 - body.MID_LINK)
LATCH_ON_TOP = RIM[0] - WHEEL_ANGLE + math.pi  # At this turn, the latch is on top.
# A wave that goes twice round the rim is an oval. It keeps the loop closed, so no servos fight.
_OVAL = np.exp(2j * RIM)
_OVAL_OF_ANGLES = np.linalg.pinv([_OVAL.real, -_OVAL.imag]) @ np.array([1, 1j])
_HEAD_TURN = cmath.exp(1j * WHEEL_ANGLE * (body.HEAD_LINK - body.MID_LINK))
# An oval tilts the two IMUs this far, on average, from where a round wheel would hold them.
IMU_TILT = 0.95 * (1 + _HEAD_TURN**2) / (4j * math.sin(WHEEL_ANGLE))

_SERVO_SECONDS = 0.07  # The shape follows the commands with this time constant.
_GRAVITY_RATE = 2.3  # The accelerometers correct the gyros at this rate, in 1/s.
_SPEED_SMOOTHING_SECONDS = 0.12

_ACCELERATION = 0.8  # m/s²
_LEAD_SECONDS = 0.075  # The servos answer a sample this much later.
_KV = 0.22
_KA = 0.145
_KP = 0.75
_KI = 1.4
_INTEGRAL_LIMIT = 0.2
_MAX_LEAN = 0.48
_EGG_PER_SPEED = 0.133  # A blunter front and a steeper back roll on less current.
# Each ampere above this mean current takes a share off the top speed, to avoid a safety stop.
_EASY_AMPERES = 2.4
_CURRENT_SMOOTHING_SECONDS = 0.5
_SLOWING_PER_AMPERE = 0.5
# A slow wheel has no momentum to carry it over its corners, so it is flatter and pushed harder.
_SLOW_SPEED = 0.17
_SLOW_DEPTH = 0.26
_SLOW_KI = 1.5


class Odometer:
    """Measures the wheel's turn and speed by both IMUs, less the tilt that its shape gives them.

    Attributes:
        turn: Radians forward from where the mid link is at the bottom.
        speed: Smoothed, in m/s.
    """

    def __init__(self) -> None:
        self.turn = self.speed = self._pitch = 0.0
        self._oval, self._age = 0j, CONTROL_PERIOD
        self._time: float | None = None

    def update(self, sample: Telemetry, angles: Array) -> float:
        """Take the angles commanded at the sample before, and return the metres rolled since."""
        reading, before, self._time = sample.reading, self._time, sample.time
        if before is None:
            self._pitch = self.turn = cmath.phase(upward(reading))
            self.speed = ROLLING_RADIUS * _pitch_rate(reading)
            return 0.0
        step = sample.time - before
        commanded = complex((angles - WHEEL_ANGLE) @ _OVAL_OF_ANGLES)
        self._oval += (commanded - self._oval) * step / (_SERVO_SECONDS + step)
        self._pitch += step * _pitch_rate(reading)
        # At first it is a plain mean, as the first sample may have been taken in a bump.
        self._age += step
        pitch_error = (upward(reading) * cmath.exp(-1j * self._pitch)).imag
        self._pitch += step * max(_GRAVITY_RATE, 1 / self._age) * pitch_error
        turn = self._pitch + (self._oval * IMU_TILT).real
        rolled, self.turn = ROLLING_RADIUS * (turn - self.turn), turn
        self.speed += (rolled - self.speed * step) / (_SPEED_SMOOTHING_SECONDS + step)
        return rolled


class LeaningOval:
    """A gait whose lean is set by a PI loop on the speed in its goal."""

    gain = 1.0

    def __init__(self, speed: float = 0.0) -> None:
        self.goal = {"speed": speed}
        self.odometer = Odometer()
        self._angles = np.full(body.JOINT_COUNT, WHEEL_ANGLE)
        self._time: float | None = None
        self._planned = self._integral = self._current = 0.0

    def step(self, sample: Telemetry) -> Array:
        odometer = self.odometer
        rolled = odometer.update(sample, self._angles)
        if self._time is None:
            self._time, self._planned = sample.time, within(odometer.speed, WHEEL_TOP_SPEED)
        step, self._time = sample.time - self._time, sample.time
        self._current += (
            (sample.current - self._current) * step / (_CURRENT_SMOOTHING_SECONDS + step)
        )
        strain = min(max(self._current - _EASY_AMPERES, 0.0), 1.0)
        wanted = within(self.goal["speed"], WHEEL_TOP_SPEED * (1 - _SLOWING_PER_AMPERE * strain))
        acceleration = within((wanted - self._planned) / CONTROL_PERIOD, _ACCELERATION)
        speed = self._planned = self._planned + acceleration * CONTROL_PERIOD
        slowness = math.exp(-((speed / _SLOW_SPEED) ** 2))
        ki = _KI + slowness * _SLOW_KI
        self._integral += ki * (speed * step - rolled)
        self._integral = within(self._integral, _INTEGRAL_LIMIT * (1 + slowness))
        lean = _KV * speed + _KA * acceleration + _KP * (speed - odometer.speed) + self._integral
        turn = odometer.turn + _LEAD_SECONDS * (speed + odometer.speed) / 2 / ROLLING_RADIUS
        depth, egg = slowness * _SLOW_DEPTH, _EGG_PER_SPEED * speed
        self._angles = wheel_angles(turn, depth, within(lean, _MAX_LEAN), egg)
        return self._angles


def wheel_angles(turn: float, depth: float, lean: float = 0.0, egg: float = 0.0) -> Array:
    """Return the angles that give a shape against the floor, on a wheel turned so far."""
    past = turn - RIM  # Each joint has come this far from the bottom.
    return WHEEL_ANGLE - depth * np.cos(2 * past) + lean * np.sin(2 * past) + egg * np.sin(3 * past)


def latch_height(turn: float) -> float:
    """Return -1 with the latch on the floor, up to 1 with it at the top of the wheel."""
    return math.cos(turn - LATCH_ON_TOP)


def within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def upward(readings: Array) -> Any:
    """Return gravity as both IMUs feel it. Its angle is a round wheel's mid link's pitch."""
    mid, head = (
        readings[..., accel.start + 2] - 1j * readings[..., accel.start]
        for accel in (MID_ACCEL, HEAD_ACCEL)
    )
    return (mid + head * _HEAD_TURN) / (2 * body.GRAVITY)


def _pitch_rate(reading: Array) -> float:
    return float(reading[MID_GYRO][1] + reading[HEAD_GYRO][1]) / 2

"""Rolling at a commanded speed, by holding the wheel as an oval that leans.

The oval's depth flattens the wheel, which then rests steadily on a long side. Its lean tips it
forward or back, so that gravity turns it. Both are in radians of joint angle. The constants come
from searches on simulated builds, for speed error and current.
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
# Each joint's place on the rim, from the mid link.
RIM = WHEEL_ANGLE * (np.arange(body.JOINT_COUNT) + 0.5 - body.MID_LINK)
LATCH_ON_TOP = RIM[0] - WHEEL_ANGLE + math.pi  # the turn at which it is
# Twice round the rim: an oval, which keeps the loop closed, so the servos do not fight.
_OVAL = np.exp(2j * RIM)
_OVAL_OF_ANGLES = np.linalg.pinv([_OVAL.real, -_OVAL.imag]) @ np.array([1, 1j])
_HEAD_TURN = cmath.exp(1j * WHEEL_ANGLE * (body.HEAD_LINK - body.MID_LINK))
# How far an oval tilts the two IMUs, on average, from where a round wheel would hold them.
IMU_TILT = 0.95 * (1 + _HEAD_TURN**2) / (4j * math.sin(WHEEL_ANGLE))

_SERVO_SECONDS = 0.07  # the time constant with which the shape follows the commands
_GRAVITY_RATE = 2.3  # 1/s, at which the accelerometers correct the gyros
_SMOOTHING_SECONDS = 0.12  # of the speed

_ACCELERATION = 0.8  # m/s²
_LEAD_SECONDS = 0.075  # from a sample until the servos answer it
_LEAN_PER_SPEED, _LEAN_PER_ACCELERATION, _LEAN_PER_SPEED_ERROR = 0.22, 0.145, 0.75
_LEAN_PER_METRE_BEHIND, _MOST_STORED_LEAN, _MOST_LEAN = 1.4, 0.2, 0.48
_EGG_PER_SPEED = 0.133  # a blunter front and a steeper back, which roll on less current
# Each ampere above this mean current takes that share off the top speed, to avoid a safety stop.
_EASY_AMPERES, _CURRENT_SECONDS, _EASING_OFF = 2.4, 0.5, 0.5
# A slow wheel has no momentum to carry it over its corners, so it is flatter and pushed harder.
_SLOW_SPEED, _SLOW_DEPTH, _SLOW_LEAN_PER_METRE_BEHIND = 0.17, 0.26, 1.5


class Odometer:
    """The wheel's turn and speed from both IMUs, less the tilt that its own shape gives them.

    Attributes:
        turn: Radians forward from where the mid link is at the bottom.
        speed: Smoothed, in m/s.
    """

    def __init__(self) -> None:
        self.turn = self.speed = self._pitch = 0.0
        self._oval, self._age = 0j, CONTROL_PERIOD
        self._time: float | None = None

    def update(self, sample: Telemetry, angles: Array) -> float:
        """Takes the angles commanded at the sample before. Returns the metres rolled since."""
        reading, before, self._time = sample.reading, self._time, sample.time
        if before is None:
            self._pitch = self.turn = cmath.phase(upward(reading))
            self.speed = ROLLING_RADIUS * _pitch_rate(reading)
            return 0.0
        step = sample.time - before
        commanded = complex((angles - WHEEL_ANGLE) @ _OVAL_OF_ANGLES)
        self._oval += (commanded - self._oval) * step / (_SERVO_SECONDS + step)
        self._pitch += step * _pitch_rate(reading)
        # At first a plain mean, as the first sample may have been taken in a bump.
        self._age += step
        pitch_error = (upward(reading) * cmath.exp(-1j * self._pitch)).imag
        self._pitch += step * max(_GRAVITY_RATE, 1 / self._age) * pitch_error
        turn = self._pitch + (self._oval * IMU_TILT).real
        rolled, self.turn = ROLLING_RADIUS * (turn - self.turn), turn
        self.speed += (rolled - self.speed * step) / (_SMOOTHING_SECONDS + step)
        return rolled


class LeaningOval:
    """A gait whose lean is set by a PI loop on the speed in its goal."""

    gain = 1.0

    def __init__(self, speed: float = 0.0) -> None:
        self.goal = {"speed": speed}
        self.odometer = Odometer()
        self._angles = np.full(body.JOINT_COUNT, WHEEL_ANGLE)
        self._time: float | None = None
        self._planned = self._stored_lean = self._current = 0.0

    def step(self, sample: Telemetry) -> Array:
        odometer = self.odometer
        rolled = odometer.update(sample, self._angles)
        if self._time is None:
            self._time, self._planned = sample.time, within(odometer.speed, WHEEL_TOP_SPEED)
        step, self._time = sample.time - self._time, sample.time
        self._current += (sample.current - self._current) * step / (_CURRENT_SECONDS + step)
        strain = min(max(self._current - _EASY_AMPERES, 0.0), 1.0)
        wanted = within(self.goal["speed"], WHEEL_TOP_SPEED * (1 - _EASING_OFF * strain))
        acceleration = within((wanted - self._planned) / CONTROL_PERIOD, _ACCELERATION)
        speed = self._planned = self._planned + acceleration * CONTROL_PERIOD
        slowness = math.exp(-((speed / _SLOW_SPEED) ** 2))
        push = _LEAN_PER_METRE_BEHIND + slowness * _SLOW_LEAN_PER_METRE_BEHIND
        self._stored_lean += push * (speed * step - rolled)
        self._stored_lean = within(self._stored_lean, _MOST_STORED_LEAN * (1 + slowness))
        lean = (
            _LEAN_PER_SPEED * speed
            + _LEAN_PER_ACCELERATION * acceleration
            + _LEAN_PER_SPEED_ERROR * (speed - odometer.speed)
            + self._stored_lean
        )
        turn = odometer.turn + _LEAD_SECONDS * (speed + odometer.speed) / 2 / ROLLING_RADIUS
        depth, egg = slowness * _SLOW_DEPTH, _EGG_PER_SPEED * speed
        self._angles = wheel_angles(turn, depth, within(lean, _MOST_LEAN), egg)
        return self._angles


def wheel_angles(turn: float, depth: float, lean: float = 0.0, egg: float = 0.0) -> Array:
    """The joint angles that give a shape against the floor, on a wheel that has turned so far."""
    past = turn - RIM  # how far each joint has come from the bottom
    return WHEEL_ANGLE - depth * np.cos(2 * past) + lean * np.sin(2 * past) + egg * np.sin(3 * past)


def latch_height(turn: float) -> float:
    """From -1, where the latch is on the floor, to 1 at the top of the wheel."""
    return math.cos(turn - LATCH_ON_TOP)


def within(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


def upward(readings: Array) -> Any:
    """Gravity as both IMUs feel it. Its angle is the mid link's pitch on a round wheel."""
    mid, head = (
        readings[..., accel.start + 2] - 1j * readings[..., accel.start]
        for accel in (MID_ACCEL, HEAD_ACCEL)
    )
    return (mid + head * _HEAD_TURN) / (2 * body.GRAVITY)


def _pitch_rate(reading: Array) -> float:
    return float(reading[MID_GYRO][1] + reading[HEAD_GYRO][1]) / 2

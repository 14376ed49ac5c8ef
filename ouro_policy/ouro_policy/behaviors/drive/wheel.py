"""Rolling at a commanded speed, by holding the wheel as an oval that leans.

The oval's depth flattens the wheel, which then rests steadily on a long side. Its lean tips it
forward or back, so that gravity turns it. Both are in radians of joint angle. A joint that has come
p radians from the bottom is sent

    WHEEL_ANGLE - depth cos 2p + lean sin 2p + egg sin 3p

and for a planned speed v and a measured speed u, a PI loop with feed-forward sets

    lean = KV v + KA dv/dt + KP (v - u) + KI ∫(v - u) dt

That is all that a level floor needs. On a slope the integral passes its usual limit, and the
excess, or load, adds a shape of its own. A wheel that has stalled at an edge heaves: it goes
through a few shapes that lay its front on the edge and throw its weight after it.

Those shapes are sums of waves, Re Σ c_n exp(i n p) for n = 1 to 4. The constants come from searches
on simulated builds. `searches/wheel.py` tunes those for slopes and edges, so every class here also
takes a batch: a row of readings for each robot.
"""

import cmath
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ouro_core.backend import (
    CONTROL_PERIOD,
    CURRENT,
    HEAD_ACCEL,
    HEAD_GYRO,
    MID_ACCEL,
    MID_GYRO,
    Array,
    Telemetry,
)
from ouro_description import body
from ouro_description.body import WHEEL_ANGLE
from ouro_policy.behaviors.drive.headway import CLEAR_METRES, Headway
from ouro_policy.behaviors.parts import between_keyframes, within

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
_WAVES = np.arange(1, 5)
_RIM_WAVES = np.exp(-1j * np.outer(_WAVES, RIM))
_GRIP = (1 + np.cos(RIM)) / 2  # This is each joint's leverage on the latch.
_HEAVE_SECONDS = 1.4
_HEAVE_FADE_SECONDS = 0.1


@dataclass(frozen=True)
class RoughGround:
    """What a wheel adds on slopes and at edges. Shapes are for rolling toward the head.

    Attributes:
        max_load: How far the integral may pass its usual limit.
        pushing: The waves that each unit of load adds, going uphill.
        braking: The same, going downhill, before they are mirrored.
        heave: The waves at even times through a heave, a row for each.
        follow_through: The waves that are added as a heave gains ground.
        squeeze: Radians of extra curl that press the latch shut during a heave.
    """

    max_load: Any
    pushing: Any
    braking: Any
    heave: Any
    follow_through: Any
    squeeze: Any


ROUGH_GROUND = RoughGround(
    max_load=0.19,
    pushing=np.array([-0.01 - 0.03j, -0.08 - 1.42j, -0.10 - 0.69j, -0.05 - 0.09j]),
    braking=np.array([-0.02 - 0.05j, 0.01 - 0.43j, -0.01 - 0.13j, 0.07 + 0.05j]),
    heave=np.array(
        [
            [-0.02 + 0.07j, -0.01 - 0.71j, -0.31 + 0.02j, 0.11 + 0.07j],
            [-0.05 - 0.06j, -0.04 - 0.88j, 0.16 - 0.35j, -0.11 - 0.06j],
            [0.07 + 0.02j, 0.07 - 0.67j, 0.01 - 0.21j, -0.11 + 0.08j],
            [-0.05 - 0.04j, -0.11 - 0.81j, -0.04 + 0.11j, 0.21 + 0.08j],
            [0.04 - 0.02j, -0.35 - 0.83j, 0.14 - 0.12j, 0.05 + 0.03j],
            [-0.01 + 0.01j, -0.17 - 1.00j, 0.05 + 0.14j, -0.13 - 0.07j],
            [0.10 + 0.08j, -0.29 - 1.01j, 0.10 + 0.05j, -0.02 + 0.00j],
        ]
    ),
    squeeze=0.14,
    follow_through=np.array([0.02 + 0.07j, -0.28 + 0.06j, 0.10 + 0.11j, 0.05 - 0.02j]),
)


class Odometer:
    """Measures the wheel's turn and speed by both IMUs, less the tilt that its shape gives them.

    Attributes:
        turn: Radians forward from where the mid link is at the bottom.
        speed: Smoothed, in m/s.
    """

    def __init__(self) -> None:
        self.turn: Any = 0.0
        self.speed: Any = 0.0
        self._pitch: Any = 0.0
        self._oval: Any = 0j
        self._age = CONTROL_PERIOD
        self._time: float | None = None

    def update(self, sample: Telemetry, angles: Array) -> Any:
        """Take the angles commanded at the sample before, and return the metres rolled since."""
        reading, before, self._time = sample.reading, self._time, sample.time
        if before is None:
            self._pitch = self.turn = np.angle(upward(reading))
            self.speed = ROLLING_RADIUS * _pitch_rate(reading)
            return 0.0
        step = sample.time - before
        commanded = (angles - WHEEL_ANGLE) @ _OVAL_OF_ANGLES
        self._oval = self._oval + (commanded - self._oval) * step / (_SERVO_SECONDS + step)
        pitch = self._pitch + step * _pitch_rate(reading)
        # At first it is a plain mean, as the first sample may have been taken in a bump.
        self._age += step
        pitch_error = (upward(reading) * np.exp(-1j * pitch)).imag
        self._pitch = pitch + step * max(_GRAVITY_RATE, 1 / self._age) * pitch_error
        turn = self._pitch + (self._oval * IMU_TILT).real
        rolled, self.turn = ROLLING_RADIUS * (turn - self.turn), turn
        self.speed += (rolled - self.speed * step) / (_SPEED_SMOOTHING_SECONDS + step)
        return rolled


class LeaningOval:
    """A gait whose lean is set by a PI loop on the speed in its goal.

    Args:
        speed: Its first goal.
        heaves: Whether it heaves when it has stalled.
        rough: Its constants for slopes and edges.
    """

    gain = 1.0

    def __init__(
        self, speed: float = 0.0, heaves: bool = True, rough: RoughGround = ROUGH_GROUND
    ) -> None:
        self.goal = {"speed": speed}
        self.odometer, self.headway = Odometer(), Headway()
        self._heaves, self._rough = heaves, rough
        self._angles = np.full(body.JOINT_COUNT, WHEEL_ANGLE)
        self._time: float | None = None
        self._integral: Any = 0.0
        self._current: Any = 0.0

    def step(self, sample: Telemetry) -> Array:
        odometer = self.odometer
        rolled = odometer.update(sample, self._angles)
        if self._time is None:
            self._time, self.headway = sample.time, Headway(within(odometer.speed, WHEEL_TOP_SPEED))
        step, self._time = sample.time - self._time, sample.time
        current = sample.reading[..., CURRENT]
        self._current += (current - self._current) * step / (_CURRENT_SMOOTHING_SECONDS + step)
        strain = _share(self._current - _EASY_AMPERES)
        wanted = within(self.goal["speed"], WHEEL_TOP_SPEED * (1 - _SLOWING_PER_AMPERE * strain))
        self.headway.update(step, wanted, rolled)
        waves = self._cruising_waves(self.headway.speed * step - rolled)
        if self._heaves and np.any(self.headway.stalled):
            waves = self._heaving_waves(waves)
        lead = _LEAD_SECONDS * (self.headway.speed + odometer.speed) / 2 / ROLLING_RADIUS
        turned = waves * np.exp(1j * np.multiply.outer(odometer.turn + lead, _WAVES))
        squeeze = self._heaves * (self.headway.stalled > 0) * self._rough.squeeze
        self._angles = WHEEL_ANGLE + (turned @ _RIM_WAVES).real + np.multiply.outer(squeeze, _GRIP)
        return self._angles

    def _cruising_waves(self, metres_lost: Any) -> Any:
        speed, measured, rough = self.headway.speed, self.odometer.speed, self._rough
        slowness = np.exp(-((speed / _SLOW_SPEED) ** 2))
        usual = _INTEGRAL_LIMIT * (1 + slowness)
        integral = self._integral + (_KI + slowness * _SLOW_KI) * metres_lost
        # A wheel near its top speed lags for want of strength, and not because of a slope.
        room = _share(2 - 2 * np.sign(integral) * measured / WHEEL_TOP_SPEED)
        self._integral = within(integral, usual + room * rough.max_load)
        steady = within(self._integral, usual)
        lean = _KV * speed + _KA * self.headway.acceleration + _KP * (speed - measured) + steady
        waves = np.zeros((*np.shape(lean), len(_WAVES)), complex)
        waves[..., 1] = -slowness * _SLOW_DEPTH - 1j * within(lean, _MAX_LEAN)
        waves[..., 2] = -1j * _EGG_PER_SPEED * speed
        load = self._integral - steady
        is_uphill = np.asarray(load * speed >= 0)[..., None]
        return waves + _toward(load, np.where(is_uphill, rough.pushing, rough.braking))

    def _heaving_waves(self, cruising: Any) -> Any:
        headway, rough = self.headway, self._rough
        gained = np.expand_dims(within(headway.gained / CLEAR_METRES, 1.0), -1)
        heave = between_keyframes(rough.heave, headway.stalled / _HEAVE_SECONDS)
        heave = _toward(np.sign(headway.speed), heave + gained * rough.follow_through)
        share = _share((_HEAVE_SECONDS - headway.stalled) / _HEAVE_FADE_SECONDS)
        return cruising + np.expand_dims(share * (headway.stalled > 0), -1) * (heave - cruising)


def _toward(amount: Any, waves: Any) -> Any:
    """Scale a shape, and mirror it where the amount is negative."""
    amount = np.asarray(amount)[..., None]
    return abs(amount) * waves.real + 1j * amount * waves.imag


def _share(value: Any) -> Any:
    return np.minimum(np.maximum(value, 0.0), 1.0)


def wheel_angles(turn: float, depth: float, lean: float = 0.0) -> Array:
    """Return the angles that give an oval against the floor, on a wheel turned so far."""
    past = turn - RIM  # Each joint has come this far from the bottom.
    return WHEEL_ANGLE - depth * np.cos(2 * past) + lean * np.sin(2 * past)


def latch_height(turn: float) -> float:
    """Return -1 with the latch on the floor, up to 1 with it at the top of the wheel."""
    return math.cos(turn - LATCH_ON_TOP)


def upward(readings: Array) -> Any:
    """Return gravity as both IMUs feel it. Its angle is a round wheel's mid link's pitch."""
    mid, head = (
        readings[..., accel.start + 2] - 1j * readings[..., accel.start]
        for accel in (MID_ACCEL, HEAD_ACCEL)
    )
    return (mid + head * _HEAD_TURN) / (2 * body.GRAVITY)


def _pitch_rate(reading: Array) -> Any:
    return (reading[..., MID_GYRO.start + 1] + reading[..., HEAD_GYRO.start + 1]) / 2

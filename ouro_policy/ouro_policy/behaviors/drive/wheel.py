"""Rolling at a commanded speed, by holding the wheel as an oval that leans.

The oval's depth flattens the wheel, which then rests steadily on a long side. Its lean tips it
forward or back, so that gravity turns it. Both are in radians of joint angle. A joint that has come
p radians from the bottom is sent

    WHEEL_ANGLE - depth cos 2p + lean sin 2p + egg sin 3p

and for a planned speed v and a measured speed u, a PI loop with feed-forward sets

    lean = kv v + ka dv/dt + kp (v - u) + ki ∫(v - u) dt + imbalance(turn)

The last term lifts the battery's side, on which a wheel would otherwise pause once in each turn.
That is all that a level floor needs. On a slope the integral passes its usual limit, and the
excess, or load, adds a shape of its own. A wheel that has stalled at an edge heaves: it goes
through a few shapes that lay its front on the edge and throw its weight after it.

Those shapes are sums of waves, Re Σ c_n exp(i n p) for n = 2 to 4. A search tunes the constants, so
every class here also takes a batch: a row of readings for each robot.
"""

import cmath
import math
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
from ouro_policy.behaviors.drive.tuning import TUNING, WheelTuning
from ouro_policy.behaviors.parts import between_keyframes, within

WHEEL_TOP_SPEED = 0.55  # m/s
# One turn lays the whole rim on the floor, whatever its shape. Simulated treads lose 1.5 %.
ROLLING_RADIUS = 0.985 * body.WHEEL_RADIUS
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
# Each ampere above this mean current takes a share off the top speed, to avoid a safety stop.
_EASY_AMPERES = 2.4
_CURRENT_SMOOTHING_SECONDS = 0.5
_SLOWING_PER_AMPERE = 0.5
_SLOW_SPEED = 0.17
_WAVES = np.arange(2, 5)
_RIM_WAVES = np.exp(-1j * np.outer(_WAVES, RIM))
_HEAVE_SECONDS = 1.2
_HEAVE_FADE_SECONDS = 0.1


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
        tuning: Its constants.
    """

    gain = 1.0

    def __init__(
        self, speed: float = 0.0, heaves: bool = True, tuning: WheelTuning = TUNING
    ) -> None:
        self.goal = {"speed": speed}
        self.odometer, self.headway = Odometer(), Headway()
        self._heaves, self._tuning = heaves, tuning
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
        lead = _LEAD_SECONDS * (self.headway.speed + odometer.speed) / 2 / ROLLING_RADIUS
        turn, tuning = odometer.turn + lead, self._tuning
        waves = self._cruising_waves(self.headway.speed * step - rolled, turn)
        if self._heaves and np.any(self.headway.stalled):
            waves = self._heaving_waves(waves)
        shape = (waves * np.exp(1j * np.multiply.outer(turn, _WAVES)) @ _RIM_WAVES).real
        # The latch is pulled as the wheel leans, and most where it is near the top or the bottom.
        places = np.exp(1j * np.multiply.outer(turn - LATCH_ON_TOP, np.arange(3)))
        squeeze = abs(waves[..., 0].imag) * _share((tuning.squeeze * places).real.sum(axis=-1))
        squeeze += tuning.heave_squeeze * (self.headway.stalled > 0)
        self._angles = _closed(WHEEL_ANGLE + shape, squeeze)
        return self._angles

    def _cruising_waves(self, metres_lost: Any, turn: Any) -> Any:
        speed, measured, tuning = self.headway.speed, self.odometer.speed, self._tuning
        slowness = np.exp(-((speed / _SLOW_SPEED) ** 2))
        usual = tuning.integral_limit * (1 + slowness)
        integral = self._integral + (tuning.ki + slowness * tuning.slow_ki) * metres_lost
        # A wheel near its top speed lags for want of strength, and not because of a slope.
        room = _share(2 - 2 * np.sign(integral) * measured / WHEEL_TOP_SPEED)
        self._integral = within(integral, usual + room * tuning.max_load)
        steady = within(self._integral, usual)
        lean = tuning.kv * speed + tuning.ka * self.headway.acceleration + steady
        lean += tuning.kp * (speed - measured) + (tuning.imbalance * np.exp(1j * turn)).real
        depth = tuning.depth + slowness * tuning.slow_depth
        waves = np.zeros((*np.shape(lean), len(_WAVES)), complex)
        waves[..., 0] = -depth - 1j * within(lean, tuning.max_lean)
        waves[..., 1] = -1j * tuning.egg * speed
        load = self._integral - steady
        is_uphill = np.asarray(load * speed >= 0)[..., None]
        return waves + _toward(load, np.where(is_uphill, tuning.pushing, tuning.braking))

    def _heaving_waves(self, cruising: Any) -> Any:
        headway, tuning = self.headway, self._tuning
        gained = np.expand_dims(within(headway.gained / CLEAR_METRES, 1.0), -1)
        heave = between_keyframes(tuning.heave, headway.stalled / _HEAVE_SECONDS)
        heave = _toward(np.sign(headway.speed), heave + gained * tuning.follow_through)
        share = _share((_HEAVE_SECONDS - headway.stalled) / _HEAVE_FADE_SECONDS)
        return cruising + np.expand_dims(share * (headway.stalled > 0), -1) * (heave - cruising)


def _closed(angles: Array, overlap: Any) -> Array:
    """Change angles as little as it takes to bring the head `overlap` links past the tail.

    A shape that does not close sets the servos fighting, and can tear the latch open. In the
    complex plane, the tip moves by J_j for each radian of joint j. Newton's step of least length
    is Re(conj(λ) J), where (λ Σ|J|² + conj(λ) ΣJ²) / 2 is the tip's error.
    """
    for _ in range(2):
        angles = np.clip(angles, *body.JOINT_RANGE)
        levers = np.exp(1j * angles.cumsum(axis=-1))[..., ::-1].cumsum(axis=-1)[..., ::-1]
        error, moves = overlap - 1 - levers[..., 0], 1j * levers
        size, skew = (abs(moves) ** 2).sum(axis=-1), (moves**2).sum(axis=-1)
        force = 2 * (size * error - skew * error.conj()) / (size**2 - abs(skew) ** 2)
        angles = angles + (force.conj()[..., None] * moves).real
    return angles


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

"""The shape and place of a robot that has no encoders.

A Kalman filter on each IMU gives its link's pitch. A bank of servo models gives where the servos
are aiming. Both drive a simulated twin, whose joints and travel are the estimate.
"""

import math

import numpy as np

from ouro_common import rotations
from ouro_core import backend
from ouro_core.arbiter import COMMAND_TIMEOUT
from ouro_core.backend import CONTROL_PERIOD, TELEMETRY_PERIOD, Array, Telemetry
from ouro_core.body_state import BodyState
from ouro_core.latch import LatchFilter, resting_angles
from ouro_core.profile import BuildRanges
from ouro_description import body, statics
from ouro_estimation.attitude import Bearing, PitchFilter
from ouro_estimation.servo_bank import ServoBank
from ouro_estimation.twin import PlanarTwin
from ouro_estimation.wheel_speed import WheelSpeed

MAX_GAP = 0.25  # s without telemetry, after which the shape is worked out afresh
MAX_READING = 1e4  # no sensor reads more, in any of their units
FAR_FROM_CLOSED = 0.15  # m from head to tail: a latch that closes from here was closed by hand


class ShapeEstimator:
    """An estimator that needs every command that the robot obeys and every sample, on one clock."""

    def __init__(self, ranges: BuildRanges | None = None) -> None:
        self.adopt(ranges or BuildRanges())
        self._latch = LatchFilter()
        self.wheel_speed = WheelSpeed()
        self._bearing = Bearing(np.array([0.0, 0.0, body.GRAVITY]))

    def adopt(self, ranges: BuildRanges) -> None:
        """Model another robot, which starts at rest over the origin with the next sample."""
        fewest, most = ranges.latency_steps
        self.servos = ServoBank((fewest * CONTROL_PERIOD, most * CONTROL_PERIOD), ranges.slew)
        self._twin = PlanarTwin(ranges)
        self._time = self._commanded_at = -math.inf
        self._place = np.zeros(2)  # This is where the tail is on the floor.

    def command(self, time: float, angles: Array | None) -> None:
        """Take the angles as the servos got them, or None as they go limp."""
        if angles is None:
            self._commanded_at = -math.inf
        elif np.isfinite(angles).all():
            if not self._is_driven(time):
                self.servos.hold(self._twin.angles)
            self.servos.command(time, angles)
            self._commanded_at = time

    def update(self, sample: Telemetry) -> None:
        if not (np.abs(sample.reading) < MAX_READING).all():
            return
        step = sample.time - self._time
        if -MAX_GAP < step <= 0:  # The sample is repeated, or a later one has overtaken it.
            return
        if abs(step) > MAX_GAP or self._mid.is_lost or self._head.is_lost:
            self._start(sample)
            return
        reading, self._time = sample.reading, sample.time
        self._mid.update(reading[backend.MID_ACCEL], reading[backend.MID_GYRO], step)
        self._head.update(reading[backend.HEAD_ACCEL], reading[backend.HEAD_GYRO], step)
        self._bearing.update(
            reading[backend.MID_ACCEL], reading[backend.MID_GYRO], self._mid.pitch, step
        )
        self._note_latch(sample)
        self._move_twin(step)
        self._filter_speed(reading, step)

    def state(self) -> BodyState:
        """Return `base_link` in `odom`, whose origin is under the first centre of mass."""
        (_, height, pitch), (forward, upward, pitch_rate) = self._twin.base, self._twin.base_rates
        forward += self.wheel_speed.correction
        bearing = self._bearing
        tilt = rotations.from_euler(np.array([0.0, bearing.lean, -pitch]), (2, 0, 1))
        orientation = rotations.multiply(rotations.about_axis(2, np.array(bearing.heading)), tilt)
        to_body = rotations.matrix(tilt).T
        left = np.array([0.0, math.cos(bearing.lean), math.sin(bearing.lean)])
        spin = np.array([bearing.lean_rate, 0.0, bearing.heading_rate]) - pitch_rate * left
        lift = height * abs(left[1]) + body.LATCH_HALF_WIDTH * abs(left[2])
        return BodyState(
            angles=self._twin.angles,
            position=np.array([*self._place, lift]),
            orientation=orientation,
            rates=self._twin.rates,
            velocity=to_body @ np.array([forward * abs(left[1]), 0.0, upward * abs(left[1])]),
            angular_velocity=to_body @ spin,
        )

    def _is_driven(self, time: float) -> bool:
        return abs(time - self._commanded_at) <= COMMAND_TIMEOUT

    def _start(self, sample: Telemetry) -> None:
        mid_accel = sample.reading[backend.MID_ACCEL]
        self._mid = PitchFilter(mid_accel)
        self._head = PitchFilter(sample.reading[backend.HEAD_ACCEL])
        heading, self._bearing = self._bearing.heading, Bearing(mid_accel)
        self._bearing.heading = heading
        self._time = sample.time
        self._latch.update(sample.time, sample.latched)
        self.wheel_speed = WheelSpeed()
        resting = resting_angles(sample.latched)
        self._put_down(resting)
        self.servos.hold(resting)

    def _put_down(self, angles: Array) -> None:
        along = self._twin.base[0]
        self._twin.place(angles, self._mid.pitch)
        self._travel(self._twin.base[0] - along)

    def _travel(self, distance: float) -> None:
        heading = self._bearing.heading
        self._place += distance * np.array([math.cos(heading), math.sin(heading)])

    def _note_latch(self, sample: Telemetry) -> None:
        if sample.latched and abs(statics.knuckles(self._twin.angles)[-1]) > FAR_FROM_CLOSED:
            self._put_down(resting_angles(latched=True))
        self._latch.update(sample.time, sample.latched)

    def _filter_speed(self, reading: Array, step: float) -> None:
        if not self._latch.closed:
            self.wheel_speed = WheelSpeed()
            return
        x, _, z = np.array([reading[backend.HEAD_ACCEL], reading[backend.MID_ACCEL]]).T
        pitches = np.array([self._head.pitch, self._mid.pitch])
        forward = x * np.cos(pitches) - z * np.sin(pitches)
        self.wheel_speed.update(self._twin.centre_speed(), forward, step)

    def _move_twin(self, step: float) -> None:
        """Advance the twin in steps of one telemetry period, however many samples were lost."""
        pitches = np.array([self._mid.pitch, self._head.pitch])
        rates = np.array([self._mid.rate, self._head.rate])
        along, count = self._twin.base[0], max(round(step / TELEMETRY_PERIOD), 1)
        for ago in step / count * np.arange(count)[::-1]:
            aim = None
            if self._is_driven(self._time):
                aim = self.servos.advance(self._time - ago, step / count)
                self.servos.observe(rates[1] - rates[0], step / count)
            self._twin.advance(step / count, aim, self._latch.closed, pitches - ago * rates, rates)
        self._travel((self._twin.base[0] - along) * abs(math.cos(self._bearing.lean)))

"""The shape and place of a robot that has no encoders.

A Kalman filter on each IMU gives its link's pitch. A bank of servo models gives where the servos
are aiming. Both drive a simulated twin, whose joints are the estimate. A network corrects the
twin's travel for slip and for the ground's slopes and steps.
"""

import cmath
import math

import numpy as np

from ouro_common import rotations
from ouro_core import backend
from ouro_core.backend import TELEMETRY_PERIOD, Array, Telemetry
from ouro_core.body_state import BodyState
from ouro_core.profile import BuildRanges
from ouro_description import body
from ouro_estimation.attitude import Bearing
from ouro_estimation.evidence import FRAME_SECONDS
from ouro_estimation.odometry import OdometryNetwork
from ouro_estimation.servo_bank import CommandLog
from ouro_estimation.tracker import Tracker

MAX_GAP = 0.25  # s without telemetry, after which the shape is worked out afresh
MAX_READING = 1e4  # no sensor reads more, in any of their units
ROLLED_OVER = math.radians(110)  # Past this lean, the robot's left is where its right was.
UPRIGHT = 0.7  # With less of the joints' axis level, the twins say nothing about travel.
# Every gait turns the tail. While that lies still, the robot only poses, and needs no correction.
PLANTED_TURN = 0.1  # rad
PLANTED_SECONDS = 2.0
# Level ground this near to the first floor is likeliest that floor, and so returns to its height.
SAME_FLOOR_METRES = 0.015
RETURN_METRES = 0.2  # It does so over this much travel.

_SCOUT, _SHOWN = range(2)  # The second twin gives the shape.


class ShapeEstimator:
    """An estimator that needs every command that the robot obeys and every sample, on one clock."""

    def __init__(self, ranges: BuildRanges | None = None) -> None:
        self.adopt(ranges or BuildRanges())
        self._bearing = Bearing(np.array([0.0, 0.0, body.GRAVITY]))

    def adopt(self, ranges: BuildRanges) -> None:
        """Model another robot, which starts at rest over the origin with the next sample."""
        self.tracker, self._commands = Tracker(ranges, 1, twins_each=2), CommandLog()
        self._time, self._reading = -math.inf, np.zeros(backend.READING_SIZE)
        self._place = 0j  # The centre of mass is over this x + iy.
        self._floor_height = self._speed = 0.0

    def command(self, time: float, angles: Array | None) -> None:
        """Take the angles as the servos got them, or None as they go limp."""
        if angles is None:
            self._commands.clear()
        elif np.isfinite(angles).all():
            self._commands.add(time, angles)

    def update(self, sample: Telemetry) -> None:
        if not (np.abs(sample.reading) < MAX_READING).all():
            return
        step = sample.time - self._time
        if -MAX_GAP < step <= 0:  # The sample is repeated, or a later one has overtaken it.
            return
        is_rolled_over = math.cos(self._bearing.lean) < math.cos(ROLLED_OVER)
        if abs(step) > MAX_GAP or self.tracker.attitude.is_lost or is_rolled_over:
            self._start(sample)
        else:
            count = max(round(step / TELEMETRY_PERIOD), 1)
            for lost in range(count - 1, -1, -1):
                reading = sample.reading + lost / count * (self._reading - sample.reading)
                self._advance(sample.time - lost * step / count, reading, step / count)
        self._time, self._reading = sample.time, sample.reading.copy()

    def state(self) -> BodyState:
        """Return `base_link` in `odom`, whose origin is under the first centre of mass."""
        twins, bearing = self.tracker.twins, self._bearing
        motion, slope = twins.motion[_SHOWN], twins.slopes[_SHOWN]
        (x, _, z), (centre_x, _, height) = twins.state.base[_SHOWN, :3], twins.state.centre[_SHOWN]
        uphill, spins = cmath.exp(1j * slope), motion["spin"].astype(float)
        tail = complex(x - centre_x, z - height) * uphill + 1j * height
        velocity = complex(motion["tail_velocity"]) * uphill
        velocity += self._speed - (twins.centre_velocity(_SHOWN) * uphill).real
        pitch = float(motion["pitch"]) + slope
        tilt = rotations.from_euler(np.array([0.0, bearing.lean, -pitch]), (2, 0, 1))
        orientation = rotations.multiply(rotations.about_axis(2, np.array(bearing.heading)), tilt)
        to_body = rotations.matrix(tilt).T
        left = np.array([0.0, math.cos(bearing.lean), math.sin(bearing.lean)])
        spin = np.array([bearing.lean_rate, 0.0, bearing.heading_rate]) - spins[0] * left
        place = self._place + tail.real * cmath.exp(1j * bearing.heading)
        lift = tail.imag * abs(left[1]) + body.LATCH_HALF_WIDTH * abs(left[2])
        return BodyState(
            angles=twins.state.angles[_SHOWN].copy(),
            position=np.array([place.real, place.imag, self._floor_height + lift]),
            orientation=orientation,
            rates=np.diff(spins),
            velocity=to_body @ (abs(left[1]) * np.array([velocity.real, 0.0, velocity.imag])),
            angular_velocity=to_body @ spin,
            floor_height=self._floor_height,
        )

    def _start(self, sample: Telemetry) -> None:
        """Work the pose out afresh. A robot that was rolled onto its back has its left reversed."""
        heading = self._bearing.heading + math.pi * (math.cos(self._bearing.lean) < 0)
        self._bearing = Bearing(sample.reading[backend.MID_ACCEL])
        self._bearing.heading = heading
        self.tracker.start(sample.reading[None])
        self._network, self._speed = OdometryNetwork(), 0.0
        self._tail_pitch = float(self.tracker.twins.motion["pitch"][_SCOUT])
        self._tail_turned_at = -math.inf

    def _advance(self, time: float, reading: Array, step: float) -> None:
        tracker, bearing = self.tracker, self._bearing
        frame = tracker.advance(reading[None], self._commands.arrived(time)[None], step)
        pitch = tracker.attitude.pitch[0, 1]
        bearing.update(reading[backend.MID_ACCEL], reading[backend.MID_GYRO], pitch, step)
        distance, level = tracker.strides[0], math.cos(bearing.lean)
        if frame is not None:
            found, slopes = self._network.judge(frame[0]), tracker.twins.slopes
            tail_pitch = float(tracker.twins.motion["pitch"][_SCOUT])
            if abs(math.remainder(tail_pitch - self._tail_pitch, math.tau)) > PLANTED_TURN:
                self._tail_pitch, self._tail_turned_at = tail_pitch, time
            is_planted = time - self._tail_turned_at > PLANTED_SECONDS
            self._speed = found.speed
            slopes[_SHOWN] = (
                min(found.slope, slopes[_SHOWN], key=abs) if is_planted else found.slope
            )
            if level > UPRIGHT and not is_planted:
                distance += found.slip
                self._floor_height += float(found.rise)
                if not found.rise and abs(self._floor_height) < SAME_FLOOR_METRES:
                    self._floor_height *= math.exp(
                        -abs(found.speed) * FRAME_SECONDS / RETURN_METRES
                    )
        self._place += float(distance) * abs(level) * cmath.exp(1j * bearing.heading)

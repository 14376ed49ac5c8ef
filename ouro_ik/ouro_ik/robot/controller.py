"""From a target or a marker file to servo commands, corrected by the body's known shape.

    command = reference + holding torque / stiffness + KI · ∫ (reference − angles) dt

The integral is limited to `INTEGRAL_LIMIT`, and takes the reference from `LAG_STEPS` before.
"""

import cmath
import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_core.backend import CONTROL_PERIOD
from ouro_core.body_state import BodyState
from ouro_core.latch import resting_angles
from ouro_core.profile import BuildRanges
from ouro_description import body, kinematics, statics
from ouro_ik.robot.playback import Playback
from ouro_ik.robot.skeletons import ReachPlan
from ouro_ik.robot.strap import StrapPlanner
from ouro_ik.robot.wheel import WheelPlanner, floor_link

REACHED = 0.005  # m between a plan's tip and its target
MAX_TRACKING_ERROR = 0.015  # m between the body and the plan, which is reported if it lasts
TRACKING_SECONDS = 2.0
ARRIVED = 0.03  # rad from a marker file's first frame, at which its clock starts
REPLAN = 0.002  # m that the target must move against the body
MAX_DISTANCE = 1000.0  # m
REACH_SPEED = 2.0  # rad/s of any link
BRAKING_SECONDS = 0.15
PLAY_SPEED = 6.0  # rad/s
LAG_STEPS = 4  # from a command to the shape that shows it
KI = 1.5  # 1/s
# The sag is low-passed, since the load changes at a stroke when a link leaves the floor.
SAG_BLEND = 0.3
INTEGRAL_LIMIT = 0.2  # rad


@dataclass(frozen=True)
class Shortfall:
    """The distance by which the tip misses its target, and the cause."""

    distance: float
    cause: str
    is_astray: bool = False  # the body is not where it was planned to be

    def __str__(self) -> str:
        miss = f"{1000 * self.distance:.0f} mm"
        if self.is_astray:
            return f"the body does not follow, by {miss}: {self.cause}"
        return f"the target is out of reach by {miss}: {self.cause}"


class Controller:
    """The way from a target or a marker file to the servos' angles.

    Args:
        playback: A marker file to play from each `restart`, which the robot must be able to hold.
        ranges: What is known of this robot: its masses, and each servo's strength and stiffness.
    """

    def __init__(self, playback: Playback | None = None, ranges: BuildRanges | None = None) -> None:
        ranges = ranges or BuildRanges()
        self._statics = statics.Statics(ranges.design, ranges.relative("stall"))
        self._stiffness = body.SERVO_STIFFNESS * ranges.relative("stiffness")
        self._strap, self._wheel = StrapPlanner(self._statics), WheelPlanner(self._statics)
        self._wheel.plan(0j, 0)  # This loads the solver before the robot waits on it.
        if playback:
            playback.check(self._statics)
        self._marker_file = playback
        self._sag = np.zeros(body.JOINT_COUNT)  # The model predicts this loss to gravity.
        self._correction = np.zeros(body.JOINT_COUNT)  # The integral term makes up the rest.
        self.restart()

    def restart(self) -> None:
        """Forget the target, and take the marker file from its beginning."""
        self._unplanned: Shortfall | None = None
        self._astray, self._astray_steps = 0.0, 0
        self._playback = self._marker_file
        self._played_from: float | None = None
        self._target: Array | None = None
        self._on_base = False
        self._latched: bool | None = None

    @property
    def shortfall(self) -> Shortfall | None:
        """The miss, if any. A body that does not follow comes first: no target would mend that."""
        if self._astray_steps * CONTROL_PERIOD > TRACKING_SECONDS:
            return Shortfall(self._astray, "a servo may be limp, weak or blocked", is_astray=True)
        return self._unplanned

    @staticmethod
    def check_target(point: Array) -> None:
        """Raise `OuroError` for a target that is no point."""
        if not (np.abs(point) < MAX_DISTANCE).all():
            raise OuroError(f"its coordinates must be numbers within ±{MAX_DISTANCE:g} m.")

    def aim(self, point: Array, on_base: bool = False) -> None:
        """Take a target in `odom`, or in `base_link`. It ends any playback."""
        self.check_target(point)
        self._target, self._on_base, self._playback = point, on_base, None

    def step(self, time: float, state: BodyState, latched: bool) -> Array:
        """Return the eight angles to command. Call it once every control period.

        Raises:
            OuroError: The marker file does not suit the robot as it now lies or stands.
        """
        if latched != self._latched:
            self._take_over(state, latched)
        shape = self._play(time)
        if shape is None and self._target is not None:
            self._pursue(self._target, state, latched)
        reference = self._references[-1]
        if shape is None:
            reference = self._along_route(reference)
        else:
            # All joints slow down alike, so that the body keeps to the way that was checked.
            excess = np.abs(shape - reference).max() / (PLAY_SPEED * CONTROL_PERIOD)
            reference = reference + (shape - reference) / max(excess, 1.0)
        if latched:
            reference = self._wheel.closed(reference)
        self._references.append(reference)

        self._compare(self._references[0], state.angles)
        if latched:  # Whatever would open the loop only pulls at the magnets.
            return self._wheel.closed(reference + self._correction)
        stands = self._statics.stands_on_tail(statics.knuckles(reference))
        sag = stands * self._statics.holding_torques(reference) / self._stiffness
        self._sag += SAG_BLEND * (sag - self._sag)
        return np.clip(reference + self._sag + self._correction, *body.JOINT_RANGE)

    def _compare(self, wanted: Array, angles: Array) -> None:
        self._correction += KI * CONTROL_PERIOD * (wanted - angles)
        self._correction = np.clip(self._correction, -INTEGRAL_LIMIT, INTEGRAL_LIMIT)
        self._astray = float(np.abs(statics.knuckles(wanted) - statics.knuckles(angles)).max())
        self._astray_steps = self._astray_steps + 1 if self._astray > MAX_TRACKING_ERROR else 0

    def _take_over(self, state: BodyState, latched: bool) -> None:
        self._latched = latched
        self._references = deque([np.clip(state.angles, *body.JOINT_RANGE)], maxlen=LAG_STEPS + 1)
        self._correction[:] = self._sag[:] = 0.0
        self._plan = ReachPlan([resting_angles(latched)], 0j)
        self._planned_for = complex(math.inf)
        if self._playback and (first := self._playback.shape_at(0.0)) is not None:
            self._playback.check_start(
                self._statics, latched, floor_link(_pitch(state), state.angles)
            )
            flat = resting_angles(latched=False)
            way_down = [] if latched else self._strap.route(self._references[-1], flat)
            self._plan = ReachPlan([*way_down, self._wheel.closed(first) if latched else first], 0j)

    def _play(self, time: float) -> Array | None:
        """Return the marker file's shape for now. A file without shapes moves the target."""
        if self._playback is None:
            return None
        if self._played_from is None:
            way = self._plan.route[-1] - self._references[-1]
            if self._playback.shapes is not None and np.abs(way).max() > ARRIVED:
                return None
            self._played_from = time
        shape = self._playback.shape_at(time - self._played_from)
        point = self._playback.target_at(time - self._played_from)
        if shape is None and point is not None:
            self._target = point
        return shape

    def _along_route(self, reference: Array) -> Array:
        route = self._plan.route
        way = route[0] - reference
        turn = np.abs(kinematics.link_pitches(way)).max()
        share = min(1.0, REACH_SPEED * CONTROL_PERIOD / max(turn, 1e-12))
        if len(route) == 1:
            share = min(share, CONTROL_PERIOD / BRAKING_SECONDS)
        elif share == 1:
            route.pop(0)
        return reference + share * way

    def _pursue(self, point: Array, state: BodyState, latched: bool) -> None:
        if latched and self._on_base:
            cause = "the tip is latched to base_link. Give the target in odom, or open the wheel"
            self._unplanned = _shortfall(float(np.linalg.norm(point)), cause)
            return
        link, target, aside = 0, complex(point[0], point[2]), float(point[1])
        if not self._on_base:
            link, target, aside = _from_the_floor(point, state, latched)
        if abs(target - self._planned_for) > REPLAN:
            self._planned_for = target
            self._plan = (
                self._wheel.plan(target, link)
                if latched
                else self._strap.plan(target, self._references[-1])
            )
        miss = abs(self._plan.tip - self._planned_for)
        self._unplanned = _shortfall(math.hypot(miss, aside), _cause(target, miss, aside, latched))


def _pitch(state: BodyState) -> float:
    axes = rotations.matrix(state.orientation)
    return math.atan2(axes[2, 0], axes[2, 2])


def _from_the_floor(point: Array, state: BodyState, latched: bool) -> tuple[int, complex, float]:
    """Return the link on the floor, a point of `odom` seen from it, and how far aside that is."""
    axes = rotations.matrix(state.orientation)
    heading = math.atan2(-axes[0, 1], axes[1, 1])
    seen = complex(*(point - state.position)[:2]) * cmath.exp(-1j * heading)
    pitches = _pitch(state) + kinematics.link_pitches(state.angles)
    link = floor_link(pitches[0], state.angles) if latched else 0
    along = seen.real - body.PITCH * np.cos(pitches[:link]).sum()
    return link, complex(along, point[2] - body.TREAD_RADIUS), seen.imag


def _shortfall(distance: float, cause: str) -> Shortfall | None:
    return Shortfall(distance, cause) if distance > REACHED else None


def _cause(target: complex, miss: float, aside: float, latched: bool) -> str:
    if abs(aside) > miss:
        return "it is off to the side, and the body bends in one plane only"
    if target.imag < -statics.TOUCHING:
        return "it is lower than the tip can get, at the floor"
    if latched:
        return "the wheel would have to open or roll"
    if abs(target) > body.LENGTH:
        return "it is further from the tail than the body is long"
    return "no posture gets there within the servos' strength, in balance and clear of itself"

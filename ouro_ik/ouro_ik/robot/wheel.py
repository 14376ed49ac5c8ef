"""Postures of the closed wheel that bring the head's tip to a point."""

import math

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_description import body, kinematics, statics
from ouro_ik.robot.skeletons import HEAD, ReachPlan, planar_goals, planar_skeleton
from ouro_ik.solving.problem import Anchor, Problem
from ouro_ik.solving.settings import Settings

WHEEL_RANGE = (0.15, 1.25)  # rad at any corner: convex, and with no strain to speak of
WHEEL_REACH = 0.08  # m; the tip never gets further from its place on the regular wheel
WHEEL_MARGIN = 0.008  # m from the centre of mass to either end of the link on the floor
CLOSED = 5e-4  # m


class WheelPlanner:
    """A planner for a wheel that stays on the link that it stands on, and changes shape.

    Counted from that link, the loop is the same chain as the strap: one whose far end must come
    back to its start, and one of whose knuckles is the head's tip.
    """

    def __init__(self, robot: statics.Statics) -> None:
        self._statics = robot
        self._problem = Problem(planar_skeleton(WHEEL_RANGE), Settings(weights={"head": 1e3}))
        self._regular = np.full(body.JOINT_COUNT, body.WHEEL_ANGLE)

    def plan(self, target: complex, standing_on: int) -> ReachPlan:
        """Return the shape nearest to a target that counts from the rear of the floor's link."""
        tip = -standing_on % body.LINK_COUNT
        start = complex(statics.knuckles(self._regular)[tip])
        reach = (target - start) * min(1.0, WHEEL_REACH / max(abs(target - start), 1e-9))
        evenness = Anchor(self._regular, 1e-5)
        for share in np.linspace(1, 0, 20, endpoint=False):
            goals = planar_goals({tip: start + share * reach, HEAD: 0j})
            chain = self._problem.descend(self._regular, goals, anchor=evenness).state
            shape = np.roll([math.tau - chain.sum(), *chain], standing_on)[1:]
            is_closed = abs(statics.knuckles(shape)[-1]) < CLOSED
            if is_closed and not any(faults(self._statics, shape, standing_on).values()):
                return ReachPlan([shape], complex(statics.knuckles(chain)[tip]))
        return ReachPlan([self._regular], start)

    def closed(self, angles: Array) -> Array:
        """Return the closed loop nearest to these angles."""
        return self._problem.descend(angles, planar_goals({HEAD: 0j})).state


def floor_link(pitch: float, angles: Array) -> int:
    """Return the link that a wheel stands on, given its tail's pitch."""
    return int(np.argmax(np.cos(pitch + kinematics.link_pitches(angles))))


def faults(robot: statics.Statics, shapes: Array, standing_on: int) -> dict[str, Flags]:
    """Return, for each reason why a wheel cannot hold a shape, which of these shapes have it."""
    corners = np.concatenate([math.tau - shapes.sum(axis=-1, keepdims=True), shapes], axis=-1)
    is_strained = np.abs(corners - np.clip(corners, *WHEEL_RANGE)).max(axis=-1) > 1e-9
    points = statics.knuckles(shapes)
    rear, front = points[..., standing_on], points[..., standing_on + 1]
    centre = ((robot.balance_point(points) - rear) * body.PITCH / (front - rear)).real
    lowest, highest = WHEEL_RANGE
    return {
        f"a corner of the wheel would leave {lowest:g} to {highest:g} rad": is_strained,
        "the wheel would roll off the link that it stands on": (centre <= WHEEL_MARGIN)
        | (centre >= body.PITCH - WHEEL_MARGIN),
    }

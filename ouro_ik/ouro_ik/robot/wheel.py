"""Postures of the closed wheel that bring the head's tip to a point."""

import math

import numpy as np

from ouro_common.arrays import Array
from ouro_description import body, statics
from ouro_description.design import Design
from ouro_ik.robot.skeletons import HEAD, Plan, planar_goals, planar_skeleton
from ouro_ik.solving.problem import Anchor, Problem
from ouro_ik.solving.settings import Settings

WHEEL_RANGE = (0.15, 1.25)  # rad at any corner: convex, and with no strain to speak of
WHEEL_REACH = 0.08  # m; the tip never gets further from its place on the regular wheel
WHEEL_MARGIN = 0.008  # m from the centre of mass to either end of the link on the floor
CLOSED = 5e-4  # m


class WheelPlanner:
    """The wheel stays on the link that it stands on, and changes shape.

    Counted from that link, the loop is the same chain as the strap: one whose far end must come
    back to its start, and one of whose knuckles is the head's tip.
    """

    def __init__(self, design: Design) -> None:
        self._statics = statics.Statics(design)
        self._problem = Problem(planar_skeleton(WHEEL_RANGE), Settings(weights={"head": 1e3}))
        self._regular = np.full(body.JOINT_COUNT, body.WHEEL_ANGLE)

    def plan(self, target: complex, floor_link: int) -> Plan:
        """Points count from the rear of `floor_link`."""
        tip = -floor_link % body.LINK_COUNT
        start = complex(statics.knuckles(self._regular)[tip])
        reach = (target - start) * min(1.0, WHEEL_REACH / max(abs(target - start), 1e-9))
        evenness = Anchor(self._regular, 1e-5)
        for share in np.linspace(1, 0, 20, endpoint=False):
            goals = planar_goals({tip: start + share * reach, HEAD: 0j})
            chain = self._problem.descend(self._regular, goals, anchor=evenness).state
            corners = np.roll([math.tau - chain.sum(), *chain], floor_link)
            if self._can_stand(corners, floor_link):
                return Plan([corners[1:]], complex(statics.knuckles(chain)[tip]))
        return Plan([self._regular], start)

    def closed(self, angles: Array) -> Array:
        """The closed loop nearest to these angles."""
        return self._problem.descend(angles, planar_goals({HEAD: 0j})).state

    def _can_stand(self, corners: Array, floor_link: int) -> bool:
        """`corners` are the latch's angle, then the eight joints'."""
        points = statics.knuckles(corners[1:])
        floor = points[floor_link + 1] - points[floor_link]
        balance = self._statics.balance_point(points) - points[floor_link]
        centre = (balance * abs(floor) / floor).real
        return bool(
            abs(points[-1]) < CLOSED
            and WHEEL_RANGE[0] - 1e-9 <= corners.min() <= corners.max() <= WHEEL_RANGE[1] + 1e-9
            and WHEEL_MARGIN < centre < body.PITCH - WHEEL_MARGIN
        )

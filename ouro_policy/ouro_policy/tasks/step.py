"""What a reward is computed from."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.rotations import matrix
from ouro_description import body, kinematics
from ouro_description.design import PUBLISHED, Design

TIPPING_COST = 3.0  # Every published reward charges this.
_COMFORTABLE_ANGLE = math.radians(76)
_CONTACT_CLEARANCE = 2e-4  # m


@dataclass(frozen=True)
class Step:
    """What happened in one control step, with one row for each robot.

    A reward may use all of it: rewards exist only in the simulator.

    Attributes:
        speed: The centre of mass's speed along x, in m/s.
        side_speed: The same along y.
        current: The step's mean, in amperes. For other servos it is scaled, so that their safety
            limit reads 3.1.
        action: Eight numbers in [-1, 1].
        previous_action: The same, of the step before.
        angles: The eight true angles, with backlash, in radians.
        strain: The pull on the latch, as a share of the magnets' strength.
        gap_closed: How much nearer the head came to the tail, in metres.
        lean: 0 upright, 1 on its side.
        latched: Whether the magnets hold.
        snapped: Whether they closed in this step, for the first time.
        tipped: Whether the robot is on its side.
        time: Seconds since the reset.
        goal: The numbers that the policy was asked for, if its task has any, in SI units.
        position: The tail link's place, as x, y and z above the floor.
        orientation: The tail link's turn, as the quaternion x, y, z, w.
        design: The robot's masses and servos.
    """

    speed: Array
    side_speed: Array
    current: Array
    action: Array
    previous_action: Array
    angles: Array
    strain: Array
    gap_closed: Array
    lean: Array
    latched: Flags
    snapped: Flags
    tipped: Flags
    time: Array
    goal: Array = field(default_factory=lambda: np.zeros((0, 0)))
    position: Array = field(default_factory=lambda: np.zeros((1, 3)))
    orientation: Array = field(default_factory=lambda: np.eye(4)[3:])
    design: Design = field(default=PUBLISHED, repr=False)

    @property
    def links(self) -> Array:
        """Return the middle of each of the nine links, tail first: robots × 9 × (x, y, z)."""
        origins, rotations = self._link_poses
        return origins + rotations[..., 0] * body.PITCH / 2

    @property
    def head(self) -> Array:
        """Return the tip of the head, as x, y and z above the floor."""
        origins, rotations = self._link_poses
        return origins[:, -1] + rotations[:, -1] @ body.HEAD_POINT

    @property
    def touching(self) -> Flags:
        """Say whether each of the nine links touches the floor."""
        return kinematics.clearances(self.design.links, *self._link_poses) < _CONTACT_CLEARANCE

    @cached_property
    def _link_poses(self) -> tuple[Array, Array]:
        turn = matrix(self.orientation)
        origins, rotations = kinematics.link_poses(self.angles)
        return self.position[:, None] + origins @ turn.swapaxes(1, 2), turn[:, None] @ rotations

    @property
    def jerk(self) -> Array:
        """Return the squared change of the action, summed over the joints."""
        return np.square(self.action - self.previous_action).sum(axis=1)

    @property
    def overbend(self) -> Array:
        """Return the radians past 76°, toward the end stop, summed over the joints."""
        return np.maximum(self.angles - _COMFORTABLE_ANGLE, 0).sum(axis=1)

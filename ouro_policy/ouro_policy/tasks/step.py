"""What a reward is computed from."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ouro_common.arrays import Array, Flags
from ouro_common.rotations import matrix
from ouro_core.ground import BARE, Ground
from ouro_description import body, kinematics
from ouro_description.design import PUBLISHED, Design
from ouro_policy.tasks import contacts

TIPPING_COST = 3.0  # Every published reward charges this.
_COMFORTABLE_ANGLE = math.radians(76)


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
        position: The tail link's place, as x, y and z above the floor where it started.
        orientation: The tail link's turn, as the quaternion x, y, z, w.
        height: Of the centre of mass above the ground right under it, in metres.
        design: The robot's masses and servos.
        grounds: What each robot stands on.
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
    height: Array = field(default_factory=lambda: np.zeros(1))
    design: Design = field(default=PUBLISHED, repr=False)
    grounds: Sequence[Ground] = field(default=(BARE,), repr=False)

    @property
    def links(self) -> Array:
        """Return the middle of each of the nine links, tail first: robots × 9 × (x, y, z)."""
        return (self._knuckles[:, :-1] + self._knuckles[:, 1:]) / 2

    @property
    def head(self) -> Array:
        """Return the tip of the head, as x, y and z above the floor where it started."""
        return self._knuckles[:, -1].copy()

    @cached_property
    def touching(self) -> Flags:
        """Say whether each link touches the floor or the terrain, MJCF shapes aside."""
        turns = self._turn[:, None] @ kinematics.link_poses(self.angles)[1]
        return contacts.touching(self.design, self._knuckles[:, :-1], turns, self._profiles)

    def above_ground(self, points: Array) -> Array:
        """Return how high points are above the ground under them, MJCF shapes aside.

        Args:
            points: One for each robot, like `head`, or several, like `links`.
        """
        x = points[..., 0].reshape(len(points), -1)
        return points[..., 2] - contacts.heights(self._profiles, x).reshape(points.shape[:-1])

    @cached_property
    def _profiles(self) -> Array:
        return contacts.profiles(self.grounds)

    @cached_property
    def _turn(self) -> Array:
        return matrix(self.orientation)

    @cached_property
    def _knuckles(self) -> Array:
        """Return the tail's tip, each joint, and the head's tip: robots × 10 × 3."""
        pitches = kinematics.link_pitches(self.angles)
        in_plane = np.zeros((len(pitches), body.LINK_COUNT + 1, 2))
        in_plane[:, 1:, 0], in_plane[:, 1:, 1] = np.cos(pitches), np.sin(pitches)
        axes = self._turn[:, :, ::2].swapaxes(1, 2)
        return self.position[:, None] + body.PITCH * in_plane.cumsum(axis=1) @ axes

    @property
    def jerk(self) -> Array:
        """Return the squared change of the action, summed over the joints."""
        return np.square(self.action - self.previous_action).sum(axis=1)

    @property
    def overbend(self) -> Array:
        """Return the radians past 76°, toward the end stop, summed over the joints."""
        return np.maximum(self.angles - _COMFORTABLE_ANGLE, 0).sum(axis=1)

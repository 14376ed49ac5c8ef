"""What a posture asks of the robot, for many postures at once.

A point in the robot's plane is a complex number, forward + i·up, from the tail's axis. The tail
lies flat. Angles have shape (..., joints).
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_common.arrays import Array, Flags, Indices
from ouro_description import body, kinematics
from ouro_description.design import Design

Points = NDArray[np.complex128]

TOUCHING = 0.001  # m
USABLE_TORQUE = 0.8  # as a share of stall
BALANCE_MARGIN = 0.02  # m from the centre of mass to the edge of what it stands on
SELF_CLEARANCE = 0.05  # m between links' middles; the battery stands 36 mm off its link

_JOINTS = np.arange(1, body.JOINT_COUNT + 1)


def knuckles(angles: Array) -> Points:
    """Return the tail, each joint and the head's tip, along the last axis."""
    ends = np.cumsum(body.PITCH * np.exp(1j * kinematics.link_pitches(angles)), axis=-1)
    return np.concatenate([np.zeros_like(ends[..., :1]), ends], axis=-1)


def is_clear_of_itself(points: Points) -> Flags:
    """Return whether the head's tip and all links that are not neighbours keep apart."""
    middles = (points[..., :-1] + points[..., 1:]) / 2
    probes = np.concatenate([middles, points[..., -1:]], axis=-1)
    near, far = np.triu_indices(probes.shape[-1], k=3)
    return np.asarray(np.abs(probes[..., near] - probes[..., far]).min(axis=-1) > SELF_CLEARANCE)


class Statics:
    """The balance and strength of one robot.

    Args:
        design: Its masses and servos.
        strength: Each servo's stall torque, as a share of the design's.
    """

    def __init__(self, design: Design, strength: ArrayLike = 1.0) -> None:
        self._weights = body.GRAVITY * design.link_masses
        self._centres = design.link_centres[:, 0] + 1j * design.link_centres[:, 2]
        self.weight = float(self._weights.sum())
        stall = design.servo_torque * np.broadcast_to(strength, body.JOINT_COUNT)
        self.usable_torques: Array = USABLE_TORQUE * stall

    def balance_point(self, points: Points) -> Points:
        """Return the centre of mass."""
        return np.asarray(self._link_centres(points) @ self._weights / self.weight)

    def overhangs(self, points: Points) -> Array:
        """Return the moment about each joint of all the weight beyond it, in N·m."""
        moments = _outward_sums(self._weights * self._link_centres(points).real)
        return np.asarray(moments - _outward_sums(self._weights) * points[..., :-1].real)[..., 1:]

    def holding_torques(self, angles: Array) -> Array:
        """Return what each servo must give to hold the lifted part up, in N·m."""
        points = knuckles(angles)
        overhang = self.overhangs(points)
        # Behind the last knuckle on the floor, the body is a beam whose own weight takes the load.
        fulcrum = np.minimum(_last_on_floor(points), body.JOINT_COUNT)[..., None]
        load = np.take_along_axis(overhang, fulcrum - 1, axis=-1)
        line_weight = self._weights.mean() / body.PITCH
        loaded_length = np.sqrt(2 * np.maximum(load, 0) / line_weight)
        behind = (fulcrum - _JOINTS) * body.PITCH
        beam = line_weight / 2 * np.maximum(loaded_length - behind, 0) ** 2
        return np.where(fulcrum > _JOINTS, np.minimum(overhang, beam), overhang)

    def stands_on_tail(self, points: Points) -> Flags:
        """Return whether it is in balance on its flat end, with the rest clear of the floor."""
        centre, support = self.balance_point(points).real, body.PITCH * _last_on_floor(points)
        is_balanced = (centre > BALANCE_MARGIN) & (centre < support - BALANCE_MARGIN)
        return np.asarray(is_balanced & (points.imag.min(axis=-1) > -TOUCHING))

    def can_hold(self, angles: Array) -> Flags:
        """Return whether it stands on its tail, clear of itself and within the servos' strength."""
        points = knuckles(angles)
        is_strong = (np.abs(self.holding_torques(angles)) <= self.usable_torques).all(axis=-1)
        return np.asarray(self.stands_on_tail(points) & is_clear_of_itself(points) & is_strong)

    def _link_centres(self, points: Points) -> Points:
        return points[..., :-1] + self._centres * np.diff(points, axis=-1) / body.PITCH


def _outward_sums(values: Array) -> Array:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _last_on_floor(points: Points) -> Indices:
    """Return the knuckle at which the flat run from the tail ends."""
    return np.asarray(np.cumprod(np.abs(points[..., 1:].imag) < TOUCHING, axis=-1).sum(axis=-1))

"""What a posture asks of the robot, for many postures at once.

A point in the robot's plane is a complex number, forward + i·up, from the tail's axis. The tail
lies flat. Angles have shape (..., joints).
"""

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array, Flags, Indices
from ouro_description import body, kinematics
from ouro_description.inertia import centre_of_mass

Points = NDArray[np.complex128]

TOUCHING = 0.001  # m
USABLE_TORQUE = 0.8 * body.SERVO_STALL_TORQUE
BALANCE_MARGIN = 0.02  # m from the centre of mass to the edge of what it stands on
SELF_CLEARANCE = 0.05  # m between links' middles; the battery stands 36 mm off its link

_WEIGHTS = body.GRAVITY * np.array([link.mass for link in body.LINKS])
_CENTRES = np.array([complex(*centre_of_mass(link)[::2]) for link in body.LINKS])
_JOINTS = np.arange(1, body.JOINT_COUNT + 1)


def knuckles(angles: Array) -> Points:
    """The tail, each joint and the head's tip, along the last axis."""
    ends = np.cumsum(body.PITCH * np.exp(1j * kinematics.link_pitches(angles)), axis=-1)
    return np.concatenate([np.zeros_like(ends[..., :1]), ends], axis=-1)


def balance_point(points: Points) -> Points:
    return np.asarray(_link_centres(points) @ _WEIGHTS / _WEIGHTS.sum())


def holding_torques(angles: Array) -> Array:
    """What each servo must give to hold the lifted part up, in N·m."""
    points = knuckles(angles)
    moments = _outward_sums(_WEIGHTS * _link_centres(points).real)
    overhang = (moments - _outward_sums(_WEIGHTS) * points[..., :-1].real)[..., 1:]
    # Behind the last knuckle on the floor, the body is a beam whose own weight takes up the load.
    fulcrum = np.minimum(_last_on_floor(points), body.JOINT_COUNT)[..., None]
    load = np.take_along_axis(overhang, fulcrum - 1, axis=-1)
    line_weight = _WEIGHTS.mean() / body.PITCH
    loaded_length = np.sqrt(2 * np.maximum(load, 0) / line_weight)
    beam = line_weight / 2 * np.maximum(loaded_length - (fulcrum - _JOINTS) * body.PITCH, 0) ** 2
    return np.where(fulcrum > _JOINTS, np.minimum(overhang, beam), overhang)


def stands_on_tail(points: Points) -> Flags:
    """In balance on its flat end, with the rest clear of the floor."""
    centre, support = balance_point(points).real, body.PITCH * _last_on_floor(points)
    is_balanced = (centre > BALANCE_MARGIN) & (centre < support - BALANCE_MARGIN)
    return np.asarray(is_balanced & (points.imag.min(axis=-1) > -TOUCHING))


def can_hold(angles: Array) -> Flags:
    """Standing on its tail end, clear of itself, and within the servos' strength."""
    points = knuckles(angles)
    middles = (points[..., :-1] + points[..., 1:]) / 2
    probes = np.concatenate([middles, points[..., -1:]], axis=-1)
    near, far = np.triu_indices(probes.shape[-1], k=3)
    return np.asarray(
        stands_on_tail(points)
        & (np.abs(probes[..., near] - probes[..., far]).min(axis=-1) > SELF_CLEARANCE)
        & (np.abs(holding_torques(angles)).max(axis=-1) <= USABLE_TORQUE)
    )


def _link_centres(points: Points) -> Points:
    return points[..., :-1] + _CENTRES * np.diff(points, axis=-1) / body.PITCH


def _outward_sums(values: Array) -> Array:
    return np.cumsum(values[..., ::-1], axis=-1)[..., ::-1]


def _last_on_floor(points: Points) -> Indices:
    """Where the flat run that starts at the tail ends."""
    return np.asarray(np.cumprod(np.abs(points[..., 1:].imag) < TOUCHING, axis=-1).sum(axis=-1))

"""Whether the robot can hold a shape on a level floor, whichever of its knuckles it stands on.

`Statics` answers faster, but only for postures that stand on a flat tail. A marker file may also
crawl, arch or lift its tail. Points are complex numbers, forward + i·up, as in `statics`.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from ouro_common.arrays import Array, Flags
from ouro_description import body, statics
from ouro_description.statics import Points, Statics

MAX_SETTLING = 0.15  # rad that the body may rock on its way to rest
TIPPING_MARGIN = 0.012  # m from the centre of mass to the knuckle that it would tip over
CONTACT_GAP = 0.012  # m; a knuckle this near the floor may sag onto it
SAME_SHAPE = 0.01  # rad at any link, within which a frame shares the verdict of the one before
BATCH = 100  # frames in one linear program

_KNUCKLES = np.arange(body.LINK_COUNT + 1)
_JOINTS = _KNUCKLES[1:-1]


class Refusal(NamedTuple):
    """The first frame that cannot be held, counted from 0, and the cause."""

    frame: int
    cause: str


def first_fault(faults: Mapping[str, Flags]) -> Refusal | None:
    """Return the earliest of some faults, each of which is a cause and the frames that have it."""
    found = [Refusal(int(bad.argmax()), cause) for cause, bad in faults.items() if bad.any()]
    return min(found, key=lambda each: each.frame, default=None)


def first_refusal(robot: Statics, shapes: Array, pitches: Array) -> Refusal | None:
    """Return the first frame in which the open strap would collide, topple or stall a servo.

    Args:
        robot: Its masses and the strength of its servos.
        shapes: The joint angles, (frames, joints).
        pitches: How far the tail link points up in each frame, in radians.
    """
    cells = np.round(np.cumsum(np.column_stack([pitches, shapes]), axis=1) / SAME_SHAPE)
    distinct = np.sort(np.unique(cells, axis=0, return_index=True)[1])
    for frames in np.array_split(distinct, range(BATCH, len(distinct), BATCH)):
        points = statics.knuckles(shapes[frames]) * np.exp(1j * pitches[frames, None])
        if refusal := _first_in_batch(robot, points):
            return refusal._replace(frame=int(frames[refusal.frame]))
    return None


def _first_in_batch(robot: Statics, points: Points) -> Refusal | None:
    centres = robot.balance_point(points)
    faults = {
        "the body would run into itself": ~statics.is_clear_of_itself(points),
        "it would topple toward its head": _lever(points, centres, -MAX_SETTLING) > -TIPPING_MARGIN,
        "it would topple toward its tail": _lever(points, centres, MAX_SETTLING) < TIPPING_MARGIN,
    }
    refusal = first_fault(faults)
    standing = slice(refusal.frame if refusal else None)
    torques = _needed_torques(robot, _at_rest(points[standing], centres[standing]))
    shares = torques / robot.usable_torques
    if len(weak := np.flatnonzero(shares.max(axis=1) > 1)):
        joint = int(shares[weak[0]].argmax())
        return Refusal(
            int(weak[0]),
            f"{body.JOINT_NAMES[joint]} would need {torques[weak[0], joint]:.3f} N·m, more than "
            f"the {robot.usable_torques[joint]:.3f} N·m that its servo can keep up",
        )
    return refusal


def _lever(points: Points, centres: Points, tilt: float) -> Array:
    """Return how far the centre of mass is ahead of the lowest knuckle, once tilted nose up."""
    seen = (points - centres[:, None]) * np.exp(1j * tilt)
    return np.asarray(-seen.real[np.arange(len(seen)), seen.imag.argmin(axis=1)])


def _at_rest(points: Points, centres: Points) -> Points:
    """Rock each frame onto the two knuckles on which its centre of mass is lowest."""
    rear, front = np.triu_indices(len(_KNUCKLES), k=1)
    slopes = (np.angle(points[:, front] - points[:, rear]) + np.pi / 2) % np.pi - np.pi / 2
    turns = np.exp(-1j * np.clip(slopes, -MAX_SETTLING, MAX_SETTLING))
    rocked = (points - centres[:, None])[:, None] * turns[..., None]
    return np.asarray(rocked[np.arange(len(points)), rocked.imag.min(axis=2).argmax(axis=1)])


def _needed_torques(robot: Statics, points: Points) -> Array:
    """Return each servo's torque when the floor shares the weight as kindly as it can.

    A servo that is overloaded yields, and so passes its load on to other contacts. A shape
    therefore holds if any upward forces f at the knuckles on the floor keep every servo within its
    strength, which is the lower-bound theorem of limit analysis. With link weights w at c, and
    knuckles at x, the linear program is

        minimise s   subject to   Σ f = Σ w,   Σ f·x = Σ w·c,   f ≥ 0,   |τⱼ| ≤ s · usableⱼ,
        where τⱼ = Σ w·(c − xⱼ) − Σ f·(x − xⱼ), both over what lies beyond joint j.

    To raise an arch, the lighter of its two feet must also be dragged along the floor. That adds
    friction · min(Σ f behind j, Σ f beyond j) · (the height of j) to |τⱼ|.
    """
    if not (count := len(points)):
        return np.empty((0, body.JOINT_COUNT))
    x, overhangs = points.real, robot.overhangs(points)
    arms = (x[:, None] - x[:, _JOINTS, None]) * (_JOINTS[:, None] < _KNUCKLES)
    usable = np.broadcast_to(robot.usable_torques[:, None], (count, body.JOINT_COUNT, 1))
    within = np.block([[-arms, -usable], [arms, -usable]])
    balance = np.pad(np.stack([np.ones_like(x), x], axis=1), ((0, 0), (0, 0), (0, 1)))
    heights = points.imag - points.imag.min(axis=1, keepdims=True)
    upper = np.where(np.pad(heights, ((0, 0), (0, 1))) < CONTACT_GAP, np.inf, 0.0).ravel()
    solution = linprog(
        np.tile([*np.zeros(len(_KNUCKLES)), 1.0], count),
        A_ub=sparse.block_diag(within),
        b_ub=np.hstack([-overhangs, overhangs]).ravel(),
        A_eq=sparse.block_diag(balance),
        b_eq=np.tile([robot.weight, 0.0], count),  # The centre of mass is at x = 0.
        bounds=np.column_stack([np.zeros_like(upper), upper]),
    )
    forces = solution.x.reshape(count, -1)[:, :-1]
    behind = np.cumsum(forces, axis=1)
    feet = np.minimum(behind[:, _JOINTS - 1], robot.weight - behind[:, _JOINTS])
    drag = body.FLOOR_FRICTION * feet * heights[:, _JOINTS]
    return np.asarray(np.abs(overhangs - np.einsum("fjk,fk->fj", arms, forces)) + drag)

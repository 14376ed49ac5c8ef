"""The choice, among random poses, of the gentle ones that together tell most about centres."""

import math

import numpy as np
from bodies import Rehearsal, draw_body

from ouro_common.arrays import Array
from ouro_common.terminal import progress
from ouro_description.body import JOINT_COUNT
from ouro_description.kinematics import link_pitches
from ouro_hardware.assembly.routine import HEAD_PITCH, HOLDING_CURRENT, MID_PITCH, posing

POSES = 22
_CANDIDATES = 1500
_POOL = 130
_BODIES = 600
_MAX_CURL = 2.7  # With this many radians between any two links, it cannot touch or latch.
_MAX_CURRENT = 1.35
_MAX_PITCH = np.radians([55, 100])
_NOISE = np.array([math.radians(0.7), math.radians(0.7), 0.06])
_WEIGHTS = np.array([0.5, 1.5, *[1.0] * 6])  # Of those that show, j2 is the hardest to find.


def choose_poses(random: np.random.Generator) -> Array:
    pool = _gentle_poses(random)
    measures, offsets = np.zeros((_BODIES, len(pool), 3)), np.zeros((_BODIES, JOINT_COUNT))
    # In many orders, so that no pose is chosen for what the one before it leaves behind.
    orders = [_tour(pool, start) for start in range(12)]
    rehearsals = [Rehearsal(posing(pool[order])) for order in orders]
    with progress("Trying poses") as show:
        for row in range(_BODIES):
            offsets[row] = np.radians(random.uniform(-12, 12, JOINT_COUNT))
            robot = draw_body(random, faulty=False)[0]._replace(offset=offsets[row])
            which = row % len(orders)
            measures[row, orders[which]] = rehearsals[which].run(robot, 4)[0][:, :3]
            show(row + 1, _BODIES)
    measures[..., :2] += np.radians(random.uniform(-2, 2, (_BODIES, 1, 2)))  # The IMUs sit tilted.
    strays = np.abs(measures - np.median(measures, axis=0))[..., MID_PITCH].max(axis=0)
    steady = np.flatnonzero(strays < math.radians(45))
    chosen = pool[steady[_most_telling(measures[:, steady], offsets)]]
    return chosen[_tour(chosen, int(np.abs(chosen).max(axis=1).argmin()))]


def _gentle_poses(random: np.random.Generator) -> Array:
    bends = random.normal(0.1, 0.55, (_CANDIDATES, JOINT_COUNT))
    bends = np.clip(bends + random.normal(0, 0.15, (_CANDIDATES, 1)), -0.95, 1.0).round(2)
    bends = bends[np.ptp(link_pitches(bends), axis=1) < _MAX_CURL]
    robot = draw_body(random, faulty=False)[0]._replace(stall=np.full(JOINT_COUNT, 0.15))
    reached = np.array([Rehearsal(posing(pose[None])).run(robot, 4)[0][0] for pose in bends])
    pitches = np.abs(reached[:, [MID_PITCH, HEAD_PITCH]])
    gentle = (pitches < _MAX_PITCH).all(axis=1) & (reached[:, HOLDING_CURRENT] < _MAX_CURRENT)
    # A mid link that lies on the desk says nothing of the tail.
    return bends[gentle & (pitches[:, 0] > math.radians(3))][:_POOL]


def _most_telling(measures: Array, offsets: Array) -> list[int]:
    """Choose greedily, by the variance that linear regression leaves in the offsets."""
    _, poses, kinds = measures.shape
    joint = np.cov(np.c_[measures.reshape(len(offsets), -1), offsets], rowvar=False)
    noise = np.diag(_NOISE**2)
    chosen: list[int] = []

    def explained(pose: int) -> Array:
        seen = slice(pose * kinds, (pose + 1) * kinds)
        return joint[:, seen] @ np.linalg.solve(joint[seen, seen] + noise, joint[seen])

    def left(pose: int) -> float:
        return _WEIGHTS @ np.sqrt(np.diag(joint - explained(pose))[-JOINT_COUNT:])

    for _ in range(POSES):
        chosen.append(min(set(range(poses)) - set(chosen), key=left))
        joint -= explained(chosen[-1])
    print("degrees left:", np.degrees(np.sqrt(np.diag(joint)[-JOINT_COUNT:])).round(1), poses)
    return chosen


def _tour(poses: Array, start: int) -> list[int]:
    """Order the poses so that each is the nearest to the last, to keep the moves short."""
    order, rest = [start], set(range(len(poses))) - {start}
    while rest:
        order.append(min(rest, key=lambda i: np.linalg.norm(poses[i] - poses[order[-1]], 4)))
        rest.remove(order[-1])
    return order

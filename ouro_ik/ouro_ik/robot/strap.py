"""Postures of the open strap that bring the head's tip to a point, and the way into them.

The tail end stays flat on the floor, and the rest rears up from it. The servos cannot lift much of
a straight body, so the way to a high posture leads through curled ones.
"""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from ouro_common.arrays import Array, Flags
from ouro_description import body, statics
from ouro_ik.robot.skeletons import HEAD, ReachPlan, planar_goals, planar_skeleton
from ouro_ik.solving.problem import Problem
from ouro_ik.solving.settings import Settings

HEADROOM = 0.1  # rad kept from each joint limit, for the corrections
SAMPLES = 10_000
SEEDS = 12
CURLS = (0.6, 0.8, 1.0, 1.2)  # rad at each lifted joint of a waypoint
# These two weigh a posture's effort against the metres by which it misses its target.
METRES_PER_TORQUE = 0.01  # per N·m at the busiest servo
METRES_PER_TURN = 0.001  # per rad from the present posture
SEED_PENALTY = 10  # A seed need only be near the target, so those two costs count this much more.

_JOINTS = np.arange(body.JOINT_COUNT)
_ALONG_THE_WAY = np.array([0.03, 0.15, 0.3, 0.5, 0.7, 0.85, 0.97])
_BACKING_OFF = np.array([1.0, 0.75, 0.5, 0.25, 0.1, 0.0])


class StrapPlanner:
    """A planner that starts the solver from several postures, as those that hold lie apart."""

    def __init__(self, robot: statics.Statics) -> None:
        self._statics = robot
        lowest, highest = body.JOINT_RANGE[0] + HEADROOM, body.JOINT_RANGE[1] - HEADROOM
        self._problem = Problem(planar_skeleton((lowest, highest)), Settings())
        curls = [curl * (first <= _JOINTS) for first in _JOINTS[1:-2] for curl in CURLS]
        waypoints = np.array([0.0 * _JOINTS, *curls])
        waypoints = self._held(waypoints)
        lengths = self._step_lengths(waypoints[:, None], waypoints)
        connected = np.isfinite(shortest_path(lengths, indices=0))
        self._waypoints = waypoints[connected]
        self._lengths = lengths[np.ix_(connected, connected)]

        random = np.random.default_rng(0)
        samples = random.uniform(lowest, highest, (SAMPLES, body.JOINT_COUNT))
        samples *= random.uniform(0.2, 1.2, (SAMPLES, 1))  # Gentle curves reach furthest.
        earliest = np.argmax(self._waypoints.any(axis=0))
        samples[random.integers(earliest, body.JOINT_COUNT, (SAMPLES, 1)) > _JOINTS] = 0.0
        samples = np.clip(np.vstack([self._waypoints, samples]), lowest, highest)
        self._samples = self._held(samples)
        self._tips = statics.knuckles(self._samples)[:, -1]
        self._sample_efforts = self._efforts(self._samples)

    def plan(self, target: complex, present: Array) -> ReachPlan:
        """Return the posture nearest to the target that the robot can get into and hold."""
        postures = self._candidates(target, present)
        tips = statics.knuckles(postures)[:, -1]
        costs = np.abs(tips - target) + self._efforts(postures) + _changes(postures, present)
        for best in np.argsort(costs):
            if route := self.route(present, postures[best]):
                return ReachPlan(route, complex(tips[best]))
        return ReachPlan([self._waypoints[0]], complex(self._tips[0]))

    def _candidates(self, target: complex, present: Array) -> Array:
        penalty = SEED_PENALTY * (self._sample_efforts + _changes(self._samples, present))
        nearest = np.argsort(np.abs(self._tips - target) + penalty)[:SEEDS]
        seeds = np.vstack([present, self._samples[nearest]])
        goals = planar_goals({HEAD: target})
        lifted = np.cumsum(np.abs(seeds) > 1e-3, axis=1) > 0
        reached = np.array(
            [
                self._problem.descend(seed, goals, moving=moving).state
                for seed, moving in zip(seeds, lifted, strict=True)
            ]
        )
        postures = np.concatenate(seeds + _BACKING_OFF[:, None, None] * (reached - seeds))
        return self._held(postures)

    def _held(self, postures: Array) -> Array:
        """Keep the postures that can be held. Lying flat always counts, however weak the servos."""
        return postures[self._statics.can_hold(postures) | ~postures.any(axis=1)]

    def route(self, start: Array, end: Array) -> list[Array]:
        """Return the shortest way through the waypoints, which is empty if there is none."""
        if self._can_move(start, end):
            return [end]
        stops = np.vstack([self._waypoints, start, end])
        count = len(self._waypoints)
        lengths = np.zeros((count + 2, count + 2))
        lengths[:count, :count] = self._lengths
        lengths[count:, :count] = self._step_lengths(stops[count:, None], self._waypoints)
        if not lengths[count].any():  # Something else put the body there, so it lies down first.
            lengths[count, 0] = 1.0
        _, before = shortest_path(lengths, directed=False, indices=count, return_predecessors=True)
        route, stop = [], count + 1
        while before[stop] >= 0:
            route.append(stops[stop])
            stop = before[stop]
        return route[::-1]

    def _can_move(self, start: Array, end: Array) -> Flags:
        way = start[..., None, :] + _ALONG_THE_WAY[:, None] * (end - start)[..., None, :]
        return np.asarray(self._statics.can_hold(way).all(axis=-1))

    def _step_lengths(self, start: Array, end: Array) -> Array:
        """Return each way's length, or zero, which to SciPy is no edge, if it cannot be held."""
        lengths = np.linalg.norm(end - start, axis=-1) + 0.01
        return np.asarray(self._can_move(start, end) * lengths)

    def _efforts(self, postures: Array) -> Array:
        torques = np.abs(self._statics.holding_torques(postures))
        return np.asarray(METRES_PER_TORQUE * torques.max(axis=1))


def _changes(postures: Array, present: Array) -> Array:
    return np.asarray(METRES_PER_TURN * np.linalg.norm(postures - present, axis=1))

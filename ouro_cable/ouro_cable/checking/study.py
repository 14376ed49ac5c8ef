"""Solve the cases of a cable on a pool of threads."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from ouro_cable.animation import Meter, play
from ouro_cable.checking.cases import (
    CLAMP,
    RIGIDITY,
    SIDE,
    SPAN,
    Case,
    Variation,
    case_of,
    unsolved,
)
from ouro_cable.results.track import Track
from ouro_cable.scene.adaptivity import Adaptivity
from ouro_cable.scene.cable import MAX_SEGMENTS, Cable
from ouro_cable.scene.scene import Scene, surroundings_of
from ouro_cable.solver.repetition import MAX_CYCLES
from ouro_cable.solver.rod import shared_poses
from ouro_cable.solver.routing import clearance_at_start, other_sides, relaid
from ouro_common import rotations
from ouro_common.arrays import Array
from ouro_common.errors import OuroError
from ouro_common.messages import collected
from ouro_common.terminal import available_cores

BRIEF_CYCLES = 3  # So many passes are enough to tell which case is the worst.
_FULL_WORK = 1e7  # An adaptive cable is checked against a full solve of up to so many node-steps.
_STATIC_STEP_S = 1e-3  # A static cable costs about as much as a dynamic one with this step.
_PLANNERS = 32
_JOINT_COUNTS = ("uniform_subdivisions", "max_active_joints")


@dataclass(frozen=True)
class Workers:
    """`solvers` do the work. `planners` only decide what to solve next, and wait for it."""

    solvers: ThreadPoolExecutor
    planners: ThreadPoolExecutor
    meter: Meter


@contextmanager
def working(
    threads: int | None, total: float, progress: Callable[[float], None] | None
) -> Iterator[Workers]:
    """Yield workers that report the share of `total` solves that is done, and stop at any error."""
    solvers = ThreadPoolExecutor(threads or available_cores())
    workers = Workers(solvers, ThreadPoolExecutor(_PLANNERS), Meter(total, progress))
    try:
        yield workers
    finally:
        workers.meter.stop()
        for pool in (workers.solvers, workers.planners):
            pool.shutdown(cancel_futures=True)


@dataclass(frozen=True, eq=False)
class Study:
    """It solves one routed cable, with the static ones of its `group`, and beside the `others`."""

    cable: Cable
    group: list[Cable]
    others: list[Track]
    scene: Scene
    workers: Workers

    def solve(self, variation: Variation, fineness: int = 0) -> Future[Case]:
        return self.workers.solvers.submit(self._solve, variation, fineness, MAX_CYCLES, True)

    def probe(self, variation: Variation, cycles: int = BRIEF_CYCLES) -> Future[Case]:
        """Solve a case only to rank it. It has no track, only the shape that it starts from."""
        return self.workers.solvers.submit(self._solve, variation, 0, cycles, False)

    def work(self, fineness: int) -> float:
        """Return the node-steps of one pass, or infinity if the mesh would be too fine."""
        cable = self._refined(self.cable, fineness)
        if cable.length_m / cable.spacing_m > MAX_SEGMENTS:
            return math.inf
        return len(self.group) * _work(cable, self.scene.duration_s)

    @functools.cached_property
    def other_sides(self) -> dict[int, Array]:
        with collected(quiet=True):
            return other_sides(self.cable, surroundings_of(self.scene)) if self.cable.placed else {}

    def _solve(self, variation: Variation, fineness: int, cycles: int, is_kept: bool) -> Case:
        def report(seconds: float) -> None:
            self.workers.meter.add(seconds * 4.0**fineness / (self.scene.duration_s or 1.0))

        report(0.0)
        try:
            with collected(quiet=True):  # The cable as drawn has given these warnings.
                cable = self._varied(variation)
                if not (is_kept or self.others or cable.static):
                    cable = cable.model_copy(update={"frame_rate_hz": 1e-3})
                group = [cable if each.name == cable.name else each for each in self.group]
                played = play(
                    [self._refined(c, fineness) for c in group], self.scene, report, cycles
                )
        except OuroError as error:
            return unsolved(variation, str(error))
        passes = next(each for each in played if each.tracks[0].name == cable.name)
        case = case_of(variation, passes, self.others)
        return case if is_kept else dataclasses.replace(case, track=None)

    def _varied(self, variation: Variation) -> Cable:
        cable = self.cable
        factor = math.prod(change.amount for change in variation if change.kind == RIGIDITY)
        sides = {c.holder: self.other_sides[c.holder] for c in variation if c.kind == SIDE}
        moves: dict[int, Array] = {}
        for change in (change for change in variation if change.kind == CLAMP):
            moves.setdefault(change.holder, np.zeros(3))[change.axis] = change.amount
        return cable.model_copy(
            update={
                "rigidity_nm2": factor * cable.rigidity_nm2,
                "torsion_nm2": factor * cable.torsion_nm2,
                "points": relaid(cable, sides),
                "cuts_m": {c.holder: c.amount for c in variation if c.kind == SPAN},
                "shifts": {index: self._shift(index, move) for index, move in moves.items()},
            }
        )

    def _shift(self, index: int, move: Array) -> Array:
        """Turn a clamp's move into the world's axes, and stop it where the cable meets a body."""
        clamp, around = self.cable.placed[index], surroundings_of(self.scene)
        pose = shared_poses(around.cycle, [clamp.holder.frame], np.zeros(1))[0, 0]
        shift, clearance = rotations.rotate(pose[3:], move), clearance_at_start(self.cable, around)
        line = np.linspace(clamp.ends[0], clamp.ends[1], 5)
        wanted_m, near = (
            min(clearance(line)[:, 0].min(), self.cable.radius_m),
            clearance(line + shift),
        )
        nearest = near[near[:, 0].argmin()]
        return shift + (wanted_m - nearest[0]) * nearest[1:] if nearest[0] < wanted_m else shift

    def _refined(self, cable: Cable, fineness: int) -> Cable:
        if fineness == 0:
            return cable
        scale = 2.0**-fineness
        spacing_m = min(scale * cable.spacing_m, cable.length_m / 2)
        update = {"spacing_m": spacing_m, "step_s": scale * cable.step_s, "fineness": fineness}
        full = cable.model_copy(update=update | {"adaptive": None})
        if not cable.adaptive or (fineness > 0 and _work(full, self.scene.duration_s) < _FULL_WORK):
            return full
        return full.model_copy(update={"adaptive": _scaled(cable.adaptive, scale)})


def span_names(cable: Cable) -> dict[int, str]:
    """Return the name of each span between fixed holders, by the holder that it ends at."""
    pairs = itertools.pairwise(cable.fixed_holders)
    return {b: f"{cable.holders[a].name} to {cable.holders[b].name}" for a, b in pairs}


def _scaled(settings: Adaptivity, scale: float) -> Adaptivity:
    """Return the settings for segments that are `scale` times as long."""
    counts = {name: round(getattr(settings, name) / scale) for name in _JOINT_COUNTS}
    floors = {name: scale * value for name, value in settings if name.startswith("min_")}
    return settings.model_copy(update=counts | floors)


def _work(cable: Cable, duration_s: float) -> float:
    joints = cable.length_m / cable.spacing_m
    if cable.adaptive:
        joints = min(joints, cable.adaptive.max_active_joints)
    step_s = _STATIC_STEP_S / 2.0**cable.fineness if cable.static else cable.step_s
    return joints * (duration_s + min(cable.preroll_s, 1.0)) / step_s

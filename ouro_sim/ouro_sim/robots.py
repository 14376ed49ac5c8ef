"""Many simulated robots, stepped at once. One robot is a batch of one."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_common.arrays import Indices
from ouro_common.errors import OuroError, choose
from ouro_common.terminal import available_cores
from ouro_core.backend import Array
from ouro_core.body_state import BodyState, Start, start_of
from ouro_core.profile import BuildRanges, ranges_for
from ouro_description.body import JOINT_COUNT, TIPPED_LEAN
from ouro_description.design import PUBLISHED, Design
from ouro_sim.build import Build, draw_build
from ouro_sim.fast.shard import FastShard
from ouro_sim.kernels import TICKS_PER_STEP
from ouro_sim.model import TIMESTEP
from ouro_sim.mujoco_shard import MujocoShard
from ouro_sim.shard import Shard
from ouro_sim.starts import placement
from ouro_sim.state import QUEUE_TICKS, RECORD, BatchState
from ouro_sim.world import REFERENCE, World, load_world

ENGINES: dict[str, type[Shard]] = {"mujoco": MujocoShard, "fast": FastShard}
MAX_ROBOTS = 10_000
_SETTLE_TICKS = 100


@dataclass(frozen=True)
class Conditions:
    """What a robot is drawn from, and what it runs in."""

    world: World = REFERENCE
    ranges: BuildRanges = field(default_factory=BuildRanges)
    randomize: bool = True

    @classmethod
    def load(cls, world: str | Path | World, robot: str | Path | None = None) -> "Conditions":
        """Load them from a world's name or file, and a robot profile's file."""
        return cls(load_world(world), ranges_for(robot))

    def draw(self, seed: int) -> Build:
        """Draw a build, and the ground that it stands on."""
        build = draw_build(seed, self.ranges, self.randomize)
        terrain = self.world.terrain
        return replace(build, ground=terrain.draw(seed, self.randomize)) if terrain else build


def needs_3d(start: str | Start, world: World) -> str | None:
    """Return what keeps the fast engine, which is planar, from running this, or else None."""
    if start_of(start).roll:
        return "it starts out of the upright plane"
    if world.shove:
        return "its world shoves it sideways"
    if world.terrain and world.terrain.draw(0).solids:
        return "its terrain has MJCF shapes"
    return None


class Robots:
    """A robot's episode depends on its seed and commands alone, never on the rest of the batch.

    One that diverges stands still, with `state.diverged` set, until it is reset. The engine is
    "mujoco", or "fast", which keeps the body in its plane and cannot run what `needs_3d`.
    """

    def __init__(
        self,
        count: int,
        threads: int | None = None,
        design: Design = PUBLISHED,
        engine: str = "mujoco",
    ) -> None:
        kind = choose("engine", engine, ENGINES)
        if not 1 <= count <= MAX_ROBOTS:
            raise OuroError(f"cannot simulate {count} robots at once. Ask for 1 to {MAX_ROBOTS}.")
        if threads is not None and threads < 1:
            raise OuroError(f"cannot run on {threads} threads. Ask for 1 or more.")
        self.count, self.design, self.engine = count, design, engine
        self.state = BatchState(np.zeros(count, RECORD))
        self.builds: dict[int, Build] = {}
        self._everyone = np.arange(count)
        self._ticks = TICKS_PER_STEP
        self._queues = np.zeros((count, QUEUE_TICKS, JOINT_COUNT))
        groups = math.ceil(count / kind.GROUP)
        shard_count = min(threads or available_cores(), groups)
        edges = np.linspace(0, groups, shard_count + 1).astype(int) * kind.GROUP
        self._edges = np.minimum(edges, count)
        self._shards = [
            kind(design, self.state.records[a:b], self._queues[a:b])
            for a, b in pairwise(self._edges)
        ]
        self._pool = ThreadPoolExecutor(max(shard_count - 1, 1), thread_name_prefix="physics")

    def reset(
        self,
        ids: ArrayLike,
        seeds: Sequence[int],
        start: str | Start,
        conditions: Conditions | Sequence[Conditions],
    ) -> None:
        """Draw a new build for each of `ids`, and let it settle for 0.2 s."""
        each = [conditions] * len(seeds) if isinstance(conditions, Conditions) else conditions
        for world in {id(chosen.world): chosen.world for chosen in each}.values():
            self._check(start, world)
        worlds = {}
        for i, seed, chosen in zip(np.asarray(ids).tolist(), seeds, each, strict=True):
            if seed < 0:
                raise OuroError(f"the seed is {seed}. Give a whole number from 0 up.")
            design = chosen.ranges.design
            assert design is self.design or design == self.design, "a batch has one design"
            self.builds[i] = chosen.draw(seed)
            worlds[i] = chosen.world

        def reset_shard(shard: Shard, local: Indices, first: int) -> None:
            builds = [self.builds[first + i] for i in local]
            placed = placement(start, builds, self.design)
            shard.place(local, builds, [worlds[first + i] for i in local], placed)
            shard.state.tick[local] = -_SETTLE_TICKS
            shard.advance(local, _SETTLE_TICKS)
            shard.state.peak_angle[local] = shard.state.angles[local]

        self._on_shards(np.sort(ids), reset_shard)

    def command(self, angles: ArrayLike, ids: ArrayLike | None = None, age: float = 0.0) -> None:
        """Give the servos `angles` after their build's latency, less the `age` already spent."""
        ids = self._everyone if ids is None else np.asarray(ids)
        state = self.state
        wait = np.maximum(state.latency_ticks[ids] - round(age / TIMESTEP), 0)
        slots = (state.tick[ids] + wait) % QUEUE_TICKS
        self._queues[ids, slots] = angles
        state.queued[ids, slots] = True

    def go_limp(self, ids: ArrayLike) -> None:
        self.state.powered[np.asarray(ids)] = self.state.queued[np.asarray(ids)] = False

    def advance(self, ticks: int = TICKS_PER_STEP, ids: ArrayLike | None = None) -> None:
        """Step `ids`, or every robot, by that many physics steps."""
        self._ticks = ticks
        chosen = self._everyone if ids is None else np.sort(ids)
        self._on_shards(chosen, lambda shard, local, _: shard.advance(local, ticks))

    def mean_current(self) -> Array:
        """Return each robot's mean current over the last `advance`."""
        return self.state.current_sum / self._ticks

    def mean_load(self) -> Array:
        """Return each servo's mean torque over the last `advance`, as a share of its stall."""
        return self.state.load_sum / self._ticks

    def tipped(self) -> NDArray[np.bool_]:
        return self.state.lean > TIPPED_LEAN

    def body_state(self, i: int) -> BodyState:
        index = np.searchsorted(self._edges, i, side="right") - 1
        body = self._shards[index].body_state(i - self._edges[index])
        if i not in self.builds or (ground := self.builds[i].ground).is_bare:
            return body
        return replace(body, floor_height=ground.under(self.state.centre[i]), ground=ground)

    def close(self) -> None:
        self._pool.shutdown()

    def _check(self, start: str | Start, world: World) -> None:
        if (reason := needs_3d(start, world)) and self.engine == "fast":
            raise OuroError(f'the fast engine is planar, and {reason}. Use the engine "mujoco".')

    def _on_shards(self, ids: Indices, work: Callable[[Shard, Indices, int], None]) -> None:
        cuts = np.searchsorted(ids, self._edges)
        jobs = [
            (shard, ids[a:b] - first, first)
            for shard, first, (a, b) in zip(self._shards, self._edges, pairwise(cuts), strict=False)
            if b > a
        ]
        others = [self._pool.submit(work, *job) for job in jobs[1:]]
        try:
            if jobs:
                work(*jobs[0])
        finally:
            for other in others:
                other.result()

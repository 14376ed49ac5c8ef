"""Many simulated robots, stepped at once. One robot is a batch of one."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

import mujoco
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ouro_common.arrays import Indices
from ouro_common.errors import OuroError
from ouro_common.messages import warn
from ouro_common.terminal import available_cores
from ouro_core.backend import Array
from ouro_core.body_state import BodyState, Start, start_of
from ouro_core.profile import BuildRanges, ranges_for
from ouro_description.body import TIPPED_LEAN
from ouro_description.design import PUBLISHED, Design
from ouro_sim.build import Build, draw_build
from ouro_sim.kernels import TICKS_PER_STEP
from ouro_sim.model import TIMESTEP
from ouro_sim.shard import Shard
from ouro_sim.state import QUEUE_TICKS, RECORD, BatchState
from ouro_sim.world import REFERENCE, World, load_world

MAX_ROBOTS = 10_000

# Left alone, MuJoCo prints its warnings and drops a log file into the working folder.
mujoco.set_mju_user_warning(warn)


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


class Robots:
    """A robot's episode depends on its seed and commands alone, never on the rest of the batch.

    One that diverges stands still, with `state.diverged` set, until it is reset.
    """

    def __init__(self, count: int, threads: int | None = None, design: Design = PUBLISHED) -> None:
        if not 1 <= count <= MAX_ROBOTS:
            raise OuroError(f"cannot simulate {count} robots at once. Ask for 1 to {MAX_ROBOTS}.")
        if threads is not None and threads < 1:
            raise OuroError(f"cannot run on {threads} threads. Ask for 1 or more.")
        self.count, self.design = count, design
        self.state = BatchState(np.zeros(count, RECORD))
        self.builds: dict[int, Build] = {}
        self._everyone = np.arange(count)
        self._ticks = TICKS_PER_STEP
        shard_count = min(threads or available_cores(), count)
        self._edges = np.linspace(0, count, shard_count + 1).astype(int)
        self._shards = [Shard(design, self.state.records[a:b]) for a, b in pairwise(self._edges)]
        self._pool = ThreadPoolExecutor(max(shard_count - 1, 1), thread_name_prefix="physics")

    def reset(
        self,
        ids: ArrayLike,
        seeds: Sequence[int],
        start: str | Start,
        conditions: Conditions | Sequence[Conditions],
    ) -> None:
        """Draw a new build for each of `ids`, and let it settle for 0.2 s."""
        start_of(start)
        each = [conditions] * len(seeds) if isinstance(conditions, Conditions) else conditions
        worlds = {}
        for i, seed, chosen in zip(np.asarray(ids).tolist(), seeds, each, strict=True):
            if seed < 0:
                raise OuroError(f"the seed is {seed}. Give a whole number from 0 up.")
            assert chosen.ranges.design == self.design, "a batch has one design"
            self.builds[i] = chosen.draw(seed)
            worlds[i] = chosen.world

        def reset_shard(shard: Shard, local: Indices, first: int) -> None:
            builds = [self.builds[first + i] for i in local]
            shard.reset(local, builds, [worlds[first + i] for i in local], start)

        self._on_shards(np.sort(ids), reset_shard)

    def command(self, angles: ArrayLike, ids: ArrayLike | None = None, age: float = 0.0) -> None:
        """Give the servos `angles` after their build's latency, less the `age` already spent."""
        ids = self._everyone if ids is None else np.asarray(ids)
        state = self.state
        wait = np.maximum(state.latency_ticks[ids] - round(age / TIMESTEP), 0)
        slots = (state.tick[ids] + wait) % QUEUE_TICKS
        state.queue[ids, slots] = angles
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
        return self._shards[index].body_state(i - self._edges[index])

    def close(self) -> None:
        self._pool.shutdown()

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

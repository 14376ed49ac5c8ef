"""One thread's share of the robots, whichever engine moves them."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ouro_common.arrays import Array, Indices
from ouro_core.body_state import BodyState
from ouro_description.design import Design
from ouro_sim import kernels
from ouro_sim.build import Build, each_of
from ouro_sim.model import TIMESTEP
from ouro_sim.starts import Placement
from ouro_sim.state import RECORD, BatchState
from ouro_sim.world import World

_LONG_AGO = -(10**6)
_FROM_BUILD = tuple(name for name in Build.__annotations__ if name in (RECORD.names or ()))


class Shard(ABC):
    """It has its robots' records and queues of commands. An engine adds their bodies."""

    GROUP = 1  # It steps this many robots in the time of one.

    def __init__(self, design: Design, records: NDArray[Any], queues: Array) -> None:
        self.design, self.state, self.queues = design, BatchState(records), queues

    def place(
        self, ids: Indices, builds: Sequence[Build], worlds: Sequence[World], placed: Placement
    ) -> None:
        """Start these robots anew, at rest."""
        state = self.state
        state.records[ids] = per_world(worlds, _blank)
        for name in _FROM_BUILD:
            getattr(state, name)[ids] = each_of(builds, name)
        springs = [world.leaf_springs.stiffness if world.leaf_springs else 1.0 for world in worlds]
        state.stiffness[ids] *= np.array(springs)[:, None]
        state.latency_ticks[ids] = each_of(builds, "latency_steps") * kernels.TICKS_PER_STEP
        state.stall_current[ids] = self.design.servo_stall_current
        state.latched[ids], state.angles[ids] = placed.latched, placed.angles
        state.commanded[ids] = state.aim[ids] = placed.commanded
        state.base[ids] = np.hstack([placed.position, np.roll(placed.orientation, 1, axis=1)])
        self._place_bodies(ids, builds, worlds, placed)

    @abstractmethod
    def _place_bodies(
        self, ids: Indices, builds: Sequence[Build], worlds: Sequence[World], placed: Placement
    ) -> None: ...

    @abstractmethod
    def advance(self, ids: Indices, ticks: int) -> None:
        """Step these robots, but for those that have diverged."""

    @abstractmethod
    def spin(self, ids: Indices, rates: Array) -> None:
        """Add a rigid roll about y, round the point of the ground under the centre of mass."""

    @abstractmethod
    def body_state(self, i: int) -> BodyState: ...


def per_world(worlds: Sequence[World], function: Callable[[World], Any]) -> NDArray[Any]:
    """Return a row for each world, but call the function only once for each that repeats."""
    distinct = {id(world): world for world in worlds}
    rows = {key: row for row, key in enumerate(distinct)}
    return np.stack([*map(function, distinct.values())])[[rows[id(world)] for world in worlds]]


@lru_cache(maxsize=32)
def _blank(world: World) -> NDArray[Any]:
    """Return what the records of all new robots in a world have in common."""
    record = np.zeros((), RECORD)
    for name, value in world.settings().items():
        record[name] = value
    record["capture_tick"] = record["knock_tick"] = _LONG_AGO
    record["powered"], record["supply"], record["volts"] = True, 1.0, kernels.IDEAL_PACK_VOLTS
    record["charge"] = world.battery.charge if world.battery else 1.0
    cutoff = world.sensor_filters.imu_cutoff_hz if world.sensor_filters else math.inf
    record["imu_blend"] = 1.0 - math.exp(-2.0 * math.pi * cutoff * TIMESTEP)
    return record

"""What the searches for the designed gaits share: trials on the fast engine, and CMA-ES.

Every candidate of a generation meets the same builds, and each generation meets new ones. Their
seeds start at `FIRST_SEED`, far from any that a score uses.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import cmaes
import numpy as np

from ouro_core.backend import CONTROL_PERIOD, Array, Telemetry
from ouro_core.profile import BuildRanges
from ouro_description.body import JOINT_RANGE
from ouro_policy.scoring.overload import WINDOW_STEPS
from ouro_sim.robots import Conditions, Robots
from ouro_sim.terrain import Terrain
from ouro_sim.world import REALISTIC

FIRST_SEED = 10_000_000


def ground(*pieces: dict[str, Any], way: int = 1, **ranges: Any) -> Conditions:
    """Lay pieces in the realistic world, toward the head or, with a `way` of -1, the tail."""
    terrain = Terrain.parse(list(pieces))
    world = replace(REALISTIC, terrain=terrain if way > 0 else terrain.mirrored())
    return Conditions(world, BuildRanges(**ranges))


@cache
def _robots(count: int) -> Robots:
    return Robots(count, engine="fast")


@dataclass
class Trials:
    """A batch of runs. Each record has a row for each control step, and a column for each robot."""

    start: str
    seeds: Sequence[int]
    conditions: Sequence[Conditions]
    places: Array = field(init=False)
    currents: Array = field(init=False)

    def steps(self, seconds: float) -> Iterator[Telemetry]:
        """Yield the robots' readings at each control step, to be answered with `command`."""
        count, steps = len(self.seeds), round(seconds / CONTROL_PERIOD)
        self.robots = robots = _robots(count)
        robots.reset(np.arange(count), self.seeds, self.start, self.conditions)
        self.places, self.currents = np.zeros((2, steps, count))
        first = robots.state.centre[:, 0].copy()
        for step in range(steps):
            yield Telemetry(step * CONTROL_PERIOD, robots.state.reading.copy())
            robots.advance()
            self.places[step] = robots.state.centre[:, 0] - first
            self.currents[step] = robots.mean_current()

    def command(self, angles: Array) -> None:
        self.robots.command(np.clip(angles, *JOINT_RANGE))

    def worst_current(self) -> Array:
        """Return the highest mean current over the stop rule's window."""
        sums = self.currents.cumsum(axis=0)
        return (sums[WINDOW_STEPS:] - sums[:-WINDOW_STEPS]).max(axis=0) / WINDOW_STEPS


def arguments(description: str, generations: int, population: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--generations", type=int, default=generations)
    parser.add_argument("--population", type=int, default=population)
    parser.add_argument("--spread", type=float, default=1.0, help="scales the first steps")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--file", type=Path, help="a .npy to start from, if it exists, and save to")
    return parser


def minimise(
    costs: Callable[[Array, int], tuple[Array, str]],
    first: Array,
    steps: Array,
    args: argparse.Namespace,
    expand: Callable[[Array], Array] = lambda numbers: numbers,
) -> Array:
    """Return the best numbers that CMA-ES finds.

    Args:
        costs: Is given a row of numbers for each candidate, and the first of 1,000 seeds that it
            may use. It returns their costs, and a line to print.
        first: The numbers to start from.
        steps: A row for each direction to search in, as long as a first step in it.
        args: As parsed by `arguments`.
        expand: Turns the numbers that are searched into those that are tried and returned.
    """
    if args.file and args.file.exists():
        first = np.load(args.file)
    search = cmaes.CMA(np.zeros(len(steps)), args.spread, None, 100, args.seed, args.population)
    best = first
    for generation in range(args.generations):
        draws = np.array([search.ask() for _ in range(args.population)])
        seed = FIRST_SEED + 1000 * (1000 * args.seed + generation)
        cost, note = costs(np.array([expand(each) for each in first + draws @ steps]), seed)
        search.tell(list(zip(draws, cost, strict=True)))
        # The mean of the last few generations is steadier than any one that got lucky builds.
        best = best + 0.4 * (first + search.mean @ steps - best)
        print(f"{generation:3d} cost {np.mean(cost):.3f} {note}", flush=True)
        if args.file:
            np.save(args.file, expand(best))
    return expand(best)


def show(name: str, values: Array) -> None:
    """Print constants, ready to paste into the behavior."""
    print(f"{name} = {np.round(values, 2).tolist()}")

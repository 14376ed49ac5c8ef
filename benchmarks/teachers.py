"""Searches for the numbers of our two teachers, and scores them beside those in the source.

The search runs on the fast engine, from a plain guess. The score is MuJoCo's, on other builds.

    python benchmarks/teachers.py roll crawl [--builds 30] [--seed 0]
"""

import argparse
from contextlib import closing
from dataclasses import replace

import numpy as np

from ouro_policy.environments.episodes import Episodes
from ouro_policy.learning.search import search
from ouro_policy.tasks import crawl, roll
from ouro_policy.tasks.gaits import STRIDES, Teacher
from ouro_policy.tasks.task import Task, steps_of
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC

AMPERES = 2.1
CONDITIONS = Conditions(REALISTIC)
# Each has a task, a family, the numbers in the source, and the search's generations and builds.
TEACHERS = {
    "roll": (replace(roll.TASK, reward=roll.training_reward), roll.OVALS, roll.OVAL, 24, 4),
    "crawl": (crawl.TASK, STRIDES, crawl.STRIDE, 170, 2),
}


def score(task: Task, teacher: Teacher, builds: int) -> str:
    episodes = Episodes(task, builds)
    with closing(episodes.robots):
        episodes.reset(range(builds), range(builds), CONDITIONS)
        steps = [
            episodes.step(teacher(episodes.frames.observations())).step
            for _ in range(steps_of(task))
        ]
    return f"{episodes.meter.distance.mean():.2f} m at {np.mean([s.current for s in steps]):.2f} A"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="+", choices=TEACHERS)
    parser.add_argument("--builds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in args.tasks:
        task, family, ours, generations, builds = TEACHERS[name]
        found = search(
            family, task, CONDITIONS, generations, args.seed, builds=builds, amperes=AMPERES
        )
        print(f"{name}: {found.round(3).tolist()}")
        for label, numbers in (("found", found), ("in the source", ours)):
            print(f"  {label}: {score(task, family.teacher(numbers), args.builds)}", flush=True)


if __name__ == "__main__":
    main()

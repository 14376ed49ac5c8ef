"""Whether the check of marker files agrees with the simulator.

    python benchmarks/ik_playback.py [--motions N] [--seed S]

Each motion rises from lying flat into a random shape in 2 s, and is commanded whatever the verdict.
A run fails if the body ever tilts by 0.25 rad from the file, or a joint is 0.25 rad from it.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from ouro_common.errors import OuroError
from ouro_description.design import PUBLISHED
from ouro_description.statics import Statics
from ouro_ik.robot.playback import Playback
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from ik.marker_motions import rise_unchecked, rising, save_motion

FAILURE = 0.25  # rad


def random_shape(random: np.random.Generator) -> tuple[np.ndarray, int | None]:
    """Return a raised head, a raised tail, both, a wave or a hump, and its link on the floor."""
    shape, joints = random.uniform(-0.6, 1.4, 8) * random.uniform(0.3, 1), np.arange(8)
    link = int(random.integers(1, 7))
    match random.integers(5):
        case 0:
            return np.where(joints == link, np.abs(shape), shape * (joints > link)), 0
        case 1:
            return np.where(joints == link, np.abs(shape), shape * (joints < link)), 8
        case 2:
            link = int(random.integers(3, 6))
            return np.abs(shape) * (np.abs(joints - link + 0.5) > 1), link
        case 3:
            phases = random.random() + joints / random.uniform(4, 8)
            return random.uniform(0.2, 0.9) * np.sin(2 * np.pi * phases), None
    width, hump = random.integers(1, 4), np.zeros(8)
    hump[random.integers(8 - 2 * width) + width * np.arange(3)] = 1, -2, 1
    return random.uniform(0.2, 0.6) * hump, 0


def is_accepted(shape: np.ndarray, floor_link: int | None) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        try:
            path = save_motion(Path(folder, "motion.trc"), rising(shape), floor_link)
            Playback(path).check(Statics(PUBLISHED))
        except OuroError:
            return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--motions", type=int, default=200)
    parser.add_argument("--seed", type=int, default=20_000)
    args = parser.parse_args()
    random, totals, failures = np.random.default_rng(args.seed), Counter(), Counter()
    for seed in range(args.seed, args.seed + args.motions):
        shape, floor_link = random_shape(random)
        verdict = "accepted" if is_accepted(shape, floor_link) else "refused"
        totals[verdict] += 1
        for randomize in (False, True):
            sim = SimBackend(seed, "flat", Conditions(randomize=randomize))
            failures[verdict, randomize] += max(rise_unchecked(sim, shape, floor_link)) > FAILURE
    for verdict, count in totals.items():
        print(
            f"{verdict}: {count}, of which {failures[verdict, False]} fail on the nominal build "
            f"and {failures[verdict, True]} on a random one"
        )


if __name__ == "__main__":
    main()

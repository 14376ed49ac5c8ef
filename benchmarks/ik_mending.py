"""How many faults that are put into a sound trial are mended, and what sound trials lose.

python benchmarks/ik_mending.py [MODEL TRIAL]
"""

import logging
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import ouro_ik
from ouro_ik import Markers, Matching, Skeleton
from ouro_ik.solving.matching import match
from ouro_ik.trials.labels import mirror_pairs

ROOT = Path(__file__).parents[1]
SEED = 200
FRAMES = 120
TRIES = 20
JUMPS = (0.05, 0.08, 0.15, 0.5)  # m
FAULTS = (
    "neighbours swapped throughout",
    "left and right swapped throughout",
    "neighbours swapped for a while",
    "neighbours swapped between gaps",
    "jump for one frame",
    "jump for a while",
    "jump to the end",
    "jump between gaps",
)


def spoiled(
    sound: Markers, columns: list[int], fault: str, random: np.random.Generator
) -> tuple[np.ndarray, float]:
    """Return the positions with a fault at a random marker and time, and the size of a jump."""
    points, marker = sound.positions.copy(), random.choice(columns)
    start = 0 if "throughout" in fault else random.integers(5, 70)
    stop = start + (1 if "one frame" in fault else random.integers(8, 45))
    stop = FRAMES if "throughout" in fault or "end" in fault else stop
    moved, size = [marker], 0.0
    if "left" in fault:
        sides = mirror_pairs({c: sound.labels[c].rpartition(":")[2] for c in columns})
        moved = [marker := random.choice(list(sides)), sides[marker]]
    elif "swapped" in fault:
        apart = np.nanmean(np.linalg.norm(points[:, columns] - points[:, [marker]], axis=2), axis=0)
        moved.append(columns[np.argsort(apart)[random.integers(1, 4)]])
    else:
        way, size = random.normal(size=3), float(random.choice(JUMPS))
        points[start:stop, marker] += size * way / np.linalg.norm(way)
    points[start:stop, moved] = points[start:stop, moved[::-1]]
    if "gaps" in fault:
        points[np.ix_([*range(start - 3, start), *range(stop, stop + 3)], moved)] = np.nan
    return points, size


def false_findings(skeleton: Skeleton, trial: Markers, random: np.random.Generator) -> list[int]:
    """Count the repairs at lower rates, with noise added, and with gaps cut out."""
    counts = []
    for step in (1, 2, 4):
        for noise in (0.0, 0.003, 0.01):
            points = trial[::step].positions + random.normal(
                0, noise, trial[::step].positions.shape
            )
            for _ in range(20):
                start = random.integers(len(points))
                points[start : start + 20 // step, random.integers(points.shape[1])] = np.nan
            counts.append(
                len(ouro_ik.solve(skeleton, replace(trial[::step], positions=points)).repairs)
            )
    return counts


def main() -> None:
    logging.getLogger("ouro").setLevel(logging.ERROR)
    paths = sys.argv[1:] or [ROOT / "examples/ik/body.skel", ROOT / "examples/ik/walk.c3d"]
    skeleton, trial = ouro_ik.load_skeleton(paths[0]), ouro_ik.load_markers(paths[1])
    random, sound = np.random.default_rng(SEED), trial[:FRAMES]
    paired = match(skeleton, sound, Matching())
    columns = [c for c in paired.columns.values() if sound.visible[:, c].mean() > 0.9]
    print("False repairs at 3 rates and 3 noises:", false_findings(skeleton, trial, random))
    for fault in FAULTS:
        missed = Counter[float]()
        for _ in range(TRIES):
            points, size = spoiled(sound, columns, fault, random)
            targets = ouro_ik.solve(skeleton, replace(sound, positions=points)).targets
            missed[size] += bool((np.abs(targets - paired.positions) > 1e-9).any())
        sizes = ", ".join(f"{n} of {100 * size:g} cm" for size, n in missed.items() if n and size)
        print(f"{fault}: no wrong sample left in {TRIES - missed.total()} of {TRIES}", sizes)


if __name__ == "__main__":
    main()

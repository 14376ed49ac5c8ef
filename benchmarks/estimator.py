"""The estimator against the truth: through crawl, bite and roll, over the course, and in a flip.

    python benchmarks/estimator.py [CASE ...] [--builds N] [--seed S] [--world NAME] [--engine NAME]

A joint error is the RMS over joints and time, averaged over builds. The baseline takes the newest
command as the pose. Places are those of the centre of mass. On the course and at the wall, `drive`
goes to a goal at 3 m by this estimate.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ouro_common import rotations
from ouro_core.body_state import BodyState
from ouro_core.control import ControlLoop
from ouro_core.footprint import footprint
from ouro_core.supervisor import Supervisor
from ouro_description.kinematics import body_centre
from ouro_estimation.estimator import ShapeEstimator
from ouro_policy.repertoire import Repertoire
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions, Robots
from ouro_sim.world import load_terrain, load_world

MOVED = 0.05  # m; a shorter distance has no meaningful relative error
GOAL = 3.0


class Moment(NamedTuple):
    stage: str
    command: np.ndarray
    truth: BodyState
    estimate: BodyState


Run = list[Moment]
estimating = {"seconds": 0.0, "samples": 0}


def perform(sim: SimBackend, name: str) -> Run:
    estimator, run = ShapeEstimator(), []
    supervisor = Supervisor(sim, on_applied=lambda c: estimator.command(c.answers or 0.0, c.angles))
    loop, behavior = ControlLoop(supervisor), Repertoire().create(name)
    loop.start(behavior, seconds=120)
    if name == "drive":
        behavior.go_to(GOAL, 0.0)
    stage, command = "", np.zeros(8)
    while not (loop.ending or getattr(behavior, "outcome", None) or stage == "open"):
        for sample in loop.tick():
            began = time.process_time()
            estimator.update(sample)
            estimating["seconds"] += time.process_time() - began
            estimating["samples"] += 1
        if loop.command is not None:
            stage, estimate = getattr(behavior, "stage", ""), estimator.state()
            run.append(Moment(stage, command, sim.truth(), estimate))
            command = loop.command
            if name == "drive":
                behavior.locate(footprint(estimate))
    return run


def centres(moments: Run) -> np.ndarray:
    """Return x, y and z, of the truth and then the estimate, at each moment."""
    bodies = [each for moment in moments for each in moment[2:]]
    turns, places = (np.array([getattr(b, n) for b in bodies]) for n in ("orientation", "position"))
    places += rotations.rotate(turns, body_centre([each.angles for each in bodies]))
    return places.reshape(-1, 2, 3)


def joint_errors(moments: Run) -> np.ndarray:
    misses = [(m.command - m.truth.angles, m.estimate.angles - m.truth.angles) for m in moments]
    return np.degrees(np.sqrt(np.square(misses).mean(axis=(0, 2))))


def spread(errors: Any, bound: float, unit: str) -> str:
    errors = np.abs(errors)
    within = f"{np.sum(errors <= bound)} of {len(errors)} within {bound:g}"
    return f"median {np.median(errors):.1f} {unit}, worst {errors.max():.1f}, {within}"


def report_act(runs: list[Run]) -> None:
    for stage in ("crawl", "bite", "roll"):
        parts = [part for run in runs if (part := [m for m in run if m.stage == stage])]
        baseline, ours = np.mean([joint_errors(part) for part in parts], axis=0)
        speeds = [
            np.diff([footprint(b).forward_speed for b in m[2:]]) for p in parts for m in p[::5]
        ]
        print(f"  {stage}: joints {ours:.1f}° (commands {baseline:.1f}°), ", end="")
        print(f"speed {np.abs(speeds).mean():.3f} m/s")
        truth, estimate = np.transpose(
            [np.diff(centres([p[0], p[-1]])[..., 0].T)[:, 0] for p in parts]
        )
        if stage != "bite":
            moved = np.abs(truth) > MOVED
            print("    distance:", spread(100 * (estimate[moved] / truth[moved] - 1), 5, "%"))
    print(
        "  floor's height:",
        spread([1000 * run[-1].estimate.floor_height for run in runs], 20, "mm"),
    )


def report_trip(runs: list[Run]) -> None:
    paths = [centres([*run[::5], run[-1]]) for run in runs]
    truth, errors = np.array([(path[-1, 0], path[-1, 1] - path[-1, 0]) for path in paths]).swapaxes(
        0, 1
    )
    print(f"  went {np.median(truth[:, 0]):.2f} m, and rose to {np.median(truth[:, 2]):.3f} m")
    print("  x at the end:", spread(100 * errors[:, 0], 15, "cm"))
    if np.median(truth[:, 0]) > 1:
        print("  as a share of the distance:", spread(100 * errors[:, 0] / truth[:, 0], 5, "%"))
    print("  height at the end:", spread(1000 * errors[:, 2], 20, "mm"))
    along = [1000 * np.abs(path[:, 1, 2] - path[:, 0, 2]) for path in paths]
    print("  height, RMS on the way:", spread([np.sqrt(np.mean(e**2)) for e in along], 20, "mm"))
    print("  height, worst on the way:", spread([e.max() for e in along], 20, "mm"))
    aligned = [abs(run[-1].truth.orientation @ run[-1].estimate.orientation) for run in runs]
    print(
        "  tail's turn at the end:",
        spread(np.degrees(2 * np.arccos(np.minimum(aligned, 1))), 20, "°"),
    )
    print(f"  joints {np.mean([joint_errors(run)[1] for run in runs]):.1f}°")


CASES: dict[str, tuple[str, str, str, Callable[[list[Run]], None]]] = {
    "act": ("act", "flat", "reference", report_act),
    "course": ("drive", "wheel", "course", report_trip),
    "wall": ("drive", "wheel", "wall", report_trip),
    "flip": ("flip", "back", "reference", report_trip),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--builds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=30_000)
    parser.add_argument("--world", default="realistic")
    parser.add_argument("--engine", default="mujoco")
    args = parser.parse_args()
    for case in args.cases:
        behavior, start, terrain, report = CASES[case]
        conditions = Conditions(replace(load_world(args.world), terrain=load_terrain(terrain)))
        among, seeds = (Robots(1, engine=args.engine), 0), range(args.seed, args.seed + args.builds)
        print(case)
        report([perform(SimBackend(seed, start, conditions, among), behavior) for seed in seeds])
    print(f"{1e4 * estimating['seconds'] / estimating['samples']:.1f} % of one core")


if __name__ == "__main__":
    main()

"""The shape estimator against the simulator's truth, through crawl, bite and roll.

    python benchmarks/ik_estimator.py [--builds N] [--seed S] [--world NAME]

A joint error is the RMS over joints and time, averaged over builds. The baseline takes the newest
command as the pose. Distances are those of the centre of mass, along x.
"""

import argparse
import time
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from ouro_common import rotations
from ouro_core.body_state import BodyState
from ouro_core.control import Pilot, Stopped
from ouro_core.supervisor import Supervisor
from ouro_description import kinematics
from ouro_estimation.estimator import ShapeEstimator
from ouro_policy.behaviors.act import Act
from ouro_policy.repertoire import Repertoire
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from ouro_sim.world import load_world

STAGES = ("crawl", "bite", "roll")
MOVED = 0.05  # m; a shorter distance has no meaningful relative error


@dataclass
class Run:
    stages: list[str] = field(default_factory=list)
    squares: list[tuple[float, float]] = field(default_factory=list)  # baseline, estimate
    places: list[tuple[float, float]] = field(default_factory=list)  # truth, estimate
    cpu_seconds: float = 0.0

    def errors(self, *stages: str) -> np.ndarray | None:
        chosen = np.isin(self.stages, stages)
        return np.sqrt(np.array(self.squares)[chosen].mean(axis=0)) if chosen.any() else None

    def distances(self, stage: str) -> np.ndarray:
        places = np.array(self.places)[np.equal(self.stages, stage)]
        return places[-1] - places[0] if len(places) else np.zeros(2)


def centre_x(state: BodyState) -> float:
    centre = rotations.matrix(state.orientation) @ kinematics.body_centre(state.angles)
    return float(state.position[0] + centre[0])


def perform(sim: SimBackend, repertoire: Repertoire) -> Run:
    supervisor, estimator, act, run = (
        Supervisor(sim),
        ShapeEstimator(),
        Act(repertoire.create),
        Run(),
    )
    pilot, command, samples = Pilot(act), np.zeros(8), [sim.newest_sample()]
    supervisor.rules.observe(samples[0])
    supervisor.enable()
    with suppress(Stopped):
        while act.stage != "open":
            for sample in samples:
                began = time.process_time()
                estimator.update(sample)
                run.cpu_seconds += time.process_time() - began
                if (angles := pilot.step(sample)) is None:
                    continue
                truth, estimate = sim.truth(), estimator.state()
                baseline, ours = (
                    np.mean((q - truth.angles) ** 2) for q in (command, estimate.angles)
                )
                run.stages.append(act.stage)
                run.squares.append((baseline, ours))
                run.places.append((centre_x(truth), centre_x(estimate)))
                supervisor.command("policy", angles, sample.time)
                estimator.command(sample.time, supervisor.angles)
                command = angles
            samples = supervisor.poll()
    run.cpu_seconds /= sim.now()
    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=30_000)
    parser.add_argument("--world", default="reference")
    args = parser.parse_args()
    conditions, repertoire = Conditions(load_world(args.world)), Repertoire()
    seeds = range(args.seed, args.seed + args.builds)
    runs = [perform(SimBackend(seed, "flat", conditions), repertoire) for seed in seeds]

    for name, stages in {**{stage: [stage] for stage in STAGES}, "all": STAGES}.items():
        errors = np.degrees([e for run in runs if (e := run.errors(*stages)) is not None])
        baseline, ours = errors.mean(axis=0)
        print(
            f"{name}, {len(errors)} builds: commands {baseline:.1f}°, estimate {ours:.1f}°, ratio "
            f"{ours / baseline:.2f}, worst build's ratio {(errors[:, 1] / errors[:, 0]).max():.2f}"
        )
    for stage in ("crawl", "roll"):
        truth, estimate = np.transpose([run.distances(stage) for run in runs])
        moved = np.abs(truth) > MOVED
        shares = 100 * np.abs(estimate[moved] / truth[moved] - 1)
        print(
            f"{stage} distance, {moved.sum()} builds, mean {truth[moved].mean():.2f} m: "
            f"median error {np.median(shares):.1f} %, worst {shares.max():.1f} %, "
            f"{np.sum(shares <= 10)} within 10 %"
        )
    print(f"{100 * np.mean([run.cpu_seconds for run in runs]):.1f} % of one core")


if __name__ == "__main__":
    main()

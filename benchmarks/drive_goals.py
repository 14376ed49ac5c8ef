"""How near `drive` comes to a goal by the estimator alone, and how true `ground/odom`'s speed is.

Each build goes to one random point: up to 3 m away as a wheel, and up to 0.6 m as a strap.
"""

import argparse

import numpy as np

from ouro_core.backend import Command
from ouro_core.control import ControlLoop
from ouro_core.footprint import Footprint, footprint
from ouro_core.supervisor import Supervisor
from ouro_estimation.estimator import ShapeEstimator
from ouro_policy.repertoire import Repertoire
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions

FARTHEST = {"wheel": 3.0, "flat": 0.6}


def go(seed: int, start: str, world: str) -> tuple[bool, float, float, float, float]:
    """Whether it arrived, its miss, the miss allowed, and the speed's mean and RMS error."""
    sim, estimator = SimBackend(seed, start, Conditions.load(world)), ShapeEstimator()

    def tell_estimator(command: Command) -> None:
        estimator.command(command.answers or 0.0, command.angles)

    loop = ControlLoop(Supervisor(sim, on_applied=tell_estimator))
    drive = Repertoire().create("drive")
    goal = np.random.default_rng([seed, 4]).uniform(-1, 1) * FARTHEST[start]
    loop.start(drive, seconds=60)
    drive.go_to(goal, 0.0)
    place, speed_errors = Footprint(), []
    while not (drive.outcome or loop.ending):
        for sample in loop.tick():
            estimator.update(sample)
        if loop.command is not None:
            drive.locate(place := footprint(estimator.state(), place.heading))
            speed_errors.append(place.forward_speed - footprint(sim.truth()).forward_speed)
    return (
        bool(drive.outcome and drive.outcome.succeeded),
        abs(sim.distance() - goal),
        max(0.1, 0.05 * abs(goal)),
        np.abs(speed_errors).mean(),
        np.sqrt(np.square(speed_errors).mean()),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--builds", type=int, default=30)
    parser.add_argument("--seed", type=int, default=3000)
    parser.add_argument("--world", default="realistic")
    args = parser.parse_args()
    for start in FARTHEST:
        runs = [go(args.seed + build, start, args.world) for build in range(args.builds)]
        arrived, miss, allowed, mean, rms = np.transpose(runs)
        print(
            f"{start}: {arrived.sum():.0f} of {args.builds} arrived, {np.sum(miss <= allowed)} "
            f"within 10 cm or 5 %; miss {miss.mean():.3f} m, at worst {miss.max():.3f} m; speed "
            f"error {mean.mean():.3f} m/s, RMS {rms.mean():.3f}, worst build {mean.max():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()

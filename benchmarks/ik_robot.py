"""How near the IK controller brings the simulated head to targets that it plans to reach.

    python benchmarks/ik_robot.py [--targets N] [--seed S]

Each target is drawn evenly over the space in front of and above the robot, and kept if the
planner accepts it. The controller sees only the estimate of the shape.
The error is the true tip's mean distance over the last 2 s of 8.
"""

import argparse
from collections.abc import Iterator

import numpy as np

from ouro_common import rotations
from ouro_core.control import control_due
from ouro_core.supervisor import Supervisor
from ouro_description import statics
from ouro_description.design import PUBLISHED
from ouro_estimation.estimator import ShapeEstimator
from ouro_ik.robot.controller import REACHED, Controller
from ouro_ik.robot.strap import StrapPlanner
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions

SECONDS = 8.0


def reachable_targets(seed: int) -> Iterator[np.ndarray]:
    random, planner = np.random.default_rng(seed), StrapPlanner(statics.Statics(PUBLISHED))
    while True:
        target = complex(random.uniform(0, 0.45), random.uniform(0, 0.35))
        if abs(planner.plan(target, np.zeros(8)).tip - target) < REACHED:
            yield np.array([target.real, 0.0, target.imag])


def true_tip(sim: SimBackend) -> np.ndarray:
    state = sim.truth()
    tip = statics.knuckles(state.angles)[-1]
    return state.position + rotations.matrix(state.orientation) @ [tip.real, 0.0, tip.imag]


def tip_error(sim: SimBackend, controller: Controller, target: np.ndarray) -> float:
    supervisor, estimator = Supervisor(sim), ShapeEstimator()
    supervisor.rules.observe(sim.newest_sample())
    supervisor.enable()
    controller.restart()
    target = target + sim.truth().position
    controller.aim(target)
    errors, stepped_at = [], -np.inf
    while sim.now() < SECONDS:
        for sample in supervisor.poll():
            estimator.update(sample)
            if control_due(sample.time, stepped_at):
                stepped_at = sample.time
                angles = controller.step(sample.time, estimator.state(), sample.latched)
                supervisor.command("ik", angles, sample.time)
                estimator.command(sample.time, supervisor.angles)
                errors.append(np.linalg.norm(true_tip(sim) - target))
    return float(np.mean(errors[-100:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--targets", type=int, default=30)
    parser.add_argument("--seed", type=int, default=20_000)
    args = parser.parse_args()
    controller = Controller()
    for name, randomize in (("nominal build", False), ("random builds", True)):
        conditions = Conditions(randomize=randomize)
        sims = (SimBackend(args.seed + i, "flat", conditions) for i in range(args.targets))
        trials = zip(sims, reachable_targets(args.seed), strict=False)
        errors = 1000 * np.array([tip_error(sim, controller, target) for sim, target in trials])
        print(
            f"{name}: median {np.median(errors):.1f} mm, worst {errors.max():.1f} mm, "
            f"{np.sum(errors <= 15)} of {len(errors)} within 15 mm",
            flush=True,
        )


if __name__ == "__main__":
    main()

"""Search for the poses of `flip`: flat after one try, never latched, on little current."""

import numpy as np
from searching import Trials, arguments, ground, minimise, show

from ouro_core.backend import HEAD_ACCEL, MID_ACCEL, Array
from ouro_description.body import GRAVITY, JOINT_COUNT, JOINT_RANGE
from ouro_policy.behaviors.flip import MOTION_SECONDS, POSES, somersault

BUILDS = 8
EASY_AMPERES = 2.4


def costs(candidates: Array, seed: int) -> tuple[Array, str]:
    poses = np.repeat(candidates.reshape(-1, *POSES.shape).clip(*JOINT_RANGE), BUILDS, axis=0)
    seeds = [seed + build for build in range(BUILDS)] * len(candidates)
    hard = ground(stall=(0.65, 0.9), friction=(0.8, 1.1))  # These cannot drag their tail out.
    trials = Trials("back", seeds, [ground(), hard] * (len(seeds) // 2))
    latched, highest = np.zeros(len(seeds), bool), np.full(len(seeds), -1.0)
    up = highest.copy()
    for sample in trials.steps(MOTION_SECONDS + 0.4):
        trials.command(somersault(sample.time, poses))
        latched |= trials.robots.state.latched
        felt = (sample.reading[:, MID_ACCEL] + sample.reading[:, HEAD_ACCEL])[:, 2] / (2 * GRAVITY)
        up += 0.15 * (felt.clip(-1, 1) - up)
        highest = np.maximum(highest, up)
    bend, amperes = np.abs(trials.robots.state.angles).max(axis=1), trials.worst_current()
    is_over = (up > 0.7) & ~latched & (bend < 0.5)
    cost = (
        ~is_over
        + 0.2 * bend
        - 0.3 * highest
        + 0.1 * amperes
        + np.maximum(amperes - EASY_AMPERES, 0)
    )
    beyond = np.abs(candidates - candidates.clip(*JOINT_RANGE)).mean(axis=1)
    note = f"over {is_over.mean():.2f} latched {latched.mean():.2f} {amperes.mean():.2f} A"
    return cost.reshape(-1, BUILDS).mean(axis=1) + beyond, note


if __name__ == "__main__":
    parser = arguments(__doc__, 30, 32)
    parser.add_argument("--fold", choices=("head", "tail"), help="start afresh, folding this end")
    args, first = parser.parse_args(), POSES
    if args.fold:
        # A hairpin that runs the length of the body lays it down again the other way up.
        places = np.linspace(0.5, JOINT_COUNT - 1.5, len(POSES))[
            :: -1 if args.fold == "head" else 1
        ]
        first = -1.1 * np.clip(2.1 - np.abs(np.subtract.outer(places, range(JOINT_COUNT))), 0, 1)
    best = minimise(costs, first.ravel(), 0.25 * np.eye(POSES.size), args)
    show("POSES", best.reshape(POSES.shape).clip(*JOINT_RANGE))

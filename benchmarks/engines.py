"""The fast engine beside MuJoCo, on the same builds: how well they agree, and the time of a step.

    python benchmarks/engines.py [MOTION:WORLD ...] [--builds N] [--seed S] [--robot FILE]

Each motion runs for 8 s with no supervisor. Distances and currents are means over the builds. The
± is the standard error of their difference, as a rolling wheel's path is chaotic.
"""

import argparse
import time
from collections.abc import Callable
from contextlib import closing

import numpy as np

from ouro_core.backend import CONTROL_PERIOD
from ouro_policy.behaviors import scripts
from ouro_policy.observation import FrameStack, published_frame
from ouro_policy.policy import SHIPPED, Policy
from ouro_sim.robots import Conditions, Robots

STEPS = 400
CASES = [
    *((motion, "flat", "reference") for motion in ("wave", "crawl", "bite")),
    ("roll", "wheel", "reference"),
    *((motion, "flat", "realistic") for motion in ("wave", "cobra", "identify", "crawl", "bite")),
    ("wave", "back", "realistic"),
    *(("roll", "wheel", world) for world in ("realistic", "sill", "rug", "ramp", "step-down")),
    ("roll", "wheel", "wall"),
    *(("crawl", "flat", world) for world in ("sill", "step", "steep-ramp")),
]


def controller(motion: str, robots: Robots) -> Callable[[int], np.ndarray]:
    if not (file := SHIPPED / f"{motion}.npz").exists():
        return lambda step: getattr(scripts, motion)(step * CONTROL_PERIOD)
    policy, frames = Policy.load(file), FrameStack(robots.count, published_frame, {})
    frames.restart(robots.state.reading)
    action = np.zeros((robots.count, 8))

    def act(step: int) -> np.ndarray:
        if step:
            frames.push(robots.state.reading, action)
        action[:] = policy.act(frames.observations())
        return policy.centre + policy.scale * action

    return act


def run(engine: str, motion: str, start: str, conditions: Conditions, seeds: range) -> np.ndarray:
    """Return each build's distance, current, latch at the end, and CPU time of a step."""
    with closing(Robots(len(seeds), 1, conditions.ranges.design, engine)) as robots:
        robots.reset(range(len(seeds)), seeds, start, conditions)
        state, act, current, seconds = robots.state, controller(motion, robots), 0.0, 0.0
        first = state.centre[:, 0].copy()
        for step in range(STEPS):
            robots.command(act(step))
            began = time.process_time()
            robots.advance()
            seconds += time.process_time() - began
            current += robots.mean_current() / STEPS
    each = np.full(len(seeds), seconds / STEPS / len(seeds))
    return np.array([state.centre[:, 0] - first, current, state.latched, each])


def report(case: tuple[str, str, str], fast: np.ndarray, peer: np.ndarray) -> None:
    ours, theirs = fast.mean(axis=1), peer.mean(axis=1)
    errors = (fast - peer).std(axis=1, ddof=1) / np.sqrt(fast.shape[1])
    line = f"{' '.join(case):24}"
    for row, unit in enumerate("mA"):
        line += f"{ours[row]:7.3f} and {theirs[row]:6.3f} {unit}"
        off, error = 100 * np.array([ours[row] - theirs[row], errors[row]]) / abs(theirs[row])
        line += f" ({off:+5.1f} ±{error:4.1f} %)" if abs(theirs[row]) > 0.05 else " " * 16
    line += f"  latched {ours[2]:4.0%} and {theirs[2]:4.0%}"
    print(f"{line}{1e6 * ours[3]:5.1f} µs, {theirs[3] / ours[3]:3.0f} times as fast", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="such as roll:sill; all by default")
    parser.add_argument("--builds", type=int, default=24)
    parser.add_argument("--seed", type=int, default=70_000)
    parser.add_argument("--robot")
    args = parser.parse_args()
    seeds = range(args.seed, args.seed + args.builds)
    for motion, start, world in CASES:
        if args.cases and f"{motion}:{world}" not in args.cases:
            continue
        setup = motion, start, Conditions.load(world, args.robot), seeds
        report((motion, start, world), run("fast", *setup), run("mujoco", *setup))


if __name__ == "__main__":
    main()

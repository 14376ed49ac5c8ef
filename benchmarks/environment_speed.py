"""The Gymnasium environment on the fast engine beside MuJoCo, with observation, reward and resets.

Both get random actions, on all cores, and are timed by the clock in turns. MuJoCo's environment may
be that of another checkout:

    git worktree add /tmp/peer bc7bd55
    python benchmarks/environment_speed.py --peer /tmp/peer
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
TASKS = ("roll", ROOT / "benchmarks/tasks/bridge.py")
FAST_ROBOTS = (64, 512, 2048)
PEER_ROBOTS = (32, 96)  # The faster of these counts.
STEPS = 200  # An episode of training lasts this long, so one reset is timed with them.


def steps_per_second(robots: int, **options: Any) -> float:
    env = gymnasium.make_vec("ouro_policy:Ouro-v0", robots, world="realistic", **options)
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (STEPS, robots, 8))
    env.reset(seed=0)
    env.step(actions[0])  # This loads the compiled code.
    began = time.perf_counter()
    env.reset(seed=1)
    for action in actions:
        env.step(action)
    seconds = time.perf_counter() - began
    env.close()
    return STEPS * robots / seconds


def measure(checkout: Path, counts: tuple[int, ...], **options: str) -> list[float]:
    packages = os.pathsep.join(str(path) for path in checkout.glob("ouro_*/"))
    command = [sys.executable, __file__, "--one", json.dumps([counts, options])]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": packages}))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", type=Path, default=ROOT)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--one", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        print([steps_per_second(robots, **args.one[1]) for robots in args.one[0]])
        return
    for task in map(str, args.rounds * TASKS):
        peer = max(measure(args.peer.resolve(), PEER_ROBOTS, task=task))
        ours = measure(ROOT, FAST_ROBOTS, task=task, engine="fast")
        cells = zip(FAST_ROBOTS, ours, strict=True)
        line = "; ".join(f"{n} robots {each:,.0f} ({each / peer:.0f} ×)" for n, each in cells)
        print(f"{Path(task).stem}: MuJoCo {peer:,.0f} steps/s; {line}", flush=True)


if __name__ == "__main__":
    main()

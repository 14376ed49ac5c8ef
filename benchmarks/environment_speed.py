"""The Gymnasium environment on the fast engine beside MuJoCo, with observation, reward and resets.

Both are driven by random actions on one thread, and timed by the CPU time that they take.
"""

import time
from pathlib import Path

import gymnasium
import numpy as np

ROOT = Path(__file__).resolve().parents[1]
TASKS = ("roll", ROOT / "benchmarks/tasks/bridge.py", ROOT / "examples/rear.py")
ROBOTS = {"fast": 512, "mujoco": 32}
STEPS = 200  # An episode of training lasts this long, so one reset is timed with them.


def steps_per_second(task: str | Path, engine: str) -> float:
    options = {"task": task, "world": "realistic", "threads": 1, "engine": engine}
    env = gymnasium.make_vec("ouro_policy:Ouro-v0", ROBOTS[engine], **options)
    actions = np.random.default_rng(0).uniform(-0.3, 0.3, (STEPS, ROBOTS[engine], 8))
    env.reset(seed=0)  # This loads the compiled code.
    began = time.process_time()
    env.reset(seed=1)
    for action in actions:
        env.step(action)
    seconds = time.process_time() - began
    env.close()
    return STEPS * ROBOTS[engine] / seconds


def main() -> None:
    for task in TASKS:
        fast, peer = (steps_per_second(task, engine) for engine in ROBOTS)
        print(f"{Path(task).stem:8}{fast:9,.0f} steps/s, {fast / peer:.0f} × MuJoCo's {peer:,.0f}")


if __name__ == "__main__":
    main()

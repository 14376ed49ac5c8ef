"""Trains the manual's `examples/rear.py`, and measures how near its head comes to each height.

An error is the mean over the last 2 s of an episode, on unseen builds in the realistic world.
"""

import tempfile
import time
from pathlib import Path

import gymnasium
import numpy as np

from ouro_bringup.cli import main as ouro
from ouro_common.rotations import matrix
from ouro_description.kinematics import knuckles
from ouro_policy import Policy

TASK = Path(__file__).resolve().parents[1] / "examples" / "rear.py"
BUILDS = 50
FIRST_SEED = 6000
STEPS = 300
SETTLED_STEPS = 100


def head_heights(info: dict[str, np.ndarray]) -> np.ndarray:
    poses = zip(info["position"], info["orientation"], info["angles"], strict=True)
    return np.array([at[2] + matrix(turn)[2] @ knuckles(bend)[-1] for at, turn, bend in poses])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        began = time.monotonic()
        ouro(["train", str(TASK), "--out", folder])
        print(f"Trained in {time.monotonic() - began:.0f} s")
        policy = Policy.load(Path(folder))
    env = gymnasium.make_vec("ouro_policy:Ouro-v0", BUILDS, task=TASK, world="realistic")
    for height in (0.04, 0.08, 0.12):
        observations, _ = env.reset(seed=FIRST_SEED, options={"goal": {"height": height}})
        misses = []
        for _ in range(STEPS):
            observations, *_, info = env.step(policy.act(observations))
            misses.append(np.abs(head_heights(info) - height))
        errors = 1000 * np.mean(misses[-SETTLED_STEPS:], axis=0)
        print(f"{height} m: off by {errors.mean():.1f} mm on average, {errors.max():.1f} at worst")


if __name__ == "__main__":
    main()

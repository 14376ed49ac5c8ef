"""`sim_roll` as launched, beside the Gymnasium environment on the same builds."""

import json
import statistics
import subprocess
import sys
import time

import gymnasium

from ouro_policy import Policy

SEEDS = range(10)
LAUNCH = (sys.executable, "-m", "ouro_bringup", "launch", "sim_roll", "namespace:=benchmark")


def launched(*settings: str) -> dict[str, float]:
    command = [*LAUNCH, "duration:=8", *settings, "--json"]
    began, rolling_after = time.monotonic(), None
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        for line in run.stderr:
            if rolling_after is None and b"Servos active" in line:
                rolling_after = time.monotonic() - began
        return json.load(run.stdout) | {"rolling_after": rolling_after}


def in_the_environment() -> float:
    env = gymnasium.make_vec("ouro_policy:Ouro-v0", len(SEEDS), world="realistic")
    policy, (observations, _) = Policy.load("roll"), env.reset(seed=SEEDS[0])
    for _ in range(400):
        observations, *_, info = env.step(policy.act(observations))
    return float(info["distance"].mean())


def main() -> None:
    runs = [launched(f"seed:={seed}") for seed in SEEDS]
    distance, peer = statistics.mean(run["distance"] for run in runs), in_the_environment()
    print(f"Distance: {distance:.2f} m, {distance / peer:.3f} × the environment's {peer:.2f} m")
    print(f"Rolling after {max(run['rolling_after'] for run in runs):.1f} s at the latest")
    print(f"8 s took {max(run['wall_seconds'] for run in runs):.2f} s at the most")
    lock_step = launched("speed:=0", "viewer:=none")
    print(f"Lock-step: {8 / lock_step['wall_seconds']:.1f} × real time")


if __name__ == "__main__":
    main()

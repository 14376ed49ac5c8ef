"""The time, memory and score of a whole `ouro train`: from nothing, or fine-tuning a slow robot."""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ouro_core.profile import RobotProfile


def ouro(*arguments: object) -> dict[str, float]:
    command = [sys.executable, "-m", "ouro_bringup", *map(str, arguments), "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def score(label: str, *arguments: object) -> None:
    figures = ouro("evaluate", "roll", *arguments)
    print(
        f"{label}: {figures['distance_mean']:.2f} m mean, {figures['distance_min']:.2f} m worst, "
        f"{figures['current_mean']:.2f} A, {figures['latched']}/{figures['builds']} latched, "
        f"{figures['tipped']} tipped"
    )


def train(run: Path, *arguments: object) -> None:
    began = time.monotonic()
    steps = ouro("train", "roll", "--out", run, *arguments)["steps"]
    megabytes = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
    print(f"{steps:,} steps in {time.monotonic() - began:.0f} s and {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=("new", "fine-tune"))
    case = parser.parse_args().case
    with tempfile.TemporaryDirectory() as folder:
        run, profile = Path(folder, "run"), Path(folder, "slow.json")
        if case == "new":
            train(run)
            score("Trained", "--policy", run)
            return
        RobotProfile(latency_s=0.1, slew_rad_s=3.0).save(profile)
        train(run, "--init", "roll", "--robot", profile)
        score("Before", "--robot", profile, "--builds", 100)
        score("After", "--robot", profile, "--builds", 100, "--policy", run / "fine_tuned.npz")


if __name__ == "__main__":
    main()

"""The time and the score of a whole `ouro train roll`, with its teacher and from nothing.

Each policy is scored on builds that no training meets.

    python benchmarks/training.py [--seeds 417 418 419] [--builds 50]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FIRST_BUILD = 5000


def ouro(*arguments: object) -> dict[str, float]:
    command = [sys.executable, "-m", "ouro_bringup", *map(str, arguments), "--json"]
    return json.loads(subprocess.check_output(command))


def seconds_to_train(run: Path, *arguments: object) -> float:
    began = time.monotonic()
    ouro("train", "roll", "--out", run, *arguments)
    return time.monotonic() - began


def score(run: Path, builds: int) -> str:
    evaluate = ("evaluate", "roll", "--policy", run, "--builds", builds, "--seed", FIRST_BUILD)
    realistic, published = ouro(*evaluate), ouro(*evaluate, "--as-published")
    rolled = "{distance_mean:.2f} m at {current_mean:.2f} A, {gave_up} gave up"
    return (
        f"{rolled.format(**realistic)}, {realistic['safety_stops']} of {builds} stopped; "
        f"as published, {rolled.format(**published)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[417, 418, 419])
    parser.add_argument("--builds", type=int, default=50)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        seconds_to_train(folder / "warm", "--steps", 2048)  # No timed run compiles the simulator.
        for seed in args.seeds:
            for label, options in (("default", []), ("from nothing", ["--no-teacher"])):
                run = folder / f"{label}-{seed}"
                seconds = seconds_to_train(run, "--seed", seed, *options)
                print(f"{seed}, {label}: {seconds:.0f} s; {score(run, args.builds)}", flush=True)


if __name__ == "__main__":
    main()

"""The time and the score of a whole `ouro train roll`, with its teacher and from nothing.

The peer is the default training of the first release, which is taken from git and run in turn
with ours, on the same seeds. Each policy is scored on builds that no training meets.

    python benchmarks/training.py [--seeds 417 418 419] [--builds 50]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
FIRST_RELEASE, FIRST_BUILD = "200fb3b", 5000


def ouro(tree: Path, *arguments: object) -> dict[str, float]:
    packages = os.pathsep.join(map(str, tree.glob("ouro_*")))
    command = [sys.executable, "-P", "-m", "ouro_bringup", *map(str, arguments), "--json"]
    environment = os.environ | {"PYTHONPATH": packages}
    done = subprocess.run(command, stdout=subprocess.PIPE, env=environment, check=True)
    return json.loads(done.stdout)


def seconds_to_train(tree: Path, run: Path, *arguments: object) -> float:
    began = time.monotonic()
    ouro(tree, "train", "roll", "--out", run, *arguments)
    return time.monotonic() - began


def score(run: Path, builds: int) -> str:
    evaluate = ("evaluate", "roll", "--policy", run, "--builds", builds, "--seed", FIRST_BUILD)
    plain = ouro(ROOT, *evaluate)
    guarded = ouro(ROOT, *evaluate, "--world", "realistic", "--safety")
    rolled = "{distance_mean:.2f} m ({distance_min:.2f} at worst) at {current_mean:.2f} A"
    return (
        f"reference {rolled.format(**plain)}; realistic {rolled.format(**guarded)}, "
        f"{guarded['safety_stops']} of {builds} stopped"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[417, 418, 419])
    parser.add_argument("--builds", type=int, default=50)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, peer = Path(name), Path(name, "peer")
        peer.mkdir()
        archive = subprocess.check_output(["git", "archive", FIRST_RELEASE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=peer, check=True)
        for tree in (peer, ROOT):  # so that no timed run compiles the simulator
            seconds_to_train(tree, folder / f"warm-{tree.name}", "--steps", 2048)
        for seed in args.seeds:
            before = seconds_to_train(peer, folder / f"peer-{seed}", "--seed", seed)
            print(f"Seed {seed}: {FIRST_RELEASE} took {before:.0f} s", flush=True)
            for label, options in (("default", []), ("from nothing", ["--no-teacher"])):
                run = folder / f"{label}-{seed}"
                seconds = seconds_to_train(ROOT, run, "--seed", seed, *options)
                share = f"{seconds:.0f} s, {seconds / before:.2f} of that"
                print(f"  {label}: {share}; {score(run, args.builds)}", flush=True)


if __name__ == "__main__":
    main()

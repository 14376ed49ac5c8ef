"""The time and the score of whole runs of `ouro train`, beside those of another checkout.

Each policy is scored by this checkout, in MuJoCo, on builds that no training meets. A run that is
already in the folder is only scored.

    git worktree add /tmp/peer bc7bd55
    python benchmarks/training.py /tmp/runs roll untaught --peer /tmp/peer
    python benchmarks/training.py /tmp/runs bridge rock shuttle scramble --seeds 417
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from ouro_policy import Policy
from ouro_policy.environments.episodes import Episodes
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench, run_attempts, unaided
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC

ROOT = Path(__file__).resolve().parents[1]
FIRST_BUILD = 5000
RUNS = {
    **{name: [name] for name in ("roll", "crawl", "bite")},
    "untaught": ["roll", "--no-teacher"],
    **{name: [ROOT / "examples" / f"{name}.py"] for name in ("rear", "hurdle")},
    **{path.stem: [path] for path in (ROOT / "benchmarks" / "tasks").glob("*.py")},
}
# These tasks hold a part of the body at a height. Each is tried at several.
HEIGHTS = {
    "bridge": (lambda step: step.links[:, 4, 2], (0.03, 0.04, 0.06, 0.08, 0.1)),
    "rear": (lambda step: step.head[:, 2], (0.04, 0.08, 0.12)),
}
SETTLING_STEPS = 100
SETTLED_STEPS = 100


def train(checkout: Path, run: Path, *arguments: object) -> dict[str, Any]:
    """Return the run's steps, and its seconds from the command's start to its end."""
    if not (record := run.with_suffix(".json")).exists():
        packages = os.pathsep.join(str(path) for path in checkout.glob("ouro_*/"))
        command = [sys.executable, "-m", "ouro_bringup", "train", *arguments, "--out", run]
        began = time.monotonic()
        last = subprocess.check_output(
            [*map(str, command), "--json"],
            env=os.environ | {"PYTHONPATH": packages},
            cwd=run.parent,
        )
        seconds = time.monotonic() - began
        record.write_text(json.dumps({"steps": json.loads(last)["steps"], "seconds": seconds}))
    return json.loads(record.read_text())


def score(repertoire: Repertoire, builds: int) -> str:
    task = repertoire.task()
    attempts = run_attempts(Bench(builds, FIRST_BUILD), task, unaided(repertoire, task.name))
    distance, current = np.mean([(each.distance, each.current()) for each in attempts], axis=0)
    outcomes = dict(Counter(each.outcome for each in attempts))
    metrics = {name: np.mean([each.metrics[name] for each in attempts]) for name in task.metrics}
    own = "".join(f", {name} {value:.3g}" for name, value in metrics.items())
    return f"{distance:.2f} m at {current:.2f} A{own}, {outcomes}"


def misses(repertoire: Repertoire, policy: Policy, builds: int) -> str:
    task, texts = repertoire.task(), []
    measure, goals = HEIGHTS[task.name]
    episodes = Episodes(task, builds)
    with closing(episodes.robots):
        for goal in goals:
            episodes.goals.fixed = {"height": goal}
            seeds = range(FIRST_BUILD, FIRST_BUILD + builds)
            episodes.reset(range(builds), seeds, Conditions(REALISTIC))
            heights = [
                measure(episodes.step(policy.act(episodes.frames.observations())).step)
                for _ in range(SETTLING_STEPS + SETTLED_STEPS)
            ]
            errors = 1000 * np.abs(np.array(heights[SETTLING_STEPS:]) - goal).mean(axis=0)
            texts.append(f"{goal} m: off by {errors.mean():.1f} mm, {errors.max():.1f} at worst")
    return "; ".join(texts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="+", choices=RUNS)
    parser.add_argument("--peer", type=Path, help="a checkout, which trains on the first seed")
    parser.add_argument("--seeds", type=int, nargs="+", default=[417, 418, 419])
    parser.add_argument("--builds", type=int, default=50, help="0 leaves the scores for later")
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    trainers = [("peer", args.peer.resolve(), args.seeds[0])] if args.peer else []
    trainers += [("ours", ROOT, seed) for seed in args.seeds]
    for name in args.runs:
        for label, checkout, seed in trainers:
            run = args.folder.resolve() / f"{name}-{label}-{seed}"
            steps, seconds = train(checkout, run, *RUNS[name], "--seed", seed).values()
            print(f"{run.name}: {seconds:.1f} s, {steps / seconds:,.0f} steps/s", flush=True)
            if args.builds:
                repertoire = Repertoire(run, behavior=RUNS[name][0])
                print(f"  {score(repertoire, args.builds)}", flush=True)
                if name in HEIGHTS:
                    print(f"  {misses(repertoire, Policy.load(run), args.builds)}", flush=True)


if __name__ == "__main__":
    main()

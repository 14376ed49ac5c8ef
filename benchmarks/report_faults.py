"""How often `ouro report` names the hidden fault of an emulated robot, or none.

Each run has a build of its own, and goes through the serial link, the emulated firmware and the
safety rules, in lock-step. Its bag holds neither the fault nor the seed.

    python benchmarks/report_faults.py [--first-seed N] [--runs 0 25]
"""

import argparse
import contextlib
import io
import json
import random
import sys
import tempfile
from itertools import product
from pathlib import Path

from ouro_bringup.cli import main as ouro

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.runs import emulated_run, write_run

SECONDS = 8.0
# Behavior and gain; 0.4 is where a real robot starts.
MOTIONS = (("wave", 1.0), ("roll", 1.0), ("crawl", 1.0), ("roll", 0.4), ("crawl", 0.4))
FAULTS = {
    "none": "",
    "delay": "delay=0.06",
    "weak": "weak=0.5",
    "dead": "dead={joint}",
    "reversed": "reversed={joint}",
}


def is_named(seed: int, behavior: str, gain: float, fault: str) -> bool:
    """A dead or reversed servo counts only with the right joint."""
    joint = f"j{random.Random(seed).randint(1, 8)}" if "{" in FAULTS[fault] else None
    hidden = FAULTS[fault].format(joint=joint)
    rows = emulated_run(hidden, behavior, SECONDS, seed, gain)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as out:
        bag = write_run(Path(folder, "bag"), rows)
        ouro(["report", str(bag), "--json", "--no-harness", "--threads", "1"])
    found = json.loads(out.getvalue())["diagnosis"] or {"fault": "nothing", "joint": None}
    right = (found["fault"], found["joint"]) == (fault, joint)
    named = f"{found['fault']} {found['joint'] or ''}"
    print(
        f"{seed} {behavior:6}{gain} {hidden:12} {named:12} {'' if right else 'WRONG'}", flush=True
    )
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=7000)
    parser.add_argument("--runs", type=int, nargs=2, default=(0, 25), metavar=("FROM", "TO"))
    args = parser.parse_args()
    cases = list(enumerate(product(MOTIONS, FAULTS), args.first_seed))[slice(*args.runs)]
    right = sum(is_named(seed, *motion, fault) for seed, (motion, fault) in cases)
    print(f"Named rightly: {right} of {len(cases)}")


if __name__ == "__main__":
    main()

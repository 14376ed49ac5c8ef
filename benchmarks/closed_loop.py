"""Record, fit, fine-tune and roll, on one emulated robot whose link is slow.

The recording and both rolls go through the serial link and the safety rules, in lock-step.

    python benchmarks/closed_loop.py [--faults delay=0.08] [--steps 350000] [--seed N] [--threads N]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from ouro_bringup.cli import main as ouro
from ouro_report.figures import figures
from ouro_report.symptoms import stops

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.runs import emulated_run, read_back, write_run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", default="delay=0.08")
    parser.add_argument("--steps", default="350000")
    parser.add_argument("--seed", type=int, default=9500)
    parser.add_argument("--threads", default="2")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bag, profile, run = (f"{folder}/{name}" for name in ("bag", "robot.json", "run"))
        write_run(Path(bag), emulated_run(args.faults, "identify", 30, args.seed))
        train = ["train", "roll", "--init", "roll", "--robot", profile, "--steps", args.steps]
        for command in (["fit", bag, "--out", profile], [*train, "--out", run]):
            if code := ouro([*command, "--threads", args.threads]):
                sys.exit(code)
        for name, policy in (("Shipped", None), ("Kept", run)):
            rows = emulated_run(args.faults, "roll", 8, args.seed, policy=policy)
            roll = read_back(write_run(Path(folder, name), rows))
            rolled = "{distance:.2f} m at {current_driven:.2f} A".format(**figures(roll))
            print(f"{name}: {rolled}", *(stop.title for stop in stops(roll)))


if __name__ == "__main__":
    main()

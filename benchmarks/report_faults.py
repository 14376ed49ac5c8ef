"""How often `ouro report` names the hidden fault of an emulated robot, and blames a sound one.

Each run has a build of its own, and goes through the serial link, the emulated firmware and the
safety rules. By default that is in lock-step, with the late commands and stalls of a busy
computer put in; with --real-time it is `ouro launch emulated`.

    python benchmarks/report_faults.py sound|faulty [--runs 50] [--first-seed N] [--real-time]
"""

import argparse
import contextlib
import io
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ouro_bringup.cli import main as ouro
from ouro_policy.repertoire import Repertoire

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.runs import emulated_run, write_run

SECONDS = 8
GAIN = 0.4  # where a real robot starts
MOTIONS = ("wave", "roll", "identify", "wave", "crawl")
# Each fault, and the kind and subject of the headline that is right for it.
FAULTS = (
    ("dead={a}", "dead", "{a}"),
    ("swapped={a}:{b}", "swapped", "{pair}"),
    ("turned={imu}_imu:{turn}", "imu_turned", "imu_{imu}"),
    ("jam=6@4", "stopped", "servos"),
    ("reversed={a}", "reversed", "{a}"),
    ("drop=0.4", "packet_loss", "link"),
    ("weak=0.5", "weak", "servos"),
    ("battery=6.4@4", "stopped", "battery"),
    ("delay=0.06", "delay", "link"),
    ("sensor=head_imu@4", "stopped", "imu_head"),
    ("upside_down={imu}_imu", "imu_upside_down", "imu_{imu}"),
)


def record(bag: Path, faults: str, behavior: str, seed: int, real_time: bool) -> None:
    if not real_time:
        busy = random.Random(seed).uniform(0.2, 1.0)
        write_run(bag, emulated_run(faults, behavior, SECONDS, seed, GAIN, busy=busy))
        return
    settings = {
        "behavior": behavior,
        "start": Repertoire().start_of(behavior),
        "faults": faults,
        "seed": seed,
    }
    settings |= {"duration": SECONDS, "viewer": "none", "record": bag}
    words = [f"{name}:={value}" for name, value in settings.items() if value != ""]
    launch = [sys.executable, "-m", "ouro_bringup", "launch", "emulated", *words]
    subprocess.run(launch, capture_output=True, check=False)  # A stop is an exit code of 1.


def is_right(seed: int, fault: tuple[str, ...], real_time: bool) -> bool:
    draw, behavior = random.Random(seed), MOTIONS[seed % len(MOTIONS)]
    a, b = (f"j{number}" for number in draw.sample(range(1, 9), 2))
    imu, turn = draw.choice(("head", "mid")), draw.choice((90, 180, 270))
    names = {"a": a, "b": b, "pair": " and ".join(sorted((a, b))), "imu": imu, "turn": turn}
    hidden, *wanted = (text.format(**names) for text in fault)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as out:
        record(bag := Path(folder, "bag"), hidden, behavior, seed, real_time)
        began = time.process_time()
        ouro(["report", str(bag), "--json", "--no-harness", "--threads", "1"])
    report = json.loads(out.getvalue())
    found = [[each["kind"], each["subject"]] for each in report["findings"]]
    # A wrong fault may well stop the robot, which then rightly leads.
    causes = [each for each in found if each == wanted or each[0] != "stopped"]
    right = causes == [wanted] if wanted else not causes
    right &= "turned" not in hidden or f"by {turn}°" in str(report["findings"])
    said = "; ".join(each["text"].partition(". ")[0] for each in report["findings"])
    mark = f"{'right' if right else 'WRONG'} {time.process_time() - began:4.1f} s"
    print(f"{seed} {behavior:9}{hidden:24}{mark}  {said or report['headline']}", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", choices=("sound", "faulty"))
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=7000)
    parser.add_argument("--real-time", action="store_true")
    args = parser.parse_args()
    faults = FAULTS if args.robots == "faulty" else (("",),)
    seeds = range(args.first_seed, args.first_seed + args.runs)
    right = sum(is_right(seed, faults[seed % len(faults)], args.real_time) for seed in seeds)
    print(f"Right: {right} of {args.runs}")


if __name__ == "__main__":
    main()

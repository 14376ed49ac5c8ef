"""How often `ouro report` names the hidden fault of an emulated robot, and blames a sound one.

Each run has a build of its own, and goes through the serial link, the emulated firmware and the
safety rules. By default that is in lock-step, with the late commands and stalls of a busy
computer put in; with --real-time it is `ouro launch emulated`.

    python benchmarks/report_faults.py sound|faulty [--runs 50] [--first-seed N] [--real-time]

With --terrain, each robot soon meets a sill, ramp, step, rug or wall that its bag does not show.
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
# Each piece of terrain has one size, which is drawn from this range.
PIECES = (
    ({"kind": "wall"}, "height_m", (0.2, 0.3)),
    ({"kind": "sill", "length_m": 0.08}, "height_m", (0.01, 0.035)),
    ({"kind": "ramp", "length_m": 1.0}, "angle_deg", (6, 20)),
    ({"kind": "step"}, "height_m", (0.015, 0.05)),
    ({"kind": "ramp", "length_m": 1.0}, "angle_deg", (-15, -6)),
    ({"kind": "step"}, "height_m", (-0.04, -0.015)),
    ({"kind": "rug", "length_m": 1.0}, "height_m", (0.005, 0.012)),
)
TERRAIN_MOTIONS = ("roll", "crawl", "wave")
# Each motion meets a piece that lies this far from its start.
REACHES = {"roll": (0.3, 1.5), "crawl": (0.26, 0.45), "wave": (0.25, 0.28)}


def draw_terrain(seed: int, behavior: str) -> list[dict]:
    draw, (piece, size, limits) = random.Random(-seed), PIECES[seed % len(PIECES)]
    return [piece | {"at_m": draw.uniform(*REACHES[behavior]), size: draw.uniform(*limits)}]


def record(
    bag: Path, faults: str, behavior: str, seed: int, real_time: bool, terrain: list[dict]
) -> None:
    if not real_time:
        busy, gain = random.Random(seed).uniform(0.2, 1.0), 1.0 if terrain else GAIN
        rows = emulated_run(faults, behavior, SECONDS, seed, gain, busy=busy, terrain=terrain)
        write_run(bag, rows)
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


def is_right(seed: int, fault: tuple[str, ...], real_time: bool, has_terrain: bool) -> bool:
    motions = TERRAIN_MOTIONS if has_terrain else MOTIONS
    draw, behavior = random.Random(seed), motions[seed % len(motions)]
    terrain = draw_terrain(seed, behavior) if has_terrain else []
    a, b = (f"j{number}" for number in draw.sample(range(1, 9), 2))
    imu, turn = draw.choice(("head", "mid")), draw.choice((90, 180, 270))
    names = {"a": a, "b": b, "pair": " and ".join(sorted((a, b))), "imu": imu, "turn": turn}
    hidden, *wanted = (text.format(**names) for text in fault)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()) as out:
        record(bag := Path(folder, "bag"), hidden, behavior, seed, real_time, terrain)
        began = time.process_time()
        ouro(["report", str(bag), "--json", "--no-harness", "--threads", "1"])
    report = json.loads(out.getvalue())
    found = [[each["kind"], each["subject"]] for each in report["findings"]]
    # A wrong fault may well stop the robot, which then rightly leads.
    excused = ("stopped", "blocked") if terrain else ("stopped",)
    causes = [each for each in found if each == wanted or each[0] not in excused]
    right = causes == [wanted] if wanted else not causes
    right &= "turned" not in hidden or f"by {turn}°" in str(report["findings"])
    said = "; ".join(each["text"].partition(". ")[0] for each in report["findings"])
    mark = f"{'right' if right else 'WRONG'} {time.process_time() - began:4.1f} s"
    for piece in terrain:
        hidden += f"{piece['kind']} at {piece['at_m']:.2f} m, went {report['distance'] or 0:.2f} m "
    print(f"{seed} {behavior:9}{hidden:24}{mark}  {said or report['headline']}", flush=True)
    return right


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("robots", choices=("sound", "faulty"))
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=7000)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--real-time", action="store_true")
    instead.add_argument("--terrain", action="store_true")
    args = parser.parse_args()
    faults = FAULTS if args.robots == "faulty" else (("",),)
    seeds = range(args.first_seed, args.first_seed + args.runs)
    options = args.real_time, args.terrain
    right = sum(is_right(seed, faults[seed % len(faults)], *options) for seed in seeds)
    print(f"Right: {right} of {args.runs}")


if __name__ == "__main__":
    main()

"""Records ten minutes of a rolling wheel, counts the messages, and times `ouro report` on them.

The run is in lock-step, so messages come faster than a robot sends them. Its world loses no
packets, which makes the number of messages on each topic known beforehand.

    python benchmarks/long_recording.py FOLDER [--seconds 600]

A folder that already holds the bag is not recorded again.
"""

import argparse
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from rosbags.rosbag2 import Reader

OURO = (sys.executable, "-m", "ouro_bringup")
RATES = {
    100: "clock current latch imu_head/data_raw imu_mid/data_raw",
    50: "joint_states odom sim/joint_states sim/odom servo/command",
}


def record(bag: Path, seconds: int) -> None:
    arguments = f"world:=reference speed:=0 duration:={seconds} heat_budget:=1e6 viewer:=none"
    began = time.monotonic()
    subprocess.run([*OURO, "launch", "sim_roll", *arguments.split(), f"record:={bag}"], check=True)
    print(f"Recorded at {seconds / (time.monotonic() - began):.1f} times real time")


def count_lost(bag: Path, seconds: int) -> None:
    with Reader(bag) as reader:
        counts = Counter(connection.topic for connection, *_ in reader.messages())
    size = sum(file.stat().st_size for file in bag.iterdir())
    print(f"{counts.total():,} messages in {size / 1e6:.0f} MB")
    for rate, names in RATES.items():
        for name in names.split():
            print(f"  {name:20}{counts[f'/{name}']:7} of {rate * seconds + 1}")


def time_report(bag: Path) -> None:
    began = time.monotonic()
    report = subprocess.Popen([*OURO, "report", bag, "--out", bag.with_suffix(".html")])
    _, status, usage = os.wait4(report.pid, 0)
    print(
        f"Report: exit status {status}, {time.monotonic() - began:.0f} s, "
        f"{usage.ru_utime + usage.ru_stime:.0f} s of CPU, {usage.ru_maxrss / 1024:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=600)
    args = parser.parse_args()
    if not args.folder.exists():
        record(args.folder, args.seconds)
    count_lost(args.folder, args.seconds)
    time_report(args.folder)


if __name__ == "__main__":
    main()

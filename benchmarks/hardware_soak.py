"""The emulated graph for ten minutes, with a fault every few seconds. Linux only.

Each second, the robot is armed and asked to crawl again, as an operator would after a stop.
"""

import argparse
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import SetBool

PASSING = ("restart", "unplug", "sensor=mid_imu", "sensor=head_imu", "sensor=current")
PASSING += ("drop=1", "jam=6", "delay=0.3", "corrupt=0.7")
FAULT_EVERY_SECONDS = 6
FAULT_SECONDS = 2
NAMESPACE = f"soak_{os.getpid()}"


def fault_script(seconds: int) -> str:
    starts = range(FAULT_EVERY_SECONDS, seconds, FAULT_EVERY_SECONDS)
    timed = (f"{f}@{t}-{t + FAULT_SECONDS}" for f, t in zip(itertools.cycle(PASSING), starts))
    return ",".join(["drop=0.05", "corrupt=0.02", *timed])


def resident_mib(launcher: int) -> dict[str, float]:
    sizes = {}
    for pid in Path(f"/proc/{launcher}/task/{launcher}/children").read_text().split():
        module = Path(f"/proc/{pid}/cmdline").read_text().split("\0")[2]
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        sizes[module.partition(".")[2]] = pages * os.sysconf("SC_PAGE_SIZE") / 2**20
    return sizes


def main(minutes: int) -> None:
    settings = "behavior:=crawl gain:=1 world:=reference viewer:=none heat_budget:=100000"
    command = [sys.executable, "-m", "ouro_bringup", "launch", "emulated", *settings.split()]
    command += [f"namespace:={NAMESPACE}", f"faults:={fault_script(60 * minutes)}"]
    rclpy.init()
    node = rclpy.create_node("operator", namespace=NAMESPACE)
    enable = node.create_client(SetBool, "servo/enable")
    ask = node.create_client(SetParameters, "policy/set_parameters")
    crawl = SetParameters.Request(
        parameters=[Parameter("behavior", value="crawl").to_parameter_msg()]
    )
    with tempfile.TemporaryFile("w+") as log, subprocess.Popen(command, stderr=log) as graph:
        try:
            enable.wait_for_service(120)
            for minute in range(1, minutes + 1):
                ends_at = time.monotonic() + 60
                while time.monotonic() < ends_at and graph.poll() is None:
                    answer = enable.call_async(SetBool.Request(data=True))
                    rclpy.spin_until_future_complete(node, answer, timeout_sec=2)
                    rclpy.spin_until_future_complete(node, ask.call_async(crawl), timeout_sec=2)
                    time.sleep(1)
                if graph.poll() is not None:
                    break
                sizes = ", ".join(f"{n} {mib:.1f}" for n, mib in resident_mib(graph.pid).items())
                print(f"minute {minute:2}, MiB: {sizes}", flush=True)
        finally:
            graph.send_signal(signal.SIGINT)
        code = graph.wait()
        log.seek(0)
        text = log.read()
    counts = {word: text.count(word) for word in ("Servos fault", "Servos active", "Traceback")}
    print(f"exit code {code};", ", ".join(f"{word}: {count}" for word, count in counts.items()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=10)
    main(parser.parse_args().minutes)

"""The rate of `cables` beside a rolling wheel, and whether the simulator stays in real time."""

import json
import os
import subprocess
import sys
import time

os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")

import rclpy

from ouro_core.ros import topics

SECONDS = 12


def main() -> None:
    namespace = f"benchmark_{os.getpid()}"
    rclpy.init()
    node = rclpy.create_node("listener", namespace=namespace)
    arrivals: list[float] = []
    node.create_subscription(
        topics.CABLES.type,
        topics.CABLES.name,
        lambda _: arrivals.append(time.monotonic()),
        topics.CABLES.qos(),
        raw=True,
    )
    command = [sys.executable, "-m", "ouro_bringup", "launch", "sim_roll"]
    settings = ["cables:=true", "viewer:=none", f"duration:={SECONDS}", f"namespace:={namespace}"]
    with subprocess.Popen(
        [*command, *settings, *sys.argv[1:], "--json"], stdout=subprocess.PIPE
    ) as launch:
        while launch.poll() is None:
            rclpy.spin_once(node, timeout_sec=0.1)
        figures = json.loads(launch.communicate()[0])
    rclpy.shutdown()
    print(f"cables: {(len(arrivals) - 1) / (arrivals[-1] - arrivals[0]):.1f} Hz")
    print(f"simulator: {SECONDS / figures['wall_seconds']:.3f} of real time")


if __name__ == "__main__":
    main()

"""Time the `real` graph from the far end of its serial port: its answers, and its stops.

The robot is the emulated firmware with made-up readings, since a real one costs the computer no
physics. Each sample carries a tag, and the policy, a network of the shipped size, echoes it; so
every command is matched to the very sample that it answers.
"""

import os
import select
import signal
import subprocess
import sys
import tempfile
import time
import tty
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ouro_core import backend
from ouro_core.backend import TELEMETRY_PERIOD, Status, Telemetry
from ouro_core.stop_rules import STALE_SECONDS, StopRules
from ouro_description.body import GRAVITY
from ouro_hardware.calibration import Calibration
from ouro_hardware.emulator.firmware import Firmware
from ouro_hardware.wire import CommandPacket, FrameParser
from ouro_policy import Policy

TAGS = np.linspace(-0.5, 0.5, 50)  # They are in g, along the head IMU's x.
SECONDS = 20
HEAT_BUDGET = 3
STOP_ROUNDS = 2
STOPS: dict[str, dict[str, Any]] = {
    "stale telemetry": {"silent": True},
    "current": {"amperes": 6.0},
    "heat": {"amperes": 2.7},
    "mid IMU": {"status": Status.MID_IMU_FAULT},
    "head IMU": {"status": Status.HEAD_IMU_FAULT},
    "current sensor": {"status": Status.CURRENT_SENSOR_FAULT},
    "low battery": {"volts": 6.4},
    "restart": {"restart": True},
}


class Bench:
    def __init__(self) -> None:
        self._far, near = os.openpty()
        tty.setraw(near)
        self.port = os.ttyname(near)
        os.close(near)
        os.set_blocking(self._far, False)
        self.firmware, self._parser = Firmware(), FrameParser(CommandPacket)
        self.rules = StopRules(HEAT_BUDGET)  # They say when a condition is met.
        self.written: list[float] = []  # Each sample has its time.
        self.commands: list[tuple[float, int, CommandPacket]] = []  # Each counts earlier samples.
        self._due = time.perf_counter()

    @property
    def driven(self) -> bool:
        return bool(self.commands) and self.commands[-1][2].enable

    def period(self, silent: bool = False, **sensed: Any) -> None:
        self.firmware.tick()
        self.firmware.tick()
        if not silent:
            self._transmit(**sensed)
        self._due += TELEMETRY_PERIOD
        while (left := self._due - time.perf_counter()) > 0:
            if select.select([self._far], [], [], left)[0]:
                self._listen(time.perf_counter())

    def until(self, condition: Callable[[], bool], **sensed: Any) -> None:
        deadline = time.perf_counter() + 2 * SECONDS
        while not condition():
            if time.perf_counter() > deadline:
                raise TimeoutError("the robot's nodes did not do what was expected of them")
            self.period(**sensed)

    def _transmit(
        self, amperes: float = 0.08, volts: float = 7.8, status: Status = backend.NO_STATUS
    ) -> None:
        reading = np.zeros(backend.READING_SIZE)
        tag = TAGS[len(self.written) % len(TAGS)]
        reading[[0, 2, 5, backend.CURRENT]] = tag * GRAVITY, GRAVITY, GRAVITY, amperes
        sample = Telemetry(self.firmware.clock_ms / 1000, reading, volts, status)
        packet = self.firmware.report(sample)
        assert packet
        self.rules.observe(replace(sample, status=Status(packet.status)))
        frame = packet.frame()
        self.written.append(time.perf_counter())
        with suppress(BlockingIOError):  # Nobody is reading yet.
            os.write(self._far, frame)

    def _listen(self, now: float) -> None:
        try:
            packets = self._parser.feed(os.read(self._far, 4096))
        except OSError:  # Nobody has opened the port yet.
            time.sleep(0.001)
            return
        for packet in packets:
            self.firmware.hear(packet)
            self.commands.append((now, len(self.written), packet))


def echoing_policy() -> Policy:
    shipped = Policy.load("crawl")
    layers = [(np.zeros_like(weight), np.zeros_like(bias)) for weight, bias in shipped.actor]
    layers[0][0][0, -shipped.frame_size] = 1
    for weight, _ in layers[1:]:
        weight[0, 0] = 1
    return replace(shipped, actor=tuple(layers))


@contextmanager
def driving(command: str) -> Iterator[Bench]:
    bench = Bench()
    with tempfile.TemporaryDirectory() as folder:
        echoing_policy().save(path := Path(folder, "echo.npz"))
        words = [word.format(port=bench.port, policy=path) for word in command.split()]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        # The bench passes for a real robot, whose heat must not become the user's robot's.
        settings = os.environ | {"XDG_CONFIG_HOME": folder}
        program = [sys.executable, "-m", "ouro_bringup", *words]
        with subprocess.Popen(program, env=settings, **quiet) as process:
            try:
                bench.until(lambda: bench.driven)
                for _ in range(50):  # The easing passes.
                    bench.period()
                yield bench
            finally:
                process.send_signal(signal.SIGINT)


def answer_times(command: str) -> backend.Array:
    policy = echoing_policy()
    observations = np.zeros((len(TAGS), policy.observation_size))
    observations[:, -policy.frame_size] = TAGS
    echoes = np.array([Calibration().pulses(policy.scale * a)[0] for a in policy.act(observations)])
    with driving(command) as bench:
        first, last = len(bench.commands), len(bench.written) + SECONDS / TELEMETRY_PERIOD
        bench.until(lambda: len(bench.written) >= last)
    times = []
    for arrival, written, packet in bench.commands[first:]:
        if not packet.enable:  # The easing that follows would garble the tags.
            sys.exit("The commands stopped for 0.2 s or more. Is the computer overloaded?")
        samples_ago = (written - 1 - np.abs(echoes - packet.pulses[0]).argmin()) % len(TAGS)
        times.append(arrival - bench.written[written - 1 - samples_ago])
    return np.array(times)


def stop_time(command: str, restart: bool = False, **sensed: Any) -> float:
    with driving(f"{command} heat_budget:={HEAT_BUDGET}") as bench:
        if restart:
            bench.firmware = Firmware()
            bench.period()
        elif not sensed.get("silent"):
            bench.until(lambda: bool(bench.rules.stop(bench.firmware.clock_ms / 1000)), **sensed)
        met = bench.written[-1] + (STALE_SECONDS if sensed.get("silent") else 0.0)
        bench.until(lambda: not bench.driven, **sensed)
        for _ in range(100):  # The cause has gone, and it must stay limp.
            bench.period()
    enables = [(arrival, packet.enable) for arrival, _, packet in bench.commands]
    last_driven = max(arrival for arrival, enable in enables if enable)
    return (
        min(arrival for arrival, enable in enables if not enable and arrival >= last_driven) - met
    )


def main(part: str) -> None:
    graph = (
        "launch real port:={port} behavior:=crawl policy:={policy} gain:=1 calibration:=defaults "
        "viewer:=none namespace:=timing"
    )
    if part == "answers":
        direct = "run crawl --port {port} --policy {policy} --gain 1 --calibration defaults"
        medians = []
        for name, command in {"ouro run": direct, "policy node": graph}.items():
            times = 1000 * answer_times(command)
            median, p99, worst = np.percentile(times, [50, 99, 100])
            medians.append(median)
            print(
                f"{name}: median {median:.2f} ms ({median / medians[0]:.1f} × ouro run), 99th "
                f"percentile {p99:.2f} ms, worst {worst:.1f} ms, of {len(times)} commands"
            )
        return
    for name, sensed in STOPS.items():
        times = [1000 * stop_time(graph, **sensed) for _ in range(STOP_ROUNDS)]
        print(f"{name}: limp for good after", *(f"{each:.1f}" for each in times), "ms", flush=True)


if __name__ == "__main__":
    if sys.argv[1:] not in (["answers"], ["stops"]):
        sys.exit(f"usage: {sys.argv[0]} answers|stops")
    main(sys.argv[1])

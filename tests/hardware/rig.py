"""An emulated robot on a real pseudo-terminal, with a tap on the commands that cross it."""

import gc
import random
import threading

import numpy as np

from ouro_core import backend as columns
from ouro_core.backend import TELEMETRY_PERIOD, Telemetry
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_hardware.emulator.emulator import Emulator
from ouro_hardware.emulator.lock_step import LockStepBackend

POSE = np.full(8, 0.3)


class StillRobot:
    """A backend with no physics: it lies flat, and keeps the angles that it is given."""

    def __init__(self):
        self.reading = np.zeros(columns.READING_SIZE)
        self.reading[[2, 5, columns.CURRENT]] = 9.81, 9.81, 0.08
        self.battery = 7.8
        self.angles = None
        self._steps = 0
        self._random = random.Random(0)

    def send(self, command):
        self.angles = command.angles

    def receive(self):
        self._steps += 1
        reading = self.reading.copy()
        reading[[0, 3]] += self._random.gauss(0, 0.05)
        return [Telemetry(self.now(), reading, self.battery)]

    def now(self):
        return self._steps * TELEMETRY_PERIOD

    def close(self):
        pass


class TappedEmulator(Emulator):
    """`wire` has (time, packet) for every command that the computer wrote.

    One that is `real` sends no tag, so its bytes are those of a real dongle.
    """

    def __init__(self, faults="", backend=None, real=False, **options):
        super().__init__(backend or StillRobot(), faults, **options)
        if real:
            self._dongle.tag = b""
        self.wire = []
        feed = self._parser.feed

        def tap(data):
            packets = feed(data)
            self.wire += [(self.now(), packet) for packet in packets]
            return packets

        self._parser.feed = tap

    @property
    def was_driven(self):
        return any(packet.enable for _, packet in self.wire)

    @property
    def driven(self):
        return bool(self.wire) and self.wire[-1][1].enable


class Rig:
    """The supervisor, the serial backend and the emulator, in lock-step."""

    def __init__(self, faults="", heat_budget=120, **options):
        self.emulator = TappedEmulator(faults)
        self.robot = self.emulator.backend
        self.request = "test"
        self.link = LockStepBackend(self.emulator, **options)
        self.supervisor = Supervisor(self.link, StopRules(heat_budget))

    def start(self):
        self.link.wait_for_robot()
        self.supervisor.enable_when_heard()
        self.request = self.supervisor.begin("test")
        return self.run(1.0)

    def start_again(self):
        self.supervisor.enable()
        self.request = self.supervisor.begin("test")

    def run(self, seconds, pose=POSE):
        """With a controller that never gives up. Returns the samples."""
        samples = []
        for step in range(round(seconds / TELEMETRY_PERIOD)):
            samples += self.supervisor.poll()
            if pose is not None and step % 2 == 0:
                self.supervisor.command(self.request, pose)
        return samples

    def close(self):
        self.supervisor.close()
        self.emulator.close()


class Served:
    """An emulator in real time, on a thread."""

    def __init__(self, emulator):
        self.emulator = emulator
        gc.freeze()  # as in a node: a full collection would stall the robot's telemetry
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=emulator.serve, args=[self._stopping])
        self._thread.start()

    def close(self):
        self._stopping.set()
        self._thread.join()
        gc.unfreeze()
        self.emulator.close()

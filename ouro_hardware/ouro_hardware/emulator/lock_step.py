"""The serial backend and an emulator on one thread: the same bytes, at any speed, repeatably."""

from typing import Any

from ouro_core.backend import Telemetry
from ouro_hardware.backend import SerialBackend
from ouro_hardware.emulator.emulator import Emulator


class LockStepBackend(SerialBackend):
    """Each `receive` steps the emulator once, and the clock is the emulator's."""

    read_timeout = 0.0

    def __init__(self, emulator: Emulator, **options: Any) -> None:
        self.emulator = emulator
        super().__init__(emulator.port, **options)

    def now(self) -> float:
        return self.emulator.now()

    def receive(self) -> list[Telemetry]:
        self.emulator.step()
        return super().receive()

"""A real robot's heat, kept on disk: restarting a program does not cool its servos."""

import json
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from ouro_common.documents import check_version, read_json
from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_common.schema import Schema, number
from ouro_core.backend import Status, Telemetry
from ouro_core.stop_rules import HEAT_BUDGET, StopRules, warming
from ouro_description.design import PUBLISHED, Design
from ouro_hardware.calibration import stored_path

FORMAT_VERSION = 1
_SAVE_SECONDS = 1.0
_KIND = "heat record"


class _Record(Schema):
    heat: Annotated[float, number(0, 2)]
    resting: bool
    saved_at: Annotated[float, number(0)]  # on the wall clock


def heat_path(robot_id: int) -> Path:
    return stored_path(robot_id).with_name("heat.json")


class RememberingRules(StopRules):
    """Stop rules that begin with the heat that the last program left, less the cooling since.

    Each record already counts full work until the next is due, so a killed program loses none.
    """

    def __init__(
        self,
        robot_id: int,
        heat_budget: float = HEAT_BUDGET,
        warn: Callable[[str], object] = lambda _: None,
        design: Design = PUBLISHED,
    ) -> None:
        super().__init__(heat_budget, design)
        self._path, self._warn = heat_path(robot_id), warn
        self._saved_at, self._saved_resting = -math.inf, False
        self._complained = False
        self._writer = ThreadPoolExecutor(1, "heat")  # a slow disk must not hold up the servos
        if self._path.is_file():
            record = self._read()
            self.heat, self.resting = record.heat, record.resting
            self.cool(max(time.time() - record.saved_at, 0.0))

    def observe(self, sample: Telemetry) -> None:
        super().observe(sample)
        is_due = sample.status & Status.SERVOS_LIVE and sample.time - self._saved_at > _SAVE_SECONDS
        if is_due or self.resting != self._saved_resting:
            self._saved_at, self._saved_resting = sample.time, self.resting
            heat = self.heat + warming(_SAVE_SECONDS)
            record = {"heat": heat, "resting": self.resting, "saved_at": time.time()}
            self._writer.submit(self._write, json.dumps({"version": FORMAT_VERSION, **record}))

    def flush(self) -> None:
        """Waits for the disk. The end of the program does so too."""
        self._writer.submit(lambda: None).result()

    def _read(self) -> _Record:
        try:
            content = read_json(self._path, _KIND)
            check_version(content.pop("version", None), FORMAT_VERSION, self._path, _KIND)
            return _Record.parse(content, source=self._path)
        except OuroError as error:
            self._warn(f"The servos are taken to have been hot when this was written: {error}")
            written = self._path.stat().st_mtime
            return _Record(heat=warming(self.heat_budget), resting=True, saved_at=written)

    def _write(self, text: str) -> None:
        try:
            write_file(self._path, f"{text}\n")
        except OuroError as error:
            if not self._complained:
                self._warn(f"The next program will not know how hot the servos are. {error}")
            self._complained = True

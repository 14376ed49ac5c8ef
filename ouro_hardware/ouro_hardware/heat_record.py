"""A real robot's heat, kept on disk: restarting a program does not cool its servos."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from ouro_common.documents import check_version, read_json
from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_common.messages import warn
from ouro_common.schema import Schema, number
from ouro_core.backend import Status, Telemetry
from ouro_core.options import HEAT_BUDGET
from ouro_core.stop_rules import StopRules, warming
from ouro_description.design import PUBLISHED, Design

FORMAT_VERSION = 1
_SAVE_SECONDS = 1.0
_KIND = "heat record"


class _HeatRecord(Schema):
    heat: Annotated[float, number(0, 2)]
    resting: bool
    saved_at: Annotated[float, number(0)]  # This is Unix time.


class RememberingRules(StopRules):
    """Stop rules that begin with the heat that the last program left, less the cooling since.

    Each record already counts full work until the next is due, so a killed program loses none.
    """

    def __init__(
        self, path: Path | None, heat_budget: float = HEAT_BUDGET, design: Design = PUBLISHED
    ) -> None:
        """Read the record at `path`. With no path, the robot starts cold and leaves no record."""
        super().__init__(heat_budget, design)
        self.path = path
        self._saved_at, self._saved_resting = -math.inf, False
        self._complained = False
        self._writer = ThreadPoolExecutor(1, "heat")  # A slow disk must not hold up the servos.
        if path and path.is_file():
            record = self._read(path)
            self.heat, self.resting = record.heat, record.resting
            self.cool(max(time.time() - record.saved_at, 0.0))

    def observe(self, sample: Telemetry) -> None:
        super().observe(sample)
        is_due = sample.status & Status.SERVOS_LIVE and sample.time - self._saved_at > _SAVE_SECONDS
        if self.path and (is_due or self.resting != self._saved_resting):
            self._saved_at, self._saved_resting = sample.time, self.resting
            heat = self.heat + warming(_SAVE_SECONDS)
            record = {"heat": heat, "resting": self.resting, "saved_at": time.time()}
            text = json.dumps({"version": FORMAT_VERSION, **record})
            self._writer.submit(self._write, self.path, text)

    def flush(self) -> None:
        """Wait until every record is on the disk."""
        self._writer.submit(lambda: None).result()

    def _read(self, path: Path) -> _HeatRecord:
        try:
            content = read_json(path, _KIND)
            check_version(content.pop("version", None), FORMAT_VERSION, path, _KIND)
            return _HeatRecord.parse(content, source=path)
        except OuroError as error:
            warn(f"The servos are taken to have been hot when this was written: {error}")
            written = path.stat().st_mtime
            return _HeatRecord(heat=warming(self.heat_budget), resting=True, saved_at=written)

    def _write(self, path: Path, text: str) -> None:
        try:
            write_file(path, f"{text}\n")
        except OuroError as error:
            if not self._complained:
                warn(f"The next program will not know how hot the servos are. {error}")
            self._complained = True

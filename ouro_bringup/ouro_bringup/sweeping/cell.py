"""One cell of a sweep. It has a process of its own, so that no failure reaches another cell.

Its folder holds `run/`, `log.txt`, and the JSON of `ouro train` and of `ouro evaluate`. Those files
are written whole, so a sweep that resumes takes them as proof of work done.
"""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ouro_common.errors import OuroError

_running: set[subprocess.Popen[bytes]] = set()


@dataclass(frozen=True)
class Cell:
    """`settings` are as the file gave them. The lists are the arguments of the two commands."""

    settings: dict[str, Any]
    folder: Path
    training: list[str]
    scoring: list[str]
    builds: int

    @property
    def training_file(self) -> Path:
        return self.folder / "training.json"

    @property
    def score_file(self) -> Path:
        return self.folder / f"score-{self.builds}.json"


def run_cell(cell: Cell, threads: int) -> None:
    """Train and score a cell, or go on where it stopped. Raise OuroError if it fails."""
    if not cell.folder.parent.is_dir():
        raise OuroError(f"this worker has no {cell.folder.parent}. Use a folder that all share.")
    cell.folder.mkdir(exist_ok=True)
    job, log = json.dumps([vars(cell), threads], default=str), cell.folder / "log.txt"
    with log.open("ab") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "ouro_bringup.sweep_worker", job],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,  # Ctrl-C then reaches only the sweep, which passes it on.
        )
    _running.add(process)
    code = process.wait()
    _running.discard(process)
    if code:
        last_line = log.read_text(errors="replace").strip().rpartition("\n")[2]
        cause = f"it was killed by signal {-code}" if code < 0 else last_line.removeprefix("ouro: ")
        raise OuroError(f"{cause.rstrip('.')}. Its log is {log}")


def stop_cells() -> None:
    """Make the cells that this process runs save and end."""
    for process in list(_running):
        process.terminate()

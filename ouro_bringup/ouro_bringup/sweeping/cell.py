"""One cell of a sweep. It has a process of its own, so that no failure reaches another cell.

Its folder holds `run/`, `log.txt`, and the JSON of `ouro train` and of `ouro evaluate`. Those files
are written whole, so a sweep that resumes takes them as proof of work done.
"""

import io
import json
import subprocess
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from ouro_common.errors import OuroError
from ouro_common.files import write_file
from ouro_common.signals import end_with_parent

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
            [sys.executable, "-m", __name__, job],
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


def _work(cell: Cell, threads: int) -> None:
    # A cell whose worker was killed may still be saving when another worker takes it up.
    with FileLock(cell.folder / ".lock"):
        if cell.training and not cell.training_file.exists():
            run = cell.folder / "run"
            place = "--resume" if (run / "run.json").exists() else "--out"
            _command(["train", *cell.training, f"{place}={run}"], threads, cell.training_file)
        if not cell.score_file.exists():
            _command(["evaluate", *cell.scoring], threads, cell.score_file)


def _command(words: list[str], threads: int, result: Path) -> None:
    from ouro_bringup.cli import main

    with redirect_stdout(io.StringIO()) as output:
        code = main([*words, f"--threads={threads}", "--json"])
    if code:
        sys.exit(code)
    write_file(result, output.getvalue())


if __name__ == "__main__":
    end_with_parent()
    _fields, _threads = json.loads(sys.argv[1])
    _work(Cell(**_fields | {"folder": Path(_fields["folder"])}), _threads)

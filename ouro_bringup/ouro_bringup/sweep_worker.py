"""The process that trains and scores one cell of a sweep."""

import io
import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

from filelock import FileLock

from ouro_bringup.cli import main
from ouro_bringup.sweeping.cell import Cell
from ouro_common.files import write_file
from ouro_common.signals import end_with_parent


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
    with redirect_stdout(io.StringIO()) as output:
        code = main([*words, f"--threads={threads}", "--json"])
    if code:
        sys.exit(code)
    write_file(result, output.getvalue())


if __name__ == "__main__":
    end_with_parent()
    _fields, _threads = json.loads(sys.argv[1])
    _work(Cell(**_fields | {"folder": Path(_fields["folder"])}), _threads)

"""What a sweep has found: a row for each cell, and the means over its training seeds."""

import csv
import io
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from ouro_bringup.sweeping.cell import Cell
from ouro_common.files import write_file
from ouro_common.outputs import FileKind
from ouro_common.wording import as_text
from ouro_policy.scoring import compare
from ouro_policy.scoring.attempts import COMPLETED
from ouro_policy.scoring.intervals import Interval, Mean, mean_of
from ouro_report.interval_plot import Spread

SWEEP_TABLE = FileKind("sweep's table", (".csv",), r"^cell,.*\bstatus\b")
DONE = "done"
FAILED = "failed"
WAITING = "waiting"


class Results:
    """Reads the cells' scores. `errors` has the reason for each that failed, by its number."""

    def __init__(self, cells: Sequence[Cell], errors: Mapping[int, str]) -> None:
        self.rows: list[dict[str, Any]] = []
        self.warnings: dict[str, None] = {}
        # Each group of cells that differ only by seed has, for each measure, a spread of builds.
        self._groups: dict[str, dict[str, list[Spread]]] = {}
        axes = varying(cells)
        for number, cell in enumerate(cells, 1):
            row = {
                "cell": number,
                **cell.settings,
                "status": FAILED if number in errors else WAITING,
            }
            if cell.score_file.exists():
                group = title(cell, [key for key in axes if key != "seed"])
                row |= self._read(cell, self._groups.setdefault(group, {}))
            self.rows.append(row | {"folder": str(cell.folder), "error": errors.get(number)})

    def _read(self, cell: Cell, group: dict[str, list[Spread]]) -> dict[str, Any]:
        score = json.loads(cell.score_file.read_text())
        trained = json.loads(cell.training_file.read_text()) if cell.training else {}
        self.warnings |= dict.fromkeys([*trained.get("warnings", ()), *score["warnings"]])
        row = {"status": DONE, "safety_stops": score["safety_stops"]}
        row |= {f"training_{key}": trained[key] for key in ("steps", "seconds") if key in trained}
        values, means = compare.measures(score["runs"]), compare.means(score["runs"])
        for name, label in compare.labels(means).items():
            low, high = means[name].interval or (None, None)
            row |= {f"{name}_mean": float(means[name]), f"{name}_low": low, f"{name}_high": high}
            known = [float(value) for value in values[name] if value is not None]
            group.setdefault(label, []).append(Spread(known, means[name], means[name].interval))
        return row

    def panels(self) -> dict[str, dict[str, Spread]]:
        """Return each measure of each group: over its seeds, or with one seed over its builds."""
        panels: dict[str, dict[str, Spread]] = {}
        for group, measures in self._groups.items():
            for label, cells in measures.items():
                spread, means = cells[0], [each.mean for each in cells]
                if len(cells) > 1 and (mean := mean_of(means)) is not None:
                    if label in compare.labels([COMPLETED]).values():
                        mean.interval = _as_share(mean, cells)
                    spread = Spread(means, mean, mean.interval)
                seeds = f" ({len(cells)} seeds)" if len(cells) > 1 else ""
                panels.setdefault(label, {})[group + seeds] = spread
        return panels

    def write_csv(self, path: Path) -> None:
        names = {name: None for row in sorted(self.rows, key=len, reverse=True) for name in row}
        writer = csv.DictWriter(text := io.StringIO(), names)
        writer.writeheader()
        writer.writerows({key: _as_cell(value) for key, value in row.items()} for row in self.rows)
        write_file(path, text.getvalue())


def _as_share(mean: Mean, cells: Sequence[Spread]) -> Interval:
    """Keep a share's interval within 0 to 1. Seeds that agree on a few builds prove no more."""
    lows, highs = zip(*(cell.interval or (0.0, 1.0) for cell in cells), strict=True)
    low, high = mean.interval or (0.0, 1.0)
    return max(min(low, fmean(lows)), 0.0), min(max(high, fmean(highs)), 1.0)


def varying(cells: Sequence[Cell]) -> list[str]:
    """Name the settings that differ between the cells."""
    first = cells[0].settings
    return [key for key in first if any(cell.settings[key] != first[key] for cell in cells)]


def title(cell: Cell, keys: Sequence[str]) -> str:
    values = ((key, cell.settings[key]) for key in keys or ["task"])
    return ", ".join(f"{key} {'default' if value is None else value}" for key, value in values)


def _as_cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else value

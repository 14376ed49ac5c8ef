"""One row for each solved trial, and the record of what they were solved with."""

import csv
import hashlib
import io
import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ouro_common.files import write_file
from ouro_common.outputs import FileKind
from ouro_common.wording import as_text
from ouro_ik.model.markers import file_up
from ouro_ik.model.skeleton import Skeleton
from ouro_ik.solving.advice import frame_ranges
from ouro_ik.solving.matching import Matching
from ouro_ik.solving.settings import Settings
from ouro_ik.solving.solution import Solution
from ouro_ik.trials.filtering import FILTER

# These are the limits that OpenSim's guide to inverse kinematics gives.
USUAL_RMS = 0.02  # m
USUAL_DISTANCE = 0.04  # m

SUMMARY = FileKind("summary", (".csv",), r"\Atrial[,;]status[,;]")
RECORD = FileKind("record of the settings", (".json",), r'"by_order":')


class SummaryRow(NamedTuple):
    """How a trial went. Distances are in metres, and frames count from 0."""

    trial: str
    status: str  # ok, flagged or failed
    reason: str = ""
    frames: int | None = None
    missing: int | None = None
    rms_mean: float | None = None
    rms_max: float | None = None
    worst_distance: float | None = None
    worst_marker: str = ""
    worst_frame: int | None = None
    unseen: str = ""
    barely_seen: str = ""
    repaired: str = ""
    notes: str = ""


def summary_row(trial: str, solution: Solution) -> SummaryRow:
    """Sum a trial up, and flag it if its mean RMS or any one distance is past the usual limit."""
    skeleton, distances = solution.skeleton, solution.distances
    frame, handle = map(int, np.unravel_index(np.nanargmax(distances), distances.shape))
    worst = float(distances[frame, handle])
    flags = [f"RMS over {100 * USUAL_RMS:g} cm"] * (solution.rms_mean > USUAL_RMS)
    flags += [f"a marker over {100 * USUAL_DISTANCE:g} cm"] * (worst > USUAL_DISTANCE)
    return SummaryRow(
        trial=trial,
        status="flagged" if flags else "ok",
        reason="; ".join(flags),
        frames=len(distances),
        missing=solution.missing,
        rms_mean=solution.rms_mean,
        rms_max=solution.rms_max,
        worst_distance=worst,
        worst_marker=skeleton.handle_names[handle],
        worst_frame=frame,
        unseen=" ".join(frame_ranges(skeleton, solution.unseen)),
        barely_seen=" ".join(frame_ranges(skeleton, solution.barely_seen)),
        repaired=" ".join(dict.fromkeys(repair.marker for repair in solution.repairs)),
        notes=" ".join(solution.notes),
    )


def record_path(summary: Path) -> Path:
    return summary.with_name(f"{summary.stem}.settings.json")


def save_summary(path: Path, rows: Iterable[SummaryRow], record: Mapping[str, object]) -> None:
    """Write the table, and beside it the record."""
    writer = csv.writer(text := io.StringIO(), lineterminator="\n")
    writer.writerow(SummaryRow._fields)
    writer.writerows([as_text(c) if isinstance(c, str) else c for c in row] for row in rows)
    write_file(path, text.getvalue().encode(errors="replace"))  # A file's name may be any bytes.
    write_file(record_path(path), json.dumps(record, indent=2) + "\n")


def digest(path: Path) -> str | None:
    """Return a file's SHA-256, by which a record tells one version of it from another."""
    with suppress(OSError):
        if path.is_file():  # A pipe cannot be read twice.
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def settings_record(
    skeleton: Skeleton,
    settings: Settings,
    matching: Matching,
    lowpass: float | None,
    fill: float | None,
) -> dict[str, object]:
    """Return every choice that the angles depend on, for JSON."""
    weights = dict(settings.weights or {})
    if skeleton.retargeting:
        weights = {**skeleton.retargeting.weights, **weights}
    each = Settings(weights=weights).handle_weights(skeleton).tolist()
    tasks = (settings.coordinates or {}).items()
    return {
        **{n: getattr(settings, n) for n in ("method", "limits", "euler", "rest", "smooth")},
        "up": file_up(matching.up, skeleton.up),
        "subject": matching.subject,
        "by_order": matching.by_order,
        "labels": dict(matching.labels or {}),
        "mend": matching.mend,
        "fill": fill,
        "lowpass": lowpass,
        "filter": FILTER if lowpass else None,
        "weights": dict(zip(skeleton.handle_names, each, strict=True)),
        "coordinates": {
            name: {
                "weight": task.weight,
                "value": "from file" if callable(task.value) else task.value,
            }
            for name, task in tasks
        },
    }

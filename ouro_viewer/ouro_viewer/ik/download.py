"""A solution's results as one zip, which says what it was solved with."""

import json
import re
import shutil
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import ouro_ik
from ouro_ik import IKError, Solution
from ouro_ik.formats.results import result_files
from ouro_viewer.ik.inputs import MARKERS
from ouro_viewer.ik.workspace import SolveInputs


class ResultArchive(NamedTuple):
    """A zip file, and the notes that its writers gave."""

    name: str
    data: bytes
    notes: list[str]


def archive(solution: Solution, given: SolveInputs, number: int) -> ResultArchive:
    """Zip the results. `number` counts downloads, so that two in one second still differ."""
    trial = re.sub(r"[^\w-]+", "_", given.inputs.paths[MARKERS].stem)[:80]
    skeleton, notes = solution.skeleton, list[str]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, f"{trial}-{time.strftime('%Y%m%d-%H%M%S')}-{number}")
        for option, result in result_files(skeleton).items():
            path = folder / result.usual_name
            # The skeleton need not be fitted.
            notes += (
                result.save(path.with_stem("skeleton") if option == "fit" else path, solution) or ()
            )
        if skeleton.retargeting:
            try:
                ouro_ik.save_bag(folder / "bag", solution)
            except IKError as error:
                notes.append(f"There is no bag: {error}")
        summary = json.dumps(_summary(solution, given, notes), indent=2, ensure_ascii=False)
        (folder / "solve.json").write_text(summary + "\n", encoding="utf-8")
        zipped = Path(shutil.make_archive(str(folder), "zip", folder))
        return ResultArchive(zipped.name, zipped.read_bytes(), notes)


def _summary(solution: Solution, given: SolveInputs, notes: list[str]) -> dict[str, object]:
    matching = given.inputs.matching
    solver = ("method", "limits", "euler", "rest", "smooth")
    return {
        "version": 1,
        "files": {role: path.name for role, path in given.inputs.paths.items()},
        **{name: getattr(given.settings, name) for name in solver},
        "scale": given.scale,
        "units": given.inputs.units,
        "up": solution.up,
        "subject": matching.subject,
        "by_order": matching.by_order,
        "labels": dict(matching.labels or {}),
        "weights": given.weights,
        "rms_mean": solution.rms_mean,
        "rms_max": solution.rms_max,
        "notes": [*solution.notes, *notes],
    }

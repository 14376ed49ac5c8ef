"""A solution's results as one zip, which says what it was solved with."""

import json
import os
import re
import shutil
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import ouro_ik
from ouro_common.errors import OuroError
from ouro_common.messages import collected, warn
from ouro_ik import Solution
from ouro_ik.formats.results import result_files
from ouro_ik.formats.summary import settings_record
from ouro_ik.formats.tables import NOT_IN_THE_BARS
from ouro_viewer.ik.inputs import MARKERS
from ouro_viewer.ik.workspace import SolveInputs


def archive(solution: Solution, given: SolveInputs, number: int) -> tuple[str, bytes]:
    """Return a zip's name and bytes. `number` counts downloads, so two in one second differ."""
    trial = re.sub(r"[^\w-]+", "_", given.inputs.paths[MARKERS].stem)[:80]
    skeleton = solution.skeleton
    with tempfile.TemporaryDirectory() as scratch, collected() as warnings:
        folder = Path(scratch, f"{trial}-{time.strftime('%Y%m%d-%H%M%S')}-{number}")
        for option, result in result_files(skeleton).items():
            path = folder / result.usual_name
            # The skeleton need not be fitted.
            result.save(path.with_stem("skeleton") if option == "fit" else path, solution)
        if skeleton.retargeting:
            try:
                ouro_ik.save_bag(folder / "bag", solution)
            except OuroError as error:
                warn(f"There is no bag: {error}")
        notes = [*solution.notes, *warnings]
        for path in (*given.inputs.paths.values(), folder / "solve.json"):
            if path.is_absolute():  # The zip may be passed on, so it names no folder of ours.
                notes = [note.replace(f"{path.parent}{os.sep}", "") for note in notes]
        summary = json.dumps(_summary(solution, given, notes), indent=2, ensure_ascii=False)
        (folder / "solve.json").write_text(summary + "\n", encoding="utf-8")
        zipped = Path(shutil.make_archive(str(folder), "zip", folder))
        return zipped.name, zipped.read_bytes()


def _summary(solution: Solution, given: SolveInputs, notes: list[str]) -> dict[str, object]:
    settings = replace(
        given.settings, weights=given.weights, coordinates=given.inputs.defaults.coordinates
    )
    choices = settings, given.inputs.matching, given.lowpass, given.fill
    return {
        "version": 1,
        "files": {role: path.name for role, path in given.inputs.paths.items()},
        **settings_record(solution.skeleton, *choices),
        "scale": given.scale,
        "units": given.inputs.units,
        "uncertainty": NOT_IN_THE_BARS,
        "rms_mean": solution.rms_mean,
        "rms_max": solution.rms_max,
        "notes": notes,
    }

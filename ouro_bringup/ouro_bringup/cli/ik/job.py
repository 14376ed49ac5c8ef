"""The work of `ouro ik solve` on one trial, and on many at once."""

import math
import os
import signal
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ouro_ik
from ouro_common.errors import OuroError
from ouro_common.terminal import progress
from ouro_common.wording import counted
from ouro_ik import Markers, Matching, Settings, Setup, Skeleton, Solution
from ouro_ik.formats.results import result_files
from ouro_ik.solving.problem import load_kernels


class Outcome(NamedTuple):
    figures: dict[str, object]  # of a trial that failed, only "error"
    summary: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """All that the trials of one command share."""

    skeleton: Skeleton
    settings: Settings
    matching: Matching
    setup: Setup | None
    units: str | None
    frames: slice | None
    anchor: float | None

    def run(self, trial: Path, outputs: Mapping[str, Path], quiet: bool = False) -> Outcome:
        skeleton, markers = self.skeleton, self._markers(trial)
        inputs = markers, self.settings, self.matching
        if "fit" in outputs:
            with progress("Fitting") as show:
                skeleton = ouro_ik.fit(skeleton, *inputs, anchor=self.anchor, progress=show)
        with nullcontext(None) if quiet else progress("Solving") as report:
            solution = ouro_ik.solve(skeleton, *inputs, progress=report)
        notes, files = list(solution.notes), result_files(skeleton)
        for name, path in outputs.items():
            save = files[name].save if name in files else ouro_ik.save_bag
            notes += save(path, solution) or ()
        solution = replace(solution, notes=tuple(notes))
        written = (f"Wrote {path}" for path in outputs.values())
        return Outcome(
            _figures(solution), "\n".join([_summary(solution), *written]), solution.notes
        )

    def run_all(self, trials: Mapping[Path, Mapping[str, Path]]) -> Iterator[Outcome]:
        """On every core, in order. A trial that fails does not stop the others."""
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        load_kernels(self.settings.method)  # once, and not in each process
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        ending_quietly = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # on Ctrl-C
        pool = ProcessPoolExecutor(min(cores or 1, len(trials)), initializer=ending_quietly)
        try:
            outcomes = pool.map(self._attempt, trials, trials.values())
            with progress("Solving") as show:
                for done, outcome in enumerate(outcomes, start=1):
                    show(done, len(trials))
                    yield outcome
        except BrokenProcessPool:
            raise OuroError(
                "a solve was killed, as when memory runs out. Give fewer trials."
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)

    def _attempt(self, trial: Path, outputs: Mapping[str, Path]) -> Outcome:
        try:
            return self.run(trial, outputs, quiet=True)
        except OuroError as error:
            return Outcome({"error": str(error).removeprefix(f"{trial}: ")})

    def _markers(self, trial: Path) -> Markers:
        markers = ouro_ik.load_markers(trial, units=self.units)
        if self.frames or not self.setup:
            return markers[self.frames] if self.frames else markers
        chosen = self.setup.frames(markers)
        if len(chosen) == len(markers):
            return chosen
        kept, whole = (f"{each.times[0]:g} to {each.times[-1]:g} s" for each in (chosen, markers))
        return replace(
            chosen, notes=(*chosen.notes, f"The setup takes {kept} of the trial's {whole}.")
        )


def _figures(solution: Solution) -> dict[str, object]:
    by_handle = zip(solution.skeleton.handle_names, solution.rms_by_handle.tolist(), strict=True)
    return {
        "frames": len(solution.poses),
        "missing": solution.missing,
        "rms_mean": solution.rms_mean,
        "rms_max": solution.rms_max,
        "solve_seconds": solution.solve_seconds,
        "notes": solution.notes,
        "rms_by_marker": {name: None if math.isnan(rms) else rms for name, rms in by_handle},
        "sse": solution.sse.tolist(),
    }


def _summary(solution: Solution) -> str:
    names, by_handle = solution.skeleton.handle_names, solution.rms_by_handle
    worst = [i for i in np.argsort(-by_handle)[:3] if not math.isnan(by_handle[i])]
    return (
        f"Solved {counted(len(solution.poses), 'frame')} in {solution.solve_seconds:.3f} s; "
        f"{counted(solution.missing, 'sample')} missing\n"
        f"RMS error: mean {1000 * solution.rms_mean:.3f} mm, "
        f"worst {1000 * solution.rms_max:.3f} mm (frame {np.nanargmax(solution.rms)})\n"
        "Farthest markers: " + ", ".join(f"{names[i]} {1000 * by_handle[i]:.1f} mm" for i in worst)
    )

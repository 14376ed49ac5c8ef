"""The work of `ouro ik solve` on one trial, and on many at once."""

import math
import multiprocessing
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

import ouro_ik
from ouro_common.errors import OuroError
from ouro_common.messages import collected
from ouro_common.signals import handle_ending_signals
from ouro_common.terminal import available_cores, progress
from ouro_common.wording import counted
from ouro_ik import Markers, Matching, Settings, Setup, Skeleton, Solution
from ouro_ik.formats.results import result_files
from ouro_ik.solving.advice import frame_ranges
from ouro_ik.solving.problem import load_kernels


class TrialOutcome(NamedTuple):
    figures: dict[str, object]  # of a trial that failed, only "error"
    summary: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Job:
    """The model and the settings that the trials of one command share."""

    skeleton: Skeleton
    settings: Settings
    matching: Matching
    setup: Setup | None
    units: str | None
    frames: slice | None
    anchor: float | None

    def run(self, trial: Path, outputs: Mapping[str, Path], quiet: bool = False) -> TrialOutcome:
        skeleton, markers = self.skeleton, self._markers(trial)
        inputs = markers, self.settings, self.matching
        if "fit" in outputs:
            with progress("Fitting") as show:
                skeleton = ouro_ik.fit(skeleton, *inputs, anchor=self.anchor, progress=show)
        with nullcontext(None) if quiet else progress("Solving") as report:
            solution = ouro_ik.solve(skeleton, *inputs, progress=report)
        files = result_files(skeleton)
        for name, path in outputs.items():
            save = files[name].save if name in files else ouro_ik.save_bag
            save(path, solution)
        written = (f"Wrote {path}" for path in outputs.values())
        return TrialOutcome(_figures(solution), "\n".join([_summary(solution), *written]))

    def run_all(self, trials: Mapping[Path, Mapping[str, Path]]) -> Iterator[TrialOutcome]:
        """Solve the trials on every core, and yield them in order. A failure stops no other."""
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        load_kernels(self.settings.method)  # The workers then need not each compile it.
        pool = ProcessPoolExecutor(
            min(available_cores(), len(trials)), initializer=_end_with_command
        )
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

    def _attempt(self, trial: Path, outputs: Mapping[str, Path]) -> TrialOutcome:
        with collected(quiet=True) as notes:
            try:
                outcome = self.run(trial, outputs, quiet=True)
            except OuroError as error:
                outcome = TrialOutcome({"error": str(error).removeprefix(f"{trial}: ")})
        return outcome._replace(notes=tuple(notes))

    def _markers(self, trial: Path) -> Markers:
        markers = ouro_ik.load_markers(trial, units=self.units)
        if self.frames:
            return markers[self.frames]
        return self.setup.frames(markers) if self.setup else markers


def _end_with_command() -> None:
    """Have this worker end quietly on a signal, and at once when the command is killed.

    `end_with_parent` would not do: from Python 3.14, a worker's parent is a fork server.
    """

    def watch() -> None:
        if command := multiprocessing.parent_process():
            command.join()
            os._exit(1)

    handle_ending_signals(lambda number: os._exit(128 + number))
    threading.Thread(target=watch, daemon=True).start()


def _figures(solution: Solution) -> dict[str, object]:
    by_handle = zip(solution.skeleton.handle_names, solution.rms_by_handle.tolist(), strict=True)
    return {
        "frames": len(solution.poses),
        "missing": solution.missing,
        "unseen": frame_ranges(solution.skeleton, solution.unseen),
        "barely_seen": frame_ranges(solution.skeleton, solution.barely_seen),
        "rms_mean": solution.rms_mean,
        "rms_max": solution.rms_max,
        "solve_seconds": solution.solve_seconds,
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

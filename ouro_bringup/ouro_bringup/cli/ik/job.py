"""The work of `ouro ik solve` on one trial, and on many at once."""

import math
import multiprocessing
import os
import threading
import traceback
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from importlib.metadata import distributions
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
from ouro_ik.formats.summary import SummaryRow, digest, save_summary, settings_record, summary_row
from ouro_ik.formats.tables import NOT_IN_THE_BARS, marks, marks_path
from ouro_ik.solving.problem import load_kernels
from ouro_ik.trials.cleaning import clean_part


class TrialOutcome(NamedTuple):
    row: SummaryRow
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
    lowpass: float | None
    fill: float | None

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
        row = summary_row(str(trial), solution)
        written = [
            f"Wrote {path}" + (f". {NOT_IN_THE_BARS}" if name == "uncertainty" else "")
            for name, path in outputs.items()
        ]
        if "poses" in outputs and (marks_file := marks_path(outputs["poses"])).exists():
            written.append(f"Wrote {marks_file}, which lists what was not measured")
        return TrialOutcome(
            row, _figures(solution, row), "\n".join([_summary(solution, row), *written])
        )

    def run_all(self, trials: Mapping[Path, Mapping[str, Path]]) -> Iterator[TrialOutcome]:
        """Solve the trials on every core, and yield them in order. A failure stops no other."""
        from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

        load_kernels(self.settings.method)  # The workers then need not each compile it.
        waiting, is_alone = deque(trials), False
        with progress("Solving") as show:
            while waiting:
                # After a worker was killed, the next trial runs alone, to see if it is the cause.
                batch = [waiting[0]] if is_alone else list(waiting)
                workers = min(available_cores(), len(batch))
                pool = ProcessPoolExecutor(workers, initializer=_end_with_command)
                try:
                    for outcome in pool.map(self._attempt, batch, [trials[t] for t in batch]):
                        waiting.popleft()
                        show(len(trials) - len(waiting), len(trials))
                        yield outcome
                    is_alone = False
                except BrokenProcessPool:
                    if is_alone:
                        problem = "its solve was killed, as when memory runs out. Use --frames."
                        yield _failure(waiting.popleft(), problem)
                    is_alone = not is_alone
                finally:
                    pool.shutdown(cancel_futures=True)

    def save_summary(
        self,
        path: Path,
        outcomes: Sequence[TrialOutcome],
        files: Mapping[str, Path | None],
        more: Mapping[str, object],
    ) -> None:
        """Write the table of the trials, and the record of the files and settings."""
        frames = self.frames and [self.frames.start, self.frames.stop, self.frames.step]
        # A colcon workspace has a distribution for each package, and a wheel one for all.
        installed = (each for name in ("ouro", "ouro_ik") for each in distributions(name=name))
        record = {
            "version": 1,
            "ouro": next((each.version for each in installed), None),
            "files": {role: _identified(file) for role, file in files.items() if file},
            "trials": [_identified(Path(outcome.row.trial)) for outcome in outcomes],
            "units": self.units,
            "frames": frames,
            "anchor": self.anchor,
            **more,
            **settings_record(self.skeleton, self.settings, self.matching, self.lowpass, self.fill),
        }
        save_summary(path, [outcome.row for outcome in outcomes], record)

    def _attempt(self, trial: Path, outputs: Mapping[str, Path]) -> TrialOutcome:
        with collected(quiet=True) as notes:
            try:
                outcome = self.run(trial, outputs, quiet=True)
            except (OuroError, OSError) as error:
                outcome = _failure(trial, str(error).removeprefix(f"{trial}: "))
            except Exception as error:  # This is a bug, which must cost no other trial.
                traceback.print_exc()
                outcome = _failure(trial, repr(error))
        return outcome._replace(notes=tuple(notes))

    def _markers(self, trial: Path) -> Markers:
        part = whole = ouro_ik.load_markers(trial, units=self.units)
        if self.frames:
            part = whole[self.frames]
        elif self.setup:
            part = self.setup.frames(whole)
        inputs = self.skeleton, self.settings, self.matching
        return clean_part(whole, part, *inputs, self.lowpass, self.fill)


def _failure(trial: Path, problem: str) -> TrialOutcome:
    return TrialOutcome(SummaryRow(str(trial), "failed", problem), {"error": problem})


def _identified(path: Path) -> dict[str, str | None]:
    return {"path": str(path), "sha256": digest(path)}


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


def _figures(solution: Solution, row: SummaryRow) -> dict[str, object]:
    by_handle = zip(solution.skeleton.handle_names, solution.rms_by_handle.tolist(), strict=True)
    return {
        "frames": len(solution.poses),
        "missing": solution.missing,
        **marks(solution),
        **{
            key: getattr(row, key)
            for key in ("status", "worst_marker", "worst_frame", "worst_distance")
        },
        "rms_mean": solution.rms_mean,
        "rms_max": solution.rms_max,
        "solve_seconds": solution.solve_seconds,
        "rms_by_marker": {name: None if math.isnan(rms) else rms for name, rms in by_handle},
        "sse": solution.sse.tolist(),
    }


def _summary(solution: Solution, row: SummaryRow) -> str:
    names, by_handle = solution.skeleton.handle_names, solution.rms_by_handle
    worst = [i for i in np.argsort(-by_handle)[:3] if not math.isnan(by_handle[i])]
    return (
        f"Solved {counted(len(solution.poses), 'frame')} in {solution.solve_seconds:.3f} s; "
        f"{counted(solution.missing, 'sample')} missing\n"
        f"RMS error: mean {1000 * solution.rms_mean:.3f} mm, "
        f"worst {1000 * solution.rms_max:.3f} mm (frame {np.nanargmax(solution.rms)})\n"
        "Farthest markers: "
        + ", ".join(f"{names[i]} {1000 * by_handle[i]:.1f} mm" for i in worst)
        + (f"\nPast the usual limits: {row.reason}" if row.reason else "")
    )

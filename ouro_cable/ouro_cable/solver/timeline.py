"""Play a cycle through, choosing which instants to step to and which to record."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from ouro_cable.motion.cycle import Cycle
from ouro_cable.results.track import Track
from ouro_cable.solver.cable_solver import CableSolver
from ouro_common.arrays import Array, Flags
from ouro_common.errors import SettingError

Progress = Callable[[float], None]  # It is told how many more seconds of one cable are done.

MAX_STEPS = 20_000_000
MAX_NODE_FRAMES = 100_000_000
_MIN_STEP_SHARE = 1e-3  # In a smaller share of step_s, rounding would swamp the forces.
_POSES_PER_FRAME = 8  # The cycle is sampled so often in a static frame, so that no corner is cut.
_BATCH = 512  # The poses of so many static frames are looked up at once.
_LOOKS = 24  # A pass is compared with the one before about so many times.
_PATH_STEPS = 2048  # The poses of so many dynamic steps are looked up at once.


def play_dynamic(
    solver: CableSolver,
    cycle: Cycle,
    duration_s: float,
    progress: Progress,
    gives_up: Callable[[], bool] | None = None,
) -> list[Track] | None:
    """Play one pass. `gives_up` is asked at the start, and at the same times in every pass."""
    cable = solver.cable
    edges: dict[float, list[tuple[str, bool]]] = {}
    for signal in dict.fromkeys(holder.signal for holder in cable.holders if holder.signal):
        for time_s, on in cycle.edges(signal):
            if 0 < time_s <= duration_s:
                edges.setdefault(time_s, []).append((signal, on))
    marks = sorted({*edges, duration_s} - {0.0})
    times, keep = _plan_steps(solver, duration_s, marks)

    if not solver.is_started:
        solver.start()
    solver.observe(keep=True, always=True)
    stepped_to, stride = 0.0, max(len(times) // _LOOKS, 8) if gives_up else _PATH_STEPS
    for start, end in itertools.pairwise([0, *np.searchsorted(times, marks).tolist()]):
        time_s, events = float(times[end]), len(solver.events)
        if time_s - stepped_to > _MIN_STEP_SHARE * cable.step_s:
            times[start] = stepped_to
            for first in range(start, end, _PATH_STEPS):
                some = times[first : min(first + _PATH_STEPS, end) + 1]
                path = solver.path(some)
                path[0] = solver.stepper.poses
                kept = keep[first + 1 : first + len(some)]
                for at in range(0, len(kept), stride):
                    if gives_up and gives_up():
                        return None
                    ends = slice(at, at + stride + 1)
                    solver.steps(
                        some[ends], path[ends], kept[at : at + stride], solver.path, progress
                    )
            stepped_to = time_s
        solver.time_s = time_s
        for signal, on in edges.get(time_s, ()):
            solver.switch(signal, on, time_s)
        solver.observe(keep=True, always=len(solver.events) > events or time_s == duration_s)
    return [solver.builder.finish(solver.events)]


def play_static(
    solvers: Sequence[CableSolver],
    rest_at: Callable[[list[Array]], None],
    duration_s: float,
    progress: Progress,
    note_start: Callable[[], object] | None = None,
) -> list[Track]:
    """Record cables that have been started, and that `rest_at` moves together."""
    looks_per_rest = max(round(_POSES_PER_FRAME / 2.0 ** solvers[0].cable.fineness), 1)
    rate = max(solver.cable.frame_rate_hz for solver in solvers)
    for solver in solvers:
        _reserve(solver, duration_s * rate * _POSES_PER_FRAME, duration_s * rate)
    frame_times = np.r_[np.arange(math.ceil(duration_s * rate - 1e-6)) / rate, duration_s]
    for solver in solvers:
        solver.observe(keep=True, always=True)
    if note_start:
        note_start()

    for first in range(0, len(frame_times) - 1, _BATCH):
        batch = frame_times[first : first + _BATCH + 1]
        places = np.arange((len(batch) - 1) * _POSES_PER_FRAME + 1) / _POSES_PER_FRAME
        times = np.interp(places, np.arange(len(batch)), batch)
        paths = [solver.path(times) for solver in solvers]
        pairs = zip(solvers, paths, strict=True)
        strides = np.max([solver.stepper.strides(p[:-1], p[1:]) for solver, p in pairs], axis=0)
        moved = 0.0
        for look, time_s in enumerate(times[1:].tolist(), start=1):
            moved += strides[look - 1]
            is_frame, events = look % _POSES_PER_FRAME == 0, sum(len(s.events) for s in solvers)
            for solver in solvers:
                solver.time_s = time_s
            if moved > 1e-6 and (
                is_frame or look % looks_per_rest == 0 or moved + strides[look] > 1
            ):
                rest_at([path[look] for path in paths])
                moved = 0.0
            if is_frame:
                always = time_s == duration_s or sum(len(s.events) for s in solvers) > events
                for solver in solvers:
                    solver.observe(keep=True, always=always)
                progress(len(solvers) * (time_s - times[look - _POSES_PER_FRAME]))
    return [solver.builder.finish(solver.events) for solver in solvers]


def _plan_steps(solver: CableSolver, duration_s: float, marks: list[float]) -> tuple[Array, Flags]:
    """Return the step boundaries, a regular grid plus the marks, and which of them are frames."""
    step_s = solver.cable.step_s
    steps_per_frame = math.ceil(1 / (solver.cable.frame_rate_hz * step_s) - 1e-3)
    _reserve(solver, duration_s / step_s, duration_s / step_s / steps_per_frame + len(marks))
    ticks = np.arange(max(math.ceil(duration_s / step_s), 1))
    crowded = [round(m / step_s) for m in marks if abs((m / step_s + 0.5) % 1 - 0.5) < 0.25]
    ticks = np.delete(ticks, [tick for tick in crowded if 0 < tick < len(ticks)])
    times = np.concatenate([ticks * step_s, marks])
    is_recorded = np.concatenate([ticks % steps_per_frame == 0, np.zeros(len(marks), dtype=bool)])
    order = np.argsort(times)
    return times[order], is_recorded[order]


def _reserve(solver: CableSolver, steps: float, frames: float) -> None:
    if steps > MAX_STEPS:
        reason = f"needs over {MAX_STEPS:,} steps; raise step_s, or shorten duration_s"
        raise SettingError(solver.cable.key, reason)
    if frames * len(solver.layout.arc_lengths) > MAX_NODE_FRAMES:
        reason = f"would record over {MAX_NODE_FRAMES:,} nodes × frames; lower frame_rate_hz"
        raise SettingError(solver.cable.key, reason)
    solver.builder.reserve(math.ceil(frames) + 2)

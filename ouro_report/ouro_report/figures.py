"""What a run came to, in SI units. A figure that its bag cannot give is None."""

import math
from typing import Any

import numpy as np

from ouro_bag.robot.run import RecordedRun
from ouro_bag.series import Series
from ouro_core.backend import TELEMETRY_PERIOD, Array
from ouro_core.latch import debounced
from ouro_core.stop_rules import CURRENT_WINDOW
from ouro_description.body import IDLE_CURRENT, JOINT_COUNT

_FASTEST = 10.0  # m/s; a faster step is a simulator's reset
_WARN, ERROR = 1, 2


def figures(run: RecordedRun) -> dict[str, Any]:
    return {
        "duration": run.duration,
        "distance": float(travelled(run.path)[-1]) if run.path else None,
        "true_distance": float(travelled(run.true_path)[-1]) if run.true_path else None,
        **_power(run),
        "latched": bool(run.latch.values[-1]) if run.latch else None,
        "latch_events": latch_events(run.latch),
        "link": _link(run),
        "faults": _faults(run),
        "behaviors": [{"time": time, "name": name} for time, name in run.behaviors],
        "missing_topics": run.missing,
        "settings": run.settings,
        "warnings": run.warnings,
    }


def travelled(path: Series) -> Array:
    """How far along x the body has come, at each of the path's times."""
    steps = np.diff(path.values[:, 0])
    is_travel = np.abs(steps) <= _FASTEST * np.maximum(np.diff(path.times), TELEMETRY_PERIOD)
    return np.append(0.0, np.cumsum(steps * is_travel))


def latch_events(latch: Series) -> list[dict[str, Any]]:
    """The changes that lasted, and not the contact's bounces."""
    closed = debounced(latch.times, latch.values)
    changes = np.flatnonzero(np.diff(closed)) + 1
    return [{"time": float(latch.times[row]), "closed": bool(closed[row])} for row in changes]


def _power(run: RecordedRun) -> dict[str, float | None]:
    times, amperes = run.current.times, run.current.values
    volts = run.battery.values
    found = dict.fromkeys(("current_mean", "current_driven", "current_peak", "load_mean"))
    found["battery_min"] = float(volts.min()) if len(volts) else None
    if not run.current:
        return found
    window = min(round(CURRENT_WINDOW / TELEMETRY_PERIOD), len(amperes))
    found["current_mean"] = float(amperes.mean())
    found["current_peak"] = float(np.convolve(amperes, np.ones(window), "valid").max() / window)
    driven = ~np.isnan(run.applied_at(times)[:, 0])
    if driven.any():
        found["current_driven"] = mean = float(amperes[driven].mean())
        stalled = JOINT_COUNT * run.design.servo_stall_current
        found["load_mean"] = max(mean - IDLE_CURRENT, 0.0) / stalled
    return found


def _link(run: RecordedRun) -> dict[str, float | None]:
    times = (run.imu_mid or run.imu_head).times
    gaps = np.diff(times)
    lost = np.maximum(np.round(gaps / TELEMETRY_PERIOD) - 1, 0).sum()
    trips = [_number(status.values.get("round_trip_s", "")) for status in run.statuses_of("link")]
    trips = list(filter(math.isfinite, trips))
    return {
        "samples": len(times),
        "loss": float(lost / (lost + len(times))) if len(gaps) else None,
        "longest_gap": float(gaps.max()) if len(gaps) else None,
        "round_trip": float(np.median(trips)) if trips else None,
    }


def _faults(run: RecordedRun) -> list[dict[str, Any]]:
    """Each time that a subject's level rose, or its error changed."""
    faults = []
    before: dict[str, tuple[int, str]] = {}
    for status in run.statuses:
        # A warning's text holds figures that change all the time.
        now = status.level, status.text if status.level >= ERROR else ""
        if status.level >= _WARN and now != before.get(status.subject):
            level = "error" if status.level >= ERROR else "warning"
            said = {"subject": status.subject, "text": status.text}
            faults.append({"time": status.time, "level": level, **said})
        before[status.subject] = now
    return faults


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan

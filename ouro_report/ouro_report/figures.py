"""What a run came to, in SI units. A figure that its bag cannot give is None."""

import json
import math
from typing import Any

import numpy as np

from ouro_bag.robot.run import ERROR, WARN, RecordedRun
from ouro_bag.series import Series
from ouro_common.arrays import Array
from ouro_core.backend import CURRENT, READING_SIZE, TELEMETRY_PERIOD, Telemetry
from ouro_core.latch import debounced
from ouro_core.stop_rules import STALE_SECONDS, StopRules
from ouro_description.body import IDLE_CURRENT, JOINT_COUNT

_MAX_SPEED = 10.0  # A faster step, in m/s, is a simulator's reset.


def figures(run: RecordedRun) -> dict[str, Any]:
    """Return all that the JSON says of a run without simulating it."""
    return {
        "duration": run.duration,
        "distance": float(travelled(run.path)[-1]) if run.path else None,
        "true_distance": float(travelled(run.true_path)[-1]) if run.true_path else None,
        **_power(run),
        "latched": bool(run.latch.values[-1]) if run.latch else None,
        "latch_events": latch_events(run.latch),
        "link": _link(run),
        "faults": _complaints(run),
        "behaviors": [{"time": time, "name": name} for time, name in run.behaviors],
        "missing_topics": run.missing,
        "settings": run.settings,
        "robot": json.loads(run.robot.to_json()) if run.names_its_robot else None,
    }


def travelled(path: Series) -> Array:
    """Return how far along x the body has come, at each of the path's times."""
    steps = np.diff(path.values[:, 0])
    is_travel = np.abs(steps) <= _MAX_SPEED * np.maximum(np.diff(path.times), TELEMETRY_PERIOD)
    return np.append(0.0, np.cumsum(steps * is_travel))


def latch_events(latch: Series) -> list[dict[str, Any]]:
    """Return the changes that lasted, without the contact's bounces."""
    closed = debounced(latch.times, latch.values)
    changes = np.flatnonzero(np.diff(closed)) + 1
    return [{"time": float(latch.times[row]), "closed": bool(closed[row])} for row in changes]


def _power(run: RecordedRun) -> dict[str, float | None]:
    volts = run.battery.values
    found = dict.fromkeys(("current_mean", "current_driven", "current_peak", "load_mean"))
    found["battery_min"] = float(volts.min()) if len(volts) else None
    if not run.current:
        return found
    # As in the stop rule, a sample stands for the time since the one before, and a sensor that is
    # wired backward counts by its size.
    times, amperes = run.current.times, np.abs(run.current.values)
    seconds = np.diff(times, prepend=times[0] - TELEMETRY_PERIOD).clip(1e-9, STALE_SECONDS)
    found["current_mean"] = float(np.average(amperes, weights=seconds))
    found["current_peak"] = _worst_mean_current(run)
    if (driven := ~np.isnan(run.applied_at(times)[:, 0])).any():
        found["current_driven"] = mean = float(np.average(amperes, weights=seconds * driven))
        stalled = JOINT_COUNT * run.robot.design.servo_stall_current
        found["load_mean"] = max(mean - IDLE_CURRENT, 0.0) / stalled
    return found


def _worst_mean_current(run: RecordedRun) -> float:
    """Return the highest value of the mean that the stop rule watches.

    The robot's own reports of it count too, since a busy node does not publish every sample.
    """
    rules, reading = StopRules(), np.zeros(READING_SIZE)
    means = [status.number("mean_current_a") for status in run.statuses_of("servos")]
    for time, reading[CURRENT] in zip(run.current.times.tolist(), run.current.values, strict=True):
        rules.observe(Telemetry(time, reading))
        means.append(rules.mean_current)
    return max(filter(math.isfinite, means))


def _link(run: RecordedRun) -> dict[str, float | None]:
    times = (run.imu_mid or run.imu_head).times
    gaps = np.diff(times)
    lost = np.maximum(np.round(gaps / TELEMETRY_PERIOD) - 1, 0).sum()
    trips = [status.number("round_trip_s") for status in run.statuses_of("link")]
    trips = list(filter(math.isfinite, trips))
    return {
        "samples": len(times),
        "loss": float(lost / (lost + len(times))) if len(gaps) else None,
        "longest_gap": float(gaps.max()) if len(gaps) else None,
        "round_trip": float(np.median(trips)) if trips else None,
    }


def _complaints(run: RecordedRun) -> list[dict[str, Any]]:
    """List each time that a subject's level rose, or its error changed."""
    complaints = []
    before: dict[str, tuple[int, str]] = {}
    was_unplugged = False
    for status in run.statuses:
        was_unplugged |= status.is_unplugged
        # Older bags blame the baud rate for the boot text of a dongle that was plugged in again.
        if was_unplugged and "baud rate" in status.text:
            continue
        # A warning's text holds figures that change all the time.
        now = status.level, status.text if status.level >= ERROR else ""
        if status.level >= WARN and now != before.get(status.subject):
            level = "error" if status.level >= ERROR else "warning"
            said = {"subject": status.subject, "text": status.text}
            complaints.append({"time": status.time, "level": level, **said})
        before[status.subject] = now
    return complaints

"""Rest a span at each angle of its joints, to find its drag on the servos and its best slack."""

import math
from dataclasses import dataclass, replace

import numpy as np

from ouro_cable.errors import SolveError
from ouro_cable.robot.fitting import FittedSpan
from ouro_cable.robot.harness import Span
from ouro_cable.robot.trace import Trace, Tracer, angles_between, bend_through
from ouro_common.arrays import Array, Indices
from ouro_common.errors import SettingError
from ouro_description import JOINT_RANGE

MAX_SLACK_M = 0.03  # A longer loop at one joint crowds the wheel.
_SLACKS_TRIED = 11
_FINE_RAD = math.radians(2.5)
_COARSE_RAD = math.radians(8)
_MIN_GAIN_RATIO = 1.02  # More slack must widen the tightest bend by this factor.


@dataclass(frozen=True, eq=False)
class Sweep:
    angles: Array
    trace: Trace
    torques: Array  # (angles, joints) N·m hold one wire; they are NaN where it is harmed.
    node_joints: Indices

    def at(self, angles: Array) -> Trace:
        return self.trace.between_rows(np.interp(angles, self.angles, np.arange(len(self.angles))))


def sweep(span: Span, name: str, low: float, high: float, whole_range: bool = True) -> Sweep:
    """Sweep from flat to `low` and to `high`, and by default on over the joints' whole range."""
    wire = FittedSpan(span, name, friction=0.0)
    angles = angles_between(min(low, JOINT_RANGE[0]), max(high, JOINT_RANGE[1]), _FINE_RAD)
    if not whole_range:
        angles = angles[(min(low, 0) - _FINE_RAD < angles) & (angles < max(high, 0) + _FINE_RAD)]
    tracer, torques = Tracer(wire, len(angles)), np.empty((len(angles), len(span.joints)))
    for index in bend_through(wire, angles):
        tracer.note(index)
        torques[index] = wire.torques()
    trace = tracer.trace()
    torques[trace.harmed] = np.nan
    return Sweep(angles, trace, torques, wire.node_joints)


def best_slack(span: Span, low: float, high: float) -> tuple[float, float] | None:
    """Return the slack per joint with the widest tightest bend over the angles, and that radius.

    The result is None if every slack that was tried is pulled taut or pinched on the way.
    """
    angles = angles_between(low, high, _COARSE_RAD)
    best: tuple[float, float] | None = None
    for slack_m in np.linspace(0, MAX_SLACK_M, _SLACKS_TRIED).tolist():
        tried = replace(span, slack_m=slack_m * len(span.joints))
        if radius_m := _tightest_radius(tried, angles, best[1] * _MIN_GAIN_RATIO if best else 0.0):
            best = round(slack_m, 6), radius_m
    return best


def _tightest_radius(span: Span, angles: Array, to_beat_m: float) -> float | None:
    """Return the tightest bend, or None once the wire is harmed or bends under `to_beat_m`."""
    try:
        wire = FittedSpan(span, "", friction=0.0)
    except (SettingError, SolveError):
        return None
    radii = []
    for _ in bend_through(wire, angles):
        radii.append(1 / max(float(wire.solver.layout.curvature(wire.points).max()), 1.0))
        if radii[-1] < to_beat_m or wire.is_taut() or wire.pinch():
            return None
    return min(radii) if len(radii) == len(angles) else None

"""Scores `drive` on a random plan of speeds, then a fixed course, and a crawl each way."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np

from ouro_common.arrays import Indices
from ouro_core.backend import TELEMETRY_PERIOD, Array
from ouro_core.control import FINISHED, Stopped
from ouro_policy.behaviors.drive import CRAWL_TOP_SPEED, WHEEL_TOP_SPEED
from ouro_policy.behaviors.parts import BehaviorMaker
from ouro_policy.scoring.attempts import COMPLETED, DIVERGED, Attempt, Bench, Goal, run_attempts
from ouro_policy.scoring.intervals import mean_of
from ouro_policy.tasks import drive
from ouro_policy.tasks.task import draw_goal

Plan = list[tuple[float, float]]  # Each leg is a speed in m/s, and the seconds to hold it for.

RANDOM_SPEEDS = 4
SETTLE_SECONDS = 1.5
STAND_SECONDS = 10.0
_CRUISE_SPEED = 0.3
_BRAKING_SPEED = 0.5
# These legs of the course are counted from the end of a wheel's plan.
_CRUISING_LEG = -5
_STANDING_LEG = -3
_TOP_SPEED_LEGS = (-2, -1)


def wheel_plan(seed: int) -> Plan:
    random = np.random.default_rng([seed, 3])
    draws = (draw_goal(drive.TASK, random) for _ in range(RANDOM_SPEEDS))
    way = random.choice([-1, 1])
    return [
        *((float(speed), seconds) for (speed,), seconds in draws),
        (way * _CRUISE_SPEED, 4.0),
        (way * _BRAKING_SPEED, 2.0),
        (0.0, SETTLE_SECONDS + STAND_SECONDS),
        (way * WHEEL_TOP_SPEED, 3.5),
        (-way * WHEEL_TOP_SPEED, 4.0),
    ]


class Legs:
    """What one build did in each leg of its plan. A leg that it never finished gives NaN."""

    def __init__(self, plan: Plan, attempt: Attempt) -> None:
        self.attempt = attempt
        self.asked = np.array([speed for speed, _ in plan])
        self._ends = _ends_of(plan)

    def places(self, leg: int, after: float = SETTLE_SECONDS) -> Array:
        """Return the true distance at each telemetry period, from `after` seconds into the leg."""
        return self._within(self.attempt.distances, leg, after)

    def drift(self, leg: int, after: float = SETTLE_SECONDS) -> float:
        """Return the farthest that it got from where it was `after` seconds into the leg."""
        places = self.places(leg, after)
        return float(np.abs(places - places[0]).max())

    def current(self, leg: int, after: float = SETTLE_SECONDS) -> float:
        return float(self._within([0.0, *self.attempt.currents], leg, after).mean())

    def speed(self, leg: int) -> float:
        """Return the mean speed, once it has had time to settle."""
        places = self.places(leg)
        return (places[-1] - places[0]) / (TELEMETRY_PERIOD * (len(places) - 1))

    def _within(self, values: list[float], leg: int, after: float) -> Array:
        start, end = np.append(0, self._ends[:-1])[leg], self._ends[leg]
        if end >= len(values):
            return np.full(2, np.nan)
        return np.array(values[start + round(after / TELEMETRY_PERIOD) : end + 1])


def _ends_of(plan: Plan) -> Indices:
    return np.cumsum([round(seconds / TELEMETRY_PERIOD) for _, seconds in plan])


def follow_plans(bench: Bench, start: str, create: BehaviorMaker, plans: list[Plan]) -> list[Legs]:
    """Drive each of the bench's builds through its own plan, as a "wheel" or lying "flat"."""
    ends = list(map(_ends_of, plans))

    def goal_of(attempt: Attempt) -> Goal:
        row = attempt.sim.seed - bench.seed
        leg = np.searchsorted(ends[row][:-1], len(attempt.currents), side="right")
        return {"speed": plans[row][leg][0]}

    def end_with_plan(attempt: Attempt) -> None:
        if len(attempt.currents) >= ends[attempt.sim.seed - bench.seed][-1] and not attempt.cause:
            attempt.loop.stop(Stopped("the plan is over", FINISHED))

    seconds = TELEMETRY_PERIOD * (max(each[-1] for each in ends) + 1)
    task = replace(drive.TASK, start=start, seconds=seconds, ends_when_latch_is=start == "flat")
    return list(map(Legs, plans, run_attempts(bench, task, create, end_with_plan, goal_of)))


def score_drive(bench: Bench, create: BehaviorMaker) -> dict[str, Any]:
    """Score each build as a wheel and as a strap. Its entry in `runs` is the wheel's."""
    seeds = range(bench.seed, bench.seed + bench.builds)
    wheels = follow_plans(bench.part(0, 2), "wheel", create, list(map(wheel_plan, seeds)))
    both_ways = [(CRAWL_TOP_SPEED, 7.5), (-CRAWL_TOP_SPEED, 7.5)]
    straps = follow_plans(bench.part(1, 2), "flat", create, [both_ways] * bench.builds)
    pairs = [(w.attempt, s.attempt) for w, s in zip(wheels, straps, strict=True)]
    tops = [{bool(w.asked[leg] > 0): w.speed(leg) for leg in _TOP_SPEED_LEGS} for w in wheels]
    drawn = range(RANDOM_SPEEDS)
    return {
        "task": drive.TASK.name,
        "builds": bench.builds,
        "speed_error_mean": mean_of(map(_speed_error, wheels)),
        "slow_speed_error_mean": mean_of(_speed_error(w, _CRUISE_SPEED / 2) for w in wheels),
        "current_mean": mean_of(_of_finished(np.mean, map(w.current, drawn)) for w in wheels),
        "top_speed_forward": mean_of(top[True] for top in tops),
        "top_speed_backward": mean_of(-top[False] for top in tops),
        "cruise_current_mean": mean_of(w.current(_CRUISING_LEG) for w in wheels),
        "stopping_distance_max": _of_finished(np.max, [w.drift(_STANDING_LEG, 0) for w in wheels]),
        "standing_drift_max": _of_finished(np.max, [w.drift(_STANDING_LEG) for w in wheels]),
        "standing_current_mean": mean_of(w.current(_STANDING_LEG) for w in wheels),
        "crawl_speed_forward": mean_of(s.speed(0) for s in straps),
        "crawl_speed_backward": mean_of(-s.speed(1) for s in straps),
        "completed": sum(w.cause == s.cause == FINISHED for w, s in pairs),
        "latched": sum(w.latched for w, _ in pairs),
        "tipped": sum(w.tipped or s.tipped for w, s in pairs),
        "safety_stops": sum(w.safety_stop or s.safety_stop for w, s in pairs),
        "diverged": sum(DIVERGED in (w.cause, s.cause) for w, s in pairs),
        "failures": Counter(str(a.loop.ending) for p in pairs for a in p if a.cause != FINISHED),
        "runs": list(map(_record, wheels, straps)),
    }


def _speed_error(wheel: Legs, below: float = np.inf) -> float | None:
    """Return a build's mean error over the random speeds that are below some speed."""
    legs = [leg for leg in range(RANDOM_SPEEDS) if abs(wheel.asked[leg]) < below]
    return _of_finished(np.mean, [abs(wheel.speed(leg) - wheel.asked[leg]) for leg in legs])


def _record(wheel: Legs, strap: Legs) -> dict[str, Any]:
    record = wheel.attempt.record(
        speed_error=_speed_error(wheel),
        stopping_distance=wheel.drift(_STANDING_LEG, 0),
        standing_drift=wheel.drift(_STANDING_LEG),
        crawl_speed_forward=strap.speed(0),
        crawl_speed_backward=-strap.speed(1),
    )
    if wheel.attempt.outcome == COMPLETED:
        record |= {"outcome": strap.attempt.outcome, "reason": str(strap.attempt.loop.ending)}
    return record


def _of_finished(summary: Any, values: Any) -> float | None:
    finished = [value for value in values if np.isfinite(value)]
    return float(summary(finished)) if finished else None

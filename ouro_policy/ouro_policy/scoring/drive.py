"""The score of `drive`: a random plan of speeds, then a fixed course, and a crawl each way."""

from collections import Counter
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ouro_core.backend import TELEMETRY_PERIOD, Array
from ouro_core.control import FINISHED, Stopped
from ouro_policy.behaviors.drive import CRAWL_TOP_SPEED, WHEEL_TOP_SPEED, Drive
from ouro_policy.behaviors.parts import BehaviorMaker
from ouro_policy.scoring.attempts import DIVERGED, Attempt, Bench, run_attempts
from ouro_policy.tasks import crawl, drive
from ouro_policy.tasks.task import Task, draw_goal

Plan = list[tuple[float, float]]  # speeds in m/s, each with the seconds for which it is held

RANDOM_SPEEDS, SETTLE_SECONDS, STAND_SECONDS = 4, 1.5, 10.0
_CRUISE, _BRAKE_FROM = 0.3, 0.5
# The legs of the course, counted from the end of a wheel's plan.
_AT_CRUISE, _BEFORE_BRAKING, _STANDING, _ONE_WAY, _OTHER_WAY = range(-5, 0)


def wheel_plan(seed: int) -> Plan:
    random = np.random.default_rng([seed, 3])
    draws = (draw_goal(drive.TASK, random) for _ in range(RANDOM_SPEEDS))
    way = random.choice([-1, 1])
    return [
        *((float(speed), seconds) for (speed,), seconds in draws),
        (way * _CRUISE, 4.0),
        (way * _BRAKE_FROM, 2.0),
        (0.0, SETTLE_SECONDS + STAND_SECONDS),
        (way * WHEEL_TOP_SPEED, 3.5),
        (-way * WHEEL_TOP_SPEED, 4.0),
    ]


class Legs:
    """What one build did in each leg of its plan. A leg that it never finished gives NaN."""

    def __init__(self, plan: Plan) -> None:
        self.asked = np.array([speed for speed, _ in plan])
        self.ends = np.cumsum([round(seconds / TELEMETRY_PERIOD) for _, seconds in plan])

    def follow(self, attempt: Attempt) -> None:
        self.attempt = attempt
        leg = np.searchsorted(self.ends, len(attempt.currents), side="right")
        if leg < len(self.asked):
            cast(Drive, attempt.behavior).ask(self.asked[leg])
        elif not attempt.cause:
            attempt.loop.stop(Stopped("the plan is over", FINISHED))

    def places(self, leg: int, after: float = SETTLE_SECONDS) -> Array:
        return self._within(self.attempt.distances, leg, after)

    def current(self, leg: int) -> float:
        return float(self._within([0.0, *self.attempt.currents], leg, SETTLE_SECONDS).mean())

    def speed(self, leg: int) -> float:
        """The mean, once it has had time to settle."""
        places = self.places(leg)
        return (places[-1] - places[0]) / (TELEMETRY_PERIOD * (len(places) - 1))

    def _within(self, values: list[float], leg: int, after: float) -> Array:
        start, end = np.append(0, self.ends[:-1])[leg], self.ends[leg]
        if end >= len(values):
            return np.full(2, np.nan)
        return np.array(values[start + round(after / TELEMETRY_PERIOD) : end + 1])


def follow_plans(bench: Bench, task: Task, create: BehaviorMaker, plans: list[Plan]) -> list[Legs]:
    """One plan for each of the bench's builds."""
    legs = [Legs(plan) for plan in plans]
    seconds = TELEMETRY_PERIOD * (max(each.ends[-1] for each in legs) + 1)
    task = replace(task, seconds=seconds, goal={}, reward=lambda step: 0 * step.current)
    run_attempts(bench, task, create, lambda a: legs[a.sim.seed - bench.seed].follow(a))
    return [each for each in legs if hasattr(each, "attempt")]


def score_drive(bench: Bench, create: BehaviorMaker) -> dict[str, Any]:
    seeds = range(bench.seed, bench.seed + bench.builds)
    wheels = follow_plans(bench.part(0, 2), drive.TASK, create, list(map(wheel_plan, seeds)))
    both_ways = [(CRAWL_TOP_SPEED, 7.5), (-CRAWL_TOP_SPEED, 7.5)]
    straps = follow_plans(bench.part(1, 2), crawl.TASK, create, [both_ways] * bench.builds)
    drawn = [(w, leg) for w in wheels for leg in range(RANDOM_SPEEDS)]
    errors = [abs(w.speed(leg) - w.asked[leg]) for w, leg in drawn]
    slow = [abs(w.asked[leg]) < _CRUISE / 2 for w, leg in drawn]
    tops = [w.speed(leg) for w in wheels for leg in (_ONE_WAY, _OTHER_WAY)]
    braking = [np.abs((x := w.places(_STANDING, 0.0)) - x[0]).max() for w in wheels]
    drifts = [np.abs((x := w.places(_STANDING)) - x[0]).max() for w in wheels]
    pairs = [(w.attempt, s.attempt) for w, s in zip(wheels, straps, strict=False)]
    return {
        "task": drive.TASK.name,
        "builds": bench.builds,
        "speed_error_mean": _of_finished(np.mean, errors),
        "slow_speed_error_mean": _of_finished(np.mean, np.compress(slow, errors)),
        "current_mean": _of_finished(np.mean, [w.current(leg) for w, leg in drawn]),
        "top_speed_forward": _of_finished(np.mean, [speed for speed in tops if speed > 0]),
        "top_speed_backward": _of_finished(np.mean, [-speed for speed in tops if speed < 0]),
        "cruise_current_mean": _of_finished(np.mean, [w.current(_AT_CRUISE) for w in wheels]),
        "stopping_distance_max": _of_finished(np.max, braking),
        "standing_drift_max": _of_finished(np.max, drifts),
        "standing_current_mean": _of_finished(np.mean, [w.current(_STANDING) for w in wheels]),
        "crawl_speed_forward": _of_finished(np.mean, [s.speed(0) for s in straps]),
        "crawl_speed_backward": _of_finished(np.mean, [-s.speed(1) for s in straps]),
        "completed": sum(w.cause == s.cause == FINISHED for w, s in pairs),
        "latched": sum(w.latched for w, _ in pairs),
        "tipped": sum(w.tipped or s.tipped for w, s in pairs),
        "safety_stops": sum(w.safety_stop or s.safety_stop for w, s in pairs),
        "diverged": sum(DIVERGED in (w.cause, s.cause) for w, s in pairs),
        "failures": Counter(str(a.loop.ending) for p in pairs for a in p if a.cause != FINISHED),
    }


def _of_finished(summary: Any, values: Any) -> float | None:
    finished = [value for value in values if np.isfinite(value)]
    return float(summary(finished)) if finished else None

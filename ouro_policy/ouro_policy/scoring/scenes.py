"""Scripted scenes: a behavior on some terrain, and a script that gives it requests and judges it.

A script is a generator. It is resumed after each telemetry period, and the run ends with it.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.body_state import Estimator
from ouro_core.control import FINISHED, Stopped
from ouro_core.footprint import Footprint, footprint
from ouro_core.profile import BuildRanges
from ouro_policy.behaviors.drive import Drive
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import SAFETY_STOP, Attempt, Bench, run_attempts
from ouro_policy.scoring.intervals import mean_of
from ouro_policy.scoring.moments import Moments
from ouro_policy.tasks.task import Task
from ouro_policy.tasks.terms import constant
from ouro_sim.terrain import Terrain

EstimatorMaker = Callable[[BuildRanges], Estimator]
Periods = Iterator[None]


class Take:
    """One build's run through a scene.

    Attributes:
        verdicts: For each case that the script has judged: what went wrong, if anything, and
            what it measured.
        stages: What a goal has done about obstacles, in order.
        place: Where the estimator thinks it is, in a scene that has one.
    """

    def __init__(self, attempt: Attempt, estimator: Estimator | None) -> None:
        self.attempt, self.estimator, self.place = attempt, estimator, Footprint()
        self.drive = cast(Drive, attempt.behavior)
        self.verdicts: dict[str, tuple[str, dict[str, float]]] = {}
        self.stages: list[str] = []
        self._heard_at = -1.0
        self._was_driven = False

    @property
    def time(self) -> float:
        return self.attempt.sim.now()

    @property
    def x(self) -> float:
        """The true distance from the start."""
        return self.attempt.distances[-1]

    def judge(self, case: str, fault: object = "", **metrics: float) -> None:
        self.verdicts[case] = str(fault or "").partition(". ")[0], metrics

    def hold(
        self, speed: float, seconds: float, is_done: Callable[[], object] = lambda: False
    ) -> Periods:
        """Ask for a speed, as `cmd_vel` does."""
        for _ in range(round(seconds / TELEMETRY_PERIOD)):
            if is_done():
                return
            self.drive.ask(speed)
            yield

    def go_to(self, x: float) -> Periods:
        """Give a goal, and wait for its outcome."""
        self.drive.go_to(x, 0.0)
        while not (self.drive.outcome or self.attempt.cause):
            if (stage := self.drive.stage) and self.stages[-1:] != [stage]:
                self.stages.append(stage)
            yield

    def to_the_end(self) -> Periods:
        while not self.attempt.cause:
            yield

    def estimate(self) -> None:
        """Give the estimator this period's sample and command, and a drive its place."""
        loop, sample = self.attempt.loop, self.attempt.loop.supervisor.rules.newest
        if not (self.estimator and sample):
            return
        angles = loop.supervisor.angles
        if loop.command is not None or (self._was_driven and angles is None):
            self.estimator.command(sample.time, angles)
        self._was_driven = angles is not None
        if sample.time > self._heard_at:
            self._heard_at = sample.time
            self.estimator.update(sample)
        if len(self.attempt.currents) % 2 and self._heard_at >= 0:
            design = self.attempt.sim.design
            self.place = footprint(self.estimator.state(), self.place.heading, design)
            if isinstance(self.drive, Drive):
                self.drive.locate(self.place)


@dataclass(frozen=True)
class RoomScene:
    """What to try each build in.

    Attributes:
        cases: The names of what the script judges. A run that ends sooner fails the rest.
        start: In place of the behavior's own.
        is_estimated: Whether the estimator runs, as a goal needs.
    """

    behavior: str
    terrain: Terrain
    script: Callable[[Take], Periods]
    cases: Sequence[str]
    seconds: float
    start: str = ""
    is_estimated: bool = False


def play(
    scene: RoomScene,
    bench: Bench,
    repertoire: Repertoire,
    create_estimator: EstimatorMaker,
    moments: Moments | None = None,
) -> list[dict[str, Any]]:
    """Return a record for each build and case. `moments` gets the first build's run."""
    conditions = replace(
        bench.conditions, world=replace(bench.conditions.world, terrain=scene.terrain)
    )
    start = scene.start or repertoire.start_of(scene.behavior)
    task = Task(reward=constant(0.0), start=start, seconds=scene.seconds, ends_when_tipped=False)
    takes: dict[Attempt, tuple[Take, Periods]] = {}

    def watch(attempt: Attempt) -> None:
        if attempt not in takes:
            take = Take(
                attempt, create_estimator(conditions.ranges) if scene.is_estimated else None
            )
            takes[attempt] = take, scene.script(take)
        take, script = takes[attempt]
        take.estimate()
        if moments is not None:
            moments.note(attempt, getattr(attempt.behavior, "stage", "") or scene.behavior)
        if next(script, FINISHED) and not attempt.cause:
            attempt.loop.stop(Stopped("the scene is over", FINISHED))

    create = partial(repertoire.create, scene.behavior)
    records = []
    for attempt in run_attempts(
        replace(bench, conditions=conditions, goal={}), task, create, watch
    ):
        verdicts = takes[attempt][0].verdicts if attempt in takes else {}
        for case in scene.cases:
            ending = str(attempt.loop.ending).partition(". ")[0]
            fault, metrics = verdicts.get(case, (ending, {}))
            fault = ending if attempt.safety_stop else fault
            verdict = {"case": case, "passed": not fault, "fault": fault}
            records.append(attempt.record(**metrics) | verdict | {"measured": list(metrics)})
    return records


def summary(name: str, bench: Bench, records: list[dict[str, Any]]) -> dict[str, Any]:
    """Sum up the records of any number of scenes, case by case."""
    cases = []
    for case in dict.fromkeys(record["case"] for record in records):
        runs = [record for record in records if record["case"] == case]
        keys = dict.fromkeys(key for run in runs for key in run.pop("measured"))
        cases.append(
            {
                "case": case,
                "builds": len(runs),
                "passed": sum(run["passed"] for run in runs),
                "safety_stops": sum(run["outcome"] == SAFETY_STOP for run in runs),
                "failures": dict(Counter(run["fault"] for run in runs if run["fault"])),
                "means": {key: mean_of([run["metrics"].get(key) for run in runs]) for key in keys},
            }
        )
    return {"task": name, "builds": bench.builds, "cases": cases, "runs": records}

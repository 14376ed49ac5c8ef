"""Scores for a room: obstacles as a wheel, `climb`, `flip`, the course, a wall and a fall."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from ouro_common import rotations
from ouro_common.errors import OuroError
from ouro_core.backend import TELEMETRY_PERIOD
from ouro_core.body_state import BodyState, Estimator
from ouro_core.control import BLOCKED, FINISHED, TIPPED
from ouro_core.footprint import footprint
from ouro_description import body, kinematics
from ouro_policy.behaviors.drive import journey
from ouro_policy.behaviors.registry import DRIVE
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench
from ouro_policy.scoring.moments import Moments
from ouro_policy.scoring.scenes import EstimatorMaker, Periods, RoomScene, Take, play, summary
from ouro_policy.tasks.task import Task, checked_goal
from ouro_policy.tasks.terms import constant
from ouro_sim.terrain import Terrain
from ouro_sim.terrain.pieces import Wall
from ouro_sim.world import load_terrain

SPEED = 0.3  # m/s
ARRIVED_METRES = 0.15
STILL_METRES = 0.05
HELD_SPEED_ERROR = 0.05  # m/s
MAX_FLIP_SECONDS = 8.0
MAX_PUSHING_SECONDS = 2.0
COURSE_METRES = 3.0
COURSE = "course"

_WAYS = {"head first": 1, "tail first": -1}
_SHAPES: dict[str, dict[str, Any]] = {
    "a wheel": {},
    "a strap": {"start": "flat", "is_estimated": True},
}
_EDGE_METRES = 0.35
_PAST_METRES = 0.15  # A wheel whose centre is this far beyond a piece has left it.
_BEYOND_METRES = 0.75  # The goal of a user's course lies this far beyond its last piece.
_MAX_GOAL_METRES = 20.0
_TOUCHING_METRES = 0.003
_BEFORE_WALL_METRES = 0.25
_SETTLE_SECONDS = 1.5
_HOLD_SECONDS = 5.0
_RAMP = "12° ramp"
_PIECES: dict[str, dict[str, Any]] = {
    "25 mm sill": {"kind": "sill", "height_m": 0.025, "length_m": 0.08},
    "10 mm rug": {"kind": "rug", "height_m": 0.01, "length_m": 0.3},
    "40 mm step down": {"kind": "step", "height_m": -0.04},
    _RAMP: {"kind": "ramp", "angle_deg": 12, "length_m": 0.6},
}
_STEP_MM = 40
_HIGHER_MM = 5
_SURVEY_BUILDS = 30

Score = dict[str, Any]


def _laid(piece: dict[str, Any], way: int = 1) -> Terrain:
    terrain = Terrain.parse([piece | {"at_m": _EDGE_METRES}])
    return terrain if way > 0 else terrain.mirrored()


def _roll_over(case: str, way: int, end: float, take: Take) -> Periods:
    def is_past() -> bool:
        return way * take.x > end + _PAST_METRES

    yield from take.hold(way * SPEED, 20, lambda: is_past() or take.drive.outcome)
    take.judge(case, take.drive.outcome, time_s=take.time)


def _stand_and_descend(cases: list[str], way: int, take: Take) -> Periods:
    """Roll up a long ramp, stand on it, and come down again."""
    yield from _roll_over(cases[0], way, _EDGE_METRES + 0.9, take)
    if take.drive.outcome:
        take.judge(cases[1], take.drive.outcome)
        take.judge(cases[2], take.drive.outcome)
        return
    yield from take.hold(0.0, _SETTLE_SECONDS + _HOLD_SECONDS)
    places = np.array(take.attempt.distances[-round(_HOLD_SECONDS / TELEMETRY_PERIOD) :])
    drift = float(np.abs(places - places[0]).max())
    take.judge(cases[1], drift > STILL_METRES and "it did not hold still", drift_m=drift)
    yield from take.hold(-way * SPEED, 1.2)
    first = take.x
    yield from take.hold(-way * SPEED, 1.6)
    speed = way * (first - take.x) / 1.6 / math.cos(math.radians(_PIECES[_RAMP]["angle_deg"]))
    is_off = abs(speed - SPEED) > HELD_SPEED_ERROR
    take.judge(cases[2], is_off and "it did not hold its speed", speed_m_s=speed)


def _reach(case: str, x: float, take: Take, as_wheel: bool = False) -> Periods:
    yield from take.go_to(x)
    outcome, miss = take.drive.outcome or take.attempt.loop.ending, abs(take.x - x)
    fault = "it stopped over 15 cm from its goal" if miss > ARRIVED_METRES else ""
    if not (outcome and outcome.cause == FINISHED):
        fault = "blocked" if outcome and outcome.cause == BLOCKED else str(outcome)
    elif as_wheel and journey.OPENING in take.stages:
        fault = "it had to open"
    metrics = {
        "miss_m": miss,
        "odometry_error_m": abs(take.place.x - take.x),
        "time_s": take.time,
        "heat_share": take.attempt.loop.supervisor.rules.heat_share,
        "ran_up_share": float(journey.RUNNING_UP in take.stages),
        "climbed_share": float(journey.CLIMBING in take.stages),
    }
    take.judge(case, fault, **metrics)


def wheel_scenes() -> list[RoomScene]:
    """Cross each obstacle by `cmd_vel`, and then by a goal, with either end first."""
    speeds, goals = [], []
    for name, piece in _PIECES.items():
        for end_first, way in _WAYS.items():
            case, end = f"{name}, {end_first}", _EDGE_METRES + piece.get("length_m", 0.0)
            if name == _RAMP:
                cases = [
                    f"{case}: {what}" for what in ("up", "holds still", "holds its speed down")
                ]
                terrain = _laid(piece | {"length_m": 1.3}, way)
                script = partial(_stand_and_descend, cases, way)
                speeds.append(RoomScene(DRIVE, terrain, script, cases, 20))
            else:
                script = partial(_roll_over, case, way, end)
                speeds.append(RoomScene(DRIVE, _laid(piece, way), script, [case], 10))
            case += ": a goal"
            script = partial(_reach, case, way * (end + 0.25), as_wheel=True)
            goals.append(RoomScene(DRIVE, _laid(piece, way), script, [case], 20, is_estimated=True))
    return speeds + goals


def climb_scene(case: str, terrain: Terrain) -> RoomScene:
    def script(take: Take) -> Periods:
        yield from take.to_the_end()
        ending, is_up = take.attempt.loop.ending, take.x > terrain.end + body.LENGTH / 3
        fault = "" if is_up else "it stopped short"
        take.judge(case, fault if take.attempt.cause == FINISHED else ending, time_s=take.time)

    return RoomScene("climb", terrain, script, [case], 70)


def step_scene(millimetres: int) -> RoomScene:
    return climb_scene(
        f"{millimetres} mm step", _laid({"kind": "step", "height_m": millimetres / 1000})
    )


def _flip(take: Take) -> Periods:
    estimator = cast(Estimator, take.estimator)
    while take.time < 0.1:
        yield
    truths, estimates = [take.attempt.sim.truth()], [estimator.state()]
    yield from take.to_the_end()
    truths.append(take.attempt.sim.truth())
    estimates.append(estimator.state())
    pitch = truths[-1].angles[: body.MID_LINK].sum()
    up = rotations.rotate(truths[-1].orientation, np.array([-np.sin(pitch), 0, np.cos(pitch)]))[2]
    is_flat = up > 0.8 and np.abs(truths[-1].angles).max() < 0.6
    fault = "" if is_flat else "it is not flat on its belly"
    (truth, facing), (estimate, thought) = _travel(*truths), _travel(*estimates)
    fault = fault or ("" if facing * thought > 0 else "odometry has it facing the wrong way")
    metrics = {"time_s": take.time, "odometry_error_m": abs(truth - estimate)}
    ending = take.attempt.loop.ending
    take.judge("from its back", fault if take.attempt.cause == FINISHED else ending, **metrics)


def _travel(before: BodyState, after: BodyState) -> tuple[float, float]:
    """Return the metres gone along its last heading, and 1 if its head then points that way."""
    first, last = footprint(before), footprint(after)
    along = np.array([math.cos(last.heading), math.sin(last.heading), 0.0])
    head = rotations.rotate(after.orientation, np.array([1.0, 0.0, 0.0]))
    return float(along[:2] @ [last.x - first.x, last.y - first.y]), float(along @ head)


def _touches_wall(way: int, take: Take) -> bool:
    truth = take.attempt.sim.truth()
    origins, turns = kinematics.link_poses(truth.angles)
    # In this frame the wall is a floor, so a link's clearance is its distance from the wall.
    frame = np.array([[0, 0, way], [0, 1, 0], [-way, 0, 0]])
    turn = frame @ rotations.matrix(truth.orientation)
    places = frame @ truth.position + origins @ turn.T
    gaps = kinematics.clearances(take.attempt.sim.design.links, places, turn @ turns)
    return bool(_EDGE_METRES + gaps.min() < _TOUCHING_METRES)


def _push_at_wall(way: int, case: str, take: Take) -> Periods:
    yield from take.hold(way * SPEED, 10, lambda: _touches_wall(way, take) or take.drive.outcome)
    touched_at, has_touched = take.time, _touches_wall(way, take)
    yield from take.hold(way * SPEED, 8, lambda: take.drive.outcome)
    pushed, outcome = take.time - touched_at, take.drive.outcome
    yield from take.hold(way * SPEED, 2)  # It must not start again while the same speed is asked.
    fault = "" if pushed <= MAX_PUSHING_SECONDS else "it pushed for over 2 s"
    if not (outcome and outcome.cause == BLOCKED and take.drive.outcome is outcome):
        fault = "it did not say that it was blocked"
    fault = fault if has_touched else "it never reached the wall"
    take.judge(case, fault, pushed_s=pushed, current_after_a=take.attempt.current(1.0))


def _goal_behind_wall(case: str, take: Take) -> Periods:
    yield from take.go_to(_EDGE_METRES + 1.0)
    outcome = take.drive.outcome or take.attempt.loop.ending
    tries = [take.stages.count(stage) for stage in (journey.RUNNING_UP, journey.CLIMBING)]
    fault = "" if tries == [1, 1] else "it did not try each way once"
    take.judge(case, fault if outcome and outcome.cause == BLOCKED else outcome, time_s=take.time)


def wall_scenes() -> list[RoomScene]:
    def scene(script: Callable[..., Periods], case: str, way: int = 1, **more: Any) -> RoomScene:
        wall = _laid({"kind": "wall"}, way)
        return RoomScene(DRIVE, wall, partial(script, case), [case], 90, **more)

    return [
        *(
            scene(partial(_push_at_wall, way), f"cmd_vel, {shape}, {end}", way, **more)
            for shape, more in _SHAPES.items()
            for end, way in _WAYS.items()
        ),
        scene(_goal_behind_wall, "a goal", is_estimated=True),
    ]


def _lie_on_side(take: Take) -> Periods:
    take.drive.go_to(1.0, 0.0)
    was_driven = False
    while not take.attempt.cause:
        was_driven |= take.attempt.loop.command is not None
        yield
    says_so = take.attempt.cause == TIPPED and "on its side" in str(take.attempt.loop.ending)
    fault = "it moved" if was_driven else "" if says_so else "it did not say so"
    take.judge("says so, and stays limp", fault, time_s=take.time)


def course_scene(bench: Bench) -> RoomScene:
    """Go to a goal beyond the bench's own terrain, or up to its wall; or cross the shipped one."""
    course = load_terrain("course")
    terrain = bench.conditions.world.terrain or course
    walls = [each.at_m[0] for each in terrain.pieces if isinstance(each, Wall) and each.at_m[0] > 0]
    x = min([terrain.end + _BEYOND_METRES, *(wall - _BEFORE_WALL_METRES for wall in walls)])
    x = bench.goal.get("x", COURSE_METRES if terrain == course else x)
    case = f"a goal at {x:g} m"
    return RoomScene(DRIVE, terrain, partial(_reach, case, x), [case], 180, is_estimated=True)


def _score(
    name: str,
    scenes_of: Callable[[Bench], list[RoomScene]],
    bench: Bench,
    repertoire: Repertoire,
    create_estimator: EstimatorMaker,
    moments: Moments | None = None,
) -> Score:
    scenes, records = scenes_of(bench), []
    for index, scene in enumerate(scenes):
        part = bench.part(index, len(scenes))
        records += play(scene, part, repertoire, create_estimator, None if index else moments)
    return summary(name, bench, records)


def score_climb(bench: Bench, repertoire: Repertoire, create_estimator: EstimatorMaker) -> Score:
    """Climb the bench's own terrain; or else a step and a ramp, and then ever higher steps."""
    if own := bench.conditions.world.terrain:
        return _score(
            "climb", lambda _: [climb_scene("this world", own)], bench, repertoire, create_estimator
        )
    ramp = climb_scene("20° ramp", load_terrain("steep-ramp"))
    scenes = [step_scene(_STEP_MM), ramp]
    score = _score("climb", lambda _: scenes, bench.part(0, 2), repertoire, create_estimator)
    survey = replace(bench.part(1, 2), builds=min(bench.builds, _SURVEY_BUILDS))

    def half_manage(millimetres: int) -> bool:
        records = play(step_scene(millimetres), survey, repertoire, create_estimator)
        return 2 * sum(record["passed"] for record in records) >= len(records)

    # Bisect, between a height that half of the builds manage and one that they do not.
    is_easy = 2 * score["cases"][0]["passed"] >= bench.builds
    low, high = (_STEP_MM, 3 * _STEP_MM) if is_easy else (0, _STEP_MM)
    while high - low > _HIGHER_MM:
        middle = (low + high) // 2
        low, high = (middle, high) if half_manage(middle) else (low, middle)
    return score | {"highest_step_m": low / 1000}


_FLIP = RoomScene("flip", Terrain(), _flip, ["from its back"], MAX_FLIP_SECONDS, is_estimated=True)
_SIDE = RoomScene(DRIVE, Terrain(), _lie_on_side, ["says so, and stays limp"], 3, start="side")
score_course = partial(_score, COURSE, lambda bench: [course_scene(bench)])
ROOM_SCORES: dict[str, Callable[[Bench, Repertoire, EstimatorMaker], Score]] = {
    "obstacles": partial(_score, "obstacles", lambda _: wheel_scenes()),
    "climb": score_climb,
    "flip": partial(_score, "flip", lambda _: [_FLIP]),
    COURSE: score_course,
    "wall": partial(_score, "wall", lambda _: wall_scenes()),
    "side": partial(_score, "side", lambda _: [_SIDE]),
}


def prepare(name: str, repertoire: Repertoire, policy: str | None, goal: str) -> dict[str, float]:
    """Choose the policy for one of `ROOM_SCORES`, and return its goal, checked."""
    repertoire.choose(policy)
    used = {COURSE: (DRIVE, "bite"), "obstacles": (DRIVE,), "wall": (DRIVE,)}.get(name, ())
    if repertoire.chosen and repertoire.chosen.task not in used:
        raise OuroError(f"{name} would not use that {repertoire.chosen.task} policy. Leave it out.")
    ranges = {"x": (-_MAX_GOAL_METRES, _MAX_GOAL_METRES)} if name == COURSE else {}
    return checked_goal(Task(name=name, reward=constant(0.0), goal=ranges), goal)

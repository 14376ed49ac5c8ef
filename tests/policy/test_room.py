"""A room's behaviors. Motion is chaotic, so each is judged on several builds, with room to spare.

Most run on the fast engine, with a goal steered by the true place. The slow ones use MuJoCo and
the estimator, as a score does.
"""

import json
import runpy
import sys
from contextlib import closing, suppress
from dataclasses import replace

import numpy as np
import pytest

import ouro_bringup
from ouro_bringup import connection
from ouro_core import OuroError
from ouro_core.backend import LATCH, MID_ACCEL, READING_SIZE, Telemetry
from ouro_core.control import BLOCKED, ControlLoop
from ouro_core.footprint import Footprint
from ouro_core.profile import BuildRanges
from ouro_core.supervisor import Supervisor
from ouro_description.kinematics import knuckles
from ouro_estimation.estimator import ShapeEstimator
from ouro_hardware import opening
from ouro_hardware.calibration import Calibration
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_hardware.store import RobotStore
from ouro_policy.behaviors.climb import NOTHING_THERE
from ouro_policy.behaviors.drive import journey
from ouro_policy.behaviors.drive.cruise import Cruise
from ouro_policy.behaviors.drive.wheel import LeaningOval
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring import room
from ouro_policy.scoring.attempts import Bench
from ouro_policy.scoring.scenes import play
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions, Robots
from ouro_sim.terrain import Terrain
from ouro_sim.world import REALISTIC
from support.processes import ROOT

EXAMPLE = ROOT / "examples/cross_the_course.py"
WALL = {"kind": "wall", "at_m": 0.35}


def step(height, at=0.35):
    return {"kind": "step", "at_m": at, "height_m": height}


class InRoom:
    """A robot with good grip and magnets, so that chance rarely changes what it does next."""

    def __init__(self, *pieces, behavior="drive", start="wheel", seed=0, way=1):
        terrain = Terrain.parse(pieces)
        world = replace(REALISTIC, terrain=terrain if way > 0 else terrain.mirrored())
        ranges = BuildRanges(magnet=(3.0, 3.0), friction=(0.8, 0.9))
        self.sim = SimBackend(seed, start, Conditions(world, ranges), (Robots(1, engine="fast"), 0))
        self.loop, self.behavior = ControlLoop(Supervisor(self.sim)), Repertoire().create(behavior)
        self.loop.start(self.behavior)
        self.odometry_error = 0.0
        self.stages, self.latches, self.was_driven = [], set(), False

    def run(self, seconds, speed=None, until=lambda: False):
        for _ in range(round(100 * seconds)):
            if self.loop.ending or until():
                break
            if speed is not None:
                self.behavior.ask(speed)
            if hasattr(self.behavior, "locate"):
                self.behavior.locate(Footprint(self.sim.distance() + self.odometry_error))
            self.loop.tick()
            if (stage := getattr(self.behavior, "stage", "")) and self.stages[-1:] != [stage]:
                self.stages.append(stage)
            self.latches.add(self.is_wheel)
            self.was_driven |= self.loop.command is not None
        return self.loop.ending or self.loop.outcome

    def go_to(self, x, until=lambda: False):
        self.behavior.go_to(x, 0.0)
        return self.run(90, until=lambda: self.behavior.outcome or until())

    @property
    def is_wheel(self):
        return bool(self.sim._state.latched[0])


def passes(scene, builds, engine="fast"):
    """Returns how many builds passed each of a scene's cases."""
    records = play(scene, Bench(builds, threads=1, engine=engine), Repertoire(), ShapeEstimator)
    return [sum(r["passed"] for r in records if r["case"] == case) for case in scene.cases]


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(scene, id=scene.cases[0], marks=[pytest.mark.slow] * (len(scene.cases) > 1))
        for scene in room.wheel_scenes()
        if not scene.is_estimated
    ],
)
def test_a_wheel_crosses_each_obstacle(scene):
    assert min(passes(scene, 5)) >= 3


@pytest.mark.parametrize("way", [1, -1])
def test_cmd_vel_stops_pushing_at_a_wall_and_never_changes_shape(way):
    robot = InRoom(WALL, way=way)
    robot.run(5, way * 0.3, until=lambda: way * robot.sim.distance() > 0.24)
    blocked = robot.run(2.6, way * 0.3)
    assert blocked.cause == BLOCKED and str(blocked).startswith("blocked")
    assert robot.run(4, way * 0.3) is blocked and robot.loop.supervisor.rules.mean_current < 1.5
    assert robot.latches == {True}
    assert robot.run(2, -way * 0.3) is None and way * robot.sim.distance() < 0


def test_a_slow_wheel_on_a_bare_floor_is_never_blocked():
    for seed, speed in enumerate((0.02, -0.05, 0.1)):
        robot = InRoom(seed=seed)
        assert robot.run(5, speed, until=lambda: robot.loop.outcome) is None  # noqa: B023
        assert robot.sim.distance() == pytest.approx(5 * speed, abs=0.12)


def rolled(speed, seconds, builds=256):
    """Yields the gait after each step of a batch on a bare floor, with half going each way."""
    with closing(Robots(builds, threads=1, engine="fast")) as robots:
        robots.reset(range(builds), range(builds), "wheel", Conditions(REALISTIC))
        gait = LeaningOval(speed * np.resize([1, -1], builds))
        for tick in range(round(50 * seconds)):
            angles = gait.step(Telemetry(tick / 50, robots.state.reading.copy()))
            robots.command(angles)
            robots.advance()
            yield gait, angles


@pytest.mark.parametrize("speed", [0.2, 0.3])
def test_a_wheel_on_a_bare_floor_does_not_pause_to_lift_its_battery(speed):
    stalled = np.max([gait.headway.stalled for gait, _ in rolled(speed, 8)], axis=0)
    assert np.count_nonzero(stalled) <= 10  # About 3 stall; without the feed-forward, 20.


def test_a_wheel_that_has_slumped_rises_gently():
    cruise, reading = Cruise(LeaningOval), np.zeros(READING_SIZE)
    reading[MID_ACCEL], reading[LATCH] = (0, 0, 9.81), 1
    resting = [cruise.step(Telemetry(tick / 50, reading), 0.0) for tick in range(200)]
    lowered = [angles for angles in resting if angles is not None][-1]
    assert resting[-1] is None and np.ptp(lowered) > 1
    assert cruise.step(Telemetry(4.0, reading), 0.3) == pytest.approx(lowered, abs=0.3)


def test_a_wheels_shapes_never_pull_its_head_from_its_tail():
    tips = np.array([knuckles(angles)[:, -1] for _, angles in rolled(0.55, 2, builds=16)])
    assert tips[..., 0].min() > -0.001 and abs(tips[..., 2]).max() < 0.001


@pytest.mark.parametrize("end", ["head first", "tail first"])
def test_a_strap_feels_a_wall_within_two_seconds_with_no_odometry(end):
    (scene,) = (each for each in room.wall_scenes() if each.cases == [f"cmd_vel, a strap, {end}"])
    assert passes(replace(scene, is_estimated=False), 6)[0] >= 4


@pytest.mark.parametrize("way", [1, -1])
def test_a_strap_on_a_bare_floor_feels_no_wall(way):
    robot = InRoom(start="flat", seed=3)
    assert robot.run(20, way * 0.08, until=lambda: robot.loop.outcome) is None
    assert way * robot.sim.distance() > 1.2


def test_a_course_that_ends_in_a_wall_has_its_goal_before_it():
    bench = Bench(1, conditions=Conditions.load("everything"))
    assert room.course_scene(bench).cases == ["a goal at 4.75 m"]


@pytest.mark.slow
@pytest.mark.parametrize("way", [1, -1])
def test_a_goal_beyond_a_step_takes_a_run_up_and_then_climbs(way):
    robots = [InRoom(step(0.045), seed=seed, way=way) for seed in range(3)]
    arrived = [robot for robot in robots if robot.go_to(way * 1.1).succeeded]
    assert all(r.is_wheel and abs(r.sim.distance() - way * 1.1) < 0.1 for r in arrived)
    stages = journey.BACKING_OFF, journey.RUNNING_UP, journey.OPENING, journey.CLIMBING
    assert [*stages, journey.BITING] in [robot.stages for robot in arrived]


@pytest.mark.parametrize("start", ["wheel", "flat"])
def test_a_goal_behind_a_wall_gives_up_after_one_try_of_each_kind(start):
    robot = InRoom(WALL, start=start)
    outcome = robot.go_to(1.5)
    assert outcome.cause == BLOCKED and str(outcome).startswith("blocked")
    assert robot.stages.count(journey.RUNNING_UP) == (start == "wheel")
    assert robot.stages.count(journey.CLIMBING) == 1 and journey.BITING not in robot.stages
    assert robot.run(4) is outcome and robot.loop.supervisor.angles is None


def test_a_speed_cancels_a_climb_and_nothing_bites():
    robot = InRoom(WALL)
    assert robot.go_to(1.5, until=lambda: robot.behavior.stage == journey.CLIMBING) is None
    assert robot.run(4, 0.0) is None
    assert not (robot.behavior.stage or robot.is_wheel) and robot.loop.supervisor.angles is None


def test_a_climb_ends_soon_after_it_has_passed_its_goal():
    robot = InRoom(WALL, start="flat")
    robot.go_to(1.5, until=lambda: robot.behavior.stage == journey.CLIMBING)
    robot.odometry_error = 2.0
    assert robot.run(0.1) is None and not robot.behavior.stage


def test_a_wheel_that_is_held_gives_up_and_never_opens():
    drive, reading = Repertoire().create("drive"), np.zeros(READING_SIZE)
    reading[MID_ACCEL], reading[LATCH] = (0, 0, 9.81), 1
    drive.go_to(1.0, 0.0)
    for step in range(300):
        drive.locate(Footprint())
        drive.step(Telemetry(step / 50, reading))
        assert drive.stage in ("", journey.BACKING_OFF)
    assert "blocked both ways" in str(drive.outcome)


def test_a_stop_ends_a_goal_that_is_opening_and_arming_does_not_resume_it():
    robot = InRoom(WALL)
    robot.go_to(1.5, until=lambda: robot.behavior.stage == journey.OPENING)
    robot.loop.supervisor.disable()
    robot.loop.supervisor.enable()
    for _ in range(200):
        robot.loop.tick()
        assert robot.loop.supervisor.angles is None
    assert "stopped" in str(robot.loop.ending)


@pytest.mark.parametrize("behavior", ["crawl", "bite", "climb", "wave", "act", "drive"])
def test_on_its_back_a_behavior_says_so_and_never_moves(behavior):
    robot = InRoom(behavior=behavior, start="back")
    assert "on its back. Run flip" in str(robot.run(1, 0.05 if behavior == "drive" else None))
    assert not robot.was_driven


def test_a_goal_flips_a_robot_that_lies_on_its_back():
    robot = InRoom(start="back")
    assert robot.go_to(0.3).succeeded and robot.stages == [journey.FLIPPING]


def test_flip_leaves_alone_a_robot_that_needs_none():
    strap, wheel = InRoom(behavior="flip", start="flat"), InRoom(behavior="flip")
    assert strap.run(2).succeeded and "Run open" in str(wheel.run(2))
    assert not (strap.was_driven or wheel.was_driven)


def test_flip_gives_up_with_advice_if_it_is_too_weak():
    robot = InRoom(behavior="flip", start="back")
    robot.sim.set_strength(np.full(8, 0.1))
    robot.loop.supervisor.rules.stop = lambda now: None  # Weak servos also trip the current rule.
    assert "Turn it over by hand" in str(robot.run(15))


@pytest.mark.parametrize("pieces", [[], [WALL]], ids=["a bare floor", "a wall"])
def test_climb_does_not_claim_to_be_up_where_there_is_no_way_up(pieces):
    for seed in range(3):
        robot = InRoom(*pieces, behavior="climb", start="flat", seed=seed)
        assert robot.run(40).cause == (BLOCKED if pieces else NOTHING_THERE)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "least"), [("flip", 3), ("side", 4)])
def test_evaluate_scores_a_room(ouro, name, least):
    code, out, err = ouro("evaluate", name, "--builds", 4, "--json")
    assert code == 0, err
    (case,) = json.loads(out)["cases"]
    assert case["passed"] >= least and not case["safety_stops"], case


@pytest.mark.slow
def test_a_strap_climbs_a_step_and_a_steep_ramp_in_mujoco():
    ramp = room.climb_scene("ramp", room.load_terrain("steep-ramp"))
    assert passes(room.step_scene(40), 3, "mujoco")[0] + passes(ramp, 3, "mujoco")[0] >= 4


def test_a_script_that_drives_into_a_wall_is_told():
    with ouro_bringup.connect(backend=InRoom(WALL).sim) as robot:
        with pytest.raises(OuroError, match="blocked"):
            robot.drive(0.4, seconds=10)
        assert robot.time < 5


def test_a_stroll_ends_at_a_wall_and_a_strap_stops_crawling_at_one():
    assert InRoom(WALL, behavior="stroll").run(8).cause == BLOCKED
    strap = InRoom(WALL, start="flat")
    assert strap.run(9, 0.08).cause == BLOCKED and strap.loop.supervisor.angles is None


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        (("flip", "--policy", "roll"), "would not use"),
        (("course", "--goal", "y=1"), "unknown goal"),
    ],
)
def test_a_score_refuses_what_it_would_ignore(ouro, arguments, advice):
    code, _, err = ouro("evaluate", *arguments)
    assert code and advice in err


@pytest.mark.slow
def test_the_example_crosses_the_course_in_simulation_and_through_a_serial_port(monkeypatch):
    """The port is a real one. Only its clock is the emulator's, so a busy computer does no harm."""

    def crosses(sim, *arguments):
        monkeypatch.setattr(sys, "argv", [str(EXAMPLE), *arguments])
        with suppress(OuroError):
            runpy.run_path(EXAMPLE)
            return abs(sim.distance() - 3) < 0.2
        return False

    def in_simulation(seed):
        sim = connection.simulator(seed, "flat", "course", None)
        with monkeypatch.context() as patch:
            patch.setattr(connection, "simulator", lambda *_: sim)
            return crosses(sim)

    def through_a_port(seed):
        emulator, sim = emulated_robot(seed=seed, world="course")
        monkeypatch.setattr(opening, "SerialBackend", lambda *_, **__: LockStepBackend(emulator))
        with closing(emulator):
            return crosses(sim, str(emulator.port))

    Calibration().save(RobotStore(emulated=True).calibration_path)
    crossings = [sum(map(way, range(3))) for way in (in_simulation, through_a_port)]
    assert min(crossings) >= 1 and sum(crossings) >= 3, crossings

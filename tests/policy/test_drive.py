import json
import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from ouro_core import OuroError
from ouro_core.control import ControlLoop
from ouro_core.footprint import Footprint, footprint
from ouro_core.profile import BuildRanges
from ouro_core.supervisor import State, Supervisor
from ouro_description.body import WHEEL_ANGLE
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_policy.repertoire import Repertoire
from ouro_sim.backend import SimBackend
from ouro_sim.robots import Conditions
from ouro_sim.world import REALISTIC


class Driven:
    def __init__(self, seed=0, start="wheel", behavior="drive", gain=1.0, **ranges):
        self.sim = SimBackend(seed, start, Conditions(REALISTIC, replace(BuildRanges(), **ranges)))
        self.loop = ControlLoop(Supervisor(self.sim))
        self.behavior = Repertoire(gain=gain).create(behavior)
        self.loop.start(self.behavior)

    def run(self, seconds, each_tick=lambda: None):
        """Returns the true distance at every tick."""
        places = []
        while len(places) < round(100 * seconds) and not self.loop.ending:
            each_tick()
            self.loop.tick()
            places.append(self.sim.distance())
        return np.array(places)

    def hold(self, speed, seconds):
        return self.run(seconds, lambda: self.behavior.ask(speed))


def test_evaluate_drive_meets_its_targets(ouro):
    options = ("--builds", 3, "--seed", 300, "--world", "realistic", "--safety", "--json")
    code, out, err = ouro("evaluate", "drive", *options)
    assert code == 0, err
    score = json.loads(out)
    assert [score[key] for key in ("completed", "latched", "tipped", "safety_stops")] == [
        3,
        3,
        0,
        0,
    ]
    assert score["speed_error_mean"] < 0.025 and score["cruise_current_mean"] < 1.7
    assert score["stopping_distance_max"] < 0.35 and score["standing_drift_max"] < 0.03
    assert min(score["top_speed_forward"], score["top_speed_backward"]) > 0.525
    assert min(score["crawl_speed_forward"], score["crawl_speed_backward"]) > 0.06


def test_too_high_a_speed_is_clipped_nan_is_refused_and_silence_brakes():
    robot = Driven()
    places = robot.hold(-40.0, 4)
    assert (places[-1] - places[-201]) / 2 == pytest.approx(-0.55, abs=0.04)
    for bad in (math.nan, math.inf):
        with pytest.raises(OuroError, match="Give a number"):
            robot.behavior.ask(bad)
    places = robot.run(2.2)
    assert (places[45] - places[0]) / 0.45 < -0.4  # still under the last command
    assert np.ptp(places[-50:]) < 0.02 and robot.loop.supervisor.state is State.ACTIVE


@pytest.mark.parametrize(("seed", "degrees"), [(1, -2), (2, 2)])
def test_it_stands_on_the_steepest_slope_rests_limp_and_drives_on(seed, degrees):
    robot = Driven(seed, tilt_along=(math.radians(degrees),) * 2)
    robot.hold(0.3, 2)
    standing = robot.hold(0.0, 24)[150:]
    assert np.abs(standing - standing[0]).max() < 0.03
    assert robot.loop.supervisor.angles is None
    assert robot.loop.supervisor.rules.mean_current < 0.15
    places = robot.hold(-0.3, 4.5)
    assert (places[-1] - places[-301]) / 3 == pytest.approx(-0.3, abs=0.04)


def test_weak_and_laggy_servos_reach_top_speed_with_no_safety_stop():
    robot = Driven(stall=(0.8, 0.8), latency_steps=(3, 3))
    places = robot.hold(0.55, 5)
    assert not robot.loop.ending and places[-1] > 2.0


def test_it_takes_over_a_rolling_wheel_and_brakes_it():
    robot = Driven(behavior="roll")
    robot.run(3)
    robot.loop.start(Repertoire().create("drive"))
    places = robot.run(2.2)
    assert 0.05 < places.max() - places[0] < 0.35 and np.ptp(places[-40:]) < 0.02


def test_a_wheel_that_bursts_does_not_crawl_on():
    robot = Driven()
    robot.hold(0.3, 1)
    robot.sim._state.magnet[0] = -math.inf
    robot.hold(0.3, 1)
    assert "burst open" in str(robot.loop.ending)


@pytest.mark.parametrize(("start", "target"), [("wheel", -0.7), ("flat", 0.2)])
def test_it_goes_to_the_nearest_point_of_its_line(start, target):
    robot = Driven(start=start)
    robot.behavior.go_to(target, 0.3)
    places = robot.run(7, lambda: robot.behavior.locate(footprint(robot.sim.truth())))
    assert robot.behavior.outcome.succeeded and places[-1] == pytest.approx(target, abs=0.07)


@pytest.mark.parametrize(
    ("place", "reason", "farthest"),
    [(None, "does not know where", 0.05), (Footprint(), "gets no nearer", 1.2)],
)
def test_a_goal_fails_when_the_odometry_is_missing_or_stuck(place, reason, farthest):
    robot = Driven()
    robot.behavior.go_to(5.0, 0.0)
    places = robot.run(5, lambda: place and robot.behavior.locate(place))
    assert reason in str(robot.behavior.outcome) and not robot.behavior.outcome.succeeded
    assert places.max() < farthest and np.ptp(places[-40:]) < 0.02


def test_a_stroll_is_slow_and_cool():
    robot = Driven(behavior="stroll")
    places = robot.run(8)
    assert places[-1] == pytest.approx(0.12 * 8, abs=0.12)
    assert robot.loop.figures()["current_mean"] < 1.5


def test_a_bite_succeeds_and_holds_a_full_wheel_at_any_gain():
    robot = Driven(behavior="bite", gain=0.4)
    robot.run(1)
    assert robot.loop.outcome.succeeded and not robot.loop.ending
    assert robot.loop.supervisor.angles == pytest.approx(WHEEL_ANGLE, abs=1e-3)


def test_a_bite_at_too_low_a_gain_gives_up_and_says_so():
    robot = Driven(start="flat", behavior="bite", gain=0.4)
    robot.run(16)
    assert "gain is 0.4" in str(robot.loop.ending) and not robot.loop.outcome


@pytest.mark.parametrize(
    ("gain", "strength", "reason"),
    [(0.2, 1, "gain of 0.2"), (1, 0, "almost no current"), (0.7, 0.25, "weak servo")],
)
def test_a_roll_that_does_not_get_going_says_why(gain, strength, reason):
    robot = Driven(behavior="roll", gain=gain)
    robot.sim.set_strength(np.full(8, strength))
    robot.loop.supervisor.rules.stop = lambda now: None  # weak servos also trip the current rule
    robot.run(5)
    assert "does not get going" in str(robot.loop.ending) and reason in str(robot.loop.ending)


@pytest.mark.parametrize("fault", ["turned=head_imu:90", "turned=head_imu:180"])
def test_a_wheel_that_a_turned_imu_keeps_in_place_does_not_succeed(fault):
    emulator, sim = emulated_robot(fault, seed=2, start="wheel")
    with closing(emulator), closing(LockStepBackend(emulator)) as link:
        link.wait_for_robot()
        ending = ControlLoop(Supervisor(link)).run(Repertoire().create("roll"), 8)
        assert abs(sim.distance()) < 0.3 and not ending.succeeded


def test_ouro_run_drives_at_a_velocity(ouro):
    options = ("--velocity", -0.15, "--duration", 4, "--speed", 0, "--json")
    assert json.loads(ouro("run", "drive", *options)[1])["distance"] == pytest.approx(
        -0.58, abs=0.1
    )
    assert "takes no --velocity" in ouro("run", "roll", *options)[2]

"""Rolling is chaotic: the last bit of one sum, which differs between processors, changes a run.

So a figure is judged by its mean over several builds, and each build only by a wide bound.
"""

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


def over_builds(count, trial):
    """Returns an array for each figure of `trial(seed)`, with a value for each build."""
    return np.array([trial(seed) for seed in range(count)]).T


def mean_speed(places, last_seconds):
    return (places[-1] - places[-1 - round(100 * last_seconds)]) / last_seconds


@pytest.mark.slow
def test_evaluate_drive_meets_its_targets(ouro):
    code, out, err = ouro("evaluate", "drive", "--builds", 4, "--seed", 300, "--json")
    assert code == 0, err
    score = json.loads(out)
    assert [run["outcome"] for run in score["runs"]] == ["completed"] * 4
    assert (score["completed"], score["latched"], score["safety_stops"]) == (4, 4, 0)
    assert score["speed_error_mean"] < 0.03 and score["cruise_current_mean"] < 1.7
    assert score["stopping_distance_max"] < 0.35 and score["standing_drift_max"] < 0.05
    assert min(score["top_speed_forward"], score["top_speed_backward"]) > 0.51
    assert min(score["crawl_speed_forward"], score["crawl_speed_backward"]) > 0.06
    # A step pays 2 at most, and the plans last about 2,100 steps.
    assert all(1000 < run["return"] < 4000 for run in score["runs"])


def test_too_high_a_speed_is_clipped_and_silence_brakes():
    def trial(seed):
        robot = Driven(seed)
        top_speed, places = mean_speed(robot.hold(-40.0, 4), 2.5), robot.run(2.2)
        assert robot.loop.supervisor.state is State.ACTIVE
        return top_speed, (places[45] - places[0]) / 0.45, np.ptp(places[-50:])

    top_speed, under_the_last_command, wander = over_builds(4, trial)
    assert top_speed.mean() == pytest.approx(-0.55, abs=0.035)
    assert under_the_last_command.mean() < -0.42 and np.median(wander) < 0.02


@pytest.mark.parametrize("speed", [math.nan, math.inf])
def test_a_speed_that_is_no_number_is_refused(speed):
    with pytest.raises(OuroError, match="Give a number"):
        Repertoire().create("drive").ask(speed)


def test_it_stands_on_the_steepest_slope_rests_limp_and_drives_on():
    """One build's speed has a standard deviation of 0.016 m/s here, with or without the rest."""

    def trial(seed):
        robot = Driven(seed, tilt_along=(math.radians(2 if seed % 2 else -2),) * 2)
        robot.hold(0.3, 2)
        standing = robot.hold(0.0, 4)[150:]
        while robot.loop.supervisor.angles is not None:  # With its latch low, it waits for 20 s.
            assert len(standing) < 2200
            standing = np.append(standing, robot.hold(0.0, 1))
        standing = np.append(standing, robot.hold(0.0, 2.5))
        assert robot.loop.supervisor.rules.mean_current < 0.15
        places = robot.hold(-0.3, 4.5)
        return np.abs(standing - standing[0]).max(), places[150] - places[0], mean_speed(places, 3)

    drift, getaway, speed = over_builds(8, trial)
    assert drift.mean() < 0.02 and drift.max() < 0.05
    assert getaway.mean() < -0.29 and getaway.max() < -0.1
    assert speed.mean() == pytest.approx(-0.3, abs=0.025)
    assert speed == pytest.approx(-0.3, abs=0.1)


def test_weak_and_laggy_servos_reach_top_speed_with_no_safety_stop():
    def trial(seed):
        robot = Driven(seed, stall=(0.8, 0.8), latency_steps=(3, 3))
        places = robot.hold(0.55, 5)
        assert not robot.loop.ending
        return places[-1]

    assert over_builds(4, trial).mean() > 2.1


def test_it_takes_over_a_rolling_wheel_and_brakes_it():
    def trial(seed):
        robot = Driven(seed, behavior="roll")
        robot.run(2)
        robot.loop.start(Repertoire().create("drive"))
        places = robot.run(2.2)
        return places.max() - places[0], np.ptp(places[-40:])

    braking, wander = over_builds(4, trial)
    assert 0.1 < braking.mean() < 0.3 and np.median(wander) < 0.02


def test_a_wheel_that_bursts_does_not_crawl_on():
    robot = Driven()
    robot.hold(0.3, 1)
    robot.sim._state.magnet[0] = -math.inf
    robot.hold(0.3, 1)
    assert "burst open" in str(robot.loop.ending)


@pytest.mark.parametrize(("start", "target", "miss"), [("wheel", -0.7, 0.03), ("flat", 0.2, 0.05)])
def test_it_goes_to_a_point_on_its_line(start, target, miss):
    def trial(seed):
        robot = Driven(seed, start)
        robot.behavior.go_to(target, 0.0)
        while not robot.behavior.outcome:
            assert robot.sim.now() < 15 and not robot.loop.ending
            robot.run(0.1, lambda: robot.behavior.locate(footprint(robot.sim.truth())))
        assert robot.behavior.outcome.succeeded
        return abs(robot.sim.distance() - target)

    assert over_builds(4, trial).mean() < miss


@pytest.mark.parametrize(
    ("place", "reason", "farthest"),
    [(None, "does not know where", 0.05), (Footprint(), "gets no nearer", 1.1)],
)
def test_a_goal_fails_when_the_odometry_is_missing_or_stuck(place, reason, farthest):
    def trial(seed):
        robot = Driven(seed)
        robot.behavior.go_to(5.0, 0.0)
        places = robot.run(5, lambda: place and robot.behavior.locate(place))
        assert reason in str(robot.behavior.outcome) and not robot.behavior.outcome.succeeded
        return places.max(), np.ptp(places[-40:])

    reached, wander = over_builds(3, trial)
    assert np.median(reached) < farthest and np.median(wander) < 0.02


def test_a_stroll_is_slow_and_cool(ouro):
    score = json.loads(ouro("evaluate", "stroll", "--builds", 4, "--json")[1])
    assert score["distance_mean"] == pytest.approx(0.12 * 8, abs=0.1)
    assert score["current_mean"] < 1.5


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

    def trial(seed):
        return json.loads(ouro("run", "drive", *options, "--seed", seed)[1])["distance"]

    assert over_builds(4, trial).mean() == pytest.approx(-0.58, abs=0.08)
    assert "takes no velocity" in ouro("run", "roll", *options)[2]

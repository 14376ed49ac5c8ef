import math

import numpy as np
import pytest

import ouro_bringup
from ouro_core import OuroError, Telemetry
from ouro_core.backend import CURRENT, HEAD_GYRO, LATCH, MID_ACCEL, MID_GYRO, READING_SIZE
from ouro_core.control import Pilot, Stopped
from ouro_core.footprint import Footprint
from ouro_core.stop_rules import StopRules
from ouro_policy import Policy
from ouro_policy.behaviors import opening, scripts
from ouro_policy.behaviors.registry import BEHAVIORS, BehaviorEntry
from ouro_policy.repertoire import Repertoire
from ouro_policy.scoring.attempts import Bench, run_attempts
from ouro_policy.scoring.evaluate import episode_of
from ouro_sim.robots import Conditions


def sample(time, latched=False, gravity=(0, 0, 9.81)):
    reading = np.zeros(READING_SIZE)
    reading[MID_ACCEL], reading[LATCH] = gravity, latched
    return Telemetry(time, reading)


def fly(name, make_sample, seconds=30):
    """Returns the commands by time, and how the behavior ended, if it did."""
    pilot, commands = Pilot(Repertoire().create(name)), {}
    for tick in range(round(seconds * 100)):
        try:
            if (angles := pilot.step(make_sample(tick / 100))) is not None:
                commands[tick / 100] = angles
        except Stopped as end:
            return commands, end
    return commands, None


def test_roll_rides_out_a_bounce_but_stops_when_the_wheel_bursts():
    commands, end = fly("roll", lambda t: sample(t, latched=not (0.5 < t < 0.7 or t >= 1)))
    assert max(commands) == pytest.approx(1.28) and "latch is open" in str(end)
    assert np.diff(list(commands)) == pytest.approx(0.02)


@pytest.mark.parametrize(("name", "latched"), [("roll", False), ("crawl", True), ("act", True)])
def test_a_behavior_in_the_wrong_shape_never_moves(name, latched):
    commands, end = fly(name, lambda t: sample(t, latched))
    assert not commands and not end.succeeded


@pytest.mark.parametrize("name", Repertoire().names())
def test_every_behavior_stops_on_its_side(name):
    latched = Repertoire().start_of(name) == "wheel"
    commands, end = fly(
        name, lambda t: sample(t, latched, (0, -9.81, 0) if t > 0.1 else (0, 0, 9.81))
    )
    assert "tipped over" in str(end) and max(commands) < 0.5


@pytest.mark.parametrize("at", [0.0, 0.5])
def test_a_knock_is_not_a_fall(at):
    knocked = fly("wave", lambda t: sample(t, gravity=(0, 39 * (0 <= t - at < 0.05), 9.81)), 2)
    assert knocked[1] is None


@pytest.mark.parametrize(("gyro", "crouches"), [((3, 0, 0), True), ((1.2, 8, 0), False)])
def test_a_wheel_rolls_low_after_a_knock_but_not_for_a_skewed_imu(gyro, crouches):
    def knocked(time):
        now = sample(time, latched=True)
        now.reading[HEAD_GYRO] = now.reading[MID_GYRO] = gyro if time < 0.1 else (0, 2, 0)
        return now

    commands, _ = fly("roll", knocked, seconds=6.5)
    waiting = [time for time, angles in commands.items() if np.ptp(angles) == 0]
    assert (len(waiting) == 13) == crouches and np.ptp(commands[6.4]) > 0
    assert not crouches or np.ptp(commands[1.0]) > 1.2


def test_gain_scales_a_policy_but_not_what_it_sees_of_itself():
    full, gentle = (Repertoire(gain=gain).gait_maker("roll")() for gain in (1.0, 0.4))
    centre = Policy.load("roll").centre
    for step in range(5):
        angles = [each.step(sample(step / 50, True)) - centre for each in (full, gentle)]
        assert angles[1] == pytest.approx(0.4 * angles[0])
    assert np.array_equal(full.frames.observations(), gentle.frames.observations())
    cobra = Repertoire(gain=0.4).create("cobra")
    cobra.step(sample(0))
    assert cobra.step(sample(1))[5:] == pytest.approx([0.9, 0.5, -0.7])


def test_open_tries_again_until_the_latch_lets_go():
    commands, end = fly("open", lambda t: sample(t, latched=t < 4.8))
    pulling = np.array([np.array_equal(a, scripts.startle(0)) for a in commands.values()], int)
    assert end.succeeded and np.sum(np.diff(pulling) == 1) == 3
    assert not any(angles.any() for time, angles in commands.items() if time > 4.88)


def test_a_wheel_opens_onto_its_belly_wherever_its_latch_was():
    """Half of these wheels stand with the latch low, and would land as an arch."""
    repertoire, bench = Repertoire(), Bench(12, 0, Conditions.load("realistic"), True, threads=1)
    ends = {}

    def watch(attempt):
        ends[attempt] = attempt.sim.truth().angles, attempt.loop.supervisor.rules.newest

    attempts = run_attempts(
        bench, episode_of(repertoire, "open"), lambda: repertoire.create("open"), watch
    )
    assert all(attempt.loop.ending.succeeded for attempt in attempts)
    for angles, newest in ends.values():
        assert np.abs(angles).max() < 0.3 and newest.reading[MID_ACCEL][2] > 8


def test_open_gives_up_with_advice():
    _, end = fly("open", lambda t: sample(t, latched=True))
    assert not end.succeeded and f"{opening.ATTEMPTS} tries" in str(end)


@pytest.mark.parametrize("first_current", [0.2, 2.5], ids=["at rest", "at work"])
def test_a_bite_that_misses_rests_in_time_and_tries_again(first_current):
    """The robot here never latches. It draws 4.5 A while it is driven, but for lying flat."""
    behavior, rules, tries, driven_at = Repertoire().create("bite"), StopRules(), [], -1.0
    for step in range(-100, 600):
        now = sample(step / 50)
        working = 4.5 if now.time - driven_at < 0.25 else 0.2
        now.reading[CURRENT] = first_current if step <= 0 else working
        rules.observe(now)
        assert rules.stop(now.time) is None
        if step >= 0:
            angles = behavior.step(now)
            tries.append(angles is not None and angles.any())
            driven_at = now.time if tries[-1] else driven_at
    assert np.sum(np.diff(np.array(tries, int)) == 1) >= 4


def test_the_act_stops_if_the_bite_never_closes():
    commands, end = fly("act", sample)
    assert "did not close" in str(end) and max(commands) == pytest.approx(4 + 0.6 + 12, abs=0.03)


def test_the_scripts_are_the_published_ones():
    assert scripts.cobra(1.0) == pytest.approx([0, 0, 0, 0, 0, 0.9, 0.5, -0.7])
    assert scripts.startle(0.0) == pytest.approx([1.45] * 3 + [-0.6] * 2 + [1.45] * 3)
    curled = scripts.bite(1.5) / math.radians(1.12 * 40)
    assert curled == pytest.approx([1, 1, 0.5, 0, 0, 0.5, 1, 1])
    first_steps = [np.count_nonzero(scripts.identify(0.2 * beat + 0.1)) for beat in range(8)]
    assert first_steps == list(range(1, 9)) and scripts.identify(0.1)[7]


def test_any_behavior_that_has_the_method_takes_live_input(monkeypatch):
    class Nod:
        speed = 0.0

        def ask(self, speed):
            self.speed = speed

        def step(self, sample):
            return np.full(8, self.speed)

    monkeypatch.setitem(BEHAVIORS, "nod", BehaviorEntry(lambda _: Nod(), "flat"))
    with ouro_bringup.connect() as robot:
        assert robot.perform("nod", 0.5, velocity=0.1).succeeded
        assert robot.angles == pytest.approx(0.1)
        robot.start("nod")
        robot.drive(0.2, 0.1)
        assert robot.angles == pytest.approx(0.2)
        with pytest.raises(OuroError, match="wave takes no velocity"):
            robot.perform("wave", velocity=0.1)


@pytest.mark.parametrize(
    ("point", "heading", "reason"),
    [
        ((1, 2), 0, "would stop 2.00 m"),
        ((3, 0), 0.3, "would stop 0.89 m"),
        ((0, 0.3), 0, "would stop 0.30 m"),
        ((0, 0.2), 0, "arrived, 0.20 m beside"),
    ],
)
def test_a_goal_beside_the_line_says_what_is_left_and_moves_nothing(point, heading, reason):
    drive = Repertoire().create("drive")
    drive.go_to(*point)
    for step in range(60):
        drive.locate(Footprint(heading=heading))
        assert not drive.step(sample(step / 50)).any()
    assert reason in str(drive.outcome) and drive.outcome.succeeded == ("arrived" in reason)


def test_bad_choices_are_named():
    with pytest.raises(OuroError, match="from 0 to"):
        Repertoire(gain=math.nan)
    with pytest.raises(OuroError, match="a bite policy, which cannot roll"):
        Repertoire("bite").require_use_of_policy("roll")

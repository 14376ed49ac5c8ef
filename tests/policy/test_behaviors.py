import math

import numpy as np
import pytest

from ouro_core import OuroError, Telemetry
from ouro_core.backend import CURRENT, LATCH, MID_ACCEL, READING_SIZE
from ouro_core.control import Pilot, Stopped
from ouro_policy import Policy, scripts
from ouro_policy.behaviors import Open
from ouro_policy.repertoire import Repertoire, start_of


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
    commands, end = fly("roll", lambda t: sample(t, latched=not (0.5 < t < 0.6 or t >= 1)))
    assert max(commands) == pytest.approx(1.08) and "latch is open" in str(end)
    assert np.diff(list(commands)) == pytest.approx(0.02)


@pytest.mark.parametrize(("name", "latched"), [("roll", False), ("crawl", True), ("act", True)])
def test_a_behavior_in_the_wrong_shape_never_moves(name, latched):
    commands, end = fly(name, lambda t: sample(t, latched))
    assert not commands and not end.succeeded


@pytest.mark.parametrize("name", Repertoire().names())
def test_every_behavior_stops_on_its_side(name):
    latched = start_of(name) == "wheel"
    commands, end = fly(
        name, lambda t: sample(t, latched, (0, -9.81, 0) if t > 0.1 else (0, 0, 9.81))
    )
    assert "tipped over" in str(end) and max(commands) < 0.5


def test_a_knock_is_not_a_fall():
    knocked = fly("wave", lambda t: sample(t, gravity=(0, 39 if 0.5 < t < 0.55 else 0, 9.81)), 2)
    assert knocked[1] is None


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


def test_open_gives_up_with_advice():
    _, end = fly("open", lambda t: sample(t, latched=True))
    assert not end.succeeded and f"{Open.ATTEMPTS} tries" in str(end)


def test_a_bite_that_misses_rests_and_tries_again():
    def straining(time):
        strained = sample(time)
        strained.reading[CURRENT] = 4.0
        return strained

    commands, _ = fly("bite", straining, seconds=3)
    resting = [time for time, angles in commands.items() if not angles.any()]
    assert (min(resting), max(resting)) == pytest.approx((1.0, 2.2), abs=0.03)


def test_the_act_stops_if_the_bite_never_closes():
    commands, end = fly("act", sample)
    assert "did not close" in str(end) and max(commands) == pytest.approx(4 + 0.6 + 5, abs=0.03)


def test_bad_choices_are_named():
    with pytest.raises(OuroError, match="from 0 to"):
        Repertoire(gain=math.nan)
    with pytest.raises(OuroError, match="a bite policy, which cannot roll"):
        Repertoire("bite").require_use_of_policy("roll")

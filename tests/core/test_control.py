import numpy as np
import pytest

from ouro_core.control import FINISHED, TIME_UP, ControlLoop, Stopped, control_due
from ouro_core.latch import LatchFilter, debounced
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import Supervisor
from ouro_sim.backend import SimBackend


class Hold:
    def __init__(self, angle, steps=10**6):
        self.angle, self.steps, self.times = angle, steps, []

    def step(self, sample):
        if len(self.times) == self.steps:
            raise Stopped("done", FINISHED)
        self.times.append(sample.time)
        return np.full(8, self.angle)


def test_control_takes_every_second_sample_and_survives_a_clock_reset():
    assert [control_due(t, 1.0) for t in (1.0, 1.011, 1.019, 1.03, 0.0)] == [0, 0, 1, 1, 1]


def test_a_behavior_is_eased_in_and_its_end_leaves_the_servos_limp():
    loop, behavior, sent = ControlLoop(Supervisor(SimBackend())), Hold(0.3, steps=20), []
    ending = loop.run(behavior, watch=lambda _: sent.append(loop.supervisor.angles[0]))
    assert ending.succeeded and np.diff(behavior.times) == pytest.approx(0.02)
    assert (sent[0], sent[16], sent[-1]) == pytest.approx((0, 0.16, 0.3))
    for _ in range(22):
        loop.tick()
    assert loop.supervisor.angles is None


def test_time_ends_a_behavior_and_the_next_takes_over_without_going_limp():
    loop = ControlLoop(Supervisor(SimBackend()))
    assert loop.run(Hold(0.2), seconds=0.5).cause == TIME_UP
    assert loop.figures()["duration"] == 0.5
    loop.run(Hold(0.1), seconds=0.02)
    assert loop.supervisor.angles == pytest.approx(0.1)


def test_a_stop_rule_warns_once_and_then_ends_the_behavior(caplog):
    supervisor = Supervisor(SimBackend(start="wheel"), StopRules(heat_budget=0.5))
    ending = ControlLoop(supervisor).run(Hold(0.9), seconds=3)
    assert (ending.cause, ending.succeeded, caplog.text.count("getting warm")) == ("heat", False, 1)


def test_the_latch_closes_at_once_and_opens_only_for_good():
    contacts = np.array([0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 1, 1], bool)
    times, latch = 0.04 * np.arange(len(contacts)), LatchFilter()
    live = [latch.update(*sample) for sample in zip(times, contacts, strict=True)]
    assert live == [0, 1, 1, 1, 1, 1, 1, 1, 1, 0, 1, 1]
    assert debounced(times, contacts).tolist() == [0, 1, 1, 1, 1, 1, 0, 0, 0, 0, 1, 1]

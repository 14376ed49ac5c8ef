"""The rule on motion, for every entry point that runs in one process, on a clock of our own."""

import random
from contextlib import suppress

import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from ouro_core import OuroError, Status, Telemetry
from ouro_core.backend import MID_ACCEL, NO_STATUS, READING_SIZE, TELEMETRY_PERIOD, Pace
from ouro_core.body_state import BodyState
from ouro_core.control import ControlLoop, Pilot, Stopped
from ouro_core.requests import GAP, QUIET_SECONDS, InputGate
from ouro_core.stop_rules import StopRules
from ouro_core.supervisor import State, Supervisor
from ouro_policy.environments.robot_env import RobotEnv
from ouro_policy.repertoire import Repertoire
from ouro_policy.scripted_robot import Robot
from ouro_policy.tasks import TASKS

POSE = np.full(8, 0.3)


class Strap:
    """A backend that lies flat, keeps its own time, and counts the commands that would move it."""

    def __init__(self):
        self.time, self.moves = 0.0, 0
        self.status, self.is_heard = NO_STATUS, True

    def send(self, command):
        self.moves += command.angles is not None

    def receive(self):
        self.time += TELEMETRY_PERIOD
        return [self.sample()] if self.is_heard else []

    def sample(self):
        reading = np.zeros(READING_SIZE)
        reading[MID_ACCEL] = 0, 0, 9.81
        return Telemetry(self.time, reading, status=self.status)

    def now(self):
        return self.time


class NoEstimate:
    def command(self, time, angles):
        pass

    def update(self, sample):
        pass

    def state(self):
        return BodyState(np.zeros(8), np.zeros(3), np.array([0, 0, 0, 1.0]))


class OwnNode:
    """A user's controller that never gives up, as the robot node passes it on."""

    arms_by_itself = False

    def __init__(self, backend):
        self.supervisor, self.count = Supervisor(backend), 0

    def request(self):
        self.count += 1
        self.go_on()

    def go_on(self):
        for _ in range(6):
            self.supervisor.poll()
            if self.count:
                self.supervisor.command(f"mine#{self.count}", POSE)


class RestartedNode(OwnNode):
    def request(self):
        self.supervisor.forget("mine")
        self.count = 1
        self.go_on()


class Loop:
    """Scoring, calibration and sysid run this."""

    arms_by_itself = True

    def __init__(self, backend):
        self.supervisor = Supervisor(backend)
        self.loop = ControlLoop(self.supervisor)

    def request(self):
        self.loop.start(Repertoire().create("wave"))

    def go_on(self):
        for _ in range(6):
            self.loop.tick()


class Script:
    """`connect`, `ouro run` and `teleop --port` run this."""

    arms_by_itself = True

    def __init__(self, backend):
        self.robot = Robot(backend, StopRules(), Repertoire(), NoEstimate(), Pace(0))
        self.supervisor = self.robot._supervisor

    def request(self):
        with suppress(OuroError):  # A stop that no call has reported yet fails this one.
            self.robot.go_limp()
        self.robot.start("wave")

    def go_on(self):
        with suppress(OuroError):
            self.robot.wait(0.06)


class Environment:
    arms_by_itself = True

    def __init__(self, backend):
        self.env = RobotEnv(TASKS["crawl"], backend, StopRules(), NoEstimate())
        self.supervisor = self.env._supervisor

    def request(self):
        self.env.reset()

    def go_on(self):
        for _ in range(3):
            with suppress(OuroError, ResetNeeded):
                self.env.step(np.zeros(8))
            if not self.env._is_running:
                self.supervisor.poll()


class AnyOrder:
    """The servos move exactly while the last request stands."""

    def __init__(self, entry):
        self.robot = Strap()
        self.program = entry(self.robot)
        self.supervisor = self.program.supervisor
        self.is_asked, self.moves = False, 0

    def end_request(self):
        self.is_asked, self.moves = False, self.robot.moves

    def poll(self, seconds):
        for _ in range(round(seconds / TELEMETRY_PERIOD)):
            self.supervisor.poll()

    def request(self):
        self.poll(0.02)
        self.end_request()
        self.is_asked = self.supervisor.is_armed or self.program.arms_by_itself
        self.program.request()
        self.go_on()

    def go_on(self):
        before = self.robot.moves
        self.program.go_on()
        assert (self.robot.moves > before) == self.is_asked

    def arm(self):
        self.supervisor.enable_when_heard()

    def stop(self):
        self.supervisor.disable()
        self.end_request()

    def fault(self, kind, is_watched):
        if kind == "sensor":
            self.robot.status = Status.MID_IMU_FAULT
        else:
            self.robot.is_heard = False
        if is_watched and kind == "sensor":
            self.end_request()
            self.program.go_on()
        self.poll(0.3)
        self.robot.status, self.robot.is_heard = NO_STATUS, True
        self.end_request()

    def freeze_everything(self, seconds):
        self.robot.time += seconds
        self.end_request()

    def freeze_or_kill_the_controller(self, seconds):
        self.poll(seconds)
        self.end_request()

    def reset(self):
        self.supervisor.start_afresh(self.robot.sample())
        self.end_request()


@pytest.mark.parametrize("entry", [OwnNode, RestartedNode, Loop, Script, Environment])
def test_only_a_request_moves_the_robot_whatever_came_before(entry):
    draws, machine = random.Random(entry.__name__), AnyOrder(entry)
    events = [
        *[("arm",), ("request",), ("go_on",)] * 4,
        *[("stop",), ("reset",)] * 2,
        *[("fault", "sensor", True), ("fault", "sensor", False), ("fault", "radio", False)],
        *[("freeze_everything", 0.21), ("freeze_everything", 60.0)],
        ("freeze_or_kill_the_controller", 0.21),
    ]
    ended_a_request = set()
    for event in draws.choices(events, k=1500):
        print(*event)  # A failure shows the events that led to it.
        was_asked = machine.is_asked
        getattr(machine, event[0])(*event[1:])
        assert machine.is_asked or machine.robot.moves == machine.moves
        if was_asked and not machine.is_asked:
            ended_a_request.add(event)
    assert ended_a_request == set(events) - {("arm",), ("request",), ("go_on",)}


def armed():
    supervisor = Supervisor(Strap())
    supervisor.enable_when_heard()
    return supervisor


def offer(supervisor, seconds, angles=POSE, lateness=0.0):
    for _ in range(round(seconds / TELEMETRY_PERIOD)):
        supervisor.poll()
        is_obeyed = supervisor.command("mine", angles, lateness=lateness)
    return is_obeyed


def test_a_request_outlasts_a_rest_but_not_a_stop_during_it():
    supervisor = armed()
    assert offer(supervisor, 0.1) and not offer(supervisor, 1.0, None)
    assert supervisor.state is State.ARMED and offer(supervisor, 0.1)
    offer(supervisor, 1.0, None)
    supervisor.disable()
    supervisor.enable()
    assert not offer(supervisor, 0.1)


def test_late_commands_are_blamed_on_the_computer():
    supervisor = armed()
    assert offer(supervisor, 0.1) and not offer(supervisor, 0.1, lateness=0.3)
    assert offer(supervisor, 0.1) and not offer(supervisor, 0.3, lateness=0.3)
    assert supervisor.ending("mine").rule == GAP
    assert "0.30 s late. The computer is too busy" in supervisor.ending("mine").reason


@pytest.mark.parametrize(("age", "advice"), [(0.0, "a slope"), (0.15, "computer is too busy")])
def test_a_roll_that_fails_on_old_samples_does_not_blame_the_robot(age, advice):
    pilot, robot = Pilot(Repertoire().create("roll")), Strap()
    with pytest.raises(Stopped, match="does not get going") as ending:
        while robot.receive() and robot.time < 5:
            sample = robot.sample()
            sample.reading[-2:] = 2.0, 1.0  # It draws 2 A, and is latched.
            pilot.step(sample, age)
    assert advice in str(ending.value) and ("slope" in str(ending.value)) == (age == 0)


@pytest.mark.parametrize("last_samples", [0, 1])
def test_lost_telemetry_is_a_fault_of_the_link_and_no_gap(last_samples):
    loop = ControlLoop(Supervisor(robot := Strap()))

    def watch(_):
        robot.is_heard = robot.time < 0.495 + last_samples * TELEMETRY_PERIOD

    ending = loop.run(Repertoire().create("wave"), 2.0, watch)
    assert ending.cause == "stale" and "power and the dongle" in str(ending)


def test_an_emergency_stop_keeps_a_faults_reason_and_outlasts_a_reset():
    supervisor = armed()
    supervisor.backend.status = Status.LOW_SERVO_RAIL
    offer(supervisor, 0.4)
    supervisor.backend.status = NO_STATUS  # The firmware sets that bit only while it drives.
    offer(supervisor, 0.1)
    assert supervisor.state is State.FAULT and not supervisor.fault_has_passed
    supervisor.disable()
    supervisor.start_afresh(supervisor.backend.sample())
    assert supervisor.state is State.DISABLED and "servo rail" in supervisor.reason


@pytest.mark.parametrize(
    ("before", "after", "admitted"),
    [
        ([(0, None)], [(1, None), (2, None), (2 + QUIET_SECONDS, None)], [False, False, True]),
        ([(0, 5.0)], [(1, 5.0), (1.1, 6.0)], [False, True]),
        ([(0, 1.0), (0.1, 2.0), (0.2, 3.0)], [(0.3, 4.0), (9, 5.0)], [False, True]),
        ([], [(0, None)], [True]),
    ],
    ids=["a speed at 1 Hz", "a goal, repeated and then new", "a moving goal", "no stream"],
)
def test_a_stream_must_pause_after_a_stop(before, after, admitted):
    gate = InputGate()
    assert all(gate.admits(*message) for message in before)
    gate.hold()
    assert [gate.admits(*message) for message in after] == admitted

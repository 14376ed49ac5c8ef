"""Bags of an emulated robot, made faster than real time and without ROS."""

from collections import deque
from dataclasses import replace
from itertools import count, takewhile

import numpy as np

from ouro_bag.robot.opening import open_robot_bag
from ouro_bag.robot.reading import read_run
from ouro_core import backend
from ouro_core.control import Pilot, Stopped
from ouro_core.profile import RobotProfile
from ouro_core.robot_info import RobotInfo, RobotKind
from ouro_core.stop_rules import STALE_SECONDS
from ouro_core.supervisor import Supervisor
from ouro_description import JOINT_NAMES
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_policy.repertoire import Repertoire
from ouro_report.findings import HarnessSummary
from ouro_report.report import Report
from ouro_sim.terrain import Terrain
from ouro_sim.world import REALISTIC
from support.bags import EPOCH_S, header, joint_state, message, odometry, recording

IDLE_SECONDS = 1.0  # limp, as while a launch's nodes find each other


class _BusyComputer(LockStepBackend):
    """As in real time under load: commands go out late, and the emulator now and then stalls."""

    def __init__(self, emulator, busy, seed):
        self._busy, self._random, self._stalled = busy, np.random.default_rng(seed), 0.0
        super().__init__(emulator)

    def now(self):
        return super().now() + self._stalled

    def lateness(self):
        return min(self._random.exponential(0.012 * self._busy), 0.1)

    def receive(self):
        if self._random.random() < 0.02 * self._busy:
            periods = int(self._random.integers(1, 4))
            self.emulator.firmware.clock_ms += 10 * periods
            self._stalled += 0.01 * periods
        return super().receive()


def emulated_run(
    faults="",
    behavior="wave",
    seconds=3.0,
    seed=0,
    gain=1.0,
    robot=None,
    busy=0.0,
    policy=None,
    terrain=(),
):
    """Through the serial link and the safety rules. Rows of topic, time and message.

    With a `busy` of 1, commands are 12 ms late on average, and stalls take 4 % of the time.
    """
    world, start = (
        replace(REALISTIC, terrain=Terrain.parse(terrain)),
        Repertoire().start_of(behavior),
    )
    emulator, sim = emulated_robot(faults, seed=seed, world=world, start=start, robot=robot)
    link, rows, waiting = _BusyComputer(emulator, busy, seed), [], deque()

    def diagnose():
        state, trip = supervisor.state.value, str(link.stats.round_trip)
        level = 2 * (state == "fault")
        rows.append(status(link.now(), "servos", level, supervisor.reason, state=state))
        is_up = link.now() - supervisor.rules.newest.time <= STALE_SECONDS
        said = (0, "up") if is_up else (2, link.explain_silence())
        values = {"round_trip_s": trip, "plugged_in": str(link.plugged_in).lower()}
        rows.append(status(link.now(), "link", *said, **values))

    def note_applied(command):
        if command.angles is None:
            rows.append(("servo/applied", link.now(), joint_state(EPOCH_S + link.now(), {})))
        else:
            rows.append(("servo/applied", link.now(), _joints(command.answers, command.angles)))

    supervisor = Supervisor(link, on_change=diagnose, on_applied=note_applied)
    try:
        while link.now() < IDLE_SECONDS:
            supervisor.poll()
        supervisor.enable_when_heard()
        pilot = Pilot(Repertoire(policy, gain=gain).create(behavior))
        rows.append(("behavior", link.now(), message("std_msgs/String", behavior)))
        for tick in takewhile(lambda _: link.now() < IDLE_SECONDS + seconds, count(1)):
            samples = supervisor.poll()
            for sample in samples:
                rows += _sensors(link.now(), sample)
                if tick % 20 == 0:
                    rows.append(("battery", link.now(), _battery(sample)))
            if tick % 50 == 0:
                diagnose()
            try:
                if pilot and samples and (angles := pilot.step(samples[-1])) is not None:
                    waiting.append((link.now() + link.lateness(), samples[-1].time, angles))
                    rows += _body(link.now(), sim.truth())
            except Stopped as ending:
                pilot = None
                rows.append(behavior_status(link.now(), behavior, ending))
            while waiting and waiting[0][0] < link.now() + backend.TELEMETRY_PERIOD / 2:
                _, answers, angles = waiting.popleft()
                rows.append(("servo/command", link.now(), _joints(answers, angles)))
                supervisor.command("policy", angles, answers)
    finally:
        link.close()
        emulator.close()
    return rows


def told(rows, kind=RobotKind.EMULATED, robot_id=7, calibration=None, **profile):
    """Return the rows, after the `robot_info` of a robot with that profile."""
    info = RobotInfo(kind, robot_id, 0.4, RobotProfile(**profile), calibration)
    return [("robot_info", rows[0][1], message("std_msgs/String", info.to_json())), *rows]


def write_run(path, rows, namespace="", without=(), **options):
    with recording(path, **options) as write:
        for topic, time, content in rows:
            if topic == "/diagnostics":  # robots share the topic, so each status names its own
                prefix = f"{namespace}/".lstrip("/")
                named = [replace(each, name=prefix + each.name) for each in content.status]
                content = replace(content, status=named)
            if topic not in without:
                write(topic if topic[0] == "/" else f"{namespace}/{topic}", time, content)
    return path


def unsimulated(path, rows, **options):
    """Return the report of these rows, without the search in the simulator."""
    run = read_back(write_run(path, rows, **options))
    return Report(path, run, None, lambda: HarnessSummary(""))


def read_back(path):
    with open_robot_bag(path) as bag:
        return read_run(bag)


def status(time, subject, level, text, **values):
    pairs = [message("diagnostic_msgs/KeyValue", *pair) for pair in values.items()]
    one = message("diagnostic_msgs/DiagnosticStatus", level, f"ouro: {subject}", text, "", pairs)
    array = message("diagnostic_msgs/DiagnosticArray", header(EPOCH_S + time), [one])
    return "/diagnostics", time, array


def behavior_status(time, name, ending):
    state = message("diagnostic_msgs/KeyValue", "state", ("failed", "succeeded")[ending.succeeded])
    said = message("diagnostic_msgs/DiagnosticStatus", 0, name, str(ending), "", [state])
    return "behavior/status", time, said


def _battery(sample):
    none = np.zeros(0, np.float32)
    unmeasured = *[np.nan] * 6, 0, 0, 0, True, none, none, "", ""
    stamped = header(EPOCH_S + sample.time)
    return message("sensor_msgs/BatteryState", stamped, sample.battery, *unmeasured)


def _joints(time, angles):
    return joint_state(EPOCH_S + time, dict(zip(JOINT_NAMES, angles, strict=True)))


def _body(time, body):
    pose = odometry(EPOCH_S + time, [*body.position, *body.orientation])
    return [("joint_states", time, _joints(time, body.angles)), ("odom", time, pose)]


def _sensors(time, sample):
    def imu(accel, gyro):
        accel, gyro = (message("geometry_msgs/Vector3", *sample.reading[c]) for c in (accel, gyro))
        unknown, none = message("geometry_msgs/Quaternion", 0, 0, 0, 1), np.zeros(9)
        stamped = header(EPOCH_S + sample.time)
        return message("sensor_msgs/Imu", stamped, unknown, none, gyro, none, accel, none)

    return [
        ("current", time, message("std_msgs/Float32", sample.current)),
        ("latch", time, message("std_msgs/Bool", sample.latched)),
        ("imu_head/data_raw", time, imu(backend.HEAD_ACCEL, backend.HEAD_GYRO)),
        ("imu_mid/data_raw", time, imu(backend.MID_ACCEL, backend.MID_GYRO)),
    ]

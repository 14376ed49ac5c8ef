"""Bags of an emulated robot, made faster than real time and without ROS."""

import numpy as np

from ouro_bag.robot.opening import open_robot_bag
from ouro_bag.robot.reading import read_run
from ouro_core import backend
from ouro_core.control import ControlLoop
from ouro_core.supervisor import Supervisor
from ouro_description import JOINT_NAMES
from ouro_hardware.emulator.lock_step import LockStepBackend
from ouro_hardware.emulator.simulated import emulated_robot
from ouro_policy.repertoire import Repertoire
from support.bags import EPOCH_S, header, joint_state, message, odometry, recording

IDLE_SECONDS = 1.0  # limp, as while a launch's nodes find each other


def emulated_run(faults="", behavior="wave", seconds=3.0, seed=0, gain=1.0, robot=None):
    """Through the serial link and the safety rules. Rows of topic, time and message."""
    start = "wheel" if behavior == "roll" else "flat"
    emulator, sim = emulated_robot(faults, seed=seed, start=start, robot=robot)
    link, rows = LockStepBackend(emulator), []
    supervisor = Supervisor(link, on_change=lambda: rows.append(_status(link.now(), supervisor)))
    loop = ControlLoop(supervisor)
    try:
        while link.now() < IDLE_SECONDS:
            loop.tick()
        loop.start(Repertoire(gain=gain).create(behavior))
        rows.append(("behavior", link.now(), message("std_msgs/String", behavior)))
        while link.now() < IDLE_SECONDS + seconds:
            for sample in loop.tick():
                rows += _sensors(link.now(), sample)
            if loop.command is not None:
                rows.append(("servo/command", link.now(), _joints(sample.time, loop.command)))
                if supervisor.angles is not None:
                    sent = _joints(sample.time, supervisor.angles)
                    rows.append(("servo/applied", link.now(), sent))
                rows += _body(link.now(), sim.truth())
    finally:
        link.close()
        emulator.close()
    return rows


def write_run(path, rows, namespace="", without=(), **options):
    with recording(path, **options) as write:
        for topic, time, content in rows:
            if topic not in without:
                write(topic if topic[0] == "/" else f"{namespace}/{topic}", time, content)
    return path


def read_back(path):
    with open_robot_bag(path) as bag:
        return read_run(bag)


def status(time, subject, level, text, **values):
    pairs = [message("diagnostic_msgs/KeyValue", *pair) for pair in values.items()]
    one = message("diagnostic_msgs/DiagnosticStatus", level, f"ouro: {subject}", text, "", pairs)
    array = message("diagnostic_msgs/DiagnosticArray", header(EPOCH_S + time), [one])
    return "/diagnostics", time, array


def _status(time, supervisor):
    state = supervisor.state.value
    return status(time, "servos", 2 * (state == "fault"), supervisor.reason, state=state)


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

"""Tests the link and each sensor of a robot at rest, then the servos' power."""

import enum
import math
from dataclasses import dataclass

import numpy as np

from ouro_common.errors import OuroError
from ouro_core import backend as columns
from ouro_core.backend import LOW_BATTERY_VOLTS, NO_PACK_VOLTS, Status, Telemetry
from ouro_core.stop_rules import StopRules
from ouro_description.body import GRAVITY
from ouro_hardware.backend import SerialBackend
from ouro_hardware.calibration import find_calibration, stored_path, uncalibrated
from ouro_hardware.procedures.poser import Poser

_LISTEN_SECONDS, _LIVE_SECONDS = 2.0, 0.8
_UPRIGHT = 0.8  # the least share of gravity along z, for a link that lies on the desk
_FULL_PACK_VOLTS = 8.5
_GRAVITY_TOLERANCE = 0.15  # an MPU-6050's offsets come to about half of this
_STILL_RATE = 0.35  # rad/s; its gyro's offset may be as much
_LIMP_CURRENT_RANGE = (-0.05, 0.4)
_CHARGE_SOON_VOLTS = 7.2
_IMUS = {
    "head IMU": (columns.HEAD_ACCEL, columns.HEAD_GYRO, Status.HEAD_IMU_FAULT),
    "mid IMU": (columns.MID_ACCEL, columns.MID_GYRO, Status.MID_IMU_FAULT),
}
_RUN_AUTO = "run `ouro calibrate --auto`, which makes up for that."
_RESEAT = "Check its wires, then unplug the battery and plug it in again."


class Verdict(enum.StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Finding:
    subject: str
    verdict: Verdict
    text: str


_Judgement = tuple[Verdict, str]


def examine(backend: SerialBackend) -> list[Finding]:
    """For a backend that has heard its robot."""
    ends_at = backend.now() + _LISTEN_SECONDS
    samples: list[Telemetry] = []
    while backend.now() < ends_at:
        samples += backend.receive()
    if not samples or ends_at - samples[-1].time > _LISTEN_SECONDS / 4:
        return [Finding("link", Verdict.FAILED, f"{backend.explain_silence()}.")]
    readings = np.array([sample.reading for sample in samples])
    status = Status(int(np.bitwise_or.reduce([int(sample.status) for sample in samples])))
    judgements = {
        "link": _link(backend, samples),
        **{name: _imu(name, readings, status) for name in _IMUS},
        "current": _current(readings, status),
        "latch": _latch(readings),
        "battery": _battery(samples[-1].battery, status),
    }
    return [Finding(subject, *judgement) for subject, judgement in judgements.items()]


def examine_rail(backend: SerialBackend, rules: StopRules, findings: list[Finding]) -> Finding:
    """The firmware reports on the rail only while the servos are live, so they hold it flat."""
    # A closed wheel would burst, and a robot on its side may be in someone's hand.
    must_be_ok = ("link", *_IMUS, "current", "latch")
    if unfit := [
        finding.subject
        for finding in findings
        if finding.verdict is not Verdict.OK
        and (finding.verdict is Verdict.FAILED or finding.subject in must_be_ok)
    ]:
        return Finding("servo rail", Verdict.WARNING, f"not tested. See to the {unfit[0]} first.")
    try:
        poser = Poser(backend, rules)
    except OuroError as error:
        return Finding("servo rail", Verdict.WARNING, f"not tested: {error}")
    try:
        samples = poser.hold(_LIVE_SECONDS)
    except OuroError as error:
        return Finding("servo rail", Verdict.FAILED, str(error))
    finally:
        poser.go_limp()
    if not any(sample.status & Status.SERVOS_LIVE for sample in samples):
        return Finding("servo rail", Verdict.FAILED, f"the servos never went live. {_RESEAT}")
    amperes = np.mean([sample.current for sample in samples[len(samples) // 2 :]])
    return Finding("servo rail", Verdict.OK, f"live, and {amperes:.2f} A holding the robot flat")


def examine_calibration(robot_id: int) -> Finding:
    try:
        if find_calibration(robot_id) is None:
            return Finding("calibration", Verdict.WARNING, uncalibrated(robot_id))
    except OuroError as error:
        return Finding("calibration", Verdict.FAILED, str(error))
    return Finding("calibration", Verdict.OK, str(stored_path(robot_id)))


def _link(backend: SerialBackend, samples: list[Telemetry]) -> _Judgement:
    stats = backend.stats
    if any(sample.restarted for sample in samples):
        return Verdict.FAILED, "the robot restarted, most likely a brown-out. Check its power."
    if math.isnan(stats.round_trip):
        return Verdict.FAILED, (
            "telemetry comes, but the robot acknowledges no command. Check that the dongle is "
            f"flashed with robot id {backend.robot_id}."
        )
    if backend.parser.damaged > len(samples) / 100:
        return Verdict.FAILED, (
            f"{backend.parser.damaged} frames were damaged between dongle and computer. Try a "
            "shorter USB cable, or flash the dongle for 460800 baud and give that rate."
        )
    if complaint := stats.complaint():
        return Verdict.FAILED, f"{complaint}."
    return Verdict.OK, f"round trip {stats.round_trip * 1000:.0f} ms, {stats.loss:.1%} lost"


def _imu(name: str, readings: columns.Array, status: Status) -> _Judgement:
    accel_columns, gyro_columns, fault = _IMUS[name]
    accel, gyro = readings[:, accel_columns], readings[:, gyro_columns]
    if fault & status:
        return Verdict.FAILED, f"it does not answer. {_RESEAT}"
    if not (np.ptp(accel, axis=0).any() or np.ptp(gyro, axis=0).any()):
        return Verdict.FAILED, f"its readings never change. {_RESEAT}"
    rate = float(np.linalg.norm(gyro.mean(axis=0)))
    if rate > _STILL_RATE:
        return Verdict.WARNING, f"it reads {rate:.2f} rad/s. Leave the robot still, and try again."
    up = accel.mean(axis=0)
    gravity = float(np.linalg.norm(up))
    if abs(gravity / GRAVITY - 1) > _GRAVITY_TOLERANCE:
        return Verdict.FAILED, (
            f"it reads {gravity:.1f} m/s² for gravity. If the robot was still, replace the sensor."
        )
    if readings[-1, columns.LATCH]:
        if abs(up[1]) > 0.5 * gravity:
            return Verdict.WARNING, (
                "gravity has a share along its y axis. If the wheel stands upright, the board is "
                f"turned. Open the wheel, and {_RUN_AUTO}"
            )
    elif up[2] < -_UPRIGHT * gravity and any(_lies_flat(readings)):
        return Verdict.FAILED, f"it is upside down. With the robot on its belly, {_RUN_AUTO}"
    elif up[2] < _UPRIGHT * gravity:
        return Verdict.WARNING, (
            "its z axis does not point up. Lay the robot flat on its belly; if it is, mount the "
            "board with x toward the head and z out of the back."
        )
    return Verdict.OK, f"{gravity:.2f} m/s², {rate:.2f} rad/s; which way it faces is not tested"


def _lies_flat(readings: columns.Array) -> list[bool]:
    """For each IMU."""
    ups = [readings[:, accel].mean(axis=0) for accel, _, _ in _IMUS.values()]
    return [bool(up[2] > _UPRIGHT * np.linalg.norm(up)) for up in ups]


def _current(readings: columns.Array, status: Status) -> _Judgement:
    amperes = float(readings[:, columns.CURRENT].mean())
    if status & Status.CURRENT_SENSOR_FAULT:
        return Verdict.FAILED, f"the sensor does not answer. {_RESEAT}"
    if status & Status.SERVOS_LIVE:
        return Verdict.WARNING, (
            f"{amperes:.2f} A, and the servos are live. Another dongle may be driving this robot."
        )
    if amperes < _LIMP_CURRENT_RANGE[0]:
        return Verdict.FAILED, f"{amperes:.2f} A. Swap the sensor's Vin+ and Vin- wires."
    if amperes > _LIMP_CURRENT_RANGE[1]:
        return Verdict.FAILED, f"{amperes:.2f} A with the servos limp. Look for a short circuit."
    return Verdict.OK, f"{amperes:.2f} A with the servos limp"


def _latch(readings: columns.Array) -> _Judgement:
    closed = readings[:, columns.LATCH]
    if np.count_nonzero(np.diff(closed)) > 2:
        return Verdict.WARNING, "it flickers. Clean its contacts, and check its wires."
    if closed[-1] and all(_lies_flat(readings)):  # in a wheel, the two face opposite ways
        return Verdict.FAILED, "closed, though the robot lies flat. Its contact is shorted."
    if closed[-1]:
        return Verdict.OK, "closed"
    return Verdict.OK, "open. Close the wheel by hand and try again to see it change."


def _battery(volts: float, status: Status) -> _Judgement:
    if status & Status.LOW_BATTERY or NO_PACK_VOLTS <= volts < LOW_BATTERY_VOLTS:
        return Verdict.FAILED, (
            f"{volts:.2f} V is too low. Pull its XT30 plug now, or the pack is ruined within the "
            "hour. Charge it."
        )
    if status & Status.LOW_SERVO_RAIL:
        return Verdict.FAILED, "the servo rail is under 4.5 V. Check the regulator."
    if volts > _FULL_PACK_VOLTS:
        return Verdict.FAILED, f"{volts:.2f} V is more than two cells hold. Check the charger."
    if volts < NO_PACK_VOLTS:
        return Verdict.OK, "no pack, so bench power"
    if volts < _CHARGE_SOON_VOLTS:
        return Verdict.WARNING, f"{volts:.2f} V, which will sag under load. Charge it."
    return Verdict.OK, f"{volts:.2f} V"

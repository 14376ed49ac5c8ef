"""Tests of the link and each sensor of a robot at rest, and then of the servos' power."""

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
from ouro_hardware.faults import FaultKind
from ouro_hardware.link_stats import SLOW_ROUND_TRIP
from ouro_hardware.procedures.poser import Poser

_LISTEN_SECONDS = 2.0
_LIVE_SECONDS = 0.8
_UPRIGHT = 0.8  # A link that lies on the desk has at least this share of gravity along z.
_OVERCHARGED_VOLTS = 8.5
_GRAVITY_TOLERANCE = 0.15  # An MPU-6050's offsets come to about half of this.
_STILL_RAD_S = 0.35  # Its gyro's offset may be as much.
_LIMP_CURRENT_RANGE = (-0.05, 0.4)
_CHARGE_SOON_VOLTS = 7.2
_IMUS = {
    "head IMU": (columns.HEAD_ACCEL, columns.HEAD_GYRO, Status.HEAD_IMU_FAULT),
    "mid IMU": (columns.MID_ACCEL, columns.MID_GYRO, Status.MID_IMU_FAULT),
}
_RUN_AUTO = "run `ouro calibrate --auto`, which makes up for that."
_RESEAT = "Check its wires, then unplug the battery for 10 s."


class CheckVerdict(enum.StrEnum):
    OK = "ok"
    WARNING = "warning"
    FAILED = "failed"


@dataclass(frozen=True)
class Check:
    """The verdict on one part, with the fault that it points to, if it points to one."""

    verdict: CheckVerdict
    text: str
    fault: FaultKind | None = None


def passed(text: str) -> Check:
    return Check(CheckVerdict.OK, text)


def doubtful(text: str, fault: FaultKind | None = None) -> Check:
    return Check(CheckVerdict.WARNING, text, fault)


def failed(text: str, fault: FaultKind | None = None) -> Check:
    return Check(CheckVerdict.FAILED, text, fault)


def examine(backend: SerialBackend) -> dict[str, Check]:
    """Listen to a limp robot that has been heard, and return the check of each part by name."""
    ends_at = backend.now() + _LISTEN_SECONDS
    samples: list[Telemetry] = []
    while backend.now() < ends_at:
        samples += backend.receive()
    if not samples or ends_at - samples[-1].time > _LISTEN_SECONDS / 4:
        fault = FaultKind.DROP if backend.plugged_in else FaultKind.UNPLUG
        return {"link": failed(f"{backend.explain_silence()}.", fault)}
    readings = np.array([sample.reading for sample in samples])
    status = Status(int(np.bitwise_or.reduce([int(sample.status) for sample in samples])))
    return {
        "link": _link(backend, samples),
        **{name: _imu(name, readings, status) for name in _IMUS},
        "current": _current(readings, status),
        "latch": _latch(readings),
        "battery": _battery(samples[-1].battery, status),
    }


def examine_rail(backend: SerialBackend, rules: StopRules, checks: dict[str, Check]) -> Check:
    """Hold the robot flat, since the firmware reports on the rail only while it is live."""
    # A closed wheel would burst, and a robot on its side may be in someone's hand.
    must_be_ok = ("link", *_IMUS, "current", "latch")
    for subject, check in checks.items():
        is_unfit = subject in must_be_ok and check.verdict is not CheckVerdict.OK
        if is_unfit or check.verdict is CheckVerdict.FAILED:
            return doubtful(f"not tested. See to the {subject} first.")
    try:
        poser = Poser(backend, rules)
    except OuroError as error:
        return doubtful(f"not tested: {error}")
    try:
        samples = poser.hold(_LIVE_SECONDS)
    except OuroError as error:
        is_dead = rules.newest and Status.LOW_SERVO_RAIL in rules.newest.status
        return failed(str(error), FaultKind.DEAD_RAIL if is_dead else None)
    finally:
        poser.go_limp()
    if not any(sample.status & Status.SERVOS_LIVE for sample in samples):
        return failed(f"the servos never went live. {_RESEAT}")
    amperes = np.mean([sample.current for sample in samples[len(samples) // 2 :]])
    return passed(f"live, and {amperes:.2f} A holding the robot flat")


def _link(backend: SerialBackend, samples: list[Telemetry]) -> Check:
    stats = backend.stats
    if any(sample.restarted for sample in samples):
        text = "the robot restarted, most likely a brown-out. Check its power."
        return failed(text, FaultKind.RESTART)
    if math.isnan(stats.round_trip):
        return failed(
            "telemetry comes, but the robot acknowledges no command. Check that the dongle is "
            f"flashed with robot id {backend.robot_id}.",
            FaultKind.DROP,
        )
    if backend.parser.damaged > len(samples) / 100:
        return failed(
            f"{backend.parser.damaged} frames were damaged between dongle and computer. Try a "
            "shorter USB cable, or flash the dongle for 460800 baud and give that rate.",
            FaultKind.CORRUPT,
        )
    if complaint := stats.complaint():
        is_slow = stats.round_trip > SLOW_ROUND_TRIP
        return failed(f"{complaint}.", FaultKind.DELAY if is_slow else FaultKind.DROP)
    return passed(f"round trip {stats.round_trip * 1000:.0f} ms, {stats.loss:.1%} lost")


def _imu(name: str, readings: columns.Array, status: Status) -> Check:
    accel_columns, gyro_columns, fault = _IMUS[name]
    accel, gyro = readings[:, accel_columns], readings[:, gyro_columns]
    if fault & status:
        return failed(f"it does not answer. {_RESEAT}", FaultKind.SENSOR)
    if not (np.ptp(accel, axis=0).any() or np.ptp(gyro, axis=0).any()):
        return failed(f"its readings never change. {_RESEAT}", FaultKind.SENSOR)
    rate = float(np.linalg.norm(gyro.mean(axis=0)))
    if rate > _STILL_RAD_S:
        return doubtful(f"it reads {rate:.2f} rad/s. Leave the robot still, and try again.")
    up = accel.mean(axis=0)
    gravity = float(np.linalg.norm(up))
    if abs(gravity / GRAVITY - 1) > _GRAVITY_TOLERANCE:
        return failed(
            f"it reads {gravity:.1f} m/s² for gravity. If the robot was still, replace the sensor.",
            FaultKind.SENSOR,
        )
    if readings[-1, columns.LATCH]:
        if abs(up[1]) > 0.5 * gravity:
            return doubtful(
                "gravity has a share along its y axis. If the wheel stands upright, the board is "
                f"turned. Open the wheel, and {_RUN_AUTO}",
                FaultKind.IMU_TURNED,
            )
    elif up[2] < -_UPRIGHT * gravity and any(_lies_flat(readings)):
        text = f"it is upside down. With the robot on its belly, {_RUN_AUTO}"
        return failed(text, FaultKind.IMU_UPSIDE_DOWN)
    elif up[2] < _UPRIGHT * gravity:
        return doubtful(
            "its z axis does not point up. Lay the robot flat on its belly; if it is, mount the "
            "board with x toward the head and z out of the back."
        )
    return passed(f"{gravity:.2f} m/s², {rate:.2f} rad/s; which way it faces is not tested")


def _lies_flat(readings: columns.Array) -> list[bool]:
    """Tell for each IMU whether its z axis points up."""
    ups = [readings[:, accel].mean(axis=0) for accel, _, _ in _IMUS.values()]
    return [bool(up[2] > _UPRIGHT * np.linalg.norm(up)) for up in ups]


def _current(readings: columns.Array, status: Status) -> Check:
    amperes = float(readings[:, columns.CURRENT].mean())
    if status & Status.CURRENT_SENSOR_FAULT:
        return failed(f"the sensor does not answer. {_RESEAT}", FaultKind.SENSOR)
    if status & Status.SERVOS_LIVE:
        return doubtful(
            f"{amperes:.2f} A, and the servos are live. Another dongle may be driving this robot."
        )
    if amperes < _LIMP_CURRENT_RANGE[0]:
        return failed(f"{amperes:.2f} A. Swap the sensor's Vin+ and Vin- wires.", FaultKind.SENSOR)
    if amperes > _LIMP_CURRENT_RANGE[1]:
        text = f"{amperes:.2f} A with the servos limp. Look for a short circuit."
        return failed(text, FaultKind.DRAIN)
    return passed(f"{amperes:.2f} A with the servos limp")


def _latch(readings: columns.Array) -> Check:
    closed = readings[:, columns.LATCH]
    if np.count_nonzero(np.diff(closed)) > 2:
        return doubtful("it flickers. Clean its contacts, and check its wires.", FaultKind.SENSOR)
    if closed[-1] and all(_lies_flat(readings)):  # In a wheel, the two face opposite ways.
        text = "closed, though the robot lies flat. Its contact is shorted."
        return failed(text, FaultKind.SENSOR)
    if closed[-1]:
        return passed("closed")
    return passed("open. Close the wheel by hand and try again to see it change.")


def _battery(volts: float, status: Status) -> Check:
    if status & Status.LOW_BATTERY or NO_PACK_VOLTS <= volts < LOW_BATTERY_VOLTS:
        return failed(
            f"{volts:.2f} V is too low. Pull its XT30 plug now, or the pack is ruined within the "
            "hour. Charge it.",
            FaultKind.BATTERY,
        )
    if status & Status.LOW_SERVO_RAIL:
        return failed("the servo rail is under 4.5 V. Check the regulator.", FaultKind.DEAD_RAIL)
    if volts > _OVERCHARGED_VOLTS:
        return failed(f"{volts:.2f} V is more than two cells hold. Check the charger.")
    if volts < NO_PACK_VOLTS:
        return passed("no pack, so bench power")
    if volts < _CHARGE_SOON_VOLTS:
        return doubtful(f"{volts:.2f} V, which will sag under load. Charge it.", FaultKind.BATTERY)
    return passed(f"{volts:.2f} V")

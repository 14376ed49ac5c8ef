"""What a robot node says on `/diagnostics`."""

import math
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ouro_core.backend import NO_STATUS, Status
from ouro_core.ros.topics import frame_prefix
from ouro_core.stop_rules import STALE_SECONDS, STATUS_REASONS, Reserves
from ouro_core.supervisor import State, Supervisor

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR
_SENSOR_FAULTS = Status.MID_IMU_FAULT | Status.HEAD_IMU_FAULT | Status.CURRENT_SENSOR_FAULT


@dataclass
class StatusReport:
    subject: str
    level: bytes
    text: str
    values: dict[str, object] = field(default_factory=dict)

    def message(self, node: Node) -> DiagnosticStatus:
        return DiagnosticStatus(
            level=self.level,
            name=status_name(node, self.subject),
            message=self.text,
            hardware_id=frame_prefix(node) + "ouro",
            values=[KeyValue(key=key, value=_text(value)) for key, value in self.values.items()],
        )


def status_name(node: Node, subject: str) -> str:
    """Name a status, with its namespace, because robots share the topic."""
    return f"{frame_prefix(node)}ouro: {subject}"


def values_of(status: DiagnosticStatus) -> dict[str, str]:
    return {pair.key: pair.value for pair in status.values}


def servos_status(node: Node, message: DiagnosticArray) -> DiagnosticStatus | None:
    """Return the supervisor's status, if the message is about this node's robot."""
    return status_of(node, message, "servos")


def status_of(node: Node, message: DiagnosticArray, subject: str) -> DiagnosticStatus | None:
    name = status_name(node, subject)
    return next((status for status in message.status if status.name == name), None)


def reserves_in(
    servos: DiagnosticStatus | None, battery: DiagnosticStatus | None
) -> Reserves | None:
    """Read back what `robot_reports` gave. An older bag, or a silent robot, gives None."""
    values = {k: v for each in (servos, battery) if each for k, v in values_of(each).items()}
    try:
        given = {name: float(values[name]) for name in Reserves.__match_args__ if name in values}
        return Reserves(**given) if math.isfinite(sum(given.values())) else None
    except (TypeError, ValueError):
        return None


def robot_reports(supervisor: Supervisor) -> list[StatusReport]:
    """Report on the servos, the link, the sensors and the battery, in that order."""
    rules, sample = supervisor.rules, supervisor.rules.newest
    status = sample.status if sample else NO_STATUS

    def bits(flags: Status) -> dict[str, object]:
        return {str(flag.name).lower(): bool(flag & status) for flag in flags}

    warning = rules.warning()
    servos = StatusReport(
        "servos",
        ERROR if supervisor.state is State.FAULT else WARN if warning else OK,
        f"{supervisor.reason}; {warning}" if warning else supervisor.reason,
        {
            "state": supervisor.state,
            "controller": supervisor.controller,
            "rule": supervisor.rule or "",
            "fault_has_passed": supervisor.fault_has_passed,
            "mean_current_a": rules.mean_current,
            "heat_share": rules.heat_share,
            "seconds_left": rules.seconds_left,
            "rest_seconds": rules.rest_seconds,
            **bits(Status.SERVOS_LIVE | Status.COMMAND_TIMEOUT),
        },
    )
    heard = sample is not None and supervisor.backend.now() - sample.time <= STALE_SECONDS
    link = StatusReport("link", OK if heard else ERROR, "up" if heard else "no telemetry")
    faults = "; ".join(STATUS_REASONS[flag] for flag in _SENSOR_FAULTS & status)
    sensors = StatusReport(
        "sensors", ERROR if faults else OK, faults or "sound", bits(_SENSOR_FAULTS)
    )
    battery = StatusReport("battery", OK, "sound", bits(Status.LOW_BATTERY | Status.LOW_SERVO_RAIL))
    if status & Status.LOW_BATTERY:
        battery.level, battery.text = ERROR, "low: unplug it now, and charge it"
    elif status & Status.LOW_SERVO_RAIL:
        battery.level, battery.text = ERROR, "the servo rail is under 4.5 V"
    elif warning := rules.battery_warning():
        battery.level, battery.text = WARN, warning
    if sample:
        battery.values["voltage_v"] = sample.battery
    if rules.battery_share is not None:
        battery.values["battery_share"] = rules.battery_share
    return [servos, link, sensors, battery]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)

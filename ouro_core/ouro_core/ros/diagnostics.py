"""What a robot node says on `/diagnostics`."""

from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from ouro_core.backend import NO_STATUS, Status
from ouro_core.ros.topics import frame_prefix
from ouro_core.stop_rules import STALE_SECONDS, STATUS_REASONS
from ouro_core.supervisor import State, Supervisor

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_SENSOR_FAULTS = Status.MID_IMU_FAULT | Status.HEAD_IMU_FAULT | Status.CURRENT_SENSOR_FAULT


@dataclass
class Report:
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
    """Robots share the topic, so each status carries its namespace."""
    return f"{frame_prefix(node)}ouro: {subject}"


def servos_status(node: Node, message: DiagnosticArray) -> tuple[str, str] | None:
    """The supervisor's state and its reason, if the message is about this node's robot."""
    for status in message.status:
        if status.name == status_name(node, "servos"):
            return next((p.value for p in status.values if p.key == "state"), ""), status.message
    return None


def robot_reports(supervisor: Supervisor) -> list[Report]:
    """On the servos, the link, the sensors and the battery, in that order."""
    rules, sample = supervisor.rules, supervisor.rules.newest
    status = sample.status if sample else NO_STATUS

    def bits(flags: Status) -> dict[str, object]:
        return {str(flag.name).lower(): bool(flag & status) for flag in flags}

    warning = rules.warning()
    servos = Report(
        "servos",
        ERROR if supervisor.state is State.FAULT else WARN if warning else OK,
        f"{supervisor.reason}; {warning}" if warning else supervisor.reason,
        {
            "state": supervisor.state,
            "controller": supervisor.controller,
            "fault_has_passed": supervisor.fault_has_passed,
            "mean_current_a": rules.mean_current,
            "heat_share": rules.heat_share,
            **bits(Status.SERVOS_LIVE | Status.COMMAND_TIMEOUT),
        },
    )
    heard = sample is not None and supervisor.backend.now() - sample.time <= STALE_SECONDS
    link = Report("link", OK, "up") if heard else Report("link", ERROR, "no telemetry")
    faults = "; ".join(STATUS_REASONS[flag] for flag in _SENSOR_FAULTS & status)
    sensors = Report("sensors", ERROR if faults else OK, faults or "sound", bits(_SENSOR_FAULTS))
    battery = Report("battery", OK, "sound", bits(Status.LOW_BATTERY | Status.LOW_SERVO_RAIL))
    if status & Status.LOW_BATTERY:
        battery.level, battery.text = ERROR, "low: unplug it now, and charge it"
    elif status & Status.LOW_SERVO_RAIL:
        battery.level, battery.text = ERROR, "the servo rail is under 4.5 V"
    if sample:
        battery.values["voltage_v"] = sample.battery
    return [servos, link, sensors, battery]


def _text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)

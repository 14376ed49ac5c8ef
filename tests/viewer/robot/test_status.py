import re

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, String
from visualization_msgs.msg import Marker, MarkerArray

from ouro_core.ros import topics
from ouro_core.supervisor import State
from ouro_viewer.robot.feed import strands
from ouro_viewer.robot.reports import Reports
from ouro_viewer.robot.status import RobotStatus, reason_for, status_card, warnings_in

SILENT, WAITING = "policy fell silent", "waiting for a command"


def status(name, message, level=DiagnosticStatus.OK, **values):
    pairs = [KeyValue(key=key, value=value) for key, value in values.items()]
    return DiagnosticStatus(name=name, message=message, level=level, values=pairs)


@pytest.mark.parametrize(
    ("state", "reason", "behavior", "run", "expected"),
    [
        ("active", "obeying policy", "bite", "bite succeeded", "bite is done: why"),
        ("active", "obeying mine", "none", "bite succeeded", "obeying mine"),
        ("armed", SILENT, "none", "open succeeded", "open is done: why"),
        ("armed", WAITING, "none", "roll failed", "roll failed: why"),
        ("armed", SILENT, "drive", "drive running", "drive: why"),
        ("armed", SILENT, "roll", "roll running", SILENT),  # the policy node has hung
        ("armed", "mine fell silent", "none", "open succeeded", "mine fell silent"),
        ("armed", SILENT, "none", None, "no behavior is running"),  # as in an older bag
        ("fault", "the battery is low", "bite", "bite succeeded", "the battery is low"),
    ],
)
def test_the_card_gives_the_behaviors_reason_only_where_it_is_the_cause(
    state, reason, behavior, run, expected
):
    reports = Reports("ouro: ")
    reports.hear(topics.BEHAVIOR, 0.0, String(data=behavior))
    if run:
        name, ending = run.split()
        reports.hear(topics.BEHAVIOR_STATUS, 0.0, status(name, "why", state=ending))
    servos = status("ouro: servos", reason, state=state, controller=reason.split()[-1])
    assert reason_for(servos, reports) == expected


def test_an_ending_from_before_a_stop_is_not_told_after_arming():
    reports = Reports("ouro: ")
    reports.hear(topics.BEHAVIOR, 0.0, String(data="none"))
    reports.hear(topics.BEHAVIOR_STATUS, 1.0, status("roll", "why", state="failed"))
    stopped = status("ouro: servos", "stopped on request", state="disabled")
    reports.hear(topics.DIAGNOSTICS, 2.0, DiagnosticArray(status=[stopped]))
    armed = status("ouro: servos", WAITING, state="armed")
    reports.hear(topics.DIAGNOSTICS, 3.0, DiagnosticArray(status=[armed]))
    assert reason_for(armed, reports) == "no behavior is running"


@pytest.mark.parametrize(
    ("has_passed", "start"), [("false", "stopped on request"), ("true", "it can be armed again")]
)
def test_a_stop_does_not_hide_a_fault(has_passed, start):
    values = {"state": "disabled", "rule": "low_battery", "fault_has_passed": has_passed}
    reason = reason_for(status("ouro: servos", "the battery is low", **values), Reports("ouro: "))
    assert reason == f"{start}. The fault was: the battery is low"


def test_warm_servos_are_a_warning_whatever_the_card_says():
    servos = status("ouro: servos", "obeying mine; warm", DiagnosticStatus.WARN, state="active")
    assert warnings_in({"servos": servos}) == ["warm"]
    assert reason_for(servos, Reports("ouro: ")) == "obeying mine"


def test_what_a_robot_says_stays_text():
    card = status_card(RobotStatus(State.FAULT, "<img>", "<i>", None, np.nan, np.nan))
    assert "Limp, fault" in card and "nan" not in card and not re.search("<(img|i)>", card)


def test_cable_markers_become_coloured_segments():
    line = Marker(type=Marker.LINE_STRIP, points=[Point(x=x) for x in (0.0, 1.0, 2.0)])
    line.header.frame_id, line.scale.x = "left/s3", 0.002
    line.colors = [ColorRGBA(r=r) for r in (0.0, 0.5, 1.0)]
    markers = [Marker(action=Marker.DELETEALL), line]
    (strand,) = strands(MarkerArray(markers=markers), "left/").values()
    assert (strand.frame, strand.width) == ("s3", 0.002)
    assert strand.points[..., 0].tolist() == [[0, 1], [1, 2]]
    assert strand.colours[..., 0].tolist() == [[0, 0.5], [0.5, 1]]

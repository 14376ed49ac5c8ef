import re
from pathlib import Path

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from ouro_bringup.installation import rviz_config
from ouro_core.ros import topics
from ouro_core.ros.messages import joint_angles
from ouro_core.supervisor import State
from ouro_viewer.robot.feed import strands
from ouro_viewer.robot.status import RobotStatus, status_card
from support.processes import wait_until
from support.runs import emulated_run, write_run


def visit(page, run):
    """With few pixels in the scene, since the browser may have no GPU."""
    page.goto(run.expect(r"open (http://127\.0\.0\.1:\d+)")[1] + "/?fixedDpr=0.1")


def press(page, name):
    # A real click waits for the page to stand still over several frames, which are slow here.
    page.get_by_role("button", name=name, exact=True).dispatch_event("click")


def field(page, label):
    """The box beside a slider."""
    row = f"//label[.='{label}']/ancestor::div[.//input][1]"
    return page.locator(f"xpath={row}//input[not(@type='hidden')]")


def test_the_browser_drives_and_stops_an_emulated_robot(start, probe, page):
    diagnostics, truth = probe.collect(topics.DIAGNOSTICS), probe.collect(topics.SIM_JOINT_STATES)
    commands = probe.collect(topics.COMMAND)
    run = start("launch", "emulated", "viewer:=web", "estimate:=false", probe.argument)
    visit(page, run)

    def firmware_says(**expected):
        """These two bits come back over the serial port, from the emulated firmware."""
        name = f"{probe.namespace}/ouro: servos"
        *_, servos = (s for each in diagnostics for s in each.status if s.name == name)
        return {pair.key: pair.value for pair in servos.values}.items() >= expected.items()

    def expect(condition):
        wait_until(condition, explain=lambda: run.output)

    page.get_by_text("Not enabled yet.").wait_for()
    press(page, "cobra")
    press(page, "Arm the servos")
    expect(lambda: truth[-1].position[5] > 0.6 and firmware_says(servos_live="true"))
    expect(lambda: float(field(page, "j6").input_value()) > 0.6)
    wait_until(lambda: field(page, "Gain").input_value() == "0.4")

    field(page, "j8").fill("0.7")
    page.keyboard.press("Enter")
    expect(lambda: commands[-1].header.frame_id == "viewer" and truth[-1].position[7] > 0.5)
    assert joint_angles(commands[-1])[5] > 0.6

    # Limp without a timeout: the firmware is being sent commands that say so.
    page.get_by_role("button", name="STOP").dispatch_event("click")
    limp = {"state": "disabled", "servos_live": "false", "command_timeout": "false"}
    wait_until(lambda: firmware_says(**limp))
    page.get_by_text("Stopped on request.").wait_for()
    page.get_by_text("Behavior: none").wait_for()
    page.set_viewport_size({"width": 380, "height": 500})
    page.get_by_role("button", name="STOP").click(trial=True)  # in view, and under nothing
    page.close()
    assert run.stop() == 0 and "Traceback" not in run.output


def test_the_browser_seeks_in_a_replay_and_offers_no_way_to_drive(start, probe, page, tmp_path):
    bag = write_run(tmp_path / "bag", emulated_run(behavior="roll", seconds=3.0))
    run = start("launch", "replay", f"bag:={bag}", "paused:=true", "viewer:=web", probe.argument)
    visit(page, run)

    def distance():
        return float(re.search(r"Distance: (\S+)", page.inner_text("body"))[1].replace("–", "0"))

    page.get_by_role("button", name="Play", exact=True).wait_for()
    field(page, "Time, s").fill("2")
    page.keyboard.press("Enter")
    page.get_by_text("Latch: closed").wait_for()
    sought = wait_until(lambda: (shown := distance()) > 0.2 and shown)
    press(page, "Play")
    wait_until(lambda: distance() > sought + 0.1)
    assert page.get_by_role("button", name="STOP").count() == 0
    assert probe.node.count_publishers(f"/{probe.namespace}/servo/command") == 0


def test_what_a_robot_says_stays_text():
    card = status_card(RobotStatus(State.FAULT, "<img>", "<i>", None, np.nan, np.nan, ["<u>"]))
    assert "Limp, fault" in card and "nan" not in card and not re.search("<(img|i|u)>", card)


def test_cable_markers_become_coloured_segments():
    line = Marker(type=Marker.LINE_STRIP, points=[Point(x=x) for x in (0.0, 1.0, 2.0)])
    line.header.frame_id, line.scale.x = "left/s3", 0.002
    line.colors = [ColorRGBA(r=r) for r in (0.0, 0.5, 1.0)]
    markers = [Marker(action=Marker.DELETEALL), line]
    (strand,) = strands(MarkerArray(markers=markers), "left/").values()
    assert (strand.frame, strand.width) == ("s3", 0.002)
    assert strand.points[..., 0].tolist() == [[0, 1], [1, 2]]
    assert strand.colours[..., 0].tolist() == [[0, 0.5], [0.5, 1]]


def test_rviz_shows_our_topics_and_follows_the_robot_of_its_namespace():
    manager = yaml.safe_load(Path(rviz_config("left")).read_text())["Visualization Manager"]
    shown = {
        display[key]["Value"]
        for display in manager["Displays"]
        for key in ("Topic", "Description Topic")
        if key in display
    }
    expected = topics.ROBOT_DESCRIPTION, topics.GROUND_ODOM, topics.IK_TARGET, topics.CABLES
    assert shown == {topic.name for topic in expected}
    assert manager["Global Options"]["Fixed Frame"] == "left/odom"
    assert manager["Views"]["Current"]["Target Frame"] == "left/base_footprint"

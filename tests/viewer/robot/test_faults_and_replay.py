"""The robot's page in Chromium, on the emulator and on a bag."""

import re

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from ouro_core.ros import topics
from support.pages import banner, number_box, overlap, press, says, shows, type_number
from support.runs import emulated_run, read_back, status, write_run
from viewer.robot.visit import ARM, Visit

pytestmark = pytest.mark.slow
PLOTS = """() => Object.values(window.__viserTestpoints.uplots ?? {})
    .sort((a, b) => a.chart.rect.top - b.chart.rect.top)
    .map(({ chart }) => chart.data.map((row) => Array.from(row)))"""


@pytest.mark.realtime
def test_an_emulated_robots_faults_are_explained_and_hide_nothing(start, probe, page):
    visit = Visit(start, probe, page, "emulated", "estimate:=false", "faults:=dead_rail")

    def places():
        return [page.get_by_role("button", name=name).bounding_box() for name in (ARM, "cobra")]

    shows(page, "Gain", "0.4")
    with_no_fault = places()
    visit.arm()
    press(page, "cobra")
    visit.says("Limp, fault", "The servo rail is under 4.5 V")
    visit.let_a_second_pass()  # While it is limp, the firmware says nothing of the rail.
    assert "can be armed" not in visit.text() and places() == with_no_fault
    page.keyboard.press("Escape")
    visit.let_a_second_pass()
    assert "servo rail is under 4.5 V" in visit.card().inner_text()

    probe.set_parameter("emulator", "faults", "")
    visit.stays_limp(visit.arm)
    probe.set_parameter("emulator", "faults", "sensor=head_imu")
    visit.says("Limp, fault", "the head IMU does not answer. Check its wires")
    assert "head_imu_fault" not in visit.text() and places() == with_no_fault
    buttons = [page.get_by_role("button", name=name) for name in ("STOP", "Back", "Forward")]

    def is_laid_out():
        others = visit.card(), page.locator("canvas[data-engine]"), *buttons
        is_covered = any(overlap(banner(page), other) for other in others)
        return not is_covered and not any(overlap(visit.card(), each) for each in buttons)

    for width in (1280, 768, 390):
        page.set_viewport_size({"width": width, "height": 750})
        visit.until(lambda: is_laid_out() and visit.robot_is_in_view())
        assert page.locator("canvas[data-engine]").bounding_box()["width"] >= 390
        buttons[0].click(trial=True)  # It is in view, and under nothing.

    probe.set_parameter("emulator", "faults", "")
    visit.says("It can be armed again")
    visit.stays_limp(visit.arm)
    press(page, "cobra")
    visit.until(lambda: visit.servos()["servos_live"] == "true")  # The firmware itself says so.
    visit.until(lambda: float(number_box(page, "j6").input_value()) > 0.6)
    # It goes limp without a timeout, because the firmware is sent commands that say so.
    press(page, "STOP")
    limp = {"state": "disabled", "servos_live": "false", "command_timeout": "false"}
    visit.until(lambda: visit.servos().items() >= limp.items())
    visit.end()


def test_a_paused_replay_shows_the_moment_sought_and_cannot_drive(start, probe, page, tmp_path):
    rows = emulated_run("sensor=mid_imu@8.5", behavior="roll", seconds=8.5)
    # The last message before the seek to 7 s says nothing of the servos.
    rows = sorted([*rows, status(7.5, "ik", 1, "a passing complaint")], key=lambda row: row[1])
    bag = write_run(tmp_path / "bag", rows)
    recorded = read_back(bag).current
    visit = Visit(start, probe, page, "replay", f"bag:={bag}", "paused:=true", "seek:=8.3")

    def seek(position, *texts):
        def is_plotted():
            """The bag's own samples of the last 6 s, each where it belongs."""
            (times, amperes), (gyro_times, *_), *_ = page.evaluate(PLOTS)
            truth = np.interp(position + np.array(times), recorded.times, recorded.values)
            counts = len(times), len(gyro_times)
            expected = np.sum((recorded.times > position - 6) & (recorded.times <= position))
            return np.allclose(counts, expected, atol=2) and np.allclose(amperes, truth, atol=0.01)

        visit.says(*texts)
        visit.until(is_plotted)
        visit.until(visit.robot_is_in_view)

    visit.says("Limp, fault", "The mid IMU does not answer")
    for position, texts in [
        (1.5, ["Driving", "Behavior: roll", "Latch: closed"]),
        (7.0, ["Driving", "A passing complaint"]),
        (6.0, ["Driving"]),
    ]:
        type_number(page, "Time, s", position)
        seek(position, *texts)
    visit.until(lambda: "complaint" not in visit.text())  # The plots may be drawn first.

    def distance():
        return float(re.search(r"Distance: (\S+)", visit.text())[1])

    sought = distance()
    assert sought > 1.0
    type_number(page, "Speed", "-1")
    says(page, "Speed takes a number from 0.05 to 5.")
    type_number(page, "Speed", "0.25")
    press(page, "Play")
    visit.until(lambda: distance() > sought + 0.1)
    assert page.get_by_role("button", name="STOP").count() == 0
    for name in (topics.COMMAND.name, topics.CMD_VEL.name):
        assert probe.node.count_publishers(f"/{probe.namespace}/{name}") == 0
    visit.end()

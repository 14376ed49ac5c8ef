"""The robot's page in Chromium, on real graphs. A visit is costly, so each does several things."""

import re
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from std_srvs.srv import SetBool

from ouro_core.ros import topics
from ouro_core.ros.messages import joint_message, seconds
from ouro_description.body import JOINT_RANGE, LINK_NAMES, PITCH
from ouro_viewer.robot.reports import values_of
from support.pages import number_box, press, type_number
from support.processes import wait_until
from support.runs import emulated_run, read_back, status, write_run

ON_SCREEN = """([name, point]) => {
    const { nodeRefFromName, camera, canvas } = window.__viserMutable;
    const at = nodeRefFromName[name].localToWorld(camera.position.clone().set(...point));
    const { x, y } = at.project(camera), box = canvas.getBoundingClientRect();
    return [box.left + box.width * (1 + x) / 2, box.top + box.height * (1 - y) / 2];
}"""
PLOTS = """() => Object.values(window.__viserTestpoints.uplots ?? {})
    .sort((a, b) => a.chart.rect.top - b.chart.rect.top)
    .map(({ chart }) => chart.data.map((row) => Array.from(row)))"""
ARM = "Arm the servos"


class Visit:
    """A page on a graph, and what a probe hears of that graph."""

    def __init__(self, start, probe, page, *arguments):
        self.page, self._servos = page, f"{probe.namespace}/ouro: servos"
        self.diagnostics = probe.collect(topics.DIAGNOSTICS)
        self.behaviors = probe.collect(topics.BEHAVIOR)
        self.applied = probe.collect(topics.APPLIED)
        self.run = start("launch", *arguments, "viewer:=web", probe.argument)
        # With few pixels in the scene, since the browser may have no GPU.
        page.goto(self.run.expect(r"open (http://127\.0\.0\.1:\d+)")[1] + "/?fixedDpr=0.1")
        page.get_by_role("status").filter(has_text=re.compile(r"Distance: -?\d")).wait_for()

    def card(self):
        return self.page.get_by_role("status").filter(has_text="Latch:").inner_text()

    def until(self, condition):
        def unhurried():  # each look at the page costs the browser a task
            return condition() or time.sleep(0.1)

        wait_until(unhurried, explain=lambda: f"{self.card()}\n{self.run.output}")

    def says(self, *texts):
        self.until(lambda: (card := self.card()) and all(text in card for text in texts))

    def servos(self):
        *_, last = (s for each in self.diagnostics for s in each.status if s.name == self._servos)
        return values_of(last)

    def arm(self):
        button = self.page.get_by_role("button", name=ARM)
        self.until(button.is_enabled)
        button.click()

    def arm_and_see_no_motion(self):
        self.until(lambda: self.applied and not self.applied[-1].position)
        sent = len(self.applied)
        self.arm()
        self.says("Limp, armed", "No behavior is running")
        heard = len(self.diagnostics)
        self.until(lambda: len(self.diagnostics) > heard + 2)  # a second of the robot's time
        assert len(self.applied) == sent and self.servos()["state"] == "armed"

    def point(self, node, local=(0, 0, 0)):
        return self.page.evaluate(ON_SCREEN, [node, local])

    def robot_is_in_view(self):
        """Both ends of every link are on the scene, and under nothing."""
        ends = [self.point(f"/odom/base/{n}", (x, 0, 0)) for n in LINK_NAMES for x in (0, PITCH)]
        on_top = "ends => ends.map(([x, y]) => document.elementFromPoint(x, y)?.tagName)"
        return set(self.page.evaluate(on_top, ends)) == {"CANVAS"}

    def end(self):
        self.page.close()
        assert self.run.stop() == 0 and "Traceback" not in self.run.output


def test_joints_the_target_and_behaviors_do_as_asked_and_say_so(start, probe, page):
    commands, targets = probe.collect(topics.COMMAND), probe.collect(topics.IK_TARGET)
    visit = Visit(start, probe, page, "sim", "seed:=6", "enable_stamped_cmd_vel:=true")
    visit.until(visit.robot_is_in_view)

    # The head of this build stays down, and the target is also a little out of reach.
    press(page, "ik")
    visit.says("Obeying ik")
    low, high = (visit.point("/odom/target", (0, 0, z)) for z in (0.05, 0.05 + 0.065))
    page.mouse.move(*low)
    page.mouse.down()
    page.mouse.move(*high, steps=8)
    page.mouse.up()
    visit.until(lambda: targets and targets[-1].point.z == pytest.approx(0.074, abs=0.004))
    visit.says("The body does not follow")
    assert "out of reach" not in visit.card()
    press(page, "none")
    visit.says("Limp, armed", "Behavior: none")
    assert "fell silent" not in visit.card()

    def j8():
        return [c.position[7] for c in list(commands) if c.header.frame_id == "viewer"]

    type_number(page, "j8", "-0.25")
    visit.until(j8)
    assert set(j8()) == {-0.25}
    type_number(page, "j8", "0.25")
    visit.until(lambda: j8()[-1] == 0.25 and number_box(page, "j8").input_value() == "0.25")
    type_number(page, "j8", "45")
    visit.until(lambda: j8()[-1] == 1.5 and number_box(page, "j8").input_value() == "1.5")
    type_number(page, "j8", "0")
    visit.until(lambda: j8()[-1] == 0)
    assert max(j8()) == JOINT_RANGE[1]  # so it has no further to come back from

    # Esc in the middle of a drag, which then goes on.
    slider = page.get_by_role("slider").last
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 10, y)
    visit.until(lambda: j8()[-1] > 0.05)
    page.keyboard.press("Escape")
    visit.says("Stopped on request", "Behavior: none")
    page.mouse.move(x + 30, y, steps=2)
    page.mouse.up()
    page.get_by_text("The servos are stopped. Arm them first.").first.wait_for()

    # The page does not arm for another node's commands either.
    publisher = topics.COMMAND.publisher(probe.node)
    command = joint_message(np.full(8, 0.3), commands[-1].header.stamp, "my_node")
    timer = probe.node.create_timer(0.02, lambda: publisher.publish(command))
    visit.until(lambda: commands[-1].header.frame_id == "my_node")
    visit.arm()
    page.get_by_text("my_node is sending servo commands").wait_for()
    timer.cancel()
    visit.arm_and_see_no_motion()

    press(page, "bite")
    visit.says("Bite is done", "Latch: closed")
    press(page, "open")
    visit.says("Open is done", "Limp, armed", "Latch: open")

    stamped = probe.collect(topics.CMD_VEL_STAMPED)
    page.keyboard.down("ArrowLeft")
    visit.until(lambda: -0.2 in [message.twist.linear.x for message in list(stamped)])
    visit.end()


def test_it_drives_only_while_a_key_or_button_is_held(start, probe, page):
    twists, ground = probe.collect(topics.CMD_VEL), probe.collect(topics.GROUND_ODOM)
    visit = Visit(start, probe, page, "sim", "start:=wheel")

    def drives_at(speed):
        since = len(twists)
        visit.until(lambda: speed in [twist.linear.x for twist in twists[since:]])

    def stops():
        """A zero, and then silence for other sources of cmd_vel."""
        page.evaluate("0")  # the page has seen all events up to here
        time.sleep(1.0)
        visit.until(lambda: twists[-1].linear.x == 0)
        count, now = len(twists), seconds(ground[-1].header.stamp)
        visit.until(lambda: seconds(ground[-1].header.stamp) > now + 0.7)
        assert len(twists) == count

    def along():
        return ground[-1].pose.pose.position.x

    type_number(page, "Speed, m/s", "0.3")
    page.keyboard.press("ArrowLeft")  # in a box, this moves the caret
    page.mouse.click(470, 200)
    assert visit.behaviors[-1].data == "none"

    began = along()
    page.keyboard.down("ArrowRight")
    drives_at(0.3)
    visit.until(lambda: along() > began + 0.2)
    page.keyboard.up("ArrowRight")
    stops()
    visit.says("Drive: ", "Behavior: drive")

    page.set_viewport_size({"width": 390, "height": 750})
    visit.until(visit.robot_is_in_view)
    page.get_by_role("button", name="STOP").click(trial=True)  # in view, and under nothing
    began = along()
    page.get_by_role("button", name="Back").hover()
    page.mouse.down()
    drives_at(-0.3)
    visit.until(lambda: along() < began - 0.1)
    page.mouse.up()
    stops()

    since = len(twists)
    page.keyboard.down("ArrowDown")
    drives_at(-0.3)
    hang = "() => { for (const end = Date.now() + 2000; Date.now() < end; ); }"
    page.evaluate(hang)
    assert 0 in [twist.linear.x for twist in twists[since:]]
    drives_at(-0.3)
    page.evaluate("window.dispatchEvent(new Event('blur'))")  # headless, it never loses the focus
    stops()
    page.keyboard.up("ArrowDown")

    # A key that is still held when the robot is stopped and armed again no longer counts.
    page.keyboard.down("ArrowUp")
    drives_at(0.3)
    probe.call(SetBool, topics.ENABLE_SERVICE, data=False)
    stops()
    count = len(twists)
    visit.arm_and_see_no_motion()
    assert len(twists) == count
    page.keyboard.up("ArrowUp")

    page.keyboard.down("ArrowUp")
    drives_at(0.3)
    page.close()
    wait_until(lambda: twists[-1].linear.x == 0)
    wait_until(lambda: abs(np.mean([g.twist.twist.linear.x for g in ground[-50:]])) < 0.02)
    visit.end()


def test_an_emulated_robots_faults_are_explained_and_cleared(start, probe, page):
    visit = Visit(start, probe, page, "emulated", "estimate:=false", "faults:=sensor=head_imu")

    def places():
        return [page.get_by_role("button", name=name).bounding_box() for name in (ARM, "cobra")]

    visit.says("the head IMU does not answer. Check its wires")
    assert "head_imu_fault" not in visit.card()
    visit.until(visit.robot_is_in_view)
    with_a_warning = places()
    probe.set_parameter("emulator", "faults", "")
    visit.until(lambda: "▲" not in visit.card())
    assert places() == with_a_warning

    visit.arm()
    press(page, "cobra")
    visit.until(lambda: visit.servos()["servos_live"] == "true")  # as the firmware tells it
    visit.until(lambda: float(number_box(page, "j6").input_value()) > 0.6)
    assert number_box(page, "Gain").input_value() == "0.4"
    probe.set_parameter("emulator", "faults", "battery=6.4")
    visit.says("Limp, fault", "The battery is low")
    assert places() == with_a_warning
    probe.set_parameter("emulator", "faults", "")
    reset = page.get_by_role("button", name="Reset with a new build")
    reset.click()
    visit.says("It can be armed again", "Behavior: cobra")
    visit.arm_and_see_no_motion()

    # Limp without a timeout: the firmware is being sent commands that say so.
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
    assert "complaint" not in visit.card()

    def distance():
        return float(re.search(r"Distance: (\S+)", visit.card())[1])

    sought = distance()
    assert sought > 1.0
    press(page, "Play")
    visit.until(lambda: distance() > sought + 0.1)
    assert page.get_by_role("button", name="STOP").count() == 0
    for name in (topics.COMMAND.name, topics.CMD_VEL.name):
        assert probe.node.count_publishers(f"/{probe.namespace}/{name}") == 0
    visit.end()

"""The robot's page in Chromium, on one simulated graph."""

import json
import os
import re
import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy", reason="the ros extra is not installed")

from rcl_interfaces.msg import Log
from std_srvs.srv import SetBool, Trigger

from ouro_common.messages import COMPILED, COMPILING
from ouro_core.ros import topics
from ouro_description.body import PITCH
from support import pages
from support.pages import banner, number_box, press, says, shows, type_number
from support.probe import Probe
from support.processes import Running
from viewer.robot.visit import Visit

pytestmark = pytest.mark.realtime
slow = pytest.mark.slow
RESET = "Reset with a new build"


@pytest.fixture(scope="module")
def graph(browser, tmp_path_factory):
    folder, runs = tmp_path_factory.mktemp("graph"), []
    (folder / "robot.json").write_text(json.dumps({"version": 2, "battery_link": "s2"}))

    def start(*arguments):
        runs.append(Running(arguments, folder / "output"))
        return runs[0]

    try:
        with Probe() as probe, pages.new_tab(browser) as page:
            visit = Visit(start, probe, page, "sim", "seed:=6", f"robot:={folder}/robot.json")
            visit.address = page.url
            visit.twists = probe.collect(topics.CMD_VEL)
            visit.commands = probe.collect(topics.COMMAND)
            yield visit
            visit.end()
    finally:
        for run in runs:
            run.stop()


@pytest.fixture
def visit(graph):
    """The page, with a flat robot that is armed and idle."""
    if graph.page.url != graph.address:
        graph.page.goto(graph.address)
    graph.probe.set_parameter("policy", "behavior", "none")
    graph.probe.call(SetBool, topics.ENABLE_SERVICE, data=True)
    graph.probe.call(Trigger, topics.SIM_RESET_SERVICE)
    graph.says("Limp, armed", "Behavior: none")
    graph.twists.clear()
    graph.commands.clear()
    return graph


def speeds(visit):
    return [twist.linear.x for twist in list(visit.twists)]


def hold(visit, key, speed):
    """Holds a key until its speed is being sent."""
    visit.twists.clear()
    visit.page.keyboard.down(key)
    visit.until(lambda: speed in speeds(visit))


def has_braked(visit):
    """Checks for a zero, and then silence for other sources of cmd_vel."""
    visit.page.evaluate("0")  # The page has seen all events up to here.
    visit.until(lambda: speeds(visit)[-1] == 0)
    count = len(visit.twists)
    visit.let_a_second_pass()
    assert len(visit.twists) == count


def j8(visit):
    return [c.position[7] for c in list(visit.commands) if c.header.frame_id.startswith("viewer")]


def test_the_arrows_drive_while_held_and_leave_the_camera_alone(visit):
    page = visit.page
    type_number(page, "Speed, m/s", "0.3", then=None)
    page.keyboard.press("ArrowLeft")  # In a box, this moves the caret.
    page.keyboard.press("Enter")
    type_number(page, "Speed, m/s", "-0.25")
    says(page, "To go backward, hold ← or Back.")
    shows(page, "Speed, m/s", "0.3")
    assert not visit.twists

    camera = visit.camera()
    for key, speed in (("ArrowRight", 0.3), ("ArrowDown", -0.3)):
        hold(visit, key, speed)
        visit.says("Drive: ", "Behavior: drive")
        page.keyboard.up(key)
        has_braked(visit)
    assert visit.camera() == pytest.approx(camera)


def test_it_draws_the_robots_own_profile(visit):
    drawn = visit.page.evaluate("""Object.entries(window.__viserMutable.nodeRefFromName)
        .filter(([name, node]) => node?.parent && /battery$/.test(name))
        .map(([name]) => name)""")
    assert drawn == ["/odom/base/s2/battery"]


@slow
def test_a_button_drives_too_and_a_loss_of_focus_brakes(visit):
    visit.page.get_by_role("button", name="Back").hover()
    visit.page.mouse.down()
    visit.until(lambda: min(speeds(visit), default=0) < 0)
    visit.page.evaluate("dispatchEvent(new Event('blur'))")  # Headless, it never loses the focus.
    has_braked(visit)
    visit.page.mouse.up()


@slow
@pytest.mark.parametrize("gap", ["page", "viewer", "stop", "reset"])
def test_a_key_that_is_held_across_a_gap_no_longer_drives(visit, gap):
    page = visit.page
    speed = float(number_box(page, "Speed, m/s").input_value())
    hold(visit, "ArrowUp", speed)
    if gap == "page":
        page.evaluate("() => { for (const end = Date.now() + 1000; Date.now() < end; ); }")
        says(page, "The drive has ended")
    elif gap == "viewer":
        (pid,) = (
            pid for pid, line in visit.run.children().items() if "viewer" in line.split("\0-")[1]
        )
        os.kill(pid, signal.SIGSTOP)
        try:
            press(page, "cobra")  # Nor does a request that waited for the viewer count.
            time.sleep(2.0)
        finally:
            os.kill(pid, signal.SIGCONT)
        says(page, "the request may be old")
        time.sleep(3.5)  # Until then, the next test's reset would make the node refuse again.
    elif gap == "stop":
        visit.probe.call(SetBool, topics.ENABLE_SERVICE, data=False)
        visit.stays_limp(visit.arm)
    else:
        visit.probe.call(Trigger, topics.SIM_RESET_SERVICE)
    has_braked(visit)
    assert visit.behaviors[-1].data == "drive"
    page.keyboard.up("ArrowUp")
    hold(visit, "ArrowUp", speed)
    visit.until(lambda: visit.applied[-1].position)
    page.keyboard.up("ArrowUp")


@slow
def test_reset_and_arming_resume_nothing(visit):
    page = visit.page
    press(page, "bite")
    visit.says("Latch: closed")
    press(page, "roll")
    visit.says("Driving", "Behavior: roll")
    press(page, RESET)
    visit.stays_limp()
    visit.says("Latch: open", "Behavior: none")
    assert "burst" not in visit.text()

    type_number(page, "j8", "0.3")
    visit.until(lambda: j8(visit))
    press(page, RESET)
    visit.stays_limp()
    visit.until(lambda: abs(float(number_box(page, "j8").input_value())) < 0.2)

    # Esc comes in the middle of a drag, which then goes on.
    slider = page.get_by_role("slider").last
    slider.scroll_into_view_if_needed()
    box = slider.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 10, y)
    visit.says("Obeying viewer")
    page.keyboard.press("Escape")
    visit.says("Stopped on request")
    page.mouse.move(x + 30, y, steps=2)
    page.mouse.up()
    says(page, "The servos are stopped. Arm them first.")
    visit.stays_limp(visit.arm)


@slow
def test_a_joint_angle_that_is_typed_while_a_behavior_runs_stays_in_its_box(visit):
    page = visit.page
    for angle in (-0.25, 0.125):
        press(page, "wave")
        visit.says("Behavior: wave")
        before = number_box(page, "j8").input_value()
        visit.until(lambda before=before: number_box(page, "j8").input_value() != before)
        visit.commands.clear()
        type_number(page, "j8", angle)
        visit.says("Obeying viewer")
        visit.let_a_second_pass()
        assert set(j8(visit)) == {angle} and number_box(page, "j8").input_value() == str(angle)
    type_number(page, "j8", "45")
    says(page, "j8 takes a number from -1.2 to 1.5. Angles are in radians.")
    shows(page, "j8", "0.125")
    assert set(j8(visit)) == {0.125}
    type_number(page, "Gain", "0.925")
    time.sleep(2.0)  # By then, the box follows the policy node again.
    shows(page, "Gain", "0.925")
    visit.probe.set_parameter("policy", "gain", 1.0)
    shows(page, "Gain", "1")


@slow
def test_a_click_on_the_lane_sets_a_goal_on_the_robots_line(visit):
    page, goals = visit.page, visit.probe.collect(topics.GOAL_POSE)
    ground = visit.probe.collect(topics.GROUND_ODOM)
    visit.until(lambda: ground and visit.robot_is_in_view())
    at = ground[-1].pose.pose.position
    ahead, aside = (
        visit.point("/odom", (at.x + x, at.y + y, 0)) for x, y in ((-0.4, 0.1), (0, 0.6))
    )

    number_box(page, "Gain").focus()
    page.mouse.click(*ahead)  # It only leaves the box.
    page.mouse.click(*visit.point("/odom/base/s4"))
    page.mouse.click(*aside)
    says(page, "The robot cannot turn")
    assert not goals and visit.behaviors[-1].data == "none"

    assert pages.are_in_view(page, [ahead]) and visit.robot_is_in_view()
    page.mouse.click(*ahead)
    visit.until(lambda: goals)
    goal = goals[0].pose.position
    assert (goal.x, goal.y) == pytest.approx((at.x - 0.4, at.y), abs=0.02)
    visit.until(lambda: ground[-1].pose.pose.position.x < at.x - 0.05)
    assert visit.point("/odom/goal") == pytest.approx(
        visit.point("/odom", (goal.x, goal.y, 0)), abs=20
    )
    assert len(goals) == 1


@slow
def test_the_target_starts_clear_of_the_head_and_moves_it_only_when_dragged(visit):
    page, targets = visit.page, visit.probe.collect(topics.IK_TARGET)
    goals = visit.probe.collect(topics.GOAL_POSE)
    press(page, "ik")
    visit.says("Behavior: ik")

    def height_over_the_tip():
        return visit.point("/odom/base/s8", (PITCH, 0, 0))[1] - visit.point("/odom/target")[1]

    visit.until(lambda: 30 < height_over_the_tip() < 120)
    visit.let_a_second_pass()
    page.mouse.click(*visit.point("/odom/base", (0, 0.12, 0)))  # A miss sets no goal.
    assert not targets
    low, high = (visit.point("/odom/target", (0, 0, z)) for z in (0.05, 0.07))
    page.mouse.move(*low)
    page.mouse.down()
    page.mouse.move(*high, steps=4)
    page.mouse.up()
    visit.until(lambda: targets and targets[-1].point.z == pytest.approx(0.089, abs=0.006))
    visit.says("Obeying ik")
    assert not goals


@slow
def test_the_page_says_that_a_node_is_compiling_and_shows_its_warnings(visit):
    rosout = topics.Topic("/rosout", Log, latched=True).publisher(visit.probe.node)

    def log(node, level, text):
        rosout.publish(Log(name=node, level=level, msg=text))

    log("other.sim", Log.WARN, "another robot's trouble")
    own = f"{visit.probe.namespace}.estimator"
    log(own, Log.INFO, f"{COMPILING} the estimator.")
    log(own, Log.WARN, "a <b>doubt")
    visit.says("Compiling the estimator.", "▲ A <b>doubt.")
    assert "trouble" not in visit.text()
    log(own, Log.INFO, COMPILED)
    visit.until(lambda: COMPILING not in banner(visit.page).inner_text())


@slow
def test_the_camera_never_goes_under_the_floor(visit):
    page, heights = visit.page, []
    for button, rise in (("left", 400), ("right", 400)):  # An orbit, and then a pan.
        page.mouse.move(650, 550)
        page.mouse.down(button=button)
        page.mouse.move(650, 550 - rise, steps=4)
        page.mouse.up(button=button)
        visit.let_a_second_pass()
        heights.append(visit.camera()[1])
    page.keyboard.down("q")
    visit.let_a_second_pass()
    page.keyboard.up("q")
    heights.append(visit.camera()[1])
    assert min(heights) > 0 and max(heights) < 0.1 and np.all(np.diff(heights) <= 1e-6)
    page.evaluate("__viserMutable.resetCameraPose(false)")


@slow
def test_closing_the_page_ends_a_drive_and_a_pose(visit):
    page = visit.page
    hold(visit, "ArrowUp", float(number_box(page, "Speed, m/s").input_value()))
    page.goto("about:blank")
    page.keyboard.up("ArrowUp")
    visit.until(lambda: speeds(visit)[-1] == 0)
    page.goto(visit.address)
    visit.says("Behavior: drive")
    # This is what a page sends that has reconnected while a key was held.
    page.evaluate("setInterval(ouro.send, 50, 'F')")
    has_braked(visit)
    type_number(page, "j8", "0.3")
    visit.says("Obeying viewer")
    page.goto("about:blank")
    visit.stays_limp()


# No browser can be given a gamepad by a test, so this stands in for what the Gamepad API returns.
_GAMEPAD = """([enable, stop, stick, mapping]) => {
    const buttons = Array.from({ length: 17 }, () => ({ pressed: false }));
    [buttons[4].pressed, buttons[1].pressed] = [enable, stop];
    const pad = { index: 1, connected: true, mapping, buttons, axes: [0, stick, 0, 0] };
    navigator.getGamepads = () => [null, pad];
    return new Promise((done) => setTimeout(done, 120)); // The page's own timer fires first.
}"""


def gamepad(visit, enable=False, forward=0.0, stop=False, mapping="standard"):
    visit.page.evaluate(_GAMEPAD, [enable, stop, -forward, mapping])


def unplug(visit):
    visit.page.evaluate("() => { navigator.getGamepads = () => []; }")


@slow
def test_a_gamepad_drives_only_while_enabled_and_unplugging_it_brakes(visit):
    speed = float(number_box(visit.page, "Speed, m/s").input_value())
    gamepad(visit, forward=1, mapping="")
    gamepad(visit, enable=True, forward=1, mapping="")
    says(visit.page, "it cannot drive")
    gamepad(visit, enable=True, forward=1)  # It is plugged in with the button already down.
    says(visit.page, "hold LB")
    gamepad(visit, forward=1)
    gamepad(visit, enable=True, forward=0.15)
    visit.let_a_second_pass()
    assert not visit.twists

    def push(forward, share):
        # Each is a new press, since a page that is drawn in software may stall, which ends a hold.
        visit.twists.clear()
        gamepad(visit, enable=True, forward=forward)
        visit.until(lambda: pytest.approx(share * speed) in speeds(visit))

    for forward, share in ((1, 1), (-0.55, -0.5)):
        push(forward, share)
        gamepad(visit, forward=forward)
        has_braked(visit)
    push(1, 1)
    unplug(visit)
    has_braked(visit)
    gamepad(visit, enable=True, forward=1)
    has_braked(visit)

    gamepad(visit, stop=True)
    visit.says("Limp, stopped")
    unplug(visit)


def test_the_card_shows_the_work_that_is_left_and_the_charge(visit):
    visit.says("120 s of hard work left, then 7 min of rest")
    assert 80 < int(re.search(r"Battery: (\d+)%", visit.text())[1]) < 95

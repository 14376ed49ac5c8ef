"""`ouro ik view` in Chromium."""

import json
import re
import threading
import time
import zipfile

import numpy as np
import pytest
from playwright.sync_api import expect

import ouro_ik
from ik.opensim_models import LEG, stride
from ouro_common.messages import notify, warn
from ouro_ik.formats.opensim import forces
from ouro_viewer.ik.page import IKPage
from support import pages
from support.pages import PATIENCE, banner, number_box, press, says, shows, type_number
from support.processes import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def view(workspace):
    with pages.running(IKPage(workspace, port=0)) as view:
        yield view


def visit(page, view):
    page.set_viewport_size({"width": 800, "height": 1100})
    pages.open_page(page, view.server.get_port())


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)


def choose(page, label, option):
    page.get_by_label(label, exact=True).first.click()
    press(page, option, "option")


def no_longer_says(page, text):
    page.get_by_text(text).wait_for(state="hidden")


def download(page):
    with page.expect_download() as arriving:
        press(page, "Download the results")
    return arriving.value.suggested_filename, zipfile.ZipFile(arriving.value.path())


def test_open_pose_drag_solve_and_play(page, view, workspace, examples, tmp_path, monkeypatch):
    visit(page, view)
    (broken := tmp_path / "<b>bold.skel").write_text("dofs { a }")
    upload(page, broken)
    says(page, re.compile("^<b>bold.skel, line 1, column 10: expected '{'"))

    # Markers play before there is a solution, or even a skeleton.
    upload(page, examples / "step.trc")
    page.get_by_text("Markers: step.trc").wait_for()
    press(page, "Play")
    wait_until(lambda: workspace.frame > 0)
    upload(page, examples / "leg.skel")
    page.get_by_text(re.compile(r"Frame \d+: RMS \d\d+\.")).wait_for()

    for name, layer in view.drawing.layers.items():
        shown = layer.visible
        page.get_by_label(name, exact=True).click()
        wait_until(lambda layer=layer, shown=shown: layer.visible != shown)

    # With the camera on the toe, the target's upward arrow starts at the middle of the canvas.
    choose(page, "Drag handle", "TOE")
    wait_until(lambda: view.panel.target.visible)
    toe = workspace.handle_positions()[0]
    (client,) = view.server.get_clients().values()
    client.camera.position, client.camera.look_at = toe + np.array([0, 0, 1.0]), toe
    box = page.locator("canvas[data-engine]").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag_lifts_the_toe():
        page.mouse.move(x, y - 90)
        page.mouse.down()
        page.mouse.move(x, y - 115, steps=2)
        page.mouse.up()
        # Once a later click has arrived, so has the drag. A second one would take another arrow.
        shown = view.drawing.layers["Errors"].visible
        page.get_by_label("Errors", exact=True).click()
        wait_until(lambda: view.drawing.layers["Errors"].visible != shown)
        return workspace.handle_positions()[0, 1] > toe[1] + 0.05

    wait_until(drag_lifts_the_toe)
    wait_until(
        lambda: np.allclose(workspace.handle_positions()[0], view.panel.target.value, 0, 1e-4)
    )

    solve, may_solve = ouro_ik.solve, threading.Event()

    def slow_solve(*problem, progress):
        notify("Compiling the solver.")
        warn("a doubt about --units")
        may_solve.wait(90)
        return solve(*problem, progress=progress)

    monkeypatch.setattr(ouro_ik, "solve", slow_solve)
    press(page, "Solve")
    says(page, "Compiling the solver.")
    may_solve.set()
    says(page, "mean RMS 0.00 mm")
    expect(banner(page)).to_have_text("▲ A doubt about “Units” (Markers tab).", timeout=PATIENCE)
    type_number(page, "Frame", "-60")
    says(page, "Frame takes a whole number from 0 to")
    type_number(page, "Frame", 60)
    page.get_by_text("Frame 60: RMS 0.00 mm").wait_for()
    press(page, "Play")
    wait_until(lambda: workspace.frame != 60)
    press(page, "Pause")
    page.get_by_role("button", name="Play").wait_for()
    assert workspace.pose.tolist() == workspace.solution.poses[workspace.frame].tolist()

    press(page, "Centre the camera")
    joints = workspace.skeleton.node_frames(workspace.pose)[:, :3, 3].tolist()
    for width in (768, 390):
        page.set_viewport_size({"width": width, "height": 750})
        wait_until(lambda: pages.are_in_view(page, pages.on_screen(page, "/Body", *joints)))


def test_a_lab_scales_solves_and_reads_the_results(page, view, workspace, tmp_path, monkeypatch):
    muscle = '<ForceSet><objects><CoordinateActuator name="a"/></objects></ForceSet><MarkerSet>'
    (tmp_path / "leg.osim").write_text(LEG.replace("<MarkerSet>", muscle))
    leg = ouro_ik.load_skeleton(tmp_path / "leg.osim")
    still = [1.02 * leg.handle_positions(leg.initial_pose)] * 3
    ouro_ik.save_markers(tmp_path / "static.trc", ouro_ik.Markers(still, leg.handle_names))
    markers = stride(leg, 100, noise=0.001)[1]
    markers.positions[:, 7, 0] += 0.05 * np.exp(-(((np.arange(100) - 70) / 8) ** 2))
    ouro_ik.save_markers(tmp_path / "stride.trc", markers)
    monkeypatch.setattr(forces, "find_spec", lambda _: None)

    page.set_viewport_size({"width": 1200, "height": 1000})
    pages.open_page(page, view.server.get_port())
    for name in ("leg.osim", "static.trc"):
        upload(page, tmp_path / name)
        says(page, f": {name}")
    press(page, "Scale", "tab")
    type_number(page, "Mass, kg", "30")
    press(page, "Scale to this trial")
    press(page, "Scale it without its forces")
    says(page, "was scaled to static.trc, without any forces")
    says(page, re.compile(r"^tibia: 1\.0[12]"))
    upload(page, tmp_path / "stride.trc")
    says(page, "Markers: stride.trc")
    press(page, "Solve")
    says(page, "Worst marker: tibia.2")
    solution = workspace.solution
    says(page, f"Worst frame: {np.argmax(solution.rms)}.")

    page.locator("[data-marker]").first.click()
    says(page, f"Frame {np.argmax(solution.distances[:, 7])}: RMS")
    chart = page.locator("[data-chart]").first
    chart.click(position={"x": 0.255 * chart.bounding_box()["width"], "y": 20})
    says(page, "Frame 25: RMS")
    choose(page, "Angle", "knee")
    knee = leg.dof_names.index("knee")
    angle, band = np.degrees([solution.poses[25, knee], 2 * solution.deviations[25, knee]])
    says(page, f"Now {angle:.1f}° ± {band:.1f}°")

    press(page, "Pose", "tab")
    press(page, "Play")
    shown = set()
    wait_until(lambda: shown.add(number_box(page, "knee").input_value()) or len(shown) > 3)
    press(page, "Pause")

    upload(page, tmp_path / "leg.osim")
    says(page, "That dropped the solution and the scaling")
    no_longer_says(page, "Error by frame")
    press(page, "Undo")
    says(page, "Error by frame")
    assert workspace.solution is solution


def test_no_work_is_lost_and_no_figure_misleads(page, view, workspace, examples, tmp_path):
    """The steps share one visit, because a visit takes longer than all of them."""
    visit(page, view)
    for name in ("leg.skel", "step.trc"):
        upload(page, examples / name)
        says(page, f": {name}")
    typed_numbers_arrive_as_typed(page, view, workspace)
    a_change_marks_the_figures_stale(page, workspace)
    tabbing_through_a_joint_past_its_limit_changes_nothing(page, workspace)
    a_pose_by_hand_is_called_a_preview(page, workspace)
    two_downloads_differ_and_go_to_one_tab(page, view)
    the_slider_and_the_scene_agree_after_a_click_during_play(page, workspace)
    files_that_do_not_match_wait(page, workspace, examples)
    labels_are_paired_on_the_page(page, workspace, examples, tmp_path)


def typed_numbers_arrive_as_typed(page, view, workspace):
    choose(page, "Drag handle", "TOE")
    type_number(page, "Target (m)", "-0.8", index=2)
    wait_until(lambda: view.panel.target.value[2] == -0.8)
    says(page, re.compile(r"TOE is \d{3}\.\d mm from the target"))
    press(page, "Pose", "tab")
    type_number(page, "knee_extension", "-0.8")
    wait_until(lambda: workspace.pose[3] == -0.8)
    type_number(page, "knee_extension", "1")
    says(page, "To go further, switch off “Joint limits”")
    shows(page, "knee_extension", f"{workspace.skeleton.upper[3]:g}")
    press(page, "Weights", "tab")
    type_number(page, "TOE", "0.05")
    wait_until(lambda: workspace.weights == {"TOE": 0.05})
    type_number(page, "TOE", "-1")
    says(page, "The weight of TOE is -1")
    shows(page, "TOE", "0.05")


def a_change_marks_the_figures_stale(page, workspace):
    press(page, "Solver", "tab")
    type_number(page, "Smoothness", "0.05", then=None)
    press(page, "Solve")
    says(page, "Solved in")
    assert workspace.solution.rms_mean > 1e-3
    type_number(page, "Smoothness", "", then="Tab")
    says(page, "Stale: you have changed the solver's settings")
    press(page, "Solve")
    says(page, "mean RMS 0.00 mm")
    no_longer_says(page, "Stale")
    press(page, "Weights", "tab")
    type_number(page, "TOE", "2")
    says(page, "Stale: you have changed the weights")
    expect(page.get_by_text("Solved in")).to_have_css("text-decoration-line", "line-through")
    type_number(page, "TOE", "0.05")
    no_longer_says(page, "Stale")


def tabbing_through_a_joint_past_its_limit_changes_nothing(page, workspace):
    press(page, "Solver", "tab")
    page.get_by_label("Joint limits").click()
    says(page, "Stale")
    press(page, "Pose", "tab")
    type_number(page, "knee_extension", "4")
    wait_until(lambda: workspace.pose[3] == 4)
    before = workspace.pose.copy()
    number_box(page, workspace.skeleton.dof_names[0]).focus()
    for _ in range(2 * len(before)):  # each has a slider and a box
        page.keyboard.press("Tab")
    type_number(page, "knee_extension", "4.5", then="Escape")
    press(page, "Solver", "tab")
    page.get_by_label("Joint limits").click()  # it arrives after all of that
    no_longer_says(page, "Stale")
    assert workspace.pose.tolist() == before.tolist()


def a_pose_by_hand_is_called_a_preview(page, workspace):
    says(page, "This pose is a preview. Another frame or Solve replaces it")
    download(page)
    says(page, "It is the last solve, without your change of the preview pose")
    type_number(page, "Frame", "7")
    says(page, "The preview has given way to the solved pose")
    no_longer_says(page, "This pose is a preview")
    assert workspace.pose.tolist() == workspace.solution.poses[7].tolist()


def two_downloads_differ_and_go_to_one_tab(page, view):
    first_name, first = download(page)
    other_tab, received = page.context.browser.new_page(viewport={"width": 500, "height": 99}), []
    other_tab.on("download", received.append)
    other_tab.goto(page.url)
    wait_until(lambda: other_tab.wait_for_timeout(20) or len(view.server.get_clients()) == 2)
    type_number(page, "Rest pose", "0.001", then=None)
    press(page, "Solve")
    no_longer_says(page, "mean RMS 0.00 mm")
    second_name, second = download(page)
    other_tab.get_by_text(f"Downloaded {second_name}").wait_for(state="attached")
    assert (received, other_tab.get_by_text(second_name).count()) == ([], 1)
    other_tab.close()
    assert first_name != second_name
    assert re.fullmatch(r"step-\d{8}-\d{6}-3\.zip", second_name)
    assert {"poses.csv", "motion.bvh", "skeleton.skel"} < set(first.namelist())
    assert [json.loads(each.read("solve.json"))["rest"] for each in (first, second)] == [0, 0.001]


def the_slider_and_the_scene_agree_after_a_click_during_play(page, workspace):
    track = page.locator(".mantine-Slider-track").first
    size = track.bounding_box()
    for share in (0.25, 0.75):
        press(page, "Play")
        page.get_by_role("button", name="Pause").wait_for()
        time.sleep(0.3)
        # The thumb may be passing under the pointer.
        track.click(position={"x": share * size["width"], "y": size["height"] / 2}, force=True)
        page.get_by_role("button", name="Play").wait_for()
        assert workspace.frame == pytest.approx(share * workspace.frames, abs=6)
        says(page, f"Frame {workspace.frame}: RMS")
        shows(page, "Frame", str(workspace.frame))


def files_that_do_not_match_wait(page, workspace, examples):
    press(page, "Fit bones and handles")
    says(page, "The fit")
    work = workspace.solution, workspace.skeleton, workspace.weights

    def is_kept():
        says(page, "Skeleton: leg.skel · Markers: step.trc")
        now = workspace.solution, workspace.skeleton, workspace.weights
        return now[0] is work[0] and now[1] is work[1] and now[2] == work[2] == {"TOE": 0.05}

    upload(page, examples / "body.skel")
    says(page, "Set aside: body.skel.")
    assert is_kept()
    press(page, "Forget it")
    no_longer_says(page, "Set aside")
    upload(page, examples / "walk.c3d")
    says(page, "Set aside: walk.c3d.")
    says(page, "pair them with “Its marker” (Markers tab) or “Pair by order”")
    assert is_kept()
    assert "--" not in page.inner_text("body")


def labels_are_paired_on_the_page(page, workspace, examples, tmp_path):
    step = ouro_ik.load_markers(examples / "step.trc")
    tracks = np.concatenate([step.positions + 1, step.positions], axis=1)
    ouro_ik.save_markers(tmp_path / "lab.trc", ouro_ik.Markers(tracks, ["<i>heel", "big toe"]))
    upload(page, tmp_path / "lab.trc")
    says(page, "Set aside: lab.trc.")
    press(page, "Switch to it, and lose this solution")
    press(page, "Markers", "tab")
    says(page, "0 of 1 handles have a marker")
    choose(page, "Its marker", "#2 big toe")
    says(page, "1 of 1 handles have a marker")
    press(page, "Solve")
    says(page, "Solved in")
    assert workspace.solution.targets == pytest.approx(step.positions[..., [1, 2, 0]])
    choose(page, "Units", "cm")
    says(page, "Stale: you have changed the markers' settings")

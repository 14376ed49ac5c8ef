"""`ouro ik view` in Chromium."""

import re
import threading
import zipfile

import numpy as np
import pytest

from ouro_ik import Matching, Settings
from ouro_viewer.ik.page import IKPage
from ouro_viewer.ik.workspace import Workspace
from support.processes import ROOT, wait_until


@pytest.fixture
def examples():
    return ROOT / "examples/ik"


@pytest.fixture
def workspace():
    return Workspace(Settings(), Matching())


@pytest.fixture
def view(workspace):
    with IKPage(workspace, port=0) as view:
        worker = threading.Thread(target=view.run)
        worker.start()
        yield view
        view.stop()
        worker.join()


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click(force=True)


def slide(page, label, value):
    name = page.get_by_text(label, exact=True).filter(visible=True).last
    name.locator("xpath=following::input[@type='text'][1]").fill(str(value))
    page.keyboard.press("Enter")


def upload(page, path):
    page.locator("input[type=file]").set_input_files(path)


def test_open_pose_drag_solve_and_play(page, view, workspace, examples, tmp_path):
    page.set_viewport_size({"width": 800, "height": 1100})
    page.goto(f"http://127.0.0.1:{view.server.get_port()}/?fixedDpr=0.2")  # no GPU draws it here
    (broken := tmp_path / "<b>bold.skel").write_text("dofs { a }")
    upload(page, broken)
    page.get_by_text("<b>bold.skel, line 1, column 10: expected '{'").wait_for()

    # Markers play before there is a solution, or even a skeleton.
    upload(page, examples / "step.trc")
    page.get_by_text("Markers: step.trc").wait_for()
    press(page, "Play")
    wait_until(lambda: workspace.frame > 0)
    upload(page, examples / "leg.skel")
    page.get_by_text(re.compile(r"Frame \d+: RMS \d\d+\.")).wait_for()

    press(page, "Pose", "tab")
    slide(page, "knee_extension", -1)
    wait_until(lambda: workspace.pose[3] == -1)
    press(page, "Weights", "tab")
    slide(page, "TOE", 2.5)
    wait_until(lambda: workspace.weights[0] == 2.5)

    press(page, "View", "tab")
    for name, layer in view.drawing.layers.items():
        shown = layer.visible
        page.get_by_label(name, exact=True).click(force=True)
        wait_until(lambda layer=layer, shown=shown: layer.visible != shown)

    # With the camera on the toe, the target's upward arrow starts at the middle of the canvas.
    page.get_by_label("Drag handle").first.click(force=True)
    press(page, "TOE", "option")
    wait_until(lambda: view.panel.target.visible)
    toe = workspace.handle_positions()[0]
    (client,) = view.server.get_clients().values()
    client.camera.position, client.camera.look_at = toe + np.array([0, 0, 1.0]), toe
    box = page.locator("canvas").first.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def drag_lifts_the_toe():
        page.mouse.move(x, y - 90)
        page.mouse.down()
        page.mouse.move(x, y - 140, steps=2)
        page.mouse.up()
        return workspace.handle_positions()[0, 1] > toe[1] + 0.05

    wait_until(drag_lifts_the_toe)
    page.get_by_text("TOE is 0.0 mm from the target").wait_for()

    press(page, "Solve")
    page.get_by_text("mean RMS 0.00 mm").wait_for()
    slide(page, "Frame", 60)
    page.get_by_text("Frame 60: RMS 0.00 mm").wait_for()
    press(page, "Play")
    wait_until(lambda: workspace.frame != 60)
    press(page, "Pause")
    page.get_by_role("button", name="Play").wait_for()
    assert workspace.pose.tolist() == workspace.solution.poses[workspace.frame].tolist()

    press(page, "Solver", "tab")
    with page.expect_download() as download:
        press(page, "Download the results")
        page.get_by_text("ik.zip").click(force=True)
    assert {"poses.csv", "motion.bvh"} < set(zipfile.ZipFile(download.value.path()).namelist())


def test_a_mismatched_pair_is_a_note_and_the_weights_reach_the_solver(workspace, examples):
    workspace.open(examples / "body.skel")
    workspace.open(examples / "step.trc")
    assert "Wrong marker set" in workspace.notes[0]
    workspace.open(examples / "walk.c3d")
    workspace.solve()
    even = workspace.solution.rms_by_handle[0]
    workspace.weights[0] = 10
    workspace.solve()
    assert workspace.notes == ()
    assert workspace.solution.rms_by_handle[0] < 0.8 * even

import io

import numpy as np
import pytest
from PIL import Image

from ouro_cable import Scene, animate_many, extremes, judge
from ouro_common.messages import warn
from ouro_viewer.cable.page import CableView
from ouro_viewer.cable.scales import Scales
from support import pages
from support.pages import banner, press, says, shows, type_number
from support.processes import wait_until


@pytest.fixture(scope="module")
def tracks():
    """A tool lifts one cable and drops it, beside an adaptive one."""
    lift = [{"time_s": 0.2, "position": [0, 0, 0.01]}, {"time_s": 1, "position": [0.1, 0, 0.3]}]
    lead = {
        "name": "<b>lead",
        "points": [[0, 0, 0.01], [0.6, 0, 0.01]],
        "radius_m": 0.01,
        "color": [1, 0.5, 0],
        "grippers": [{"name": "hand", "signal": "grip", "link": "tool", "location": "Start"}],
        "connectors": [{"location": "End", "shape": {"Ball": 0.01}, "mass_kg": 0.01}],
    }
    points = [[0, 0.2, 0.005], [0.6, 0.2, 0.005]]
    scene = Scene(
        cycle={"frames": {"tool": lift}, "signals": {"grip": [[0.1, True], [1.2, False]]}},
        bodies=[{"name": "tool", "shape": {"Ball": 0.005}}],
        ground_z=0,
        duration_s=1.5,
        cables=[lead, {"name": "long", "points": points, "spacing_m": 0.015, "adaptive": True}],
    )
    return animate_many(scene)


@pytest.fixture(scope="module")
def view(tracks):
    with pages.running(CableView(judge(tracks), "lift", 0, ["the <i>mesh is coarse"])) as view:
        yield view


@pytest.fixture(scope="module")
def page(browser, view):
    with pages.new_tab(browser) as page:
        pages.open_page(page, view.server.get_port(), pixel_ratio=0.2)
        says(page, "At 0.000 s of 1.5 s")
        yield page


@pytest.mark.slow
def test_seek_play_and_pause_move_everything_on_one_clock(page, view, tracks):
    def node(name):
        return view.server.scene.get_handle_by_name(f"/world/{name}")

    def orange_pixels():
        picture = Image.open(io.BytesIO(page.screenshot()))
        red, green, blue = (
            np.asarray(picture.convert("RGB"), dtype=int)[170:, :550].reshape(-1, 3).T
        )
        return ((red > green) & (green > blue + 50)).sum()

    type_number(page, "Time, s", "0")
    wait_until(lambda: not node("cables/0/held").visible)
    type_number(page, "Time, s", "0.6")
    page.get_by_text("At 0.600 s").wait_for()
    assert "<b>lead: " in page.get_by_text("held by hand").inner_text()
    wait_until(lambda: orange_pixels() > 200)
    tool = pytest.approx([0.05, 0, 0.155], abs=1e-3)
    assert node("bodies/0").position == tool
    assert node("cables/0/held").batched_positions[0] == tool
    plug = tracks["<b>lead"].connector_poses_at(0.6)[0]
    assert node("cables/0/connectors/0").position == pytest.approx(plug[:3])
    active = tracks["long"].active[tracks["long"].frame_at(0.6)]
    assert node("cables/1/joints").batched_colors[:, 0].tolist() == (255 * active).tolist()

    type_number(page, "Time, s", "-0.6")
    says(page, "Time, s takes a number from 0 to 1.5.")
    shows(page, "Time, s", "0.6")
    press(page, "Play")
    page.get_by_text("At 0.600 s").wait_for(state="detached")
    press(page, "Pause")
    page.get_by_role("button", name="Play").wait_for()


@pytest.mark.slow
def test_warnings_are_shown_and_no_panel_hides_the_cables_at_any_width(page, tracks):
    warn("a late doubt")
    type_number(page, "Time, s", "0.1")
    says(page, "▲ A late doubt.")
    says(page, "▲ The <i>mesh is coarse.")
    ends = tracks["long"].points_at(0.1)[[0, -1]].tolist()
    for width in (390, 768, 1000):
        page.set_viewport_size({"width": width, "height": 700})
        wait_until(lambda: pages.are_in_view(page, pages.on_screen(page, "/world", *ends)))
        wait_until(lambda: not pages.overlap(banner(page), page.locator("canvas[data-engine]")))


@pytest.mark.slow
def test_it_jumps_to_an_extreme_marks_it_and_goes_to_one_event_twice(page, view, tracks):
    mark = view.server.scene.get_handle_by_name("/world/mark")
    bend = extremes(tracks["<b>lead"])[0]
    press(page, "Extremes", "tab")
    for _ in range(2):
        page.get_by_role("button", name="bend radius").first.click()
        page.get_by_text("Marked: <b>lead, hand to End: bend radius").wait_for()
        page.get_by_text(f"At {bend.time_s:.3f} s of").wait_for()
        assert mark.visible and mark.position == pytest.approx(bend.position)
        (camera,) = (client.camera for client in view.server.get_clients().values())
        assert camera.look_at == pytest.approx(bend.position - view.scene.centre, abs=1e-3)
        page.get_by_text("Go to event").locator("xpath=following::input[1]").click()
        page.get_by_role("option", name="1.200 s: release by hand").click()
        page.get_by_text("At 1.200 s").wait_for()
        assert not mark.visible


@pytest.mark.parametrize("colouring", ["Bend radius", "Tension"])
def test_colours_span_the_values_at_hand_even_on_a_gentle_cable(colouring):
    hung = {"points": [[0, 0, 0], [40, 0, -10], [80, 0, 0]], "solver": "static"}
    tracks = animate_many(Scene(), [hung | {"pins": [{"location": "Start"}, {"location": "End"}]}])
    red, _, blue = Scales(tracks).colours(tracks["cable"], colouring, 0).T
    assert (red - blue).min() < -0.5 and (red - blue).max() > 0.5

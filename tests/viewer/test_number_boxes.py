"""Typing numbers, key by key, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from ouro_viewer import number_boxes, serving
from support.pages import number_box, press, type_number
from support.processes import ROOT, wait_until


@pytest.fixture
def server():
    server = serving.serve("Numbers", 0)
    yield server
    serving.stop(server)


def test_a_number_is_sent_whole_once_and_as_typed(page, server):
    gui, sent = server.gui, []
    controls = {
        "past": number_boxes.slider(gui, "past", -1.0, 1.0, 0.1, 0.0, clamp=False),
        "joint": number_boxes.slider(gui, "joint", -1.0, 1.0, 0.1, 0.5),
        "frame": number_boxes.slider(gui, "frame", 0, 500, 1, 0),
        "smooth": number_boxes.box(gui, "smooth", 0.5, min=0.0, step=0.1),
        "target": number_boxes.vector(gui, "target", (1.0, 2.0, 3.0), step=0.1),
    }
    for name, control in controls.items():
        serving.on_change(control, lambda value, name=name: sent.append((name, value)))
    gui.add_button("Go").on_click(lambda _: sent.append("go"))
    controls["past"].value = 2.123456789
    page.goto(f"http://127.0.0.1:{server.get_port()}/?fixedDpr=0.1")
    page.wait_for_function("window.ouroNumberBoxes")

    def only(*expected):
        wait_until(lambda: len(sent) >= len(expected), explain=lambda: str(sent))
        assert tuple(sent) == expected
        sent.clear()

    def shows(label, text):
        expect(number_box(page, label)).to_have_value(text, timeout=90_000)

    # None of these is a change: a tab through, a cancelled edit, no number, an emptied slider.
    number_box(page, "past").focus()
    page.keyboard.press("Tab")
    type_number(page, "joint", "0.9", then="Escape")
    type_number(page, "joint", "-", then="Tab")
    type_number(page, "joint", "", then="Tab")
    shows("joint", "0.5")
    for label, typed, value, shown in [
        ("joint", "-0.25", -0.25, "-0.25"),
        ("joint", "0.05", 0.05, "0.05"),
        ("joint", "-,8", -0.8, "-0.8"),
        ("joint", "7", 1.0, "1"),
        ("past", "-7", -7.0, "-7"),
        ("smooth", "1e-7", 1e-7, "0.0000001"),
        ("smooth", "", 0.0, "0"),
    ]:
        type_number(page, label, typed)
        only((label, value))
        shows(label, shown)
    type_number(page, "target", "-0.8", then="Tab", index=1)
    only(("target", (1.0, -0.8, 3.0)))

    # The server moves the control between two keys, as it does during play.
    type_number(page, "frame", "1", then=None)
    controls["frame"].value, controls["smooth"].value = 333, 0.75
    shows("smooth", "0.75")
    page.keyboard.type("20")
    press(page, "Go")
    only(("frame", 120), "go")

    number_box(page, "frame").press("ArrowUp")
    only(("frame", 121))


def test_every_page_makes_its_boxes_here():
    plain = re.compile(r"\.add_(slider|number|vector\d|multi_slider)\(")
    sources = ROOT.glob("ouro_*/ouro_*/**/*.py")
    assert [path.name for path in sources if plain.search(path.read_text())] == ["number_boxes.py"]

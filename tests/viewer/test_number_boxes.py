"""Typing numbers, key by key, in Chromium."""

import re

import pytest

from ouro_viewer import number_boxes, serving
from ouro_viewer.playback import FRAME, PlaybackControls
from support import pages
from support.pages import banner, number_box, press, says, shows, type_number
from support.processes import ROOT, wait_until


class Form:
    """A page with each kind of box, and all that it has sent."""

    def __init__(self, server, page):
        gui, self.page, self.sent = server.gui, page, []
        self.controls = {
            "past": number_boxes.slider(gui, "past", (-1, 1), 0.1, 0, is_bounded=False),
            "joint": number_boxes.slider(gui, "joint", (-1, 1), 0.1, 0.5, advice="In radians."),
            "count": number_boxes.slider(gui, "count", (0, 500), 1, 0, is_whole=True),
            "smooth": number_boxes.box(gui, "smooth", 0.5, min=0.0, step=0.1),
            "target": number_boxes.vector(gui, "target", (1.0, 2.0, 3.0), step=0.1),
        }
        for name, control in self.controls.items():
            number_boxes.on_change(control, lambda x, name=name: self.sent.append((name, x)))
        gui.add_button("Go").on_click(serving.listener(lambda: self.sent.append("go")))
        self.played, self.sought = [], []
        self.playback = PlaybackControls(gui, FRAME, self.played.append, self.sought.append)
        pages.open_page(page, server.get_port())

    def has_sent(self, *expected):
        press(self.page, "Go")
        wait_until(lambda: "go" in self.sent)
        sent, self.sent[:] = self.sent[:-1], []
        assert tuple(sent) == expected


@pytest.fixture(scope="module")
def form(browser):
    server = serving.serve("Numbers", 0)
    with pages.new_tab(browser) as page:
        yield Form(server, page)
    serving.stop(server)


def test_a_number_is_sent_whole_once_and_as_typed(form):
    typed = [
        ("joint", "-0.25", -0.25, "-0.25"),
        ("joint", "-,8", -0.8, "-0.8"),
        ("joint", "1e-7", 1e-7, "0.0000001"),
        ("past", "-7", -7.0, "-7"),
        ("smooth", "", 0.0, "0"),
    ]
    for label, text, _, shown in typed:
        type_number(form.page, label, text)
        shows(form.page, label, shown)
        wait_until(lambda label=label, shown=shown: form.sent[-1:] == [(label, float(shown))])
    type_number(form.page, "target", "-0.8", then="Tab", index=1)
    sent = [(label, value) for label, _, value, _ in typed]
    form.has_sent(*sent, ("target", (1.0, -0.8, 3.0)))


def test_a_tab_through_a_cancelled_edit_and_an_emptied_slider_change_nothing(form):
    form.controls["past"].show(2.123456789, decimals=12)
    form.controls["joint"].show(0.5)
    shows(form.page, "past", "2.123456789")
    number_box(form.page, "past").focus()
    form.page.keyboard.press("Tab")
    type_number(form.page, "joint", "0.9", then="Escape")
    type_number(form.page, "joint", "", then="Tab")
    shows(form.page, "joint", "0.5")
    form.has_sent()
    assert not banner(form.page).inner_text()


def test_a_number_that_cannot_be_used_as_typed_is_refused_aloud(form):
    for label, text, reason in [
        ("joint", "7", "joint takes a number from -1 to 1. In radians."),
        ("smooth", "-0.25", "smooth takes a number from 0 up."),
        ("count", "1.5", "count takes a whole number from 0 to 500."),
        ("past", "1,500", "Type it without a comma"),
        ("past", "1e-13", "at most 12 decimals"),
        ("target", "2m", "“2m” was not used. Type a number"),
    ]:
        before = number_box(form.page, label).input_value()
        type_number(form.page, label, text, then="Tab")
        says(form.page, reason)
        shows(form.page, label, before)
    assert form.page.locator(".mantine-Notification-root").filter(visible=True).count() <= 1
    box = type_number(form.page, "joint", "-")
    assert "Type a number" in box.evaluate("box => box.validationMessage")
    form.page.keyboard.press("Escape")
    form.has_sent()


def test_the_server_never_overwrites_or_interrupts_what_is_being_typed(form):
    type_number(form.page, "smooth", "0.3")
    form.has_sent(("smooth", 0.3))
    type_number(form.page, "count", "1", then=None)
    form.controls["count"].show(333)
    form.controls["smooth"].show(0.75)
    shows(form.page, "smooth", "0.75")
    form.page.keyboard.type("20")
    form.has_sent(("count", 120))
    number_box(form.page, "count").press("ArrowUp")
    wait_until(lambda: form.sent)
    form.has_sent(("count", 121))


def test_an_old_value_that_crosses_a_typed_one_does_not_stay_in_the_box(form):
    page, joint = form.page, form.controls["joint"]
    joint.show(0.1)
    shows(page, "joint", "0.1")
    # The page's next message is held back, as on a slow link, until the server's has arrived.
    page.evaluate("""() => {
        const viser = window.__viserMutable, send = viser.sendMessage, held = [];
        viser.sendMessage = (message) => held.push(message);
        window.deliver = () => held.forEach((viser.sendMessage = send));
    }""")
    type_number(page, "joint", "0.9")
    joint.show(0.2)
    shows(page, "joint", "0.2")
    page.evaluate("deliver()")
    shows(page, "joint", "0.9")
    form.has_sent(("joint", 0.9))


def test_a_touch_of_the_very_moment_that_is_playing_pauses(form):
    form.playback.show(True, 100)
    form.playback.position.show(30)
    shows(form.page, FRAME, "30")
    type_number(form.page, FRAME, "30")
    form.has_sent()
    assert set(form.played) == {False} and not form.sought
    form.played.clear()
    form.page.get_by_role("slider").nth(3).click()
    wait_until(lambda: form.played)
    form.playback.show(False, 100)
    form.page.keyboard.press("k")
    wait_until(lambda: form.played[-1] is True)


def test_every_page_makes_its_boxes_here():
    plain = re.compile(r"\.add_(slider|number|vector\d|multi_slider)\(")
    sources = ROOT.glob("ouro_*/ouro_*/**/*.py")
    assert [path.name for path in sources if plain.search(path.read_text())] == ["number_boxes.py"]

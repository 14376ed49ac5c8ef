"""Using a viser page as a person does."""

import threading
from contextlib import contextmanager

from playwright.sync_api import expect

PATIENCE = 90_000  # ms
_FLAGS = [
    "--disable-background-networking",
    "--disable-quic",
    "--enable-unsafe-swiftshader",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]
_ON_SCREEN = """(places) => places.map(([name, point]) => {
    const { nodeRefFromName, camera, canvas } = window.__viserMutable;
    const at = nodeRefFromName[name].localToWorld(camera.position.clone().set(...point));
    const { x, y } = at.project(camera), box = canvas.getBoundingClientRect();
    return [box.left + box.width * (1 + x) / 2, box.top + box.height * (1 - y) / 2];
})"""
_ON_TOP = "points => points.map(([x, y]) => document.elementFromPoint(x, y)?.tagName)"


@contextmanager
def chromium(program, folder):
    """Yield a headless browser that reaches only loopback."""
    from playwright.sync_api import sync_playwright

    # Drawing in software takes every core, and an emulated robot that is starved stops.
    yielding = folder / "chromium"
    yielding.write_text(f'#!/bin/sh\nexec nice -n 5 "{program}" "$@"\n')
    yielding.chmod(0o755)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=yielding, args=_FLAGS)
        yield browser
        browser.close()


@contextmanager
def new_tab(browser):
    """Yield a page. A script error in it fails the test."""
    tab, errors = browser.new_page(viewport={"width": 1000, "height": 700}), []
    tab.set_default_timeout(PATIENCE)
    tab.on("pageerror", errors.append)
    yield tab
    tab.close()
    assert not errors


@contextmanager
def running(view):
    """Serve an IK or cable page on a thread."""
    with view:
        worker = threading.Thread(target=view.run)
        worker.start()
        try:
            yield view
        finally:
            view.stop()
            worker.join()


def open_page(page, port, pixel_ratio=0.1):
    """With few pixels in the scene, since the browser may have no GPU."""
    page.goto(f"http://127.0.0.1:{port}/?fixedDpr={pixel_ratio}")
    page.wait_for_function("window.ouroNumberBoxes")


def number_box(page, label, index=0):
    """The box beside a label; `index` chooses among a vector's three."""
    name = page.get_by_text(label, exact=True).filter(visible=True).last
    return name.locator(f"xpath=following::input[@type='text'][{index + 1}]")


def type_number(page, label, text, then="Enter", index=0):
    """Replaces a box's text key by key, and ends with the key `then`, if any."""
    box = number_box(page, label, index)
    box.focus()
    page.keyboard.press("ControlOrMeta+a")
    if text == "":
        page.keyboard.press("Backspace")
    page.keyboard.type(str(text))
    if then:
        page.keyboard.press(then)
    return box


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def says(page, text):
    page.get_by_text(text).filter(visible=True).first.wait_for()


def shows(page, label, text):
    expect(number_box(page, label)).to_have_value(text, timeout=PATIENCE)


def banner(page):
    return page.locator("#ouro_banner")


def on_screen(page, nodes, *points):
    """The pixels of points in the frame of a scene's node, or of each of several."""
    nodes = [nodes] if isinstance(nodes, str) else nodes
    return page.evaluate(_ON_SCREEN, [(node, point) for node in nodes for point in points])


def are_in_view(page, pixels):
    """Whether they are on the scene, and under nothing."""
    return set(page.evaluate(_ON_TOP, pixels)) == {"CANVAS"}


def overlap(first, second):
    """Whether two elements share any of the screen."""
    a, b = first.bounding_box(), second.bounding_box()
    return all(
        a[at] < b[at] + b[size] and b[at] < a[at] + a[size]
        for at, size in (("x", "width"), ("y", "height"))
    )

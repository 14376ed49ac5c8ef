"""A visit to the robot's page, on a real graph."""

import time

from ouro_core.ros import topics
from ouro_description.body import LINK_NAMES, PITCH
from ouro_viewer.robot.reports import values_of
from support import pages
from support.processes import wait_until

ARM = "Arm the servos"
_CAMERA = "window.__viserMutable.camera.position.toArray()"


class Visit:
    """A page on a graph, and what a probe hears of that graph."""

    def __init__(self, start, probe, page, *arguments):
        self.page, self.probe = page, probe
        self.diagnostics = probe.collect(topics.DIAGNOSTICS)
        self.behaviors = probe.collect(topics.BEHAVIOR)
        self.applied = probe.collect(topics.APPLIED)
        self.run = start("launch", *arguments, "viewer:=web", probe.argument)
        pages.open_page(page, self.run.expect(r"open http://127\.0\.0\.1:(\d+)")[1])
        page.wait_for_function("window.__viserMutable?.nodeRefFromName['/odom/base']?.visible")

    def card(self):
        return self.page.get_by_role("status").filter(has_text="Latch:")

    def text(self):
        """All that the card and the banner say."""
        return f"{self.card().inner_text()}\n{pages.banner(self.page).inner_text()}"

    def until(self, condition):
        def unhurried():  # Each look at the page costs the browser a task.
            return condition() or time.sleep(0.1)

        wait_until(unhurried, explain=lambda: f"{self.text()}\n{self.run.output[-3000:]}")

    def says(self, *texts):
        self.until(lambda: (said := self.text()) and all(text in said for text in texts))

    def servos(self):
        name = f"{self.probe.namespace}/ouro: servos"
        *_, last = (s for each in list(self.diagnostics) for s in each.status if s.name == name)
        return values_of(last)

    def arm(self):
        button = self.page.get_by_role("button", name=ARM)
        self.until(button.is_enabled)
        button.click()
        self.until(lambda: self.servos()["state"] != "disabled" and button.is_disabled())

    def let_a_second_pass(self):
        heard = len(self.diagnostics)
        self.until(lambda: len(self.diagnostics) > heard + 2)

    def stays_limp(self, action=lambda: None):
        """Waits until the servos are limp, and checks that `action` does not wake them."""
        self.until(lambda: not (self.applied and self.applied[-1].position))
        sent = len(self.applied)
        action()
        self.let_a_second_pass()
        assert len(self.applied) == sent and self.servos()["state"] == "armed"

    def point(self, node, local=(0, 0, 0)):
        return pages.on_screen(self.page, node, local)[0]

    def camera(self):
        """Its place, with y up."""
        return self.page.evaluate(_CAMERA)

    def robot_is_in_view(self):
        """Whether both ends of every link are on the scene, and under nothing."""
        links = [f"/odom/base/{name}" for name in LINK_NAMES]
        ends = pages.on_screen(self.page, links, (0, 0, 0), (PITCH, 0, 0))
        return pages.are_in_view(self.page, ends)

    def end(self):
        self.page.goto("about:blank")
        assert self.run.stop() == 0 and "Traceback" not in self.run.output

"""The robot in a browser, for a program that has no ROS."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ouro_common.messages import shown_by
from ouro_core.body_state import BodyState
from ouro_description.design import Design
from ouro_viewer import serving
from ouro_viewer.banner import Banner
from ouro_viewer.robot.drawing import RobotScene

_FRAME_SECONDS = 1 / 30
_MAX_WARNINGS = 3


@contextmanager
def showing(
    body: Callable[[], BodyState], port: int, design: Design, caption: Callable[[], object] = str
) -> Iterator[None]:
    """Draw on a thread of its own, so that the control loop never waits for a browser."""
    server = serving.serve("Ouro", port)
    server.gui.add_html(serving.paragraphs(["Ctrl-C in the terminal stops the robot."]))
    line = server.gui.add_html("")
    scene, banner, done = RobotScene(server, design), Banner(server.gui), threading.Event()
    warnings: deque[str] = deque(maxlen=_MAX_WARNINGS)

    def draw() -> None:
        while not done.wait(_FRAME_SECONDS):
            state = body()
            scene.show_ground(state.ground)
            scene.show(state.angles, state.position, state.orientation, state.floor_height)
            line.content = serving.paragraphs([str(caption())])
            banner.show(warnings.copy())

    drawing = threading.Thread(target=draw, name="viewer")
    drawing.start()
    try:
        with shown_by(warnings.append, lambda _: None):
            yield
    finally:
        done.set()
        drawing.join()
        serving.stop(server)

"""The robot in a browser, for a program that has no ROS."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ouro_core.body_state import BodyState
from ouro_viewer import serving
from ouro_viewer.robot.drawing import RobotScene

_FRAME_SECONDS = 1 / 30


@contextmanager
def showing(body: Callable[[], BodyState], port: int) -> Iterator[None]:
    """Draws on a thread of its own, so that the control loop never waits for a browser."""
    server = serving.serve("Ouro", port)
    server.gui.add_html("Ctrl-C in the terminal stops the robot.")
    scene, done = RobotScene(server), threading.Event()

    def draw() -> None:
        while not done.wait(_FRAME_SECONDS):
            state = body()
            scene.show(state.angles, state.position, state.orientation)

    drawing = threading.Thread(target=draw, name="viewer")
    drawing.start()
    try:
        yield
    finally:
        done.set()
        drawing.join()
        serving.stop(server)

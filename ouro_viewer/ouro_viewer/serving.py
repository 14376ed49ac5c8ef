"""Starting and stopping a page's server, and what every page has."""

import contextlib
import html
import io
import logging
import math
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterable
from typing import Any

import viser

from ouro_common.terminal import has_display
from ouro_viewer.guard import HOST, GuardedServer
from ouro_viewer.scripts import add_scripts


def serve(title: str, port: int, panel_width: int = 300) -> viser.ViserServer:
    """Serve on loopback, at `port` or the next free one. Open a browser where there is a screen."""
    # Browsers open spare connections and drop them, which websockets logs with a traceback.
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
    with contextlib.redirect_stdout(io.StringIO()):  # Viser prints a banner.
        server = GuardedServer(port, title)
    server.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(41, 158, 143))
    # A docked panel takes its room from the scene, and so hides none of it.
    server.gui.main_panel.dock_right()
    server.gui.main_panel.set_width(panel_width)
    add_scripts(server.gui, "layout.js", "playback.js", "number_boxes.js")
    address = f"http://{HOST}:{server.get_port()}"
    print(f"{title}: open {address}", file=sys.stderr, flush=True)
    if has_display() and sys.stderr.isatty():
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    return server


def stop(server: viser.ViserServer) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        server.stop()


def keep_in_view(server: viser.ViserServer, half_width: float, half_height: float) -> None:
    """Widen a narrow window's angle of view, and leave the user's orbit and zoom as they are.

    The two sizes are the least that must be seen, as tangents of half the angle of view.
    """

    async def fit(camera: viser.CameraHandle) -> None:
        if camera.image_width and camera.image_height:
            fov = 2 * math.atan(max(half_height, half_width / camera.aspect))
            if abs(fov - camera.fov) > 0.01:
                camera.fov = fov

    async def connect(client: viser.ClientHandle) -> None:
        client.camera.on_update(fit)
        await fit(client.camera)

    server.on_client_connect(connect)


def listener(action: Callable[[], object]) -> Callable[[Any], Any]:
    """Return a callback for a control, which hears what users do but not our own updates."""

    # Viser runs coroutines in order, and plain functions on a pool of threads.
    async def listen(event: Any) -> None:
        if event.client is not None:
            action()

    return listen


def paragraphs(lines: Iterable[str], style: str = "") -> str:
    """Return plain text as HTML for a panel."""
    style = f"margin:0 12px 6px;font-size:13px;{style}"
    return "".join(f'<p style="{style}">{html.escape(line)}</p>' for line in lines)

"""Starting a browser view."""

import contextlib
import html
import io
import logging
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterable
from typing import Any

import viser
from viser._messages import GuiUpdateMessage

from ouro_common.terminal import has_display
from ouro_viewer import number_boxes
from ouro_viewer.guard import HOST, GuardedServer


def serve(title: str, port: int) -> viser.ViserServer:
    """On loopback, at `port` or the next that is free. Opens a browser where there is a screen."""
    # Browsers open spare connections and drop them, which websockets logs with a traceback.
    logging.getLogger("websockets.server").setLevel(logging.CRITICAL)
    with contextlib.redirect_stdout(io.StringIO()):  # viser's banner
        server = GuardedServer(port, title)
    server.gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(41, 158, 143))
    number_boxes.install(server.gui)
    address = f"http://{HOST}:{server.get_port()}"
    print(f"{title}: open {address}", file=sys.stderr, flush=True)
    if has_display() and sys.stderr.isatty():
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    return server


def stop(server: viser.ViserServer) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        server.stop()


def on_change(control: Any, action: Callable[[Any], None]) -> None:
    """Give `action` each value that a user sets, in order, and none that we set ourselves."""

    # A coroutine, because viser runs those in order, and plain functions on a pool of threads.
    async def changed(event: viser.GuiEvent[Any]) -> None:
        if event.client is not None:
            action(event.target.value)

    control.on_update(changed)


def on_seek(server: viser.ViserServer, slider: Any, action: Callable[[Any], None]) -> None:
    """As `on_change`, for a slider that playback moves.

    Viser reports only changes, so it would drop a click on the very moment that is playing.
    """

    async def updated(_: object, message: GuiUpdateMessage) -> None:
        if message.uuid == slider._impl.uuid and "value" in message.updates:
            value = type(slider.value)(message.updates["value"])
            action(min(max(value, slider.min), slider.max))

    server._websock_server.register_handler(GuiUpdateMessage, updated)


def paragraphs(lines: Iterable[str], style: str = "") -> str:
    """Plain text as HTML for a panel."""
    style = f"margin:0 12px 6px;font-size:13px;{style}"
    return "".join(f'<p style="{style}">{html.escape(line)}</p>' for line in lines)

"""Scripts of our own in viser's page, and the commands by which they reach the server."""

import html
from importlib import resources
from typing import Any

import viser


def add_scripts(gui: viser.GuiApi, *names: str) -> None:
    """Run these files of the package in order, and again whenever viser rebuilds the panel."""
    package = resources.files(__package__)
    script = "".join(package.joinpath(name).read_text(encoding="utf-8") for name in names)
    # A browser runs no <script> that is added as HTML, but it does run an image's handler.
    gui.add_html(f'<img hidden alt="" src="data:," onerror="{html.escape(script)}">')


def add_script_command(gui: viser.GuiApi, label: str, key: Any) -> viser.CommandHandle:
    """Add the command that a script triggers with `ouro.send(key)`."""
    return gui.add_command(label, hotkey=key, modifier="cmd/ctrl+alt+shift")

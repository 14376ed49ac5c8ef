"""Adding a script of our own to viser's page."""

import html
from importlib import resources

import viser


def add_script(gui: viser.GuiApi, name: str) -> None:
    """`name` is a file of this package. It runs again whenever viser rebuilds the panel."""
    script = resources.files(__package__).joinpath(name).read_text(encoding="utf-8")
    # A browser runs no <script> that is added as HTML, but it does run an image's handler.
    gui.add_html(f'<img hidden alt="" src="data:," onerror="{html.escape(script)}">')

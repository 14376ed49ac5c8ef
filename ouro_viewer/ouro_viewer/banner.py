"""The band above a page's scene, which shows warnings and news of long work."""

from collections.abc import Iterable
from html import escape

import viser


class Banner:
    """It is written into the panel, hidden, and layout.js copies it to its place."""

    def __init__(self, gui: viser.GuiApi) -> None:
        self._html = gui.add_html("")

    def show(self, warnings: Iterable[str], notices: Iterable[str] = ()) -> None:
        """Replace all that is shown."""
        lines = [f'<p class="notice">{sentence(text)}</p>' for text in dict.fromkeys(notices)]
        lines += [f"<p>▲ {sentence(text)}</p>" for text in dict.fromkeys(warnings)]
        self._html.content = f"<div hidden data-banner>{''.join(lines)}</div>"


def sentence(text: str) -> str:
    """Return plain text as HTML, with a capital and a full stop."""
    return escape(text[:1].upper() + text[1:] + ("" if text.endswith((".", "…")) else "."))

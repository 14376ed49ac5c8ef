"""The loop of a page that does its own work: the IK page and the cable page."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, Self

from ouro_common.messages import COMPILED, shown_by
from ouro_viewer import number_boxes, serving
from ouro_viewer.banner import Banner

_FRAME_SECONDS = 1 / 30
_VIEW_HALF_WIDTH = 0.55
_VIEW_HALF_HEIGHT = 0.77  # This is viser's own.


class QueuedPage(ABC):
    """The browser's events only join a queue, and `run` does all the work, on one thread.

    Attributes:
        warnings: What the message channel has said since the list was last emptied.
    """

    def __init__(self, title: str, port: int, panel_width: int, warnings: Sequence[str]) -> None:
        self.server = serving.serve(title, port, panel_width)
        serving.keep_in_view(self.server, _VIEW_HALF_WIDTH, _VIEW_HALF_HEIGHT)
        self.warnings = list(warnings)
        self._is_playing = False
        self._banner = Banner(self.server.gui)
        self._actions: SimpleQueue[Callable[[], object] | None] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        serving.stop(self.server)

    def run(self) -> None:
        """Serve until `stop`."""
        ticked_at = time.monotonic()
        with shown_by(lambda text: self.warnings.append(text), self._show_notice):
            while True:
                if self._actions.empty():
                    self._draw()
                    self._banner.show(self._unshown_warnings())
                wait = max(ticked_at + _FRAME_SECONDS - time.monotonic(), 0)
                try:
                    action = self._actions.get(timeout=wait if self._is_playing else None)
                except Empty:
                    before, ticked_at = ticked_at, time.monotonic()
                    self._advance(ticked_at - before)
                    continue
                if action is None:
                    return
                self._do(action)
                ticked_at = time.monotonic()

    def stop(self) -> None:
        self._actions.put(None)

    @abstractmethod
    def _advance(self, seconds: float) -> None:
        """Play on by this much real time."""

    @abstractmethod
    def _draw(self) -> None:
        """Bring the scene and the panel up to date."""

    def _do(self, action: Callable[[], object]) -> None:
        action()

    def _unshown_warnings(self) -> list[str]:
        """Return the warnings that the panel does not show."""
        return self.warnings

    def _show_notice(self, text: str) -> None:
        self._banner.show(self._unshown_warnings(), [] if text == COMPILED else [text])

    def _queued(self, action: Callable[..., object]) -> Callable[..., None]:
        """Return a function that leaves `action`, with its arguments, for `run` to call."""
        return lambda *arguments: self._actions.put(partial(action, *arguments))

    def _listen(self, control: Any, action: Callable[[Any], object]) -> None:
        number_boxes.on_change(control, self._queued(action))

    def _on_click(self, button: Any, action: Callable[[], object]) -> None:
        button.on_click(serving.listener(self._queued(action)))

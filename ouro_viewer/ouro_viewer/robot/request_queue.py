"""What users ask of the robot, carried out in order and off the thread that hears the browser."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import viser

from ouro_common.errors import OuroError
from ouro_viewer import serving

_REFUSAL_SECONDS = 6.0  # for which one is shown


class RequestQueue:
    def __init__(self, server: viser.ViserServer) -> None:
        self._server = server
        self._worker = ThreadPoolExecutor(1, "requests")
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, Future[None]] = {}
        self._told: dict[str, float] = {}

    def put(self, control: Hashable, action: Callable[[], object]) -> None:
        """Queue an action in place of the same control's last, if that still waits."""
        with self._lock:
            if before := self._waiting.get(control):
                before.cancel()
            self._waiting[control] = self._worker.submit(self.do_now, action)
            self._waiting[control].add_done_callback(_raise)

    def listener(self, action: Callable[[], object]) -> Callable[[Any], Any]:
        """Return a callback for a button, which queues `action`."""
        return serving.listener(lambda: self.put(action, action))

    def do_now(self, action: Callable[[], object]) -> None:
        try:
            action()
        except OuroError as error:
            self.tell("That did not work", str(error))

    def tell(self, title: str, reason: str) -> None:
        """Show a reason on every page, but not again while it is on the screen."""
        now = time.monotonic()
        self._told = {text: at for text, at in self._told.items() if now - at < _REFUSAL_SECONDS}
        if self._told.setdefault(reason, now) == now:
            text = reason[:1].upper() + reason[1:]
            for client in self._server.get_clients().values():
                client.add_notification(
                    title, text, color="red", auto_close_seconds=_REFUSAL_SECONDS
                )

    def drop_waiting(self) -> None:
        with self._lock:
            for request in self._waiting.values():
                request.cancel()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def _raise(request: Future[None]) -> None:
    """Let the executor log a bug of ours, which it would otherwise keep to itself."""
    if not request.cancelled():
        request.result()

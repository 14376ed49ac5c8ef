"""What users ask of the robot, carried out in order and off the thread that hears the browser."""

import threading
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import viser

from ouro_common.errors import OuroError

_REFUSAL_SECONDS = 6.0  # for which one is shown


class Requests:
    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "requests")
        self._lock = threading.Lock()
        self._waiting: dict[Hashable, Future[None]] = {}
        self._told: dict[tuple[int, str], float] = {}

    def put(
        self, control: Hashable, client: viser.ClientHandle, action: Callable[[], None]
    ) -> None:
        """In place of the same control's last request, if that still waits, as in a drag."""
        with self._lock:
            if before := self._waiting.get(control):
                before.cancel()
            self._waiting[control] = self._worker.submit(self.do_now, client, action)
            self._waiting[control].add_done_callback(_raise)

    def listener(self, action: Callable[[], None]) -> Callable[[Any], Any]:
        """For a control of viser's: it hears what a user does, but not our own updates."""

        # A coroutine, because viser runs those in order.
        async def listen(event: Any) -> None:
            if event.client is not None:
                self.put(listen, event.client, action)

        return listen

    def do_now(self, client: viser.ClientHandle, action: Callable[[], None]) -> None:
        """Shows the user any refusal, but not again while it is on their screen."""
        try:
            action()
        except OuroError as error:
            now, key = time.monotonic(), (client.client_id, str(error))
            self._told = {k: t for k, t in self._told.items() if now - t < _REFUSAL_SECONDS}
            if self._told.setdefault(key, now) == now:
                client.add_notification(
                    "That did not work",
                    str(error)[:1].upper() + str(error)[1:],
                    color="red",
                    auto_close_seconds=_REFUSAL_SECONDS,
                )

    def drop_waiting(self) -> None:
        with self._lock:
            for request in self._waiting.values():
                request.cancel()

    def close(self) -> None:
        self._worker.shutdown(cancel_futures=True)


def _raise(request: Future[None]) -> None:
    """The executor logs what a callback raises, and would keep a fault of ours to itself."""
    if not request.cancelled():
        request.result()

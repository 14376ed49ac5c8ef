"""A request to stop that a signal handler may make."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue


class StopRequest(threading.Event):
    """An event that takes no lock, and stays set.

    A handler runs in the middle of the main thread's code. If that is a plain event's `wait`,
    which holds a lock, the handler's `set` waits for the same lock for ever.
    """

    def __init__(self) -> None:
        self._is_set = False
        self._wake_ups: SimpleQueue[None] = SimpleQueue()  # whose `put` is reentrant

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        self._is_set = True
        self._wake_ups.put(None)

    def wait(self, timeout: float | None = None) -> bool:
        with suppress(Empty):
            self._wake_ups.put(self._wake_ups.get(timeout=timeout))  # back, for the next to wait
        return self._is_set

"""Ending a process in good order: on Ctrl-C, when it is told to, or when its parent dies."""

import ctypes
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any

ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
_PR_SET_PDEATHSIG = 1


class StopRequest(threading.Event):
    """An event that a signal handler may set. It takes no lock, and stays set.

    A handler runs in the middle of the main thread's code. If that is a plain event's `wait`,
    which holds a lock, the handler's `set` waits for the same lock for ever.
    """

    def __init__(self) -> None:
        self._is_set = False
        self._wake_ups: SimpleQueue[None] = SimpleQueue()  # Its `put` is reentrant.

    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        self._is_set = True
        self._wake_ups.put(None)

    def wait(self, timeout: float | None = None) -> bool:
        with suppress(Empty):  # The wake-up goes back, for the next thread that waits.
            self._wake_ups.put(self._wake_ups.get(timeout=timeout))
        return self._is_set


def handle_ending_signals(
    handle: Callable[[int], object], names: tuple[str, ...] = ENDING_SIGNALS
) -> dict[int, Any]:
    """Give those signals to `handle` from now on, and return the handlers that it replaces."""
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    return {each: signal.signal(each, lambda number, _: handle(number)) for each in numbers}


@contextmanager
def on_ending_signals(
    handle: Callable[[int], object], names: tuple[str, ...] = ENDING_SIGNALS
) -> Iterator[None]:
    """Give those signals to `handle` for the length of a `with` block."""
    before = handle_ending_signals(handle, names)
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)


def end_with_parent() -> None:
    """Have Linux terminate this process when its parent dies, even by a kill."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)

"""Ending a command in good order, on Ctrl-C or when it is told to."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")


@contextmanager
def on_ending_signals(
    handle: Callable[[int], object], names: tuple[str, ...] = _ENDING_SIGNALS
) -> Iterator[None]:
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    before = {each: signal.signal(each, lambda number, _: handle(number)) for each in numbers}
    try:
        yield
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)

"""The one channel for what the user should know, though the work goes on.

Code that has a doubt calls `warn`. Whoever faces the user listens: a command prints each message
and puts the warnings in its JSON, a node logs them, and a page shows them. With no listener they
reach Python's `logging`, under the name "ouro". What makes an answer wrong is an error instead.
"""

import logging
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A notice that starts with the first begins a wait, and the second ends it.
COMPILING = "Compiling"
COMPILED = "Compiled."

_LOG = logging.getLogger("ouro")


def warn(text: str, category: type[Warning] | None = None) -> None:
    """Tell the user of a doubt or an assumption, which belongs with the result.

    With no listener, one that has a `category` is a Python warning, which a program may filter.
    """
    if category and not (_LOG.handlers or _LOG.filters):
        warnings.warn(text, category, stacklevel=4)
    else:
        _LOG.warning(text)


def notify(text: str) -> None:
    """Tell the user what is going on, such as a long compilation. No result carries it."""
    _LOG.warning(text, extra={"is_notice": True})


@contextmanager
def collected(*, all_threads: bool = False, quiet: bool = False) -> Iterator[list[str]]:
    """Yield a list that gains each distinct warning of this thread.

    Listeners hear it too, unless it is kept `quiet`, as by a worker whose parent passes it on.
    """
    texts: list[str] = []
    seen: set[str] = set()
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        text = record.getMessage()
        if _is_notice(record) or not (all_threads or record.thread == thread):
            return True
        if text not in seen:
            seen.add(text)
            texts.append(text)
        return not quiet

    # A filter, unlike a handler, leaves Python to print a warning that nobody else shows.
    _LOG.addFilter(keep)
    try:
        yield texts
    finally:
        _LOG.removeFilter(keep)


@contextmanager
def shown_by(
    show_warning: Callable[[str], object], show_notice: Callable[[str], object] | None = None
) -> Iterator[None]:
    """Show the messages of every thread with these functions, or all with the first."""

    class Listener(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            show = show_notice if show_notice and _is_notice(record) else show_warning
            show(record.getMessage())

    listener = Listener()
    _LOG.addHandler(listener)
    try:
        yield
    finally:
        _LOG.removeHandler(listener)


def _is_notice(record: logging.LogRecord) -> bool:
    return hasattr(record, "is_notice")

"""What a command runs on: cores, a screen, and a terminal for progress and tables.

Rich is imported late, to keep commands quick to start.
"""

import os
import sys
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager

_LOG_PERIOD_S = 10.0


def available_cores() -> int:
    """Count the cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def has_display() -> bool:
    """Tell whether this machine can open a window."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


@contextmanager
def progress(label: str) -> Iterator[Callable[..., None]]:
    """Yield `show(share)`, or `show(done, total)`, which reports on standard error.

    A terminal gets a bar that goes away at the end; a log gets a line now and then.
    """
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.markup import escape
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            task = bar.add_task(escape(label))
            yield lambda done, total=1: bar.update(task, completed=done, total=total)
        return

    due = time.monotonic() + _LOG_PERIOD_S

    def log(done: float, total: float = 1) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_PERIOD_S
            print(f"{label}: {done / total:.0%}", file=sys.stderr, flush=True)

    yield log


def table(rows: Sequence[Sequence[object]], right: Collection[int] = ()) -> str:
    """Align rows as plain text that is never cut short. The columns in `right` align right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table.grid(padding=(0, 2))
    for column in range(max(map(len, rows), default=0)):
        grid.add_column(justify="right" if column in right else "left")
    for row in rows:
        grid.add_row(*(Text(str(cell)) for cell in row))
    lines = Console(width=10_000).render_lines(grid, pad=False)
    return "\n".join("".join(piece.text for piece in line).rstrip() for line in lines)

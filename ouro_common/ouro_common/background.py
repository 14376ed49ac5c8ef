"""Work on another core, in a process that never outlives its command."""

import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from multiprocessing.connection import Connection
from typing import Any, TypeVar

from ouro_common.errors import OuroError
from ouro_common.messages import collected, warn

_Result = TypeVar("_Result")
_GRACE_SECONDS = 5.0  # A worker that takes longer to unwind is killed.
# A fork starts with all that its parent has imported and compiled, but is safe only on Linux.
_CONTEXT: Any = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")


@contextmanager
def in_background(
    job: Callable[[], Generator[_Result, None, None]], cores: int
) -> Iterator[Iterator[_Result]]:
    """Start a generator, and yield its results, each after the warnings that came before it.

    With one core, it runs in this process, as it is asked. Leaving the block ends it.
    """
    if cores == 1:
        with closing(job()) as results:
            yield results
        return
    receiver, sender = _CONTEXT.Pipe(duplex=False)
    worker = _CONTEXT.Process(target=_work, args=(job, sender))
    with sender:
        worker.start()
    try:
        yield _received(receiver)
    finally:
        worker.terminate()
        worker.join(_GRACE_SECONDS)
        worker.kill()
        worker.join()
        receiver.close()


def _received(receiver: Connection) -> Iterator[Any]:
    while True:
        try:
            result, warnings = receiver.recv()
        except (EOFError, OSError):
            advice = "Close other programs, or give --threads 1."
            raise OuroError(f"a worker was killed, as when memory runs out. {advice}") from None
        for text in warnings:
            warn(text)
        if isinstance(result, StopIteration):
            return
        if isinstance(result, Exception):
            raise result
        yield result


def _work(job: Callable[[], Generator[object, None, None]], sender: Connection) -> None:
    # Ctrl-C is the parent's to handle. Its SIGTERM unwinds the job, which removes scratch files.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, _unwind)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with collected(quiet=True) as warnings, closing(job()) as results:
        result = None
        while not isinstance(result, Exception):  # The last is a StopIteration, if all goes well.
            try:
                result = next(results)
            except Exception as error:  # A traceback does not pass between processes.
                error.add_note(traceback.format_exc())
                result = error
            sender.send((result, warnings))
            warnings.clear()
    os._exit(0)  # Python's own exit would print a traceback if the SIGTERM came during it.


def _unwind(number: int, _: object) -> None:
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def _end_with_parent() -> None:
    _CONTEXT.parent_process().join()
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(_GRACE_SECONDS)
    os._exit(1)

"""How kernels are compiled: small ones inline, and only the entry points are cached."""

import hashlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_log = logging.getLogger("ouro_cable")

# Kernels never allocate, so they do without reference counting, which halves their run time.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"arcp", "contract", "nsz"},
    "no_cfunc_wrapper": True,
}
_KERNEL_OPTIONS: Any = {**_OPTIONS, "no_cpython_wrapper": True}
INLINE_OPTIONS: Any = {**_KERNEL_OPTIONS, "forceinline": True}


def inline(function: _Function) -> _Function:
    """Compile a function that is folded into each of its callers."""
    return cast(_Function, numba.njit(**INLINE_OPTIONS)(function))


def kernel(function: _Function) -> _Function:
    """Compile a function that only other kernels call."""
    return cast(_Function, numba.njit(**_KERNEL_OPTIONS)(function))


def entry(function: _Function) -> _Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    # Numba watches only the entry's own file. The cache is filed under the function's name, so a
    # digest of all the kernels there keeps a change in any of them from loading stale code.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        compiled = numba.njit(**_OPTIONS, nogil=True, cache=True)(function)
    except RuntimeError:  # No folder for the cache can be written.
        compiled = numba.njit(**_OPTIONS, nogil=True)(function)
    _NOTICE.entries.append(compiled)
    return cast(_Function, compiled)


class _CompileNotice(event.Listener):
    """Explains the wait, once, when an entry point is not in the cache."""

    def __init__(self) -> None:
        self.entries: list[Any] = []

    def on_start(self, started: event.Event) -> None:
        if any(started.data["dispatcher"] is compiled for compiled in self.entries):
            self.entries.clear()
            _log.warning("Compiling the cable solver: about half a minute, on first use only.")

    def on_end(self, ended: event.Event) -> None:
        pass


_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]
_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)

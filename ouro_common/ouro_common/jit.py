"""Compiling with numba, and a cache on disk that cannot hand back stale code.

Numba's own cache watches one file, though a kernel also holds the kernels and constants that it
takes from others. Here compiled code is filed under a digest of all of them, so a change is never
missed, and checkouts with the same kernels share one compilation.

A cache file is machine code in numba's own format, which only this module writes and reads. It is
trusted as a `.pyc` file is, and no user's data file ever comes this way.
"""

import hashlib
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from enum import EnumMeta
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, NoneType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher

from ouro_common.errors import FileError
from ouro_common.files import cache_folder, write_file
from ouro_common.messages import COMPILED, COMPILING, notify

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PAUSE_SECONDS = 1.0


def compiler(
    *, cached: bool = True, notice: str = f"{COMPILING}, on first use only.", **options: Any
) -> Callable[[_Function], _Function]:
    """Return a decorator that compiles a function on first use.

    Args:
        cached: Keep the result on disk. Only a function that Python calls needs to be.
        notice: Shown if the cache has nothing, to explain a long wait. It starts with `COMPILING`.
        options: Those of `numba.njit`.
    """

    def decorate(function: _Function) -> _Function:
        kernel = numba.njit(**options)(function)
        if cached:
            kernel._cache = _ContentCache(kernel, notice)
        return cast(_Function, kernel)

    return decorate


class _Wait:
    """Announces kernels that compile one after another as a single wait."""

    def __init__(self) -> None:
        self._depth = 0
        self._ending: threading.Timer | None = None

    def begin(self, notice: str) -> None:
        if self._ending and not self._ending.finished.is_set():
            self._ending.cancel()
        elif not self._depth:
            notify(notice)
        self._depth += 1

    def end(self) -> None:
        self._depth -= 1
        if not self._depth:
            self._ending = threading.Timer(_PAUSE_SECONDS, notify, [COMPILED])
            self._ending.daemon = True
            self._ending.start()


_WAIT = _Wait()


class _ContentCache(caching.NullCache):
    def __init__(self, kernel: Any, notice: str) -> None:
        self._kernel = kernel
        self._notice = notice

    def load_overload(self, signature: Any, target_context: Any) -> CompileResult | None:
        if self._kernel.targetoptions.get("_nrt", True):
            target_context.refresh()  # Half a second, which only code that allocates needs.
        for path in self._paths(signature):
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                return CompileResult._rebuild(target_context, *pickle.loads(path.read_bytes()))
        _WAIT.begin(self._notice)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        _WAIT.end()
        if result.library.has_dynamic_globals:  # It holds addresses in this process.
            return
        content = serialize.dumps(result._reduce())
        for path in self._paths(signature):
            with suppress(FileError):
                write_file(path, content)
                return
        _notify_once(
            "Compiled code cannot be saved, so every start compiles it again. "
            "Set NUMBA_CACHE_DIR to a folder that you can write to."
        )

    def _paths(self, signature: Any) -> list[Path]:
        """List where the code for these argument types may be kept, the best place first."""
        function, config = self._kernel.py_func, cast(Any, numba.config)
        tools = (sys.version, numba.__version__, np.__version__, config.BOUNDSCHECK, config.OPT)
        processor = self._kernel.targetctx.codegen().magic_tuple()
        content = _describe((self._kernel, signature, tools, processor), {})
        digest = hashlib.sha256(repr(content).encode()).hexdigest()[:24]
        beside_source = Path(function.__code__.co_filename).with_name("__pycache__")
        folders = [cache_folder() / "kernels", beside_source]
        name = f"{function.__module__}.{function.__name__}-{digest}.nbc"
        return [Path(at, name) for at in ([config.CACHE_DIR] if config.CACHE_DIR else folders)]


def _describe(value: Any, seen: dict[object, int]) -> object:
    """Describe all in a value that can shape compiled code, with no path, line or address.

    A kernel brings in its whole module, since an overloaded operator is used without being named.
    """
    if type(value) in (str, int, float, bytes, bool, NoneType):  # Most values are.
        return repr(value)

    def each(*values: Any) -> list[object]:
        return [_describe(part, seen) for part in values]

    def names(module: ModuleType) -> object:
        if module in seen:
            return module.__name__
        seen[module] = len(seen)
        return each(*(item for item in vars(module).items() if not item[0].startswith("__")))

    if isinstance(value, Dispatcher | FunctionType):
        if value in seen:
            return seen[value]
        seen[value] = len(seen)
    match value:
        case Dispatcher():
            return each(value.py_func, value.targetoptions), names(sys.modules[value.__module__])
        case ModuleType():
            return names(value) if value.__name__.startswith("ouro_") else value.__name__
        case FunctionType() if value.__module__ == __name__:  # A decorator is no part of a kernel.
            return value.__qualname__
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            return each(value.__qualname__, value.__code__, value.__defaults__, cells)
        case CodeType():
            return each(value.co_code, value.co_consts, value.co_names, value.co_varnames)
        case EnumMeta():
            return repr(list(value))
        case type():
            return each(value.__qualname__, getattr(value, "_fields", None))
        case numba.types.BaseNamedTuple():
            return each(cast(Any, value).instance_class, *cast(Any, value).types)
        case np.ndarray():
            return repr(value.dtype), value.shape, value.tobytes()
        case dict():
            return each(*value.items())
        case set() | frozenset():
            return sorted(map(repr, each(*value)))
        case tuple() | list():
            return each(type(value), *value)
    text = repr(value)
    return type(value).__name__ if " at 0x" in text else text


@cache
def _notify_once(message: str) -> None:
    notify(message)

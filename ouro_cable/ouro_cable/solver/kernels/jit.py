"""Say how kernels are compiled: small ones are inlined, and only the entry points are cached."""

from typing import Any

from ouro_common.jit import compiler

# Kernels never allocate, so they do without reference counting, which halves their run time.
_OPTIONS: dict[str, Any] = {
    "_nrt": False,
    "error_model": "numpy",
    "fastmath": {"arcp", "contract", "nsz", "reassoc"},
    "no_cfunc_wrapper": True,
}
_KERNEL_OPTIONS: Any = {**_OPTIONS, "no_cpython_wrapper": True}
INLINE_OPTIONS: Any = {**_KERNEL_OPTIONS, "forceinline": True}

inline = compiler(cached=False, **INLINE_OPTIONS)  # It is folded into each of its callers.
kernel = compiler(cached=False, **_KERNEL_OPTIONS)  # Only other kernels call it.
entry = compiler(  # Python calls it.
    notice="Compiling the cable solver: about half a minute, on first use only.",
    nogil=True,
    **_OPTIONS,
)

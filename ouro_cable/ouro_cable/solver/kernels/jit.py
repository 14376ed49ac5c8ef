"""How kernels are compiled: small ones inline, and only the entry points are cached."""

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

inline = compiler(cached=False, **INLINE_OPTIONS)  # Folded into each of its callers.
kernel = compiler(cached=False, **_KERNEL_OPTIONS)  # Called only by other kernels.
entry = compiler(  # Called by Python.
    notice="Compiling the cable solver: about half a minute, on first use only.",
    nogil=True,
    **_OPTIONS,
)

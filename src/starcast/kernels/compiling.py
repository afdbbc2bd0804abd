"""How every kernel is compiled: serial, without the GIL, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from starcast.reporting import notice

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered, but NaN and infinity keep their meaning.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}


def kernel(function: Function) -> Function:
    """A function that Python calls."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # Neither the install folder nor the home folder can be written.
        _FirstCompilation.then = "To keep them, set NUMBA_CACHE_DIR to a folder that you can write."
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A function that only kernels call. It allocates nothing, so it counts no references."""
    options = {"no_cpython_wrapper": True, "_nrt": False, **_OPTIONS}
    return cast(Function, numba.njit(forceinline=True, **options)(function))


class _FirstCompilation(event.Listener):
    """Explains the wait, once."""

    said = False
    then = "Later runs reuse them."

    def on_start(self, happening: Any) -> None:
        module = happening.data["dispatcher"].py_func.__module__
        if module.startswith("starcast.") and not self.said:
            self.said = True
            notice(f"Compiling numeric kernels for this machine. {self.then}")

    def on_end(self, happening: Any) -> None:
        """Numba requires this half of the listener."""


event.register("numba:compile", _FirstCompilation())

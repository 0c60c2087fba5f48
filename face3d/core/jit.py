"""How face3d compiles its hot loops."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import register_jitable

from face3d.core.kernel_cache import CachedKernel

# NaN marks missing depth. Full fastmath assumes that there is none, and "reassoc" cancels the x - x with
# which Numba tests for it.
_FAST_MATH = {"contract", "arcp", "nsz"}
_OPTIONS: dict[str, Any] = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}
_NO_ARRAYS = _OPTIONS | {"_nrt": False, "no_rewrites": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with Numba: cached on disk, with the GIL released."""
    return _cached(function, _OPTIONS)


def loop(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel that makes no arrays and only fills those that it is given, which compiles sooner."""
    return _cached(function, _NO_ARRAYS)


def subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a function that makes and returns no arrays. It is compiled as a part of them."""
    return register_jitable(**_NO_ARRAYS)(function)


def summing(function: Callable[..., Any]) -> Callable[..., Any]:
    """Make a subroutine whose sums run in any order, as vector instructions need. It cannot test for NaN."""
    function.is_summing = True  # type: ignore[attr-defined]  # Kernels' file names take this in.
    return register_jitable(**_NO_ARRAYS | {"fastmath": _FAST_MATH | {"reassoc"}})(function)


def _cached(function: Callable[..., Any], options: dict[str, Any]) -> Callable[..., Any]:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    return CachedKernel(function, targetoptions={"nopython": True, "nogil": True, **options})

"""How face3d compiles its hot loops."""

from collections.abc import Callable
from typing import Any

import numba

# NaN marks missing depth. Full fastmath assumes that there is none, and "reassoc" cancels the x - x with
# which Numba tests for it.
_FAST_MATH = {"contract", "arcp", "nsz"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with Numba: cached on disk, with the GIL released."""
    return numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)

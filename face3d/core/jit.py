"""How face3d compiles its hot loops."""

from collections.abc import Callable
from typing import Any

import numba

# Full fastmath would assume that there is no NaN, which marks missing depth.
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile with Numba: cached on disk, with the GIL released."""
    return numba.njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")(function)

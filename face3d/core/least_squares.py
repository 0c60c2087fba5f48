"""Small weighted least-squares problems, inside compiled loops.

A system of K unknowns is a (K, K + 1) array: the upper half of the normal equations, and their right side.
"""

import numpy as np

from face3d.core.jit import subroutine, summing


@summing
def add_up(rows: np.ndarray, count: int, system: np.ndarray) -> None:
    """Set a system from the first `count` columns of `rows`: K coefficients, a right side and a weight."""
    for a in range(len(system)):
        for b in range(a, len(system) + 1):
            total = rows.dtype.type(0)
            for n in range(count):
                total += rows[-1, n] * rows[a, n] * rows[b, n]
            system[a, b] = total


@subroutine
def solve(system: np.ndarray) -> None:
    """Replace a positive definite system's right side with its solution."""
    size = len(system)
    for a in range(size):
        for b in range(a + 1, size):
            factor = system[a, b] / system[a, a]
            for c in range(b, size + 1):
                system[b, c] -= factor * system[a, c]
    for a in range(size - 1, -1, -1):
        system[a, size] /= system[a, a]
        for b in range(a):
            system[b, size] -= system[b, a] * system[a, size]

"""One step of point-to-plane ICP: normal equations in three turns, three shifts and a growth."""

import numpy as np

from face3d.core.jit import subroutine
from face3d.core.least_squares import solve

_Vector = tuple[float, ...]
_DAMPING = (3.0, 3.0, 3.0, 0.01, 0.01, 0.01, 150.0)


@subroutine
def equation(point: _Vector, normal: _Vector, grow: float, gap: float) -> _Vector:
    """Return the seven coefficients and the right side that move a point by `gap` along a normal."""
    (x, y, z), (nx, ny, nz) = point, normal
    return y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz, grow, gap


@subroutine
def add_match(
    system: np.ndarray, point: _Vector, normal: _Vector, grow: float, gap: float, weight: float
) -> None:
    """Add one `equation` to the upper half of (7, 8) normal equations."""
    row = equation(point, normal, grow, gap)
    for a in range(7):
        for b in range(a, 8):
            system[a, b] += weight * row[a] * row[b]


@subroutine
def take_step(pose: np.ndarray, system: np.ndarray, count: float) -> None:
    """Solve the normal equations, damped as by `count` points, and move the (4, 4) pose in place."""
    for a in range(7):
        system[a, a] += _DAMPING[a] * count + 1e-9
    solve(system)
    i, j, k, growth = system[0, 7] / 2, system[1, 7] / 2, system[2, 7] / 2, np.exp(system[6, 7])
    for column in range(4):  # Cayley's form keeps a large step a rotation
        x, y, z = pose[0, column], pose[1, column], pose[2, column]
        u, v, w, twice = j * z - k * y, k * x - i * z, i * y - j * x, 2 / (1 + i * i + j * j + k * k)
        pose[0, column] = growth * (x + twice * (u + j * w - k * v))
        pose[1, column] = growth * (y + twice * (v + k * u - i * w))
        pose[2, column] = growth * (z + twice * (w + i * v - j * u))
    for axis in range(3):
        pose[axis, 3] += system[3 + axis, 7]

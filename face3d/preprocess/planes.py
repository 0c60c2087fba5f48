"""The plane that fits some points best, inside compiled loops."""

import math

import numpy as np

from face3d.core.jit import subroutine, summing

Vector = tuple[float, float, float]


@subroutine
def plane_axes(points: np.ndarray, count: int) -> tuple[Vector, Vector, Vector]:
    """Return the unit normal of the first `count` columns of (3, N) points, and two axes in their plane."""
    x, y, z = _least_axis(_scatter(points, count))
    k = -1 / (1 + z)
    return (x, y, z), (1 + k * x * x, k * x * y, -x), (k * x * y, 1 + k * y * y, -y)


@summing
def _scatter(points: np.ndarray, count: int) -> tuple[float, ...]:
    sx = sy = sz = xx = yy = zz = xy = xz = yz = 0.0
    for n in range(count):
        x, y, z = points[0, n], points[1, n], points[2, n]
        sx, sy, sz = sx + x, sy + y, sz + z
        xx, yy, zz, xy, xz, yz = xx + x * x, yy + y * y, zz + z * z, xy + x * y, xz + x * z, yz + y * z
    x, y, z = sx / count, sy / count, sz / count
    return xx - x * sx, yy - y * sy, zz - z * sz, xy - x * sy, xz - x * sz, yz - y * sz


@subroutine
def _least_axis(scatter: tuple[float, ...]) -> Vector:
    """Return the least eigenvalue's vector, with z >= 0, in closed form: LAPACK takes ten times as long."""
    xx, yy, zz, xy, xz, yz = scatter
    mean = (xx + yy + zz) / 3
    a, b, c = xx - mean, yy - mean, zz - mean
    spread = math.sqrt((a * a + b * b + c * c + 2 * (xy * xy + xz * xz + yz * yz)) / 6)
    determinant = a * (b * c - yz * yz) - xy * (xy * c - yz * xz) + xz * (xy * yz - b * xz)
    angle = math.acos(min(max(determinant / (2 * spread**3), -1.0), 1.0))
    least = 2 * spread * math.cos((angle + 2 * math.pi) / 3)
    a, b, c = a - least, b - least, c - least
    # Every row of the adjugate lies along the vector; the longest is the most exact.
    bc, ac, ab = b * c - yz * yz, a * c - xz * xz, a * b - xy * xy
    p, q, r = xz * yz - xy * c, xy * yz - xz * b, xy * xz - yz * a
    x, y, z = (bc, p, q) if bc > max(ac, ab) else (p, ac, r) if ac > ab else (q, r, ab)
    length = math.copysign(math.sqrt(x * x + y * y + z * z), z)
    return x / length, y / length, z / length

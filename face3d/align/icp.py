"""Robust point-to-plane ICP, with scale, against the average face."""

import numpy as np

from face3d.core.jit import kernel
from face3d.models import Models

_GOOD_FIT_MM = 2.5


def icp(
    points: np.ndarray, starts: np.ndarray, steps: int = 12, models: Models | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Align points to the average face.

    Parameters
    ----------
    points : (N, 3) array
        Part of a face. Points that belong to something else lose their weight.
    starts : (S, 4, 4) array
        Similarities from the points' coordinates to the head's frame. Each is refined on its own.
    steps : int
    models : Models, optional

    Returns
    -------
    poses : (S, 4, 4) array
    fit : (S,) array
        About the share of the points that lie within 2.5 mm of the average face.
    """
    average, poses = (models or Models()).arrays("average"), np.array(starts, float)
    lookup = average["nearest"], average["corner"], float(average["cube"])
    return poses, _refine(np.require(points, float, ["C", "W"]), poses, steps, average["surface"], *lookup)


@kernel
def _refine(
    points: np.ndarray,
    poses: np.ndarray,
    steps: int,
    surface: np.ndarray,
    nearest: np.ndarray,
    corner: np.ndarray,
    cube: float,
) -> np.ndarray:
    fit, system = np.zeros(len(poses)), np.empty((7, 8))
    for start in range(len(poses)):
        pose = poses[start]
        for step in range(steps + 1):
            reach = max(10.0 * 0.75**step, 3.0)
            system[:], fit[start] = 0.0, 0.0
            for point in points:
                x = pose[0, 0] * point[0] + pose[0, 1] * point[1] + pose[0, 2] * point[2] + pose[0, 3]
                y = pose[1, 0] * point[0] + pose[1, 1] * point[1] + pose[1, 2] * point[2] + pose[1, 3]
                z = pose[2, 0] * point[0] + pose[2, 1] * point[1] + pose[2, 2] * point[2] + pose[2, 3]
                i, j, k = (x - corner[0]) / cube, (y - corner[1]) / cube, (z - corner[2]) / cube
                if not (
                    0 <= i < nearest.shape[0] and 0 <= j < nearest.shape[1] and 0 <= k < nearest.shape[2]
                ):
                    continue
                on = surface[nearest[int(i), int(j), int(k)]]
                dx, dy, dz = on[0] - x, on[1] - y, on[2] - z
                nx, ny, nz = np.float64(on[3]), np.float64(on[4]), np.float64(on[5])
                gap = dx * nx + dy * ny + dz * nz
                squared = max(gap * gap, dx * dx + dy * dy + dz * dz - cube * cube)
                fit[start] += 1 / (1 + squared / _GOOD_FIT_MM**2) / len(points)
                weight = 1 / (1 + squared / reach**2)
                # Growth is taken at the match, or shrinking everything would count as a better fit.
                grow = on[0] * nx + on[1] * ny + on[2] * nz
                if step < steps:
                    add_match(system, (x, y, z), (nx, ny, nz), grow, gap, weight)
            if step < steps:
                take_step(pose, system, float(len(points)))
    return fit


@kernel
def add_match(
    system: np.ndarray,
    point: tuple[float, ...],
    normal: tuple[float, ...],
    grow: float,
    gap: float,
    weight: float,
) -> None:
    """Add to (7, 8) normal equations that a point should move by `gap` along a normal."""
    (x, y, z), (nx, ny, nz) = point, normal
    row = (y * nz - z * ny, z * nx - x * nz, x * ny - y * nx, nx, ny, nz, grow, gap)
    for a in range(7):
        for b in range(a, 8):  # the matrix is symmetric
            system[a, b] += weight * row[a] * row[b]


@kernel
def take_step(pose: np.ndarray, system: np.ndarray, count: float) -> None:
    """Solve the normal equations, damped as by `count` points, and move the (4, 4) pose in place."""
    for a, damping in enumerate((3.0, 3.0, 3.0, 0.01, 0.01, 0.01, 150.0)):
        system[a, a] += damping * count + 1e-9
        for b in range(a):
            system[a, b] = system[b, a]
    for a in range(7):
        for b in range(7):
            factor = (a != b) * system[b, a] / system[a, a]
            for c in range(8):
                system[b, c] -= factor * system[a, c]
    for a in range(7):
        system[a, 7] /= system[a, a]
    i, j, k, growth = system[0, 7] / 2, system[1, 7] / 2, system[2, 7] / 2, np.exp(system[6, 7])
    for column in range(4):  # Cayley's form keeps a large step a rotation
        x, y, z = pose[0, column], pose[1, column], pose[2, column]
        u, v, w, twice = j * z - k * y, k * x - i * z, i * y - j * x, 2 / (1 + i * i + j * j + k * k)
        pose[0, column] = growth * (x + twice * (u + j * w - k * v))
        pose[1, column] = growth * (y + twice * (v + k * u - i * w))
        pose[2, column] = growth * (z + twice * (w + i * v - j * u))
    for axis in range(3):
        pose[axis, 3] += system[3 + axis, 7]

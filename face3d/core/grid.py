"""Meshes from points that lie on an image's grid."""

import numpy as np

from face3d.core.jit import loop, subroutine

# An edge this many times the grid's spacing is over 80 degrees steep: a jump between two surfaces.
_LONGEST_EDGE = 7.0


def mesh_of_grid(points: np.ndarray, spacing: float | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Join neighbouring pixels into triangles, except across holes and jumps in depth.

    Parameters
    ----------
    points : (H, W, 3) array
        NaN where there is no data.
    spacing : float, optional
        The usual distance between neighbours; measured if not given.

    Returns
    -------
    vertices : (H * W, 3) float64 array
    triangles : (T, 3) int32 array
    """
    points = np.require(points, np.float64, ["C", "W"])
    if spacing is None:
        steps = np.linalg.norm(np.diff(points[:: max(1, len(points) // 100)], axis=1), axis=2)
        steps = steps[np.isfinite(steps)]
        spacing = float(np.median(steps)) if len(steps) else 0.0
    vertices = points.reshape(-1, 3)
    triangles = np.empty((2 * len(vertices), 3), np.int32)
    count = _join(vertices, *points.shape[:2], (_LONGEST_EDGE * spacing) ** 2, triangles)
    return vertices, triangles[:count]


@subroutine
def _near(vertices: np.ndarray, a: int, b: int, limit_squared: float) -> bool:
    x, y, z = (
        vertices[a, 0] - vertices[b, 0],
        vertices[a, 1] - vertices[b, 1],
        vertices[a, 2] - vertices[b, 2],
    )
    return x * x + y * y + z * z < limit_squared


@loop
def _join(vertices: np.ndarray, height: int, width: int, limit: float, triangles: np.ndarray) -> int:
    count = 0
    for row in range(height - 1):
        for a in range(row * width, (row + 1) * width - 1):
            b, c, d = a + 1, a + width, a + width + 1
            if not _near(vertices, b, c, limit):
                a, b, c, d = b, d, a, c  # split the cell along its other diagonal
                if not _near(vertices, b, c, limit):
                    continue
            for corner, first, second in ((a, c, b), (d, b, c)):
                if _near(vertices, corner, b, limit) and _near(vertices, corner, c, limit):
                    triangles[count, 0], triangles[count, 1], triangles[count, 2] = corner, first, second
                    count += 1
    return count

"""Rendering of point clouds: each pixel fits a plane to the front layer of points around it."""

import numpy as np

from face3d.core.jit import kernel

# A pixel needs a point within this share of the radius, so that outlines and holes keep their size.
_REACH = 0.75


@kernel
def _span(centre: float, radius: float, size: int) -> tuple[int, int]:
    return max(int(np.ceil(centre - radius)), 0), min(int(np.floor(centre + radius)) + 1, size)


@kernel
def _is_near(x: float, y: float, radius: float, rows: int, columns: int) -> bool:
    return -radius < x < columns + radius and -radius < y < rows + radius


@kernel
def splat(
    screen: np.ndarray, rows: int, columns: int, radius: float, layer: float, lowest: float, highest: float
) -> np.ndarray:
    """Return the (rows, columns) float32 heights of (N, 3) screen points, NaN where there are none.

    Points count within `radius` pixels, and within `layer` below the highest one there.
    """
    front = np.full((rows, columns), -np.inf, np.float32)
    reach = _REACH * radius
    for i in range(len(screen)):
        x, y, z = screen[i, 0], screen[i, 1], screen[i, 2]
        if lowest <= z <= highest and _is_near(x, y, radius, rows, columns):
            left, right = _span(x, reach, columns)
            for row in range(*_span(y, reach, rows)):
                for column in range(left, right):
                    near = (x - column) ** 2 + (y - row) ** 2 < reach * reach
                    front[row, column] = max(front[row, column], z if near else -np.inf)

    sums = np.zeros((rows, columns, 9), np.float32)
    inverse = np.float32(1 / radius**2)
    for i in range(len(screen)):
        x, y, z = screen[i, 0], screen[i, 1], screen[i, 2]
        if lowest <= z <= highest and _is_near(x, y, radius, rows, columns):
            left, right = _span(x, radius, columns)
            for row in range(*_span(y, radius, rows)):
                for column in range(left, right):
                    u, v, h = x - np.float32(column), y - np.float32(row), z - front[row, column]
                    w = max(np.float32(1) - (u * u + v * v) * inverse, np.float32(0))
                    w = w * w if abs(h) < layer else np.float32(0)
                    for k, term in enumerate((np.float32(1), u, v, h, u * u, u * v, v * v, u * h, v * h)):
                        sums[row, column, k] += w * term

    stiffness = 0.02 * radius**2  # keeps the plane level where too few points fix its slope
    for row in range(rows):
        for column in range(columns):
            s, k = sums[row, column], 1 / sums[row, column, 0]
            mu, mv, mh = s[1] * k, s[2] * k, s[3] * k
            uu, uv, vv = s[4] * k - mu * mu + stiffness, s[5] * k - mu * mv, s[6] * k - mv * mv + stiffness
            uh, vh = s[7] * k - mu * mh, s[8] * k - mv * mh
            rise = (mu * (uh * vv - vh * uv) + mv * (vh * uu - uh * uv)) / (uu * vv - uv * uv)
            front[row, column] += mh - rise  # NaN where nothing was summed
    return front


@kernel
def splat_colors(
    screen: np.ndarray, colors: np.ndarray, height: np.ndarray, radius: float, layer: float
) -> np.ndarray:
    """Return the (H, W, 3) mean of the (N, 3) colours of the points that lie on `height`; NaN elsewhere."""
    rows, columns = height.shape
    image, total = np.zeros((rows, columns, 3), np.float32), np.zeros((rows, columns, 1), np.float32)
    for i in range(len(screen)):
        x, y, z = screen[i, 0], screen[i, 1], screen[i, 2]
        if _is_near(x, y, radius, rows, columns):
            for row in range(*_span(y, radius, rows)):
                for column in range(*_span(x, radius, columns)):
                    if abs(z - height[row, column]) < layer:
                        w = max(1 - ((x - column) ** 2 + (y - row) ** 2) / radius**2, 0) ** 4
                        total[row, column, 0] += w
                        for channel in range(3):
                            image[row, column, channel] += w * colors[i, channel]
    return image / total

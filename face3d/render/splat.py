"""Rendering of point clouds: each pixel fits a plane to the front layer of points around it."""

import numpy as np

from face3d.core.jit import loop, subroutine

# A pixel needs a point within this share of the radius, so that outlines and holes keep their size.
_REACH = 0.75


def splat(
    screen: np.ndarray, rows: int, columns: int, radius: float, layer: float, lowest: float, highest: float
) -> np.ndarray:
    """Return the (rows, columns) float32 heights of (N, 3) screen points, NaN where there are none.

    Points count within `radius` pixels, and within `layer` below the highest one there.
    """
    front, sums = np.full((rows, columns), -np.inf, np.float32), np.zeros((rows, columns, 9), np.float32)
    _find_front(screen, _REACH * radius, lowest, highest, front)
    _add_moments(screen, float(radius), float(layer), lowest, highest, front, sums)
    _fit_planes(sums, 0.02 * radius**2, front)
    return front


def splat_means(
    screen: np.ndarray, rows: int, columns: int, radius: float, layer: float, lowest: float, highest: float
) -> np.ndarray:
    """Return what `splat` does, sooner and more blurred: each pixel's mean in place of its plane."""
    height, sums = np.empty((rows, columns), np.float32), np.zeros((rows, columns, 3), np.float32)
    _add_heights(screen, float(radius), float(layer), lowest, highest, sums, height)
    return height


def splat_colors(
    screen: np.ndarray, colors: np.ndarray, height: np.ndarray, radius: float, layer: float
) -> np.ndarray:
    """Return the (H, W, 3) mean of the (N, 3) colours of the points that lie on `height`; NaN elsewhere."""
    sums = np.zeros((*height.shape, 4), np.float32)
    _add_colors(screen, colors, height, float(radius), float(layer), sums)
    with np.errstate(invalid="ignore"):
        return sums[..., :3] / sums[..., 3:]


@subroutine
def _span(centre: float, radius: float, size: int) -> tuple[np.uint64, np.uint64]:
    """Return the first pixel within `radius` of `centre`, and the one after the last."""
    if not -radius < centre < size + radius:
        return np.uint64(0), np.uint64(0)
    first, end = max(np.ceil(centre - radius), 0.0), min(np.floor(centre + radius) + 1, float(size))
    return np.uint64(np.int64(first)), np.uint64(np.int64(end))


@loop
def _find_front(screen: np.ndarray, reach: float, lowest: float, highest: float, front: np.ndarray) -> None:
    for i in range(len(screen)):
        x, y, z = screen[i, 0], screen[i, 1], screen[i, 2]
        if lowest <= z <= highest:
            (left, right), (top, bottom) = _span(x, reach, front.shape[1]), _span(y, reach, front.shape[0])
            for row in range(top, bottom):
                for column in range(left, right):
                    near = (x - np.int64(column)) ** 2 + (y - np.int64(row)) ** 2 < reach * reach
                    front[row, column] = z if near & (z > front[row, column]) else front[row, column]


@loop
def _add_moments(
    screen: np.ndarray,
    radius: float,
    layer: float,
    lowest: float,
    highest: float,
    front: np.ndarray,
    sums: np.ndarray,
) -> None:
    inverse, one, zero = np.float32(1 / radius**2), np.float32(1), np.float32(0)
    for i in range(len(screen)):
        x, y, z = screen[i, 0], screen[i, 1], screen[i, 2]
        if lowest <= z <= highest:
            (left, right), (top, bottom) = _span(x, radius, front.shape[1]), _span(y, radius, front.shape[0])
            for row in range(top, bottom):
                for column in range(left, right):
                    u, v, h = x - np.float32(column), y - np.float32(row), z - front[row, column]
                    w = max(one - (u * u + v * v) * inverse, zero)
                    w = w * w if abs(h) < layer else zero
                    terms = (one, u, v, h, u * u, u * v, v * v, u * h, v * h)
                    for k in range(9):
                        sums[row, column, k] += w * terms[k]


@loop
def _fit_planes(sums: np.ndarray, stiffness: float, front: np.ndarray) -> None:
    """Move `front` to each pixel's plane. `stiffness` keeps it level where too few points fix its slope."""
    for row in range(front.shape[0]):
        for column in range(front.shape[1]):
            s = sums[row, column]
            if s[0] == 0:
                front[row, column] = np.nan
                continue
            k = 1 / s[0]
            mu, mv, mh = s[1] * k, s[2] * k, s[3] * k
            uu, uv, vv = s[4] * k - mu * mu + stiffness, s[5] * k - mu * mv, s[6] * k - mv * mv + stiffness
            uh, vh = s[7] * k - mu * mh, s[8] * k - mv * mh
            rise = (mu * (uh * vv - vh * uv) + mv * (vh * uu - uh * uv)) / (uu * vv - uv * uv)
            front[row, column] += mh - rise


@loop
def _add_heights(
    screen: np.ndarray,
    radius: float,
    layer: float,
    lowest: float,
    highest: float,
    sums: np.ndarray,
    height: np.ndarray,
) -> None:
    """Keep each pixel's first height, and the weights and offsets from it. A higher layer starts again."""
    inverse, one, zero, thickness = (
        np.float32(1 / radius),
        np.float32(1.001),
        np.float32(0),
        np.float32(layer),
    )
    for i in range(len(screen)):
        x, y, z = screen[i, 0], screen[i, 1], screen[i, 2]
        if lowest <= z <= highest:
            (left, right), (top, bottom) = _span(x, radius, sums.shape[1]), _span(y, radius, sums.shape[0])
            for row in range(top, bottom):
                down = one - abs(y - np.float32(row)) * inverse
                for column in range(left, right):
                    w, above = down * (one - abs(x - np.float32(column)) * inverse), z - sums[row, column, 0]
                    if above > thickness or sums[row, column, 1] == 0:
                        sums[row, column, 0], sums[row, column, 1], sums[row, column, 2] = z, w, zero
                    elif above > -thickness:
                        sums[row, column, 1] += w
                        sums[row, column, 2] += w * above
    for row in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            height[row, column] = sums[row, column, 0] + sums[row, column, 2] / sums[row, column, 1]


@loop
def _add_colors(
    screen: np.ndarray, colors: np.ndarray, height: np.ndarray, radius: float, layer: float, sums: np.ndarray
) -> None:
    for i in range(len(screen)):
        x, y, z = screen[i, 0], screen[i, 1], screen[i, 2]
        (left, right), (top, bottom) = _span(x, radius, height.shape[1]), _span(y, radius, height.shape[0])
        for row in range(top, bottom):
            for column in range(left, right):
                if abs(z - height[row, column]) < layer:
                    w = max(1 - ((x - column) ** 2 + (y - row) ** 2) / radius**2, 0.0) ** 4
                    sums[row, column, 3] += w
                    for channel in range(3):
                        sums[row, column, channel] += w * colors[i, channel]

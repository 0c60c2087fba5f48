"""Z-buffer rendering of triangles. Screen points are (column, row, height); the highest surface wins."""

from typing import NamedTuple

import numpy as np

from face3d.core.camera import pixel_of
from face3d.core.jit import loop, subroutine


class Raster(NamedTuple):
    """What each pixel shows.

    Attributes
    ----------
    height : (H, W) float32 array
        NaN where there is no surface.
    triangle : (H, W) int32 array
        -1 where there is no surface.
    weights : (H, W, 3) float32 array
        Barycentric weights of the triangle's corners.
    """

    height: np.ndarray
    triangle: np.ndarray
    weights: np.ndarray

    def blend(self, corners: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Interpolate (N, C) `values`, indexed by each triangle's (T, 3) `corners`, to an (H, W, C) image."""
        image = np.zeros((*self.triangle.shape, values.shape[1]), np.float32)
        _blend(self.triangle, self.weights, corners, np.require(values, np.float32, ["C", "W"]), image)
        return image


def rasterise(
    screen: np.ndarray,
    triangles: np.ndarray,
    shape: tuple[int, int],
    clip: tuple[float, float] = (-np.inf, np.inf),
) -> Raster:
    """Render (T, 3) triangles of (N, 3) screen points, leaving out heights beyond `clip`."""
    height, shown = np.full(shape, np.nan, np.float32), np.full(shape, -1, np.int32)
    weights = np.zeros((*shape, 3), np.float32)
    _rasterise(np.require(screen, np.float32, ["C", "W"]), triangles, *clip, height, shown, weights)
    return Raster(height, shown, weights)


def to_screen(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Move (N, 3) float64 points by a (4, 4) matrix, to float32."""
    screen = np.empty((len(points), 3), np.float32)
    _move(points, matrix, screen)
    return screen


subroutine(pixel_of)  # for the kernels that project; it lives with Camera, which loads without Numba


@subroutine
def moved(matrix: np.ndarray, x: float, y: float, z: float) -> tuple[float, float, float]:
    """Move one point by a (4, 4) matrix, inside a kernel."""
    return (
        matrix[0, 0] * x + matrix[0, 1] * y + matrix[0, 2] * z + matrix[0, 3],
        matrix[1, 0] * x + matrix[1, 1] * y + matrix[1, 2] * z + matrix[1, 3],
        matrix[2, 0] * x + matrix[2, 1] * y + matrix[2, 2] * z + matrix[2, 3],
    )


@loop
def _move(points: np.ndarray, matrix: np.ndarray, screen: np.ndarray) -> None:
    for i in range(len(points)):
        screen[i, 0], screen[i, 1], screen[i, 2] = moved(matrix, points[i, 0], points[i, 1], points[i, 2])


@loop
def _rasterise(
    screen: np.ndarray,
    triangles: np.ndarray,
    lowest: float,
    highest: float,
    height: np.ndarray,
    shown: np.ndarray,
    weights: np.ndarray,
) -> None:
    first, last_row, last_column = np.float32(0), np.float32(len(height) - 1), np.float32(height.shape[1] - 1)
    for t in range(len(triangles)):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        ax, ay, bx, by = screen[a, 0], screen[a, 1], screen[b, 0], screen[b, 1]
        cx, cy = screen[c, 0], screen[c, 1]
        left, right = max(np.ceil(min(ax, bx, cx)), first), min(np.floor(max(ax, bx, cx)), last_column)
        top, bottom = max(np.ceil(min(ay, by, cy)), first), min(np.floor(max(ay, by, cy)), last_row)
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if not (left <= right) & (top <= bottom) & (abs(area) > 1e-12):  # also false for NaN
            continue
        inverse = np.float32(1) / area
        for row in range(int(top), int(bottom) + 1):
            for column in range(int(left), int(right) + 1):
                x, y = np.float32(column) - ax, np.float32(row) - ay
                v, w = (x * (cy - ay) - y * (cx - ax)) * inverse, (y * (bx - ax) - x * (by - ay)) * inverse
                u = np.float32(1) - v - w
                if min(u, v, w) < -1e-4:
                    continue
                z = u * screen[a, 2] + v * screen[b, 2] + w * screen[c, 2]
                if lowest <= z <= highest and not z <= height[row, column]:
                    height[row, column], shown[row, column] = z, t
                    weights[row, column, 0], weights[row, column, 1], weights[row, column, 2] = u, v, w


@loop
def _blend(
    shown: np.ndarray, weights: np.ndarray, corners: np.ndarray, values: np.ndarray, image: np.ndarray
) -> None:
    for row in range(shown.shape[0]):
        for column in range(shown.shape[1]):
            if shown[row, column] >= 0:
                for corner in range(3):
                    vertex = corners[shown[row, column], corner]
                    for channel in range(values.shape[1]):
                        image[row, column, channel] += weights[row, column, corner] * values[vertex, channel]

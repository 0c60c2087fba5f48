"""Points from depth frames."""

import numpy as np

from face3d.core.camera import pixel_of, pixel_rays
from face3d.core.frame import Frame
from face3d.core.jit import loop, subroutine
from face3d.core.scan import Scan
from face3d.render.height_map import Surface

#: Beyond this, a face is too few pixels wide to be found.
FARTHEST_MM = 3200.0
_ANGLES = np.radians([0, 90, 45, 135, 22.5, 112.5, 67.5, 157.5])
_DIRECTIONS = np.c_[np.sin(_ANGLES), np.cos(_ANGLES)]
_NOSE_MM, _CHEEK_MM, _HEAD_MM = 20.0, 42.0, 170.0


def frame_points(frame: Frame, box: tuple[int, int, int, int] | None = None, stride: int = 1) -> np.ndarray:
    """Back-project a depth image, leaving out flying pixels.

    Parameters
    ----------
    frame : Frame
    box : (left, top, right, bottom), optional
        The pixels to use; all by default.
    stride : int
        Use every so many rows and columns.

    Returns
    -------
    (N, 3) float64 array
        Millimetres, in the camera's coordinates.
    """
    return _back_projected(frame, box, stride, np.empty(0, bool))


def points_and_noses(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
    """Return all of `frame_points`, and those among them whose surroundings could be a nose's."""
    noses = np.empty(frame.depth_mm.size, bool)
    points = _back_projected(frame, None, 1, noses)
    return points, points.compress(noses[: len(points)], axis=0)


def surface_around(frame: Frame, centre: np.ndarray, radius_mm: float, spacing_mm: float) -> Surface | None:
    """Return a frame's points near a (3,) place in the camera's coordinates, about `spacing_mm` apart."""
    x, y, z = centre.tolist()
    if not z > 50:
        return None
    (column, row), pixel_mm = pixel_of(frame.camera.lens, x, y, z), z / frame.camera.fx
    reach, stride = 1.1 * radius_mm / pixel_mm, max(1, round(spacing_mm / pixel_mm))
    box = int(column - reach), int(row - reach), int(column + reach) + 1, int(row + reach) + 1
    points = frame_points(frame, box, stride)
    return Surface(Scan(points, photo=frame.photo), stride * pixel_mm, True) if len(points) else None


def is_in_view(frame: Frame, points: np.ndarray, sigma_mm: np.ndarray) -> np.ndarray:
    """Tell at which (N, 3) points, of (N,) errors, the sensor measures a surface."""
    in_view = np.zeros(len(points), bool)
    _match(frame.depth_mm, frame.camera.lens, points, sigma_mm, in_view)
    return in_view


def _back_projected(
    frame: Frame, box: tuple[int, int, int, int] | None, stride: int, noses: np.ndarray
) -> np.ndarray:
    height, width = frame.depth_mm.shape
    left, top, right, bottom = box or (0, 0, width, height)
    rows = range(max(top, 1), min(bottom, height - 1), stride)
    columns = range(max(left, 1), min(right, width - 1), stride)
    rays, points = pixel_rays(frame.camera, height, width), np.empty((len(rows) * len(columns), 3))
    grid = rows.start, rows.stop, columns.start, columns.stop, int(stride)
    return points[: _points(frame.depth_mm, rays, float(frame.camera.fx), grid, points, noses)]


@loop
def _match(
    depth: np.ndarray, lens: tuple[float, ...], points: np.ndarray, sigma_mm: np.ndarray, in_view: np.ndarray
) -> None:
    for i in range(len(points)):
        x, y = pixel_of(lens, points[i, 0], points[i, 1], points[i, 2])
        if 0 <= x < depth.shape[1] - 1 and 0 <= y < depth.shape[0] - 1:
            for row in (int(y), int(y) + 1):
                for column in (int(x), int(x) + 1):
                    in_view[i] |= abs(points[i, 2] - depth[row, column]) < 6 + min(sigma_mm[i], 4.0)


@loop
def _points(
    depth: np.ndarray,
    rays: np.ndarray,
    focal: float,
    grid: tuple[int, int, int, int, int],
    points: np.ndarray,
    noses: np.ndarray,
) -> int:
    """Fill `points` and count them. Unless `noses` is empty, tell there which of them could be one."""
    count, (top, bottom, left, right, stride) = 0, grid
    for row in range(top, bottom, stride):
        for column in range(left, right, stride):
            z = float(depth[row, column])
            if not 0 < z < FARTHEST_MM:
                continue
            across = min(abs(depth[row, column - 1] - z), abs(depth[row, column + 1] - z))
            down = min(abs(depth[row - 1, column] - z), abs(depth[row + 1, column] - z))
            if max(across, down) > 8 + 5 * z / focal:
                continue
            if len(noses):
                noses[count] = _could_be_nose(depth, row, column, focal / z)
            points[count, 0], points[count, 1] = rays[row, column, 0] * z, rays[row, column, 1] * z
            points[count, 2] = z
            count += 1
    return count


@subroutine
def _behind(depth: np.ndarray, row: int, column: int, direction: int, pixels: float) -> float:
    """Return how far a pixel some way off lies behind this one; without data, it is far."""
    i, j = row + round(_DIRECTIONS[direction, 0] * pixels), column + round(_DIRECTIONS[direction, 1] * pixels)
    known = 0 <= i < depth.shape[0] and 0 <= j < depth.shape[1] and depth[i, j] > 0
    return np.float64(depth[i, j]) - np.float64(depth[row, column]) if known else np.inf


@subroutine
def _could_be_nose(depth: np.ndarray, row: int, column: int, pixels_per_mm: float) -> bool:
    """Tell whether a pixel bulges every way, from something as broad as a cheek and as small as a head."""
    reach, total = _NOSE_MM * pixels_per_mm, 0.0
    for k in range(8):
        bulge = min(_behind(depth, row, column, k, reach), 40.0) + min(
            _behind(depth, row, column, k, -reach), 40.0
        )
        if bulge < 5:
            return False
        total += bulge
    cheek = clear = 0
    for k in range(8):
        for sign in (-pixels_per_mm, pixels_per_mm):
            cheek += abs(_behind(depth, row, column, k, sign * _CHEEK_MM)) < 75
            clear += _behind(depth, row, column, k, sign * _HEAD_MM) > 40
    return total > 120 and cheek >= 4 and clear >= 7

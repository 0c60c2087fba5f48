"""Head candidates in a depth frame: patches of a head's size, ranked and posed by two perceptrons."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from face3d.core.camera import pixel_rays
from face3d.core.errors import checked_type
from face3d.core.frame import Frame
from face3d.core.jit import loop, subroutine
from face3d.models import Models
from face3d.preprocess.depth import FARTHEST_MM

#: The nose's offset is regressed in this unit, which makes it about as large as the head's unit axes.
NOSE_UNIT_MM = 25.0
SPOT_SPACING_MM = 19.0
LEAST_HEAD_LOG_ODDS = -5.0

_NEAR_MM, _FAR_MM = -100.0, 200.0  # where there is no data, the surface counts as far
_APART_MM, _SAME_SURFACE_MM = 35.0, 60.0
# The first pass takes every other spot each way, and so may only graze a face.
_LEAST_SPARSE_LOG_ODDS = -8.0
# So many places are kept, and more only while they are likelier to be heads than not, as in a crowd.
_USUAL_CANDIDATES, _MOST_CANDIDATES = 16, 300


def _grid(count: int, step_mm: float) -> np.ndarray:
    return (np.indices((count, count)).reshape(2, -1).T - (count - 1) / 2) * step_mm


#: Where a patch is sampled, in millimetres across the line of sight: the head, and the face more finely.
PATCH = np.vstack([_grid(16, 17.0), _grid(15, 7.5)])
_NEIGHBOURS = _grid(3, SPOT_SPACING_MM)
_ANGLES = np.radians(np.arange(0, 180, 30))
_DIRECTIONS = np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


@dataclass(frozen=True, eq=False)
class Spots:
    """N places in a frame.

    Attributes
    ----------
    pixels : (N, 2) int array
        Column and row.
    points : (N, 3) array
        In the camera's coordinates.
    axes : (N, 3, 3) array
        The rows are right, down and forward for a camera that looks straight at the place.
    """

    pixels: np.ndarray
    points: np.ndarray
    axes: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Spots":
        return Spots(self.pixels[chosen], self.points[chosen], self.axes[chosen])


class Heads(NamedTuple):
    """Rough (M, 4, 4) similarities, camera to head, the likeliest first, and their (M,) log odds."""

    poses: np.ndarray
    log_odds: np.ndarray


def head_candidates(frame: Frame, models: Models) -> Heads:
    """Return the places in a frame that look most like heads."""
    checked_type(frame, Frame, "frame", "a face3d.Frame")
    if not models.has("head_detector"):
        return Heads(np.empty((0, 4, 4)), np.empty(0))
    sparse = bulging_spots(frame, 2 * SPOT_SPACING_MM)
    promising = sparse[
        _best_apart(
            sparse.points,
            models.logits("head_detector", describe_spots(frame, sparse)),
            _LEAST_SPARSE_LOG_ODDS,
        )
    ]
    spots = _spots_around(frame, promising)
    patches = describe_spots(frame, spots)
    log_odds = models.logits("head_detector", patches)
    best = _best_apart(spots.points, log_odds, LEAST_HEAD_LOG_ODDS)
    return Heads(_poses(spots[best], models.outputs("head_pose", patches[best])), log_odds[best])


def bulging_spots(frame: Frame, spacing_mm: float = SPOT_SPACING_MM) -> Spots:
    """Return evenly spaced places on anything that is about as wide as a head and stands out like one."""
    depth, focal = frame.depth_mm, float(frame.camera.fx)
    finest = max(int(SPOT_SPACING_MM * focal / FARTHEST_MM), 1)
    pixels = np.empty((depth.size // finest**2, 2), np.int32)
    return _spots_at(frame, pixels[: _bulging_pixels(depth, focal, spacing_mm, finest, _DIRECTIONS, pixels)])


def _spots_around(frame: Frame, spots: Spots) -> Spots:
    """Return the spots with their eight neighbours, where those lie on the same surface."""
    depth, z = frame.depth_mm, spots.points[:, 2, None]
    pixels = spots.pixels[:, None] + _NEIGHBOURS * (frame.camera.fx / z[..., None])
    pixels = (pixels + 0.5).clip(0, (depth.shape[1] - 1, depth.shape[0] - 1)).astype(np.int32)
    return _spots_at(frame, pixels[np.abs(depth[pixels[..., 1], pixels[..., 0]] - z) < _SAME_SURFACE_MM])


def _spots_at(frame: Frame, pixels: np.ndarray) -> Spots:
    columns, rows = pixels.T
    rays = pixel_rays(frame.camera, *frame.depth_mm.shape)[rows, columns].astype(float)
    x, y = rays[:, 0], rays[:, 1]
    axes = np.array([[1 + 0 * x, 0 * x, -x], [-x * y, 1 + x * x, -y], rays.T])
    axes = (axes / np.sqrt((axes * axes).sum(axis=1, keepdims=True))).transpose(2, 0, 1)
    return Spots(pixels, rays * frame.depth_mm[rows, columns, None], axes)


def describe_spots(frame: Frame, spots: Spots, patch: np.ndarray = PATCH) -> np.ndarray:
    """Return (N, P) float32 depths around each spot, squashed so that a nose counts as much as an outline."""
    focal = np.array([-frame.camera.fx if frame.camera.mirrored else frame.camera.fx, frame.camera.fy], float)
    pixels, points, axes = (np.ascontiguousarray(a) for a in (spots.pixels, spots.points, spots.axes))
    depths = np.empty((len(points), len(patch)), np.float32)
    _sample(frame.depth_mm, focal, pixels, points, axes, np.ascontiguousarray(patch.T, np.float32), depths)
    return depths


def _best_apart(points: np.ndarray, log_odds: np.ndarray, least: float) -> np.ndarray:
    order = np.argsort(-log_odds)[: np.count_nonzero(log_odds > least)]
    return order[: _keep_apart(points, log_odds, order)]


def _poses(spots: Spots, outputs: np.ndarray) -> np.ndarray:
    """Turn (M, 13) rows of the head's axes, the nose's offset and the log size into similarities."""
    u, _, vt = np.linalg.svd(outputs[:, :9].reshape(-1, 3, 3))
    u[:, :, 2] *= np.linalg.det(u @ vt)[:, None]
    noses = spots.points + np.einsum("ma,max->mx", outputs[:, 9:12] * NOSE_UNIT_MM, spots.axes)
    poses = np.tile(np.eye(4), (len(outputs), 1, 1))
    poses[:, :3, :3] = u @ vt @ spots.axes / np.exp(outputs[:, 12, None, None] / 5)
    poses[:, :3, 3] = -np.einsum("mab,mb->ma", poses[:, :3, :3], noses)
    return poses


@loop
def _keep_apart(points: np.ndarray, log_odds: np.ndarray, order: np.ndarray) -> int:
    """Move to the front of `order` the points that lie apart from all better ones, and count them."""
    count = 0
    for n in order:
        if count >= (_MOST_CANDIDATES if log_odds[n] > 0 else _USUAL_CANDIDATES):
            break
        is_free = True
        for m in order[:count]:
            x, y, z = points[n, 0] - points[m, 0], points[n, 1] - points[m, 1], points[n, 2] - points[m, 2]
            is_free &= x * x + y * y + z * z > _APART_MM**2
        if is_free:
            order[count], count = n, count + 1
    return count


@loop
def _bulging_pixels(
    depth: np.ndarray, focal: float, spacing_mm: float, least: int, directions: np.ndarray, pixels: np.ndarray
) -> int:
    """Write down such pixels as lie a fixed distance apart on the surface, near or far, and bulge."""
    count = 0
    for row in range(depth.shape[0] // least):
        for column in range(depth.shape[1] // least):
            z = float(depth[row * least, column * least])
            if 100 < z < FARTHEST_MM:
                stride = 1  # powers of two, whose grids nest, leave no gap where the depth changes
                while 1.7 * stride * least * z < spacing_mm * focal:
                    stride *= 2
                on_grid = (row | column) & (stride - 1) == 0
                if on_grid and _bulges(depth, row * least, column * least, focal / z, directions):
                    pixels[count, 0], pixels[count, 1] = column * least, row * least
                    count += 1
    return count


@subroutine
def _bulges(depth: np.ndarray, row: int, column: int, per_mm: float, directions: np.ndarray) -> bool:
    """Tell whether the surface goes on for half a face's width, and has fallen away a head's width off."""
    falling = narrow = going_on = 0
    for n in range(len(directions)):
        down, right = per_mm * directions[n, 1], per_mm * directions[n, 0]
        one, other = (
            _behind(depth, row, column, 150 * down, 150 * right),
            _behind(depth, row, column, -150 * down, -150 * right),
        )
        falling, narrow = falling + (one + other > 100), narrow + (min(one, other) > 40)
    if falling < 3 or narrow < 1:
        return False
    for n in range(len(directions)):
        down, right = 26 * per_mm * directions[n, 1], 26 * per_mm * directions[n, 0]
        going_on += abs(_behind(depth, row, column, down, right)) < 55
        going_on += abs(_behind(depth, row, column, -down, -right)) < 55
    return going_on >= 7


@subroutine
def _behind(depth: np.ndarray, row: int, column: int, down: float, right: float) -> float:
    y, x = row + 0.5 + down, column + 0.5 + right
    if 0 <= y < depth.shape[0] and 0 <= x < depth.shape[1] and depth[int(y), int(x)] > 0:
        return min(max(float(depth[int(y), int(x)]) - float(depth[row, column]), _NEAR_MM), _FAR_MM)
    return _FAR_MM


@loop
def _sample(
    depth: np.ndarray,
    focal: np.ndarray,
    pixels: np.ndarray,
    points: np.ndarray,
    axes: np.ndarray,
    offsets: np.ndarray,
    depths: np.ndarray,
) -> None:
    f4 = np.float32
    rows, columns, zero = f4(depth.shape[0]), f4(depth.shape[1]), f4(0)
    for n in range(len(points)):
        x, y, z, stretch = points[n, 0], points[n, 1], points[n, 2], f4(1 / axes[n, 2, 2])
        # What a millimetre to the right, and one down, does to the column, the row and the depth.
        zu, zv = f4(axes[n, 0, 2]), f4(axes[n, 1, 2])
        cu, cv = (
            f4(focal[0] / z * (axes[n, 0, 0] - x / z * zu)),
            f4(focal[0] / z * (axes[n, 1, 0] - x / z * zv)),
        )
        ru, rv = (
            f4(focal[1] / z * (axes[n, 0, 1] - y / z * zu)),
            f4(focal[1] / z * (axes[n, 1, 1] - y / z * zv)),
        )
        first_column, first_row = f4(pixels[n, 0] + 0.5), f4(pixels[n, 1] + 0.5)
        for p in range(offsets.shape[1]):
            u, v = offsets[0, p], offsets[1, p]
            column, row = first_column + cu * u + cv * v, first_row + ru * u + rv * v
            inside = (row >= zero) & (row < rows) & (column >= zero) & (column < columns)
            depths[n, p] = f4(depth[np.uint32(row), np.uint32(column)]) if inside else zero
        for p in range(offsets.shape[1]):  # on its own, this loop takes vector instructions
            behind = (depths[n, p] - f4(z) - zu * offsets[0, p] - zv * offsets[1, p]) * stretch
            behind = min(max(behind, f4(_NEAR_MM)), f4(_FAR_MM)) if depths[n, p] > zero else f4(_FAR_MM)
            depths[n, p] = behind / (abs(behind) + f4(40))

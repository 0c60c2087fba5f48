"""Head candidates in a depth frame: patches of a head's size, ranked and posed by two perceptrons."""

from dataclasses import dataclass

import numpy as np

from face3d.core.camera import pixel_rays
from face3d.core.frame import Frame
from face3d.core.jit import loop
from face3d.models import Models
from face3d.preprocess.depth import FARTHEST_MM

#: The nose's offset is regressed in this unit, which makes it about as large as the head's unit axes.
NOSE_UNIT_MM = 25.0

_SEED_SPACING_MM = 19.0
_NEAR_MM, _FAR_MM = -100.0, 200.0  # where there is no data, the surface counts as far
_APART_MM = 35.0
_MOST_CANDIDATES = 30


def _grid(count: int, step_mm: float) -> np.ndarray:
    return (np.indices((count, count)).reshape(2, -1).T - (count - 1) / 2) * step_mm


#: Where a patch is sampled, in millimetres across the line of sight: the head, and the face more finely.
PATCH = np.vstack([_grid(16, 17.0), _grid(15, 7.5)])
_ANGLES = np.radians(np.arange(0, 360, 30))
_RING = 150.0 * np.c_[np.cos(_ANGLES), np.sin(_ANGLES)]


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


def head_candidates(frame: Frame, models: Models) -> tuple[np.ndarray, np.ndarray]:
    """Return rough (M, 4, 4) poses, camera to head, the likeliest first, and their (M,) log odds."""
    spots = bulging_spots(frame)
    patches = describe_spots(frame, spots)
    log_odds = models.logits("spotter", patches)
    best = _best_apart(spots.points, log_odds)
    return _poses(spots[best], models.outputs("poser", patches[best])), log_odds[best]


def bulging_spots(frame: Frame) -> Spots:
    """Return places about 19 mm apart that stand out, in most directions, from what is a head's width off."""
    pixels = np.empty((frame.depth_mm.size, 2), np.int32)
    pixels = pixels[: _even_pixels(frame.depth_mm, _SEED_SPACING_MM * frame.camera.fx, pixels)]
    columns, rows = pixels.T
    rays = pixel_rays(frame.camera, *frame.depth_mm.shape)[rows, columns].astype(float)
    x, y = rays[:, 0], rays[:, 1]
    axes = np.array([[1 + 0 * x, 0 * x, -x], [-x * y, 1 + x * x, -y], rays.T])
    axes = (axes / np.sqrt((axes * axes).sum(axis=1, keepdims=True))).transpose(2, 0, 1)
    spots = Spots(pixels, rays * frame.depth_mm[rows, columns, None], axes)
    around = _relief(frame, spots, _RING)
    return spots[np.count_nonzero(around[:, :6] + around[:, 6:] > 100, axis=1) >= 3]


def describe_spots(frame: Frame, spots: Spots, patch: np.ndarray = PATCH) -> np.ndarray:
    """Return (N, P) float32 depths around each spot, squashed so that a nose counts as much as an outline."""
    relief = _relief(frame, spots, patch)
    softened = np.abs(relief)
    softened += 40
    return np.divide(relief, softened, out=softened)


def _relief(frame: Frame, spots: Spots, offsets: np.ndarray) -> np.ndarray:
    """Return how far the surface lies behind each spot at (P, 2) offsets across the line of sight."""
    focal = np.array([-frame.camera.fx if frame.camera.mirrored else frame.camera.fx, frame.camera.fy], float)
    pixels, points, axes = (np.ascontiguousarray(a) for a in (spots.pixels, spots.points, spots.axes))
    relief = np.empty((len(points), len(offsets)), np.float32)
    _sample(frame.depth_mm, focal, pixels, points, axes, np.ascontiguousarray(offsets), relief)
    return relief


def _best_apart(points: np.ndarray, log_odds: np.ndarray) -> np.ndarray:
    order = np.argsort(-log_odds)[: 8 * _MOST_CANDIDATES]
    points, free = points[order], np.ones(len(order), bool)
    best: list[int] = []
    while free.any() and len(best) < _MOST_CANDIDATES:
        best.append(int(np.argmax(free)))
        free &= np.square(points - points[best[-1]]) @ np.ones(3) > _APART_MM**2
    return order[best]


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
def _even_pixels(depth: np.ndarray, pixels_at_1_mm: float, pixels: np.ndarray) -> int:
    """Write down pixels that lie a fixed distance apart on the surface, near or far; return their number."""
    least, count = max(int(pixels_at_1_mm / FARTHEST_MM), 1), 0
    for row in range(depth.shape[0] // least):
        for column in range(depth.shape[1] // least):
            z = depth[row * least, column * least]
            if 100 < z < FARTHEST_MM:
                stride = max(int(pixels_at_1_mm / (z * least) + 0.5), 1)
                if row % stride == 0 and column % stride == 0:
                    pixels[count, 0], pixels[count, 1] = column * least, row * least
                    count += 1
    return count


@loop
def _sample(
    depth: np.ndarray,
    focal: np.ndarray,
    pixels: np.ndarray,
    points: np.ndarray,
    axes: np.ndarray,
    offsets: np.ndarray,
    relief: np.ndarray,
) -> None:
    for n in range(len(points)):
        x, y, z, stretch = points[n, 0], points[n, 1], points[n, 2], 1 / axes[n, 2, 2]
        # What a millimetre to the right, and one down, does to the column, the row and the depth.
        zu, zv = axes[n, 0, 2], axes[n, 1, 2]
        cu, cv = focal[0] / z * (axes[n, 0, 0] - x / z * zu), focal[0] / z * (axes[n, 1, 0] - x / z * zv)
        ru, rv = focal[1] / z * (axes[n, 0, 1] - y / z * zu), focal[1] / z * (axes[n, 1, 1] - y / z * zv)
        first_column, first_row = pixels[n, 0] + 0.5, pixels[n, 1] + 0.5
        for p in range(len(offsets)):
            u, v = offsets[p, 0], offsets[p, 1]
            column, row, measured = first_column + cu * u + cv * v, first_row + ru * u + rv * v, 0.0
            if 0 <= row < depth.shape[0] and 0 <= column < depth.shape[1]:
                measured = depth[np.uint32(row), np.uint32(column)]
            behind = (measured - z - zu * u - zv * v) * stretch if measured > 0 else _FAR_MM
            relief[n, p] = min(max(behind, _NEAR_MM), _FAR_MM)

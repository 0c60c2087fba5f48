"""A tracked person's dense surface: the mean of their range images, to which new frames are aligned."""

from typing import NamedTuple

import cv2
import numpy as np

from face3d.align.point_to_plane import add_match, take_step
from face3d.core.jit import kernel, loop
from face3d.core.transform import apply, scale_of
from face3d.render.height_map import Surface
from face3d.render.raster import moved, to_screen
from face3d.render.splat import splat_means
from face3d.render.window import CLIP_MM, Window

#: The window of a track's range images.
TRACKED = Window(72, 56, 2.5, 76.0)

# A height that disagrees takes over after so many frames at most.
_MOST_FRAMES = 30.0
# Frames count by the inverse of their noise's variance, which grows about by this power of the distance.
_NOISE_POWER = 3
_STEPS, _ALIGNED_POINTS = 10, 700


def _rigidity() -> np.ndarray:
    """Return how much each pixel counts in a pose: the forehead, nose and cheekbones most."""
    x, y = np.abs(TRACKED.xy[..., 0]), TRACKED.xy[..., 1]
    weights = np.where(y < np.minimum(-14 + 0.5 * x, 5), 0.08, 1.0)
    return (weights * (x < 60) * (y < 68) * (y > -75)).astype(np.float32)


_RIGIDITY = _rigidity()


class Alignment(NamedTuple):
    """A (4, 4) similarity to the map, the mean gap that is left, and the area that matched, in mm²."""

    camera_to_map: np.ndarray
    gap_mm: float
    area: float


def range_image(surface: Surface, camera_to_map: np.ndarray) -> np.ndarray:
    """Return a frame's float32 heights on `TRACKED`, NaN where it has none."""
    screen = to_screen(surface.scan.vertices, TRACKED.head_to_screen @ camera_to_map)
    radius = min(max(1.4 * surface.spacing * scale_of(camera_to_map) / TRACKED.step_mm, 1.0), 4.0)
    return splat_means(screen, *TRACKED.shape, radius, 4 * radius * TRACKED.step_mm, *CLIP_MM)


class FusedMap:
    """The mean of range images on `TRACKED`. It forgets none, or the map would drift as the head turns.

    Attributes
    ----------
    height : (rows, columns) float32 array
        NaN where no surface was seen.
    """

    def __init__(self, height: np.ndarray) -> None:
        self.height, self._frames = height.copy(), np.isfinite(height).astype(np.float32)
        self._weights, self._first_mm = self._frames.copy(), 0.0

    def add(self, height: np.ndarray, distance_mm: float) -> None:
        """Average a range image in. What disagrees, as a passing hand does, has to persist to be believed."""
        self._first_mm = self._first_mm or distance_mm
        _add(height, (self._first_mm / distance_mm) ** _NOISE_POWER, self.height, self._weights, self._frames)

    def align(self, surface: Surface, start: np.ndarray) -> Alignment:
        """Lay a frame's points on the map by point-to-plane ICP, from a (4, 4) start; its scale stays."""
        return self._aligned(surface.scan.vertices, start, surface.spacing * scale_of(start))

    def difference_mm(self, other: "FusedMap") -> float:
        """Return the median gap between two aligned surfaces' rigid parts; NaN if they share little."""
        theirs = np.dstack([TRACKED.xy, other.height])[np.isfinite(other.height)]
        pose = self._aligned(theirs, np.eye(4), TRACKED.step_mm).camera_to_map
        screen = to_screen(theirs, TRACKED.head_to_screen @ pose)
        gaps = splat_means(screen, *TRACKED.shape, 1.2, 12.0, *CLIP_MM) - self.height
        slope = np.hypot(*np.gradient(self.height, TRACKED.step_mm))
        shared = np.isfinite(gaps + slope) & (_RIGIDITY == 1) & (slope < 2)
        if shared.sum() * TRACKED.step_mm**2 < 1500:
            return np.nan
        gaps = np.where(shared, np.clip(gaps / np.hypot(1, slope), -8, 8), 0).astype(np.float32)
        smooth = cv2.blur(gaps, (3, 3))[shared] / cv2.blur(shared.astype(np.float32), (3, 3))[shared]
        return float(np.median(np.abs(smooth)))

    def moved(self, old_to_new: np.ndarray) -> "FusedMap":
        """Return the surface in another frame, a (4, 4) similarity away."""
        points = apply(old_to_new, np.dstack([TRACKED.xy, self.height])[np.isfinite(self.height)])
        screen = to_screen(points, TRACKED.head_to_screen)
        return FusedMap(splat_means(screen, *TRACKED.shape, 1.0, 12.0, *CLIP_MM))

    def _aligned(self, points: np.ndarray, start: np.ndarray, spacing_mm: float) -> Alignment:
        pose = start.copy()
        gap, count = _refine(points, pose, self.height, _RIGIDITY, TRACKED.head_to_screen)
        return Alignment(pose, gap, count * spacing_mm**2)


@loop
def _add(
    height: np.ndarray, weight: float, mean: np.ndarray, weights: np.ndarray, frames: np.ndarray
) -> None:
    for row in range(height.shape[0]):
        for column in range(height.shape[1]):
            z, count = height[row, column], frames[row, column]
            if abs(z - mean[row, column]) < 5:
                frames[row, column] = min(count + 1, _MOST_FRAMES)
                weights[row, column] += weight
                mean[row, column] += (z - mean[row, column]) * weight / weights[row, column]
            elif z == z and count > 1:
                frames[row, column] = count - 1
            elif z == z:
                mean[row, column], weights[row, column], frames[row, column] = z, weight, 1


@kernel
def _refine(
    points: np.ndarray, pose: np.ndarray, height: np.ndarray, rigidity: np.ndarray, to_screen: np.ndarray
) -> tuple[float, float]:
    """Move `pose` in place. Return the mean gap, and the number of points that matched."""
    system, near, count = np.empty((7, 8)), np.empty(len(points), np.int64), 0
    for n in range(len(points)):
        x, y, z = moved(pose, points[n, 0], points[n, 1], points[n, 2])
        if abs(x) < 64 and -60 < y < 72 and z > -110:
            near[count], count = n, count + 1
    stride, gaps, total, matches, settled = count // _ALIGNED_POINTS + 1, 0.0, 0.0, 0, False
    for step in range(_STEPS):
        system[:], gaps, total, matches = 0.0, 0.0, 1e-9, 0
        reach = max(6.0 * 0.5**step, 1.5)
        for n in near[:count:stride]:
            x, y, z = moved(pose, points[n, 0], points[n, 1], points[n, 2])
            u, v = x * to_screen[0, 0] + to_screen[0, 3], y * to_screen[1, 1] + to_screen[1, 3]
            if not (0 <= u < height.shape[1] - 1 and 0 <= v < height.shape[0] - 1):
                continue
            column, row = int(u), int(v)
            u, v = u - column, v - row
            a, b = height[row, column], height[row, column + 1]
            c, d = height[row + 1, column], height[row + 1, column + 1]
            right, down = (b - a) * (1 - v) + (d - c) * v, (c - a) * (1 - u) + (d - b) * u
            nx, ny = -right * to_screen[0, 0], -down * to_screen[1, 1]
            nz = 1 / np.sqrt(1 + nx * nx + ny * ny)
            above, weight = a + (b - a) * u + down * v - z, rigidity[row, column]
            if abs(above) < 25 and weight > 0:  # false on a hole
                gaps, total, matches = gaps + weight * min(abs(above * nz), 6.0), total + weight, matches + 1
                weight /= 1 + (above * nz / reach) ** 2
                add_match(system, (x, y, z), (nx * nz, ny * nz, nz), 0.0, above * nz, weight)
        take_step(pose, system, total / 60)
        turn = abs(system[0, 7]) + abs(system[1, 7]) + abs(system[2, 7])
        settled = 40 * turn + abs(system[3, 7]) + abs(system[4, 7]) + abs(system[5, 7]) < 0.2
        if settled and step > 1:
            break
    return gaps / total, float(matches * stride)

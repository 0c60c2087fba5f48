"""Spin images (Johnson and Hebert, 1999)."""

import numpy as np

from face3d.core.cells import Cells, gather, room_to_gather, sort_into_cells
from face3d.core.jit import loop
from face3d.core.scan import Scan
from face3d.preprocess.resample import resample
from face3d.preprocess.surfaces import checked_length, range_points

BINS = (8, 12)


def spin_images(
    surface: Scan | np.ndarray, at: np.ndarray, axes: np.ndarray, radius: float, *, pixel_size: float = 1.0
) -> np.ndarray:
    """Count the surface around some points by distance from an axis and height along it.

    Parameters
    ----------
    surface : Scan or (H, W) range image
    at, axes : (M, 3) arrays
        The points, and a unit axis for each, such as its normal.
    radius : float
        In the surface's unit.
    pixel_size : float
        A range image's, in the unit of its heights. Its x runs right and its y up.

    Returns
    -------
    (M, 8, 12) float32 array
        Counts of samples a sixteenth of `radius` apart. Rows run from the axis out to `radius`; columns
        run from `radius` below the point to half of it above.
    """
    scan = surface if isinstance(surface, Scan) else Scan(range_points(surface, pixel_size).reshape(-1, 3))
    samples = resample(scan, checked_length(radius, "radius") / 16)
    at, axes = (np.array(rows, float).reshape(-1, 3) for rows in (at, axes))
    return spin_images_of_samples(samples, at, axes[:, None].copy(), radius)[:, 0]


def spin_images_of_samples(
    samples: np.ndarray, at: np.ndarray, axes: np.ndarray, radius: float
) -> np.ndarray:
    """Return the (M, A, 8, 12) spin images of (N, 3) even samples, with (M, A, 3) axes for each point."""
    cells, images = sort_into_cells(samples, radius), np.zeros((*axes.shape[:2], *BINS), np.float32)
    _spin(cells, at, axes, room_to_gather(cells), images)
    return images


@loop
def _spin(cells: Cells, at: np.ndarray, axes: np.ndarray, offsets: np.ndarray, images: np.ndarray) -> None:
    rings, levels = BINS
    per_length = rings / cells[3]
    for m in range(len(at)):
        for n in range(gather(cells, at, m, offsets)):
            x, y, z = offsets[0, n] * per_length, offsets[1, n] * per_length, offsets[2, n] * per_length
            for a in range(axes.shape[1]):
                height = x * axes[m, a, 0] + y * axes[m, a, 1] + z * axes[m, a, 2]
                ring, level = np.sqrt(abs(x * x + y * y + z * z - height * height)), height + rings
                if ring < rings and 0 <= level < levels:
                    images[m, a, np.uint32(ring), np.uint32(level)] += 1

"""Traits that are added to a finished frontal range image, given the face's (K, 3) points."""

import cv2
import numpy as np

from face3d.core.names import INDEX, MODEL_POINTS
from face3d.core.schemes import IBUG68
from face3d.render.window import Window

# What a flat face has more or less of: the point, the bump's shift from it, its widths, its greatest height.
_BUMPS = [
    ("endocanthion_r", (-8, 2), (14, 12), 9),
    ("endocanthion_l", (8, 2), (14, 12), 9),
    ("exocanthion_r", (4, -26), (18, 18), 5),
    ("exocanthion_l", (-4, -26), (18, 18), 5),
    ("sellion", (0, -8), (7, 15), -7),
    ("pronasale", (0, 1), (10, 13), -7),
    ("stomion", (0, 4), (22, 14), 4),
]
_ROWS = [INDEX[name] for name, *_ in _BUMPS]
_SHIFTS, _WIDTHS, _HEIGHTS = (np.array(column, float) for column in list(zip(*_BUMPS, strict=True))[1:])
_SAME_ON_BOTH_SIDES = [0, 0, 1, 1, 2, 3, 4]
_EYES, _LIPS, _BROWS = (
    [MODEL_POINTS.rows_of(IBUG68[first:end]) for first, end in spans]
    for spans in (((36, 42), (42, 48)), ((60, 68),), ((17, 22), (22, 27)))
)


def flattened(
    height: np.ndarray, points: np.ndarray, window: Window, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Fill the orbits and lower the nose, as on many East Asian faces, of which the head model has few."""
    sizes = _HEIGHTS * rng.uniform(0.3, 1) * rng.uniform(0.2, 1, 5)[_SAME_ON_BOTH_SIDES]
    centres = points[_ROWS, :2] + _SHIFTS

    def bells(places: np.ndarray, axis: int) -> np.ndarray:
        return np.exp(-0.5 * np.minimum(((places[:, None] - centres[:, axis]) / _WIDTHS[:, axis]) ** 2, 40))

    rise = (bells(points[:, 0], 0) * bells(points[:, 1], 1)) @ sizes
    level = np.average(rise, weights=MODEL_POINTS.pose_weights)  # aligning the face takes this out again
    field = (bells(window.xy[:, 0, 1], 1) * sizes) @ bells(window.xy[0, :, 0], 0).T
    return height + np.asarray(field - level, np.float32), points + np.outer(rise - level, (0, 0, 1))


def with_sunken_openings(
    height: np.ndarray, points: np.ndarray, window: Window, rng: np.random.Generator
) -> np.ndarray:
    """Sink the eyes and the lips' line, where a sensor's light enters or is trapped, and raise the brows."""
    pixels = np.round(16 * window.pixels(points)).astype(np.int32)
    change = np.zeros(height.shape, np.float32)
    for lines, bounds in ((_EYES, (-5, 1)), (_LIPS, (-4, 0)), (_BROWS, (0, 3))):
        mask, outlines = np.zeros(height.shape, np.uint8), [pixels[rows] for rows in lines]
        if lines is not _BROWS and rng.random() < 0.6:
            cv2.fillPoly(mask, outlines, 255, cv2.LINE_AA, 4)
        cv2.polylines(mask, outlines, lines is not _BROWS, 255, 1 + (lines is _BROWS), cv2.LINE_AA, 4)
        change += mask * np.float32(rng.uniform(*bounds) / 255)
    return height + cv2.GaussianBlur(change, (0, 0), rng.uniform(1.5, 2.8) / window.step_mm)

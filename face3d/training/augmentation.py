"""Changes to a stored map and its points, which several networks' batches share."""

import cv2
import numpy as np

from face3d.render.window import Window

_PLANE = np.ix_([0, 1, 3], [0, 1, 3])


def draw_placing(rng: np.random.Generator, strain: float, mm: float) -> np.ndarray:
    """Draw a (3, 3) affine map of a window's x-y plane."""
    placing = np.eye(3)
    placing[:2] += rng.normal(0, (strain, strain, mm), (2, 3))
    return placing


def placed(
    image: np.ndarray, points: np.ndarray, placing: np.ndarray, source: Window, target: Window
) -> tuple[np.ndarray, np.ndarray]:
    """Move an image and its (K, 2 or 3) points by a (3, 3) affine map, from one window to another."""
    pixels = target.head_to_screen[_PLANE] @ placing @ np.linalg.inv(source.head_to_screen[_PLANE])
    points = np.c_[points[:, :2] @ placing[:2, :2].T + placing[:2, 2], points[:, 2:]]
    return cv2.warpAffine(image, pixels[:2], target.shape[::-1], borderMode=cv2.BORDER_REPLICATE), points


def tilted(
    height: np.ndarray,
    points: np.ndarray,
    window: Window,
    rng: np.random.Generator,
    slope: float,
    mm: float,
    relief: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """Deepen a range image and its (K, 3) points by `relief`; tilt and lift them with these spreads."""
    tilt, lift = rng.normal(0, slope, 2), rng.normal(0, mm)
    points = np.c_[points[:, :2], relief * points[:, 2] + points[:, :2] @ tilt + lift]
    return np.float32(relief) * height + np.float32(window.xy @ tilt + lift), points

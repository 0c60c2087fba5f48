"""Values on a face's surface as an image from the front, whichever way it was turned."""

import cv2
import numpy as np

from face3d.render.window import Window

_FRONT = Window(90, 80, 2.0, 75.0)
_DEEPEST_MM = -80.0
_PATCH_MM = 4.0 * (np.indices((7, 7)).reshape(2, -1).T - 3)


def front_image(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Spread the (N,) values of (N, 3) points in the head's frame over an image, which is zero elsewhere."""
    pixels, totals = _FRONT.pixels(points).round().astype(int), np.zeros((*_FRONT.shape, 2))
    shown = ((pixels >= 0) & (pixels < _FRONT.shape[::-1])).all(axis=1) & (points[:, 2] > _DEEPEST_MM)
    np.add.at(totals, tuple(pixels[shown].T[::-1]), np.c_[values, np.ones(len(values))][shown])
    blurred = cv2.GaussianBlur(totals, (0, 0), 0.8)
    return blurred[..., 0] / (blurred[..., 1] + 0.02)


def front_patches(image: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return (M, 49) patches of a `front_image` around (M, 3) places, those on the right mirrored."""
    from scipy.ndimage import map_coordinates

    outward = np.c_[np.where(at[:, 0] < 0, -1, 1), np.ones(len(at))]
    pixels = _FRONT.pixels(at[:, None, :2] + outward[:, None] * _PATCH_MM)
    return map_coordinates(image, [pixels[..., 1], pixels[..., 0]], np.float32, order=1)

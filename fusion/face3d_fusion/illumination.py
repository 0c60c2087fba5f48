"""Illumination compensation."""

import cv2
import numpy as np

_SHADING_PIXELS = 8


def compensate(image: np.ndarray) -> np.ndarray:
    """Remove exposure, colour cast, skin tone and slow shading from an image of a face.

    Parameters
    ----------
    image : (H, W, 3) float32 array
        RGB on any scale, about 1.5 mm a pixel; NaN off the face.

    Returns
    -------
    (4, H, W) float32 array
        Presence; brightness against the surroundings; its fine detail; and redness against the surroundings.
    """
    present = np.isfinite(image[..., 0]).astype(np.float32)
    area = max(float(present.sum()), 1.0)
    image = np.fmax(image, 0)
    # The floor keeps noise in the shadows from passing for contrast.
    red, green, blue = cv2.split(cv2.log(image + (0.05 * float(image.sum()) / area + 1e-9)))
    layers = cv2.merge([(red + green + blue) * (present / 3), (red - green) * present, present])
    small = cv2.resize(layers, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
    wide = cv2.resize(cv2.GaussianBlur(small, (0, 0), _SHADING_PIXELS / 4), present.shape[::-1])
    narrow = cv2.GaussianBlur(layers, (7, 7), 1.5)

    def against(around: np.ndarray, layer: int, least_contrast: float) -> np.ndarray:
        detail = (layers[..., layer] - around[..., layer] / (around[..., 2] + 1e-6)) * present
        return np.clip(detail / (1.5 * float(np.abs(detail).sum()) / area + least_contrast), -4, 4)

    return np.array([present, against(wide, 0, 0.02), against(narrow, 0, 0.015), against(wide, 1, 0.02)])

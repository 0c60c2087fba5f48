"""Telling skin from eyes, brows and lips by colour."""

import cv2
import numpy as np

from face3d.methods.experts.images import blurred

_LIGHT_PIXELS = 10.0
_LEAST_DEVIATION = np.array([0.04, 0.012, 0.012], np.float32)  # of log luma, and of chroma over luma
_PLAINLY_NOT_SKIN = 3.0  # deviations


def not_skin(color: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Return how unlike this face's skin each pixel is in YCbCr, from 0 to 1; 0 off the (H, W) `face` mask.

    Most of a face is skin, so the median and the spread of its own pixels are the skin's model.
    """
    face = face & np.isfinite(color[..., 0])
    if not face.any():
        return np.zeros(face.shape, np.float32)
    luma, red, blue = cv2.split(cv2.cvtColor(np.fmax(color, 0), cv2.COLOR_RGB2YCrCb))
    luma = np.where(face, luma + 0.1 * np.median(luma[face]) + 1e-3, np.float32(np.nan))
    # Shading scales all three, and changes slowly.
    layers = np.log(luma), (blue - 0.5) / luma, (red - 0.5) / luma
    offsets = np.column_stack([(layer - blurred(layer, _LIGHT_PIXELS))[face] for layer in layers])
    offsets -= np.median(offsets, axis=0)
    squared = ((offsets / (1.5 * np.median(np.abs(offsets), axis=0) + _LEAST_DEVIATION)) ** 2).sum(axis=1)
    unlike = np.zeros(face.shape, np.float32)
    unlike[face] = squared / (squared + _PLAINLY_NOT_SKIN**2)
    return unlike

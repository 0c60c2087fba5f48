"""A view as the two images that local experts read."""

from collections.abc import Sequence

import cv2
import numpy as np
from face3d_fusion import compensate

from face3d.methods.store import Arrays
from face3d.methods.views import ALIGNED, Sample, View

#: The layers of an image.
BRIGHTNESS, RELIEF, BOTH = (0,), (1,), (0, 1)

_FORM_PIXELS = 4.0  # what is broader than this is the face's form, and no detail
_DETAIL_MM = 2.0


def color_seen(samples: Sequence[Sample]) -> Arrays:
    """Return a model's note of whether it has learnt from any colour."""
    return {"color_seen": np.array(any(sample.view.color is not None for sample in samples))}


def has_color(view: View, model: Arrays) -> bool:
    """Tell whether a view has colour, and the model has learnt to read it."""
    return view.color is not None and bool(model["color_seen"])


def image_of(view: View, model: Arrays) -> np.ndarray:
    """Return the `layers_of` a view, as a model has learnt to read them."""
    return layers_of(view.color if has_color(view, model) else None, view.relief.height)


def lifted(view: View, pixels: np.ndarray) -> np.ndarray:
    """Return the (K, 3) points of a view's range image at (K, 2) columns and rows."""
    return view.lifted(places_of(pixels))


def places_of(pixels: np.ndarray) -> np.ndarray:
    """Return the x and y, in the view's millimetres, of (..., 2) columns and rows."""
    return ALIGNED.xy[0, 0] + pixels * (ALIGNED.step_mm, -ALIGNED.step_mm)


def at_level(image: np.ndarray, step: float) -> np.ndarray:
    """Return a (layers, H, W) image as (H, W, layers), blurred for samples `step` pixels apart."""
    return np.dstack([cv2.GaussianBlur(layer, (0, 0), step / 2) for layer in image])


def blurred(image: np.ndarray, pixels: float) -> np.ndarray:
    """Return a Gaussian blur of an (H, W) image that leaves out NaN, and spreads a little into it."""
    present = np.isfinite(image)
    total, weight = (
        cv2.GaussianBlur(layer, (0, 0), pixels)
        for layer in (np.where(present, image, np.float32(0)), present.astype(np.float32))
    )
    return total / np.where(weight > 1e-3, weight, np.float32(np.nan))


def layers_of(color: np.ndarray | None, height: np.ndarray) -> np.ndarray:
    """Return the (2, rows, columns) brightness and relief, each against its surroundings; 0 off the face.

    Without colour, the brightness is that of the `shaded` relief.
    """
    detail = height - blurred(height, _FORM_PIXELS)
    relief = np.where(np.isfinite(detail), 3 * detail / (np.abs(detail) + _DETAIL_MM), np.float32(0))
    return np.array([compensate(shaded(height) if color is None else color)[1], relief], np.float32)


def shaded(height: np.ndarray) -> np.ndarray:
    """Return the (rows, columns, 3) grey colour of a range image under a lamp at the viewer."""
    down, right = np.gradient(height, ALIGNED.step_mm)
    return np.dstack([255 / np.sqrt(1 + down * down + right * right)] * 3)

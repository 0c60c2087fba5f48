"""Guesses at how a face is turned, and images of it turned back."""

import cv2
import numpy as np

from face3d.core.grid import mesh_of_grid
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose
from face3d.methods.views import Sample, view_of
from face3d.render.height_map import Surface
from face3d.render.window import Window

#: The middle of the face box, in the view.
BOX_CENTRE = np.array([0.0, 0.0, -60.0])

_FRONT = Window(90, 80, 2.0, 75.0)
_DEEPEST_MM = -80.0
_PATCH_MM = 4.0 * (np.indices((7, 7)).reshape(2, -1).T - 3)


def facing(yaw_degrees: float, origin: np.ndarray) -> np.ndarray:
    """Return the (4, 4) motion that takes a (3,) origin to zero and undoes a face's turn towards +x."""
    cos, sin = np.cos(np.radians(yaw_degrees)), np.sin(np.radians(yaw_degrees))
    rotation = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]])
    return compose(rotation, -rotation @ origin)


def turned(sample: Sample, rng: np.random.Generator) -> Sample:
    """Render a training view again, tilted, and half the time from as far round as its profile."""
    from scipy.spatial.transform import Rotation

    view, yaw = sample.view, rng.uniform(-90, 90) * rng.integers(2)
    rotation = Rotation.from_euler("yx", (yaw, rng.normal(0, 10)), degrees=True).as_matrix()
    motion, window = compose(rotation, BOX_CENTRE - rotation @ BOX_CENTRE), view.relief.window
    colors = None if view.color is None else np.nan_to_num(view.color).reshape(-1, 3).astype(np.uint8)
    surface = Surface(Scan(*mesh_of_grid(view.relief.points, 2 * window.step_mm), colors=colors))
    return Sample(view_of(surface, motion, window, texture=True), apply(motion, sample.points))


def front_image(points: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Spread the (N,) values of (N, 3) points in the head's frame over an image, which is zero elsewhere."""
    pixels, totals = _FRONT.pixels(points).round().astype(int), np.zeros((*_FRONT.shape, 2))
    shown = ((pixels >= 0) & (pixels < _FRONT.shape[::-1])).all(axis=1) & (points[:, 2] > _DEEPEST_MM)
    np.add.at(totals, tuple(pixels[shown].T[::-1]), np.c_[values, np.ones(len(values))][shown])
    blurred = cv2.GaussianBlur(totals, (0, 0), 0.8)
    return blurred[..., 0] / (blurred[..., 1] + 0.02)


def patches(image: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return (M, 49) patches of a `front_image` around (M, 3) places, those on the right mirrored."""
    from scipy.ndimage import map_coordinates

    outward = np.c_[np.where(at[:, 0] < 0, -1, 1), np.ones(len(at))]
    pixels = _FRONT.pixels(at[:, None, :2] + outward[:, None] * _PATCH_MM)
    return map_coordinates(image, [pixels[..., 1], pixels[..., 0]], np.float32, order=1)

"""What local experts learn from: views as images, mirrored and varied, with their landmarks."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from face3d.core.names import MIRROR_ORDER
from face3d.methods.experts.images import blurred, layers_of, shaded
from face3d.methods.views import ALIGNED, Sample, View, columns

_COLORLESS_SHARE, _DEPTH_CAMERA_SHARE = 0.15, 0.15
_MOST_REPEATS = 8


class Lessons(NamedTuple):
    """(N, 2, rows, columns) images, with the (N, K, 2) columns and rows of their landmarks."""

    images: np.ndarray
    shapes: np.ndarray


def lessons_from(
    samples: Sequence[Sample], names: Sequence[str], count: int, rng: np.random.Generator
) -> Lessons:
    """Draw up to `count` lessons: half mirrored, some without colour, some as from a depth camera."""
    count = min(count, _MOST_REPEATS * len(samples))
    images, shapes = np.empty((count, 2, *ALIGNED.shape), np.float32), np.empty((count, len(names), 2))
    for lesson, number in enumerate(np.resize(rng.permutation(len(samples)), count).tolist()):
        view, points = samples[number]
        image = _varied_image(view, rng)
        if (number + lesson // len(samples)) % 2:
            image, points = image[..., ::-1], points[MIRROR_ORDER] * (-1, 1, 1)
        images[lesson], shapes[lesson] = image, ALIGNED.pixels(points[columns(names)])
    return Lessons(images, shapes)


def _varied_image(view: View, rng: np.random.Generator) -> np.ndarray:
    height, color = view.relief.height, None if rng.random() < _COLORLESS_SHARE else view.color
    if rng.random() < _DEPTH_CAMERA_SHARE:
        if color is not None:  # Infrared: the lamp is at the lens, and pigment hardly shows.
            grey = np.sqrt(np.maximum(color[..., 0], 0)) * shaded(height)[..., 0]
            color = np.dstack([blurred(grey, rng.uniform(0.6, 1.6))] * 3)
        noise = rng.standard_normal(height.shape, np.float32) * np.float32(rng.uniform(0, 2.5))
        height = blurred(height + noise, rng.uniform(1, 2.2))
    return layers_of(color, height)

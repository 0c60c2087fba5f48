"""Regularised landmark mean-shift (Saragih, Lucey and Cohn, 2011)."""

from collections.abc import Sequence

import numpy as np

from face3d.methods.experts.responses import Response
from face3d.methods.solvers.shape_model import likeliest_shape
from face3d.methods.store import Arrays

_KERNELS_PIXELS, _STEPS = (10.0, 6.0, 4.0, 2.5, 1.5), 3
_TRUST = 0.25


def mean_shift(responses: Sequence[Response], shape_model: Arrays) -> np.ndarray:
    """Return the (K, 2) shape that the responses support, starting from the mean.

    Each point moves to the mean of its response under a kernel, and the shape model takes the likeliest
    shape near those places. The kernel narrows, so that distant peaks count only at first.
    """
    shape = shape_model["mean"]
    for kernel in np.repeat(_KERNELS_PIXELS, _STEPS):
        shifted = np.array([one.near(at, kernel)[0] for one, at in zip(responses, shape, strict=True)])
        shape = likeliest_shape(shape_model, shifted, _TRUST * kernel**2)
    return shape

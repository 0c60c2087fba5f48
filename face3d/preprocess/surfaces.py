"""Checks and conversions for the stages that take a scan or a range image."""

import numpy as np

from face3d.core.errors import InputError


def checked_length(length: float, label: str) -> float:
    """Return a length that is positive and finite."""
    if not 0 < length < np.inf:
        raise InputError(f"Expected {label} as a positive length in the surface's unit, received {length}.")
    return float(length)


def checked_range_image(image: np.ndarray) -> np.ndarray:
    """Return an (H, W) float32 copy of a range image."""
    if (
        not isinstance(image, np.ndarray)
        or image.ndim != 2
        or min(image.shape) < 4
        or image.dtype.kind not in "fiu"
    ):
        received = (
            f"shape {image.shape} of {image.dtype}" if isinstance(image, np.ndarray) else type(image).__name__
        )
        raise InputError(
            f"Expected a Scan or an (H, W) range image, received {received}. "
            "Make a Scan of a file, mesh or cloud with face3d.io.scans.as_scan."
        )
    return np.array(image, np.float32, order="C")


def range_points(image: np.ndarray, pixel_size: float) -> np.ndarray:
    """Return a range image's (H, W, 3) points: x right and y up from the first pixel, z the height."""
    rows, columns = np.indices(checked_range_image(image).shape) * checked_length(pixel_size, "pixel_size")
    return np.dstack([columns, -rows, image])

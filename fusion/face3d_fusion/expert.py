"""The texture expert."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from face3d_fusion.illumination import compensate

# The outline of a plain colour can look like a face.
_LEAST_CONTRAST = 0.5


class Guess(NamedTuple):
    """Where one source puts K points on the face map.

    Attributes
    ----------
    xy : (K, 2) array
        Millimetres.
    variance : (K,) array
        Along each axis; infinite for a point that the source says nothing about.
    """

    xy: np.ndarray
    variance: np.ndarray


def read_texture(image: np.ndarray, network: Callable[[np.ndarray], list[np.ndarray]]) -> Guess | None:
    """Place points on a face map's (H, W, 3) colours, NaN off the face. None if they do not show a face."""
    channels = compensate(image)
    output, (log_odds, _) = network(channels)
    if not (log_odds > 0 and np.abs(channels[1]).max() > _LEAST_CONTRAST):
        return None
    mean_distance = output[:, 2].astype(float)
    return Guess(output[:, :2].astype(float), mean_distance**2 * 2 / np.pi)

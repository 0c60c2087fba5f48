"""The texture expert."""

from collections.abc import Callable

import numpy as np

from face3d_fusion.estimate import Estimate
from face3d_fusion.illumination import compensate

# The outline of a plain colour can look like a face.
_LEAST_CONTRAST = 0.5


def read_texture(
    image: np.ndarray, network: Callable[[np.ndarray], list[np.ndarray]], names: tuple[str, ...]
) -> Estimate | None:
    """Place points on a face map's (H, W, 3) colours, NaN off the face. None if they do not show a face."""
    channels = compensate(image)
    output, (log_odds, _) = network(channels)
    return texture_answer(channels, output, log_odds, names)


def texture_answer(
    channels: np.ndarray, output: np.ndarray, log_odds: float, names: tuple[str, ...]
) -> Estimate | None:
    """Return a network's (K, 3) x, y and expected error, unless it or its `channels` show no face."""
    if not (log_odds > 0 and np.abs(channels[1]).max() > _LEAST_CONTRAST):
        return None
    mean_distance = output[:, 2].astype(float)
    return Estimate.frontal(names, output[:, :2].astype(float), mean_distance**2 * 2 / np.pi)

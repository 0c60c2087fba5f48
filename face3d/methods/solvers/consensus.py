"""A shape model without parameters: the labelled shapes that best fit the responses."""

from collections.abc import Sequence

import numpy as np

from face3d.methods.experts.responses import Response

_TRIALS, _PEAKS, _KEPT = 10_000, 2, 50
_EXEMPLAR_PIXELS = 1.5  # how far a face's point lies from that of a well-fitting exemplar
_LEAST_LOG_ODDS = -5.0  # a hidden point does not rule an exemplar out


def consensus(responses: Sequence[Response], exemplars: np.ndarray) -> np.ndarray:
    """Return the (K, 2) places on which the responses and the best of (N, K, 2) exemplars agree."""
    points = []
    for response, places in zip(responses, _best_exemplars(responses, exemplars).swapaxes(0, 1), strict=True):
        across, down = response.windows(places, _EXEMPLAR_PIXELS)
        posterior = np.log((down.T @ across + 1e-30) * response.probability / len(places))
        agreed = Response(posterior.astype(np.float32), response.corner)
        points.append(agreed.near(agreed.peaks(1)[0], _EXEMPLAR_PIXELS)[0])
    return np.array(points)


def _best_exemplars(responses: Sequence[Response], exemplars: np.ndarray) -> np.ndarray:
    """RANSAC: lay a random exemplar on peaks of two random points, and score it at all points."""
    rng, trials = np.random.default_rng(0), np.arange(_TRIALS)
    peaks = np.array([response.peaks(_PEAKS) for response in responses]) @ (1, 1j)
    drawn = (exemplars.astype(float) @ (1, 1j))[rng.integers(len(exemplars), size=_TRIALS)]
    first = rng.integers(len(responses), size=_TRIALS)
    second = (first + rng.integers(1, len(responses), _TRIALS)) % len(responses)
    start, end = (peaks[point, rng.integers(_PEAKS, size=_TRIALS)] for point in (first, second))
    drawn -= drawn[trials, first, None]
    similarity = (end - start) / (drawn[trials, second] + 1e-9)
    laid = (start[:, None] + similarity[:, None] * drawn).view(float).reshape(_TRIALS, -1, 2)
    scores = sum(
        -np.logaddexp(0, -np.maximum(response.at(laid[:, k]), _LEAST_LOG_ODDS))
        for k, response in enumerate(responses)
    )
    return laid[np.argsort(-scores)[:_KEPT]]

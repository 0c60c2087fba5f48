"""The high places of a score over a surface's points."""

from typing import NamedTuple

import numpy as np


class Candidates(NamedTuple):
    """(C, 3) places where a landmark may be, and their (C,) scores, which add up as log odds do."""

    points: np.ndarray
    scores: np.ndarray


def peaks(points: np.ndarray, scores: np.ndarray, count: int, apart: float) -> np.ndarray:
    """Return the indices of the best `count` of (N, 3) points, each `apart` from all better ones chosen."""
    chosen: list[int] = []
    left = np.flatnonzero(np.isfinite(scores))
    if len(left) > (most := 250 * count):  # enough to hold the peaks, with their slopes
        left = left[np.argpartition(-scores[left], most)[:most]]
    left = left[np.argsort(-scores[left])]
    while len(left) and len(chosen) < count:
        chosen.append(left[0])
        left = left[np.linalg.norm(points[left] - points[left[0]], axis=1) > apart]
    return np.array(chosen, int)


def summit(
    points: np.ndarray, log_odds: np.ndarray, around: int | None = None, reach: float = 6.0
) -> np.ndarray:
    """Return the (3,) mean of the points within `reach` of the best one, or of `around`, by their odds."""
    centre = points[np.argmax(log_odds) if around is None else around]
    near = np.linalg.norm(points - centre, axis=1) < reach
    return np.average(points[near], axis=0, weights=np.exp(log_odds[near] - log_odds[near].max()))


def candidates(points: np.ndarray, log_odds: np.ndarray, count: int, apart: float = 6.0) -> Candidates:
    """Return up to `count` summits of the (N,) log odds of (N, 3) points, the best first."""
    best = peaks(points, log_odds, count, apart)
    tops = [summit(points, log_odds, index, apart) for index in best]
    return Candidates(np.reshape(tops, (-1, 3)), log_odds[best])

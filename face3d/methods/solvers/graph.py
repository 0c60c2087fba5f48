"""Combinatorial search on a graph whose arcs' lengths and angles are Gaussian."""

from collections.abc import Sequence
from itertools import combinations, repeat

import numpy as np

from face3d.methods.experts.responses import Response
from face3d.methods.solvers.shape_model import likeliest_shape
from face3d.methods.store import Arrays

_CANDIDATES, _LEAST_SUPPORT = 4, 3
# A point's arcs say much the same, so each counts for a part only.
_ARC_WEIGHT = 0.4
# What leaving a point out is worth, in log odds, and the energy that its arcs are then taken to have.
_MISSING_LOG_ODDS, _MISSING_ENERGY = -2.0, 1.5
_SUPPORT_VARIANCE, _LOCAL_PIXELS = 1.0, (5.0, 4.0, 3.0, 2.0)


def train_graph(shapes: np.ndarray) -> Arrays:
    """Learn the length and the angle of the arc between each two of (N, K, 2) points."""
    points = shapes @ (1, 1j)
    arcs = points[:, None, :] - points[:, :, None] + np.eye(points.shape[1])
    usual = np.abs(arcs).mean(axis=0) * np.exp(1j * np.angle(arcs.mean(axis=0)))
    ratios = arcs / usual
    deviations = np.array([np.abs(ratios).std(axis=0), np.angle(ratios).std(axis=0)]) + 0.01
    return {"arcs": usual.astype(np.complex64), "deviations": deviations.astype(np.float32)}


def support_set(responses: Sequence[Response], graph: Arrays) -> np.ndarray:
    """Try every choice of a few peaks for each point, or of none. Return the best (K, 2); NaN for none."""
    peaks = [response.peaks(_CANDIDATES) for response in responses]
    total = np.zeros((_CANDIDATES + 1,) * len(peaks), np.float32)

    def add(values: np.ndarray, *axes: int) -> None:
        total[...] += np.expand_dims(values, [axis for axis in range(total.ndim) if axis not in axes])

    for k, response in enumerate(responses):
        add(np.append(response.at(peaks[k]), _MISSING_LOG_ODDS), k)
    for a, b in combinations(range(len(peaks)), 2):
        ratios = (peaks[b] - peaks[a][:, None]) @ (1, 1j) / graph["arcs"][a, b]
        length, angle = graph["deviations"][:, a, b]
        energy = (((np.abs(ratios) - 1) / length) ** 2 + (np.angle(ratios) / angle) ** 2) / 2
        add(-_ARC_WEIGHT * np.pad(energy, (0, 1), constant_values=_MISSING_ENERGY), a, b)
    support = sum(choice < _CANDIDATES for choice in np.indices(total.shape, sparse=True))
    total[support < _LEAST_SUPPORT] = -np.inf
    best = np.unravel_index(total.argmax(), total.shape)
    return np.array([[*found, (np.nan, np.nan)][choice] for found, choice in zip(peaks, best, strict=True)])


def completed(support: np.ndarray, responses: Sequence[Response], shape_model: Arrays) -> np.ndarray:
    """Predict all K points from the (S, 2) first ones, some NaN, and test each near its predicted place."""
    points = np.full((len(responses), 2), np.nan)
    points[: len(support)] = support
    known = np.isfinite(points[:, 0])
    predicted = likeliest_shape(
        shape_model, np.nan_to_num(points), np.where(known, _SUPPORT_VARIANCE, np.inf)
    )
    for pixels in _LOCAL_PIXELS:
        tested, variance = map(
            np.array, zip(*map(Response.near, responses, predicted, repeat(pixels)), strict=True)
        )
        predicted = likeliest_shape(shape_model, tested, variance + _SUPPORT_VARIANCE)
    return tested

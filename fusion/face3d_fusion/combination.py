"""The one place where estimates are weighed against each other."""

from dataclasses import dataclass, replace

import numpy as np

from face3d_fusion.estimate import Estimate
from face3d_fusion.point_model import PointModel

_LEAST_SEEING_SHARE = 0.3
# A whole-face estimate errs alike at points this near each other.
_ALIKE_MM = 7.0


@dataclass(frozen=True, eq=False)
class Fusion:
    """What all sources say together.

    Attributes
    ----------
    estimate : Estimate
        A point is visible if the sources that saw it have a fair share in it.
    shares : (S, K) array
        How much each source counted in each point; they sum to 1.
    modelled : (K, 3) array
        The points as the point distribution model would have them: as estimated where that is sure, and in
        keeping with the others where it is not.
    """

    estimate: Estimate
    shares: np.ndarray
    modelled: np.ndarray


def fuse(first: Estimate, *others: Estimate | None, model: PointModel | None = None) -> Fusion:
    """Combine estimates, each by its precision. The first names all the points, and others any of them."""
    sources, count = (first, *others), len(first.names)
    if not any(others):
        shares = np.zeros((len(sources), count))
        shares[0] = 1
        return Fusion(first, shares, _modelled(first, model))
    precision, pull = np.zeros((count, 3, 3)), np.zeros((count, 3, 1))
    weights, seeing = np.zeros((2, len(sources), count))
    for number, source in enumerate(sources):
        if source is not None:
            rows, own = first.rows_of(source.names), np.linalg.inv(source.covariance)
            precision[rows] += own
            pull[rows] += own @ (source.points - first.points[rows])[..., None]
            weights[number, rows], seeing[number, rows] = 1 / source.variance, source.visible
    covariance, shares = np.linalg.inv(precision), weights / weights.sum(axis=0)
    points = first.points + (covariance @ pull)[..., 0]
    # The sources' errors are not independent, so together they are no surer than the best of them.
    covariance /= shares.max(axis=0)[:, None, None]
    estimate = Estimate(first.names, points, covariance, (shares * seeing).sum(axis=0) > _LEAST_SEEING_SHARE)
    return Fusion(estimate, shares, _modelled(estimate, model))


def _modelled(estimate: Estimate, model: PointModel | None) -> np.ndarray:
    return estimate.points if model is None else model.fit(estimate.points, estimate.variance).points


def refine(whole: Estimate, local: Estimate | None, model: PointModel | None) -> Fusion:
    """Fuse a whole-face estimate with a closer look at some of its points. Their neighbours move along."""
    if local is None:
        return fuse(whole, None, model=model)
    rows = whole.rows_of(local.names)
    gaps = (local.points - whole.points[rows])[..., None]
    misfit = gaps.swapaxes(1, 2) @ np.linalg.solve(whole.covariance[rows] + local.covariance, gaps)
    # The close look starts from the whole face's answer, which must not count twice. And where the two
    # disagree, it is mostly because a feature is unusual, which only the close look sees.
    factors = np.ones(len(whole.names))
    factors[rows] = 2 + misfit[:, 0, 0]
    whole = whole.widened(factors)
    shifts = (fuse(whole, local).estimate.points - whole.points)[rows]
    alike = np.exp(-np.sum((whole.points[:, None] - whole.points[rows]) ** 2, axis=2) / (2 * _ALIKE_MM**2))
    along = alike @ np.linalg.solve(alike[rows] + 0.1 * np.eye(len(shifts)), shifts)
    along[rows] = 0
    return fuse(replace(whole, points=whole.points + along), local, model=model)

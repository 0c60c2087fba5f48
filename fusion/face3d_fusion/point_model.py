"""The 3D point distribution model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

# How far a real point lies from anything that the model's modes can make, along each axis.
_INDIVIDUAL_MM = 1.0
_OUTLIER = 4.0  # Student's degrees of freedom


@dataclass(frozen=True, eq=False)
class Fit:
    """The model's account of a face.

    Attributes
    ----------
    points : (K, 3) array
        The evidence where it is sure, and the model where it is not.
    identity, expression : (I,) and (E,) arrays
        Weights of the modes, in standard deviations.
    strangeness : float
        The mean square of those weights and of the evidence's misfit; about 1 or less for a face.
    """

    points: np.ndarray
    identity: np.ndarray
    expression: np.ndarray
    strangeness: float


@dataclass(frozen=True, eq=False)
class PointModel:
    """How K points vary from face to face: a (K, 3) mean, and (I, 3K) and (E, 3K) modes of unit variance."""

    mean: np.ndarray
    identity: np.ndarray
    expression: np.ndarray

    @cached_property
    def _modes(self) -> np.ndarray:
        """All modes; the first seven change the pose."""
        pose = [
            *(np.broadcast_to(20 * axis, self.mean.shape) for axis in np.eye(3)),
            *(0.3 * np.cross(axis, self.mean) for axis in np.eye(3)),
            0.3 * self.mean,
        ]
        return np.vstack([np.reshape(pose, (7, -1)), self.identity, self.expression])

    def fit(self, points: np.ndarray, variance: np.ndarray) -> Fit:
        """Fit pose, identity and expression to (K, 3) points of (K,) variances; stray ones lose weight."""
        modes, prior = self._modes, np.eye(len(self._modes))
        offsets, spread = points - self.mean, variance + _INDIVIDUAL_MM**2
        precision = 1 / spread
        for _ in range(3):
            root = np.repeat(np.sqrt(precision), 3)
            weighted = modes * root  # a product with its own transpose takes half the work
            weights = np.linalg.solve(weighted @ weighted.T + prior, weighted @ (root * offsets.ravel()))
            residual = offsets - (weights @ modes).reshape(-1, 3)
            misfit = (residual**2).sum(axis=1) / spread
            precision = (_OUTLIER + 3) / (_OUTLIER + misfit) / spread
        kept = _INDIVIDUAL_MM**2 / spread
        strangeness = float(np.mean(weights[7:] ** 2) + np.mean(misfit) / 3)
        return Fit(
            points - (1 - kept[:, None]) * residual,
            weights[7 : 7 + len(self.identity)],
            weights[7 + len(self.identity) :],
            strangeness,
        )

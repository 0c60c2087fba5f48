"""The 3D point distribution model."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from face3d.models import Models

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


def fit_points(points: np.ndarray, variance: np.ndarray, models: Models | None = None) -> Fit:
    """Fit pose, identity and expression to uncertain points; stray ones lose their weight.

    Parameters
    ----------
    points : (K, 3) array
        All model points, roughly in the head's frame at the average size.
    variance : (K,) array
        Of each coordinate, in square millimetres. It may be infinite for a point that is not known.
    models : Models, optional
    """
    mean, modes, identities = _basis(models or Models())
    offsets, spread = points - mean, variance + _INDIVIDUAL_MM**2
    precision = 1 / spread
    for _ in range(3):
        weighted = modes * np.repeat(precision, 3)
        weights = np.linalg.solve(weighted @ modes.T + np.eye(len(modes)), weighted @ offsets.ravel())
        residual = offsets - (weights @ modes).reshape(-1, 3)
        misfit = (residual**2).sum(axis=1) / spread
        precision = (_OUTLIER + 3) / (_OUTLIER + misfit) / spread
    kept = _INDIVIDUAL_MM**2 / spread
    strangeness = float(np.mean(weights[7:] ** 2) + np.mean(misfit) / 3)
    return Fit(
        points - (1 - kept[:, None]) * residual,
        weights[7 : 7 + identities],
        weights[7 + identities :],
        strangeness,
    )


@cache
def _basis(models: Models) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the mean, all modes (the first seven change the pose), and the number for identity."""
    model = models.arrays("points")
    mean = model["mean"].reshape(-1, 3)
    pose = [
        *(np.broadcast_to(20 * axis, mean.shape) for axis in np.eye(3)),
        *(0.3 * np.cross(axis, mean) for axis in np.eye(3)),
        0.3 * mean,
    ]
    return (
        mean,
        np.vstack([np.reshape(pose, (7, -1)), model["identity"], model["expression"]]),
        len(model["identity"]),
    )

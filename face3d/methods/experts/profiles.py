"""Local experts of the active shape model: Gaussian models of gradient profiles through each point."""

import cv2
import numpy as np

from face3d.methods.experts.images import at_level
from face3d.methods.experts.lessons import Lessons
from face3d.methods.store import Arrays

_REACH, _SEARCH = 7, 3  # samples on each side of a point: in its profile, and tried
_SHRINKAGE = 0.3
# Profiles are far from Gaussian, so their distances are taken to be less telling than they claim.
_TEMPERATURE = 2.0


def train_profiles(lessons: Lessons, neighbours: np.ndarray, step: float) -> Arrays:
    """Learn each point's mean profile and its spread, with samples `step` pixels apart.

    The outline at each point runs from one of its (K, 2) `neighbours` to the other.
    """
    profiles = np.array(
        [
            _profiles(at_level(image, step), shape[:, None], _axes(shape, neighbours) * step)[:, 0]
            for image, shape in zip(*lessons, strict=True)
        ]
    )
    mean, size = profiles.mean(axis=0), profiles.shape[-1]
    covariance = np.einsum("nka,nkb->kab", profiles - mean, profiles - mean) / len(profiles)
    covariance += (_SHRINKAGE * profiles.var(axis=0).mean() + 1e-6) * np.eye(size)
    whitening = np.tril(np.linalg.inv(np.linalg.cholesky(covariance)))
    return {"mean": mean.astype(np.float16), "whitening": whitening.astype(np.float16)}


def best_places(
    level: np.ndarray, shape: np.ndarray, neighbours: np.ndarray, step: float, model: Arrays
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (K, 2) places nearby of least Mahalanobis distance, and their (K,) variances."""
    axes = _axes(shape, neighbours) * step
    moves = np.mgrid[-_SEARCH : _SEARCH + 1, -_SEARCH : _SEARCH + 1].reshape(2, -1).T
    places = shape[:, None] + moves @ axes
    offsets = _profiles(level, places, axes) - model["mean"][:, None]
    distances = ((offsets @ model["whitening"].astype(np.float32).transpose(0, 2, 1)) ** 2).sum(axis=2)
    weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / (2 * _TEMPERATURE))
    weights /= weights.sum(axis=1, keepdims=True)
    best = np.einsum("km,kmx->kx", weights, places)
    return best, np.einsum("km,kmx->k", weights, (places - best[:, None]) ** 2) / 2 + step**2 / 4


def _axes(shape: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """Return the (K, 2, 2) unit normal and tangent of the outline at each point."""
    tangent = shape[neighbours[:, 1]] - shape[neighbours[:, 0]]
    tangent /= np.linalg.norm(tangent, axis=1, keepdims=True) + 1e-9
    return np.stack([tangent[:, ::-1] * (-1, 1), tangent], axis=1)


def _profiles(level: np.ndarray, places: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """Return (K, M, D) gradients along both axes at (K, M, 2) places, each layer's over its absolute sum."""
    along = np.arange(-_REACH, _REACH + 1)[:, None]
    pixels = (places[:, :, None, None] + along * axes[:, None, :, None]).astype(np.float32)
    values = cv2.remap(level, pixels.reshape(len(places), -1, 2), None, cv2.INTER_LINEAR)
    gradients = np.diff(values.reshape(*pixels.shape[:-1], -1), axis=3)
    gradients /= np.abs(gradients).sum(axis=(2, 3), keepdims=True) + 0.05
    return gradients.reshape(*places.shape[:2], -1)

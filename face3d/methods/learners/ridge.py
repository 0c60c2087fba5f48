"""Ridge regression of low rank."""

import numpy as np

from face3d.methods.store import Arrays


def fit_ridge(features: np.ndarray, targets: np.ndarray, strength: float, rank: int) -> Arrays:
    """Learn a linear map from (N, D) features to (N, T) targets, through `rank` directions at most.

    `strength` is the penalty, as a multiple of what N examples tell about an average feature.
    """
    from scipy.linalg import solve

    mean = features.mean(axis=0, dtype=float).astype(np.float32)
    centred = features - mean
    gram = centred.T @ centred
    gram[np.diag_indices_from(gram)] += strength * np.trace(gram) / len(gram) + 1e-6
    weights = solve(gram, centred.T @ targets.astype(gram.dtype), assume_a="pos")
    explained = centred @ weights
    directions = np.linalg.eigh(explained.T @ explained)[1][:, -rank:].T
    weights = weights @ directions.T
    # A byte a weight: the rounding is far below what the examples leave unsure.
    units = np.abs(weights).max(axis=0) / 127 + 1e-12
    weights, directions = np.round(weights / units).astype(np.int8), units[:, None] * directions
    bias = targets.mean(axis=0) - mean @ weights @ directions
    return {"weights": weights, "directions": directions.astype(np.float32), "bias": bias.astype(np.float32)}


def regressed(model: Arrays, features: np.ndarray) -> np.ndarray:
    """Return the (..., T) targets for (..., D) features."""
    return features @ model["weights"].astype(np.float32) @ model["directions"] + model["bias"]

"""The 2D point distribution model."""

import numpy as np

from face3d.methods.store import Arrays

# The pose that ICP may leave, beyond what the lessons show: a shift in pixels, a turn and a scaling.
_SHIFT, _TURN_AND_SCALE = 1.0, 0.02


def train_shape_model(shapes: np.ndarray, modes: int = 24) -> Arrays:
    """Return the (K, 2) mean of (N, K, 2) shapes, and their (modes, 2 K) modes, one deviation long.

    The face is aligned already, so its remaining pose is small, linear, and among the modes.
    """
    mean = shapes.mean(axis=0)
    arms = _TURN_AND_SCALE * (mean - mean.mean(axis=0))
    pose = [
        *(np.broadcast_to(_SHIFT * axis, mean.shape) for axis in np.eye(2)),
        arms,
        arms[:, ::-1] * (-1, 1),
    ]
    changes = np.concatenate([(shapes - mean) / np.sqrt(len(shapes)), pose]).reshape(-1, mean.size)
    _, deviations, directions = np.linalg.svd(changes, full_matrices=False)
    kept = (deviations[:, None] * directions)[:modes][deviations[:modes] > 1e-3]
    return {"mean": mean.astype(np.float32), "modes": kept.astype(np.float32)}


def shape_of(model: Arrays, weights: np.ndarray) -> np.ndarray:
    """Return the (..., K, 2) shapes for (..., modes) weights."""
    return model["mean"] + (weights @ model["modes"]).reshape(*weights.shape[:-1], -1, 2)


def weights_of(model: Arrays, shapes: np.ndarray) -> np.ndarray:
    """Return the (..., modes) least-squares weights of (..., K, 2) shapes."""
    change = (shapes - model["mean"]).reshape(*shapes.shape[:-2], -1)
    return change @ model["modes"].T / (model["modes"] ** 2).sum(axis=1)


def likeliest_shape(model: Arrays, points: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    """Return the most probable (K, 2) shape, given points with (K,) variances; infinite where unknown."""
    modes = model["modes"]
    weighted = modes / np.repeat(np.broadcast_to(variance, len(points)), 2)
    normal = weighted @ modes.T + np.eye(len(modes))
    return shape_of(model, np.linalg.solve(normal, weighted @ (points - model["mean"]).ravel()))

"""The head model's weights that best give a registered face."""

import numpy as np
from scipy.linalg import block_diag, cholesky, solve_triangular
from scipy.optimize import lsq_linear

from face3d.core.blend_shapes import BLEND_SHAPES
from face3d.core.transform import apply, procrustes
from face3d.dense.template import Template

# Neighbours err together, so this many vertices count as one sample of this error.
_ERROR_MM, _SAMPLE_VERTICES = 3.0, 11
# Few blend shapes are at work at once: each pays for its weight, and for its square.
_COST, _SPREAD = 2.0, 0.5
# By how much a left shape and its right usually differ, but for a wink and the sideways moves.
_UNEVEN = 0.2
# The skin shows too little of where the eyes look.
_FITTED = np.array([not name.startswith("eyeLook") for name in BLEND_SHAPES])
_SIDES = np.array(
    [
        [(name == left) - (name == left[:-4] + "Right") for name in BLEND_SHAPES]
        for left in BLEND_SHAPES
        if left.endswith("Left") and left not in ("eyeBlinkLeft", "jawLeft", "mouthLeft")
    ]
)


def model_weights(
    template: Template, vertices: np.ndarray, covered: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (I,) weights of identity and the (52,) of the blend shapes, for a face in any pose."""
    count = len(template.identity)
    modes = np.concatenate([template.identity, template.blend_shapes * _FITTED[:, None, None]])
    trust = np.where(covered, 1, 0.05) / _SAMPLE_VERTICES
    root = np.repeat(np.sqrt(trust) / _ERROR_MM, 3)
    rows = modes.reshape(len(modes), -1) * root
    mean = template.vertices
    # What a turn, a shift or a change of size explains is taken out of every mode.
    pose = np.array([*(np.cross(axis, mean) for axis in np.eye(3)), *np.eye(3)[:, None] + 0 * mean, mean])
    pose = np.linalg.qr((pose.reshape(7, -1) * root).T)[0]
    rows -= rows @ pose @ pose.T
    is_shape = np.arange(len(modes)) >= count
    prior = block_diag(np.eye(count), np.eye(len(BLEND_SHAPES)) / _SPREAD**2 + _SIDES.T @ _SIDES / _UNEVEN**2)
    factor = cholesky(rows @ rows.T + prior)
    bounds, weights = (np.where(is_shape, 0, -np.inf), np.where(is_shape, 1, np.inf)), np.zeros(len(modes))
    for _ in range(2):
        upright = apply(procrustes(vertices, mean + np.tensordot(weights, modes, 1), trust), vertices)
        pull = rows @ ((upright - mean).ravel() * root) - _COST * is_shape
        weights = lsq_linear(factor, solve_triangular(factor, pull, trans="T"), bounds, "bvls").x
    return weights[:count], weights[count:].clip(0, 1)

"""Filters that are steady when nothing moves and do not lag when something does."""

import numpy as np

from face3d.core.jit import kernel
from face3d.core.names import MODEL_POINTS, indices

#: The part of the face that each point moves with: skull 0, brows 1, lids 2, mouth 3, jaw 4.
PARTS = np.zeros(len(MODEL_POINTS), np.int64)
PARTS[indices("brow")] = 1
PARTS[indices("palpebrale", "upper_lid", "lower_lid")] = 2
PARTS[indices("labiale", "stomion", "crista", "cheilion", "upper_lip", "lower_lip", "mouth")] = 3
PARTS[
    indices("labiale_inferius", "stomion_inferius", "lower_lip", "mouth_lower", "sublabiale", "pogonion")
] = 4
PARTS[indices("gnathion", "jaw_5", "jaw_6", "jaw_7")] = 4

# How fast each part wanders while it seems still, in square millimetres a second.
_WANDER = np.array([0.02, 0.3, 0.3, 0.5, 0.5])
# A part has moved when its mean squared surprise, in variances, is greater than this.
_MOVED = np.array([6.0, 1.2, 1.2, 1.2, 1.2])


@kernel
def update_shape(
    shape: np.ndarray, doubt: np.ndarray, seen: np.ndarray, variance: np.ndarray, seconds: float
) -> None:
    """Take a Kalman step in place, of (K, 3) points and (K,) variances; a part that moved follows at once."""
    surprise, shift, count = np.zeros(len(_MOVED)), np.zeros(len(_MOVED)), np.zeros(len(_MOVED))
    for k in range(len(shape)):
        squared = 0.0
        for axis in range(3):
            squared += (seen[k, axis] - shape[k, axis]) ** 2 / 3
        surprise[PARTS[k]] += squared / (doubt[k] + variance[k])
        shift[PARTS[k]] += squared
        count[PARTS[k]] += 1
    for k in range(len(shape)):
        part = PARTS[k]
        excess = max(surprise[part] / count[part] / _MOVED[part] - 1, 0.0)
        doubt[k] += _WANDER[part] * seconds + min(excess, 4.0) * shift[part] / count[part]
        gain = doubt[k] / (doubt[k] + variance[k])
        doubt[k] *= 1 - gain
        for axis in range(3):
            shape[k, axis] += gain * (seen[k, axis] - shape[k, axis])


def steadied(previous: np.ndarray, measured: np.ndarray, noise_mm: float, seconds: float) -> np.ndarray:
    """Blend two rigid (4, 4) poses, head to camera. The result stays within the noise of `measured`."""
    change = measured - previous
    moved_squared = float(np.vdot(change * _LEVERS, change))
    gain = max(moved_squared / (moved_squared + noise_mm**2), min(4 * seconds, 1.0))
    pose = previous + gain * change
    rotation = pose[:3, :3]
    pose[:3, :3] = 1.5 * rotation - 0.5 * rotation @ rotation.T @ rotation  # a blend is not quite a rotation
    return pose


# The mean squares of the landmarks' x, y and z, which turn a change of pose into a distance.
_LEVERS = np.array([30.0**2, 35.0**2, 25.0**2, 1.0])

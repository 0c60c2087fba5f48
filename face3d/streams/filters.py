"""Filters that are steady when nothing moves and do not lag when something does."""

import numpy as np

from face3d.core.jit import loop

# Points within about this distance, and on one side of an eye or the mouth, move together.
_NEIGHBOURS_MM = (9.0, 2.5, 30.0)
# How fast a point wanders while it seems still, in square millimetres a second.
_WANDER = 0.05
# Points that hardly move need more evidence that they have: the least noise, and a factor, for each kind.
_MOBILE, _RIGID = (0.3, 1.0), (0.7, 2.5)
# The mean squares of the landmarks' x, y and z, which turn a change of pose into a distance.
_LEVERS = 30.0**2, 35.0**2, 25.0**2, 1.0


class PointFilter:
    """A Kalman filter for each of K points, which forgets its past when the point moves by more than noise.

    Attributes
    ----------
    points : (K, 3) array
        In the head's frame.
    """

    def __init__(self, points: np.ndarray, is_rigid: np.ndarray) -> None:
        self.points, self._variance, self._is_rigid = points.copy(), np.full(len(points), 0.3), is_rigid
        near = np.exp(-0.5 * np.square((points[:, None] - points) / _NEIGHBOURS_MM).sum(axis=2))
        self._neighbours = near / near.sum(axis=1, keepdims=True)

    def update(self, seen: np.ndarray, noises: np.ndarray, depth_noises: np.ndarray, seconds: float) -> None:
        """Take in (K, 3) points, with their (K,) noise from frame to frame: across the face, and in depth."""
        gaps = seen - self.points
        _centre(gaps, noises, self._is_rigid)
        shared = self._neighbours @ gaps
        _step(self.points, self._variance, gaps, shared, noises, depth_noises, self._is_rigid, seconds)


@loop
def _centre(gaps: np.ndarray, noises: np.ndarray, is_rigid: np.ndarray) -> None:
    """Take out what all rigid points share: colour out of register, or a network's bias from this side."""
    for axis in range(3):
        total = weights = 0.0
        for k in range(len(gaps)):
            weight = is_rigid[k] / (noises[k] ** 2 + 0.03)
            total, weights = total + weight * gaps[k, axis], weights + weight
        for k in range(len(gaps)):
            gaps[k, axis] -= total / weights


@loop
def _step(
    points: np.ndarray,
    variance: np.ndarray,
    gaps: np.ndarray,
    shared: np.ndarray,
    noises: np.ndarray,
    depth_noises: np.ndarray,
    is_rigid: np.ndarray,
    seconds: float,
) -> None:
    for k in range(len(points)):
        least, factor = _RIGID if is_rigid[k] else _MOBILE
        across, deep = least**2 + (factor * noises[k]) ** 2, least**2 + (factor * depth_noises[k]) ** 2
        surprise = 0.0
        for axis in range(3):
            surprise += (0.4 * gaps[k, axis] ** 2 + 0.6 * shared[k, axis] ** 2) / (
                deep if axis == 2 else across
            )
        variance[k] += _WANDER * seconds + across * surprise**3 / (1 + surprise)
        for axis in range(3):
            points[k, axis] += variance[k] / (variance[k] + (deep if axis == 2 else across)) * gaps[k, axis]
        variance[k] = min(variance[k] * across / (variance[k] + across), 0.3 * across)


def steadied(previous: np.ndarray, measured: np.ndarray, noise_mm: float, seconds: float) -> np.ndarray:
    """Blend two (4, 4) similarities of one scale. The result stays within the noise of `measured`."""
    pose = measured.copy()
    _blend(previous, noise_mm, min(4 * seconds, 1.0), pose, np.empty((3, 3)))
    return pose


@loop
def _blend(
    previous: np.ndarray, noise_mm: float, least_gain: float, pose: np.ndarray, turn: np.ndarray
) -> None:
    moved_squared, scale_squared = 0.0, pose[0, 0] ** 2 + pose[0, 1] ** 2 + pose[0, 2] ** 2
    for i in range(3):
        for j in range(4):
            moved_squared += _LEVERS[j] * (pose[i, j] - previous[i, j]) ** 2
    gain = max(moved_squared / (moved_squared + noise_mm**2), least_gain)
    for i in range(3):
        for j in range(4):
            pose[i, j] = previous[i, j] + gain * (pose[i, j] - previous[i, j])
        turn[i, 0], turn[i, 1], turn[i, 2] = pose[i, 0], pose[i, 1], pose[i, 2]
    for i in range(3):  # a blend has some shear, which one Newton step takes out
        for k in range(3):
            overlap = turn[i, 0] * turn[k, 0] + turn[i, 1] * turn[k, 1] + turn[i, 2] * turn[k, 2]
            for j in range(3):
                pose[i, j] -= 0.5 * (overlap / scale_squared - (i == k)) * turn[k, j]

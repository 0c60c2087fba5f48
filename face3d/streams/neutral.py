"""A tracked person's face at rest, learnt from the frames that come closest to it."""

from functools import cache

import numpy as np

from face3d.core.jit import loop
from face3d.core.names import TABLE
from face3d.shape.expression import fit_weights, weight_system
from face3d.shape.rig import load_rig

# A part counts as at rest while its expression moves it by less than about this, as a root mean square.
# Eyes at rest differ much between people, and high brows look just like raised ones.
_REST_MM = {"eye": 2.5, "brow": 6.0}
_OTHER_REST_MM = 1.3
_MOST_FRAMES = 600.0
# So a brow is at rest near where it usually is: within this distance, once it has been there for so many
# frames. Each frame that it spends elsewhere costs that place this share of its frames.
_USUAL_BROW_MM, _USUAL_FRAMES, _FORGETTING = 1.5, 30.0, 0.004


class Neutral:
    """The weighted mean of a person's frames, for each eye, each brow and the rest of the face apart.

    A frame counts by how little expression it would show on a stranger, so a held smile never becomes the
    neutral. Until a part is seen at rest, its neutral is what is left when that expression is taken away.
    A brow's frames count by how near they are to its usual place.

    Attributes
    ----------
    points : (K, 3) array
        The rig's points, in the head's frame at the average size.
    """

    def __init__(self, points: np.ndarray) -> None:
        self.points, self._frames = points.copy(), np.zeros(len(points))
        self._weights = np.zeros(len(load_rig().shapes))
        self.add(points, sweeps=100)

    def add(self, points: np.ndarray, sweeps: int = 10) -> None:
        """Take in a frame's (K, 3) points."""
        normal, to_right, shapes, mean, *parts = _constants()
        fit_weights(normal, to_right, (points - mean).ravel(), sweeps, self._weights)
        moved = (self._weights @ shapes).reshape(-1, 3)
        _add(points, moved, *parts, np.empty((len(points), 2)), self.points, self._frames)


@cache
def _constants() -> tuple[np.ndarray, ...]:
    """Return the weights' system, the (52, 3K) shapes, the mean, and each point's part and two weights.

    Those weights turn a part's squared distances, from rest and from a brow's usual place, into ratios.
    """
    rig = load_rig()
    rows = [TABLE[name] for name in rig.names]
    labels = [row.region + row.side if row.region in _REST_MM else "" for row in rows]
    parts, moves = np.unique(labels, return_inverse=True)[1], rig.names.pose_weights < 0.5
    shares = moves / np.bincount(parts, moves)[parts]
    from_rest = shares / np.array([_REST_MM.get(row.region, _OTHER_REST_MM) for row in rows]) ** 2
    from_usual = shares * [row.region == "brow" for row in rows] / _USUAL_BROW_MM**2
    sigma = np.where(np.isin(np.arange(len(rows)), rig.names.rows("jaw", "brow_outer")), 3.0, 1.3)
    shapes = rig.shapes.reshape(len(rig.shapes), -1).astype(float)
    return *weight_system(sigma, 1.0), shapes, rig.mean, parts, from_rest, from_usual


@loop
def _add(
    points: np.ndarray,
    moved: np.ndarray,
    parts: np.ndarray,
    from_rest: np.ndarray,
    from_usual: np.ndarray,
    ratios: np.ndarray,
    neutral: np.ndarray,
    frames: np.ndarray,
) -> None:
    ratios[:] = 0.0
    for k in range(len(points)):
        for axis in range(3):
            ratios[parts[k], 0] += from_rest[k] * moved[k, axis] ** 2
            ratios[parts[k], 1] += from_usual[k] * (points[k, axis] - neutral[k, axis]) ** 2
    for k in range(len(points)):
        acting = ratios[parts[k], 0] ** 2
        astray = ratios[parts[k], 1] * frames[k] / (frames[k] + _USUAL_FRAMES)
        weight, taken = 1 / ((1 + acting) * (1 + astray)) ** 2, acting / (4 + acting)
        frames[k] = min(frames[k] * (1 - _FORGETTING * astray / (1 + astray)) + weight, _MOST_FRAMES)
        for axis in range(3):
            neutral[k, axis] += (
                weight / frames[k] * (points[k, axis] - taken * moved[k, axis] - neutral[k, axis])
            )

"""ARKit's blend shape weights, fitted to a face's landmarks."""

from functools import cache
from itertools import compress

import numpy as np

from face3d.core.blend_shapes import BLEND_SHAPES
from face3d.core.jit import loop
from face3d.core.landmarks import Landmarks
from face3d.core.names import Names
from face3d.core.result import Result
from face3d.shape.rig import load_rig, pose_modes

_SHAPES = Names(BLEND_SHAPES)
# Many shapes move the points alike. Each pays for its weight, so that the commonest explains a movement.
_COSTS = np.full(len(_SHAPES), 9.0)
_COSTS[_SHAPES.rows("eyeBlink", "jawOpen", "mouthSmile")] = 1.0
_COSTS[_SHAPES.rows("brow", "eyeWide", "mouthPucker", "mouthLowerDown", "mouthUpperUp")] = 2.5
_COSTS[_SHAPES.rows("mouthClose", "cheek")] = 15.0
# The gaze sets these; the landmarks cannot.
_COSTS[_SHAPES.rows("eyeLook", "tongueOut")] = np.inf
_STIFFNESS, _SYMMETRY = 1.5, 24.0
# The difference between the sides of each pair of shapes that usually act together.
_LEFTS = [name for name in _SHAPES if name.endswith("Left") and name not in ("jawLeft", "mouthLeft")]
_UNEVEN = np.eye(len(_SHAPES))[_SHAPES.rows_of(_LEFTS)]
_UNEVEN -= np.eye(len(_SHAPES))[_SHAPES.rows_of(name.replace("Left", "Right") for name in _LEFTS)]
# The sines of the gaze at a weight of 1: sideways, up and down.
_FULL_GAZE = 0.57, 0.5, 0.6
# The share of a person's difference from the average that is left in doubt once their neutral is learnt.
_LEARNT_SPREAD = 0.03
_MOVEMENT_SHARE, _BROW_MOVEMENT_MM = 0.7, 0.25
_TURNED_GAIN = 8.0
_LEAST_OPENING_MM = 4.0
_LEAST_SIGMA_MM = 0.45


def expression_of(result: Result) -> dict[str, float]:
    """Return the 52 weights, from 0 to 1: against the person's neutral if known, else the likeliest."""
    rig = load_rig()
    neutral = learnt.points if (learnt := rig.neutral_of(result)) else rig.mean
    points, sigma, scan_to_rig = rig.aligned(result.landmarks, result.unit.mm_per_unit, neutral)
    looks = np.zeros(len(_SHAPES))
    if result.eyes is not None:
        gaze = scan_to_rig[:3, :3] @ result.eyes.gaze
        looks = _gaze_weights(gaze / np.linalg.norm(gaze))
    if result.neutral is not None:
        sigma = _movement_errors(sigma, result.landmarks)
    if result.from_camera:  # a face that is turned away shows less, and its far side is a guess
        facing = -(result.pose[:3, 2] @ result.pose[:3, 3]) / np.linalg.norm(result.pose[:3, 3])
        sigma = sigma * (1 + _TURNED_GAIN * (1 - facing))
    system = weight_system(sigma, 1.0 if result.neutral is None else _LEARNT_SPREAD)
    weights = np.zeros(len(_SHAPES))
    fit_weights(*system, (points - neutral - np.tensordot(looks, rig.shapes, 1)).ravel(), 150, weights)
    _measure_blinks(weights, points)
    return dict(zip(_SHAPES, (weights + looks).tolist(), strict=True))


def _movement_errors(sigma: np.ndarray, marks: Landmarks) -> np.ndarray:
    """Return what is left of the rig's (K,) errors without the part that is the same on the neutral face.

    Where a brow ends is the least sure of all, but an image shows well how it moves.
    """
    sigma, names = _MOVEMENT_SHARE * sigma, load_rig().names
    seen = set(compress(marks.names, marks.visible))
    brows = [row for row in names.rows("brow_") if names[row] in seen]
    sigma[brows] = np.minimum(sigma[brows], _BROW_MOVEMENT_MM)
    return sigma


def _measure_blinks(weights: np.ndarray, points: np.ndarray) -> None:
    """Turn each blink's weight into the share of this eye's own opening, so that any shut eye has 1."""
    rig = load_rig()
    for side in ("Left", "Right"):
        shape = _SHAPES.row[f"eyeBlink{side}"]
        upper, lower = (
            rig.names.row[f"palpebrale_{lid}_{side[0].lower()}"] for lid in ("superius", "inferius")
        )
        closed = weights[shape] * (rig.shapes[shape, lower, 1] - rig.shapes[shape, upper, 1])
        weights[shape] = closed / max(closed + max(points[upper, 1] - points[lower, 1], 0), _LEAST_OPENING_MM)


def _gaze_weights(gaze: np.ndarray) -> np.ndarray:
    left, up, down = gaze[[0, 1, 1]] / _FULL_GAZE * (1, 1, -1)
    weights = np.zeros(len(_SHAPES))
    weights[_SHAPES.rows("eyeLookOutLeft", "eyeLookInRight")] = left
    weights[_SHAPES.rows("eyeLookInLeft", "eyeLookOutRight")] = -left
    weights[_SHAPES.rows("eyeLookUp")], weights[_SHAPES.rows("eyeLookDown")] = up, down
    return weights.clip(0, 1)


def weight_system(sigma: np.ndarray, identity_spread: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the (52, 52) normal matrix, and the (52, 3K) map from the points' offsets to its right side.

    The points have these (K,) errors. Pose, and identity of this spread, are unknown too and are eliminated.
    """
    rig, precision = load_rig(), np.repeat(1 / (sigma**2 / 2 + _LEAST_SIGMA_MM**2), 3)
    shapes = rig.shapes.reshape(len(_SHAPES), -1)
    others = np.concatenate([_pose_modes(), identity_spread * rig.identity]).reshape(-1, shapes.shape[1])
    weighted = others * precision
    shared = np.linalg.solve(weighted @ others.T + np.eye(len(others)), weighted @ shapes.T)
    to_right = shapes * precision - shared.T @ weighted
    return to_right @ shapes.T + _STIFFNESS * np.eye(len(shapes)) + _SYMMETRY * _UNEVEN.T @ _UNEVEN, to_right


@cache
def _pose_modes() -> np.ndarray:
    return pose_modes(load_rig().mean)


def fit_weights(
    normal: np.ndarray, to_right: np.ndarray, offsets: np.ndarray, sweeps: int, weights: np.ndarray
) -> None:
    """Improve the (52,) weights in place, for a `weight_system` and the points' (3K,) offsets."""
    _descend(normal, to_right @ offsets - normal @ weights - _COSTS, sweeps, weights)


@loop
def _descend(normal: np.ndarray, slopes: np.ndarray, sweeps: int, weights: np.ndarray) -> None:
    """Coordinate descent, with each weight held from 0 to 1."""
    for _ in range(sweeps):
        for a in range(len(weights)):
            step = min(max(weights[a] + slopes[a] / normal[a, a], 0.0), 1.0) - weights[a]
            if step != 0:
                weights[a] += step
                for b in range(len(weights)):
                    slopes[b] -= normal[a, b] * step

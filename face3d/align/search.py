"""The poses that a face might have, given only its nose tip."""

from functools import cache, lru_cache

import numpy as np

from face3d.align.icp import to_average_face
from face3d.core.cells import within
from face3d.core.checks import checked_numbers, checked_samples
from face3d.core.errors import InputError
from face3d.core.transform import rotation_of
from face3d.models import Models

_SIZES = (1.0, 0.7)  # an adult and an infant
_PATCH_MM = 62.0
_SAME_POSE_DEGREES = 30.0


def rough_poses(
    samples: np.ndarray, tip: np.ndarray, axis: np.ndarray, models: Models | None = None
) -> np.ndarray:
    """Run ICP from twelve rolls about a nose's axis, three turns and two sizes.

    Parameters
    ----------
    samples : (N, 3) array
        The surface in millimetres, resampled at 4 mm.
    tip, axis : (3,) arrays
        A nose candidate and its unit direction.
    models : Models, optional

    Returns
    -------
    (P, 4, 4) array
        Up to four different similarities from the samples to the head's frame, the best fit first.
    """
    samples = checked_samples(samples)
    tip, axis = checked_numbers(tip, (3,), "tip"), checked_numbers(axis, (3,), "axis")
    if not axis.any():
        raise InputError("Expected the direction in which the nose points for axis, received zeros.")
    rotations = _turns() @ _frame_about(axis / np.linalg.norm(axis))
    near, distances = within(samples, tip, _PATCH_MM * max(_SIZES))
    near, found = near[np.argsort(distances)], []
    for size in _SIZES:
        patch = near[: np.count_nonzero(distances < _PATCH_MM * size)]
        starts = np.zeros((len(rotations), 4, 4))
        starts[:, :3, :3], starts[:, :3, 3], starts[:, 3, 3] = rotations / size, rotations @ (-tip / size), 1
        poses, fit = to_average_face(patch[_spread(len(patch), 70)], starts, 4, models)
        found.append(to_average_face(patch[_spread(len(patch), 160)], poses[np.argsort(-fit)[:6]], 7, models))
    poses, fit = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return _different(poses[np.argsort(-fit)])[:4]


def _frame_about(axis: np.ndarray) -> np.ndarray:
    """Return the rows of a rotation that takes a unit axis to z."""
    x, y, z = axis.tolist()
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])  # np.cross is slower than a step of ICP
    across = cross[:, np.abs(axis).argmin()]
    across = across / np.sqrt(across @ across)
    return np.array([across, cross @ across, axis])


@lru_cache(maxsize=4096)
def _spread(total: int, count: int) -> np.ndarray:
    """Pick from points sorted by distance, more densely near the nose, which tells poses apart."""
    picks = (np.linspace(0, 1, count, endpoint=False) ** 1.4 * total).astype(int)
    return picks[np.diff(picks, prepend=-1) > 0][:total]


def _different(poses: np.ndarray) -> np.ndarray:
    scales = np.linalg.norm(poses[:, 0, :3], axis=1)
    rotations = (poses[:, :3, :3] / scales[:, None, None]).reshape(-1, 9)
    alike = (rotations @ rotations.T - 1) / 2 > np.cos(np.radians(_SAME_POSE_DEGREES))
    alike &= np.abs(np.log(scales / scales[:, None])) < 0.22
    return poses[~np.tril(alike, -1).any(axis=1)]


@cache
def _turns() -> np.ndarray:
    """Return (36, 3, 3) rotations. Half a face sticks out to one side, hence the yaw."""
    (_, y, z), yaws, rolls = np.eye(3), np.radians([0, -35, 35]), np.radians(range(0, 360, 30))
    return np.array([rotation_of(y, yaw) @ rotation_of(z, roll) for yaw in yaws for roll in rolls])

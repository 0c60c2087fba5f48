"""The poses that a face might have, given only its nose tip."""

from functools import cache

import numpy as np

from face3d.align.icp import icp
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
    across = np.cross(axis, np.eye(3)[np.argmin(np.abs(axis))])
    across /= np.linalg.norm(across)
    rotations = _turns() @ np.array([across, np.cross(axis, across), axis])
    distances = np.linalg.norm(samples - tip, axis=1)
    found = []
    for size in _SIZES:
        near = np.flatnonzero(distances < _PATCH_MM * size)
        patch = samples[near[np.argsort(distances[near])]]
        starts = np.tile(np.eye(4), (len(rotations), 1, 1))
        starts[:, :3, :3], starts[:, :3, 3] = rotations / size, -rotations @ tip / size
        poses, fit = icp(_spread(patch, 70), starts, 4, models)
        found.append(icp(_spread(patch, 160), poses[np.argsort(-fit)[:6]], 7, models))
    poses, fit = (np.concatenate(parts) for parts in zip(*found, strict=True))
    return _different(poses[np.argsort(-fit)])[:4]


def _spread(patch: np.ndarray, count: int) -> np.ndarray:
    """Pick from points sorted by distance, more densely near the nose, which tells poses apart."""
    return patch[
        np.unique((np.linspace(0, 1, count, endpoint=False) ** 1.4 * len(patch)).astype(int))[: len(patch)]
    ]


def _different(poses: np.ndarray) -> np.ndarray:
    scales = np.linalg.norm(poses[:, 0, :3], axis=1)
    rotations = (poses[:, :3, :3] / scales[:, None, None]).reshape(-1, 9)
    alike = (rotations @ rotations.T - 1) / 2 > np.cos(np.radians(_SAME_POSE_DEGREES))
    alike &= np.abs(np.log(scales / scales[:, None])) < 0.22
    return poses[~np.tril(alike, -1).any(axis=1)]


@cache
def _turns() -> np.ndarray:
    """Return (36, 3, 3) rotations. Half a face sticks out to one side, hence the yaw."""

    def about(axis: int, degrees: float) -> np.ndarray:
        cross = np.cross(np.eye(3), np.eye(3)[axis])
        return (
            np.eye(3)
            + np.sin(np.radians(degrees)) * cross
            + (1 - np.cos(np.radians(degrees))) * cross @ cross
        )

    return np.array([about(1, yaw) @ about(2, roll) for yaw in (0, -35, 35) for roll in range(0, 360, 30)])

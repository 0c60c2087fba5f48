"""Light that reaches a face by way of the chest or a desk, which a time-of-flight camera takes for depth.

Both lie below the face, so whatever faces down seems farther away, and features seem higher than they are.
"""

from typing import NamedTuple

import numpy as np

from face3d.core.transform import apply
from face3d.training.simulator.lighting import normals_of

# The phase of light that is modulated at 100 MHz, in radians for each millimetre of depth.
_PHASE_PER_MM = 4 * np.pi * 100e6 / 3e11
_DESK_SHARE = 0.25
_GRID = np.indices((3, 3)).reshape(2, -1).T - 1.0


class Reflectors(NamedTuple):
    """Matt patches: (N, 3) centres and unit normals, and (N,) areas times reflectance."""

    centres: np.ndarray
    normals: np.ndarray
    areas: np.ndarray


def draw_reflectors(rng: np.random.Generator) -> Reflectors:
    """Draw a chest, and at times a desk, in the frame of an upright head."""
    lean, side_mm = np.radians(rng.uniform(5, 35)), 120.0
    up, front = np.array([0, np.cos(lean), -np.sin(lean)]), np.array([0, np.sin(lean), np.cos(lean)])
    chest = rng.normal((0, -310, -75), (30, 20, 30)) + side_mm * _GRID @ [(1, 0, 0), up]
    planes = [(chest, front, side_mm**2 * rng.uniform(0.1, 0.8))]
    if rng.random() < _DESK_SHARE:
        desk = rng.normal((0, -400, 350), (100, 40, 50)) + 2 * side_mm * _GRID @ [(1, 0, 0), (0, 0, 1)]
        planes.append((desk, np.array([0.0, 1, 0]), 4 * side_mm**2 * rng.uniform(0.1, 0.7)))
    centres, normals, areas = zip(*planes, strict=True)
    in_view = np.repeat(areas, len(_GRID)) * rng.uniform(0.4, 1)  # cheeks and chin hide the rest
    return Reflectors(np.vstack(centres), np.repeat(normals, len(_GRID), 0), in_view)


def with_multipath(
    height: np.ndarray, step: float, reflectors: Reflectors, head_to_camera: np.ndarray
) -> np.ndarray:
    """Add one bounce to the (H, W) heights of a face whose nose tip is the head's origin."""
    face, centres = head_to_camera[:3, 3], apply(head_to_camera, reflectors.centres)
    normals, ways = reflectors.normals @ head_to_camera[:3, :3].T, centres - face
    to_face, from_lamp = np.linalg.norm(ways, axis=1), np.linalg.norm(centres, axis=1)
    ways, distance = ways / to_face[:, None], np.linalg.norm(face)

    lit = np.maximum(-np.vecdot(normals, centres) / from_lamp, 0) * (distance / from_lamp) ** 2
    strengths = lit * reflectors.areas * np.maximum(-np.vecdot(normals, ways), 0) / (np.pi * to_face**2)
    phases = _PHASE_PER_MM * (from_lamp + to_face - distance) / 2

    skin = normals_of(height, step) * (1, -1, -1)  # in the camera's axes
    light = np.maximum(-skin[..., 2], 0.2) + np.maximum(skin @ ways.T, 0) @ (strengths * np.exp(1j * phases))
    return height - np.asarray(np.angle(light) / _PHASE_PER_MM, np.float32)

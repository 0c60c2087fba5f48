"""Quadric patches fitted to the points around a place."""

from typing import NamedTuple

import numpy as np

from face3d.core.cells import Cells, gather, room_to_gather, sort_into_cells
from face3d.core.jit import loop


class Patches(NamedTuple):
    """One patch for each of M places; NaN where fewer than six points are near.

    Attributes
    ----------
    normals : (M, 3) array
        Of either sign; the other values follow it.
    offset : (M,) array
        How far the patch lies from the place, along the normal.
    mean_curvature, anisotropy : (M,) arrays
        Half the sum and half the difference of the principal curvatures.
    """

    normals: np.ndarray
    offset: np.ndarray
    mean_curvature: np.ndarray
    anisotropy: np.ndarray


def fit_patches(points: np.ndarray, at: np.ndarray, radius: float) -> Patches:
    """Fit a patch to the finite (N, 3) points within `radius` of each of the (M, 3) places."""
    cells = sort_into_cells(points, radius)
    offsets, moments, system = room_to_gather(cells), np.zeros((len(at), 4, 4)), np.zeros((len(at), 6, 7))
    _moments(cells, at, offsets, moments)
    enough = moments[:, 3, 3] >= 6
    mean = moments[:, :3, 3] / np.maximum(moments[:, 3, 3:], 1)
    axes = np.linalg.eigh(moments[:, :3, :3] - moments[:, :3, 3:] * mean[:, None])[1]
    _quadric_systems(cells, at, axes, offsets, system)
    terms = np.linalg.solve(system[..., :6] + 1e-6 * np.eye(6), system[..., 6:])[..., 0]
    uu, uv, vv, u, v, offset = np.where(enough, terms.T, np.nan)
    stretch = np.sqrt(1 + u * u + v * v)
    normals = (axes[..., 0] - u[:, None] * axes[..., 1] - v[:, None] * axes[..., 2]) / stretch[:, None]
    mean_curvature = -((1 + v * v) * uu - u * v * uv + (1 + u * u) * vv) / stretch**3
    gaussian = (4 * uu * vv - uv * uv) / stretch**4
    anisotropy = np.sqrt(np.maximum(mean_curvature**2 - gaussian, 0))
    return Patches(normals, offset * radius, mean_curvature / radius, anisotropy / radius)


def protrusion(points: np.ndarray, at: np.ndarray, radius: float) -> np.ndarray:
    """Return the (M, 3) offset of each place from the middle of the (N, 3) points within `radius` of it."""
    cells, result = sort_into_cells(points, radius), np.empty((len(at), 3))
    _protrusion(cells, at, room_to_gather(cells), result)
    return result


@loop
def _protrusion(cells: Cells, at: np.ndarray, offsets: np.ndarray, result: np.ndarray) -> None:
    per_square = 1 / cells[3] ** 2
    for m in range(len(at)):
        x = y = z = 0.0
        total = 1e-9
        for n in range(gather(cells, at, m, offsets)):
            u, v, w = offsets[n, 0], offsets[n, 1], offsets[n, 2]
            weight = 1 - ((u * u + v * v + w * w) * per_square) ** 2
            x, y, z, total = x - weight * u, y - weight * v, z - weight * w, total + weight
        result[m, 0], result[m, 1], result[m, 2] = x / total, y / total, z / total


@loop
def _moments(cells: Cells, at: np.ndarray, offsets: np.ndarray, moments: np.ndarray) -> None:
    for m in range(len(at)):
        for n in range(gather(cells, at, m, offsets)):
            point = (offsets[n, 0], offsets[n, 1], offsets[n, 2], 1.0)
            for i in range(4):
                for j in range(4):
                    moments[m, i, j] += point[i] * point[j]


@loop
def _quadric_systems(
    cells: Cells, at: np.ndarray, axes: np.ndarray, offsets: np.ndarray, systems: np.ndarray
) -> None:
    for m in range(len(at)):
        for n in range(gather(cells, at, m, offsets)):
            h = u = v = 0.0
            for k in range(3):
                x = offsets[n, k] / cells[3]
                h, u, v = h + x * axes[m, k, 0], u + x * axes[m, k, 1], v + x * axes[m, k, 2]
            terms, weight = (u * u, u * v, v * v, u, v, 1.0, h), 1.2 - u * u - v * v - h * h
            for i in range(6):
                for j in range(7):
                    systems[m, i, j] += weight * terms[i] * terms[j]

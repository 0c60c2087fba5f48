"""The scan that the template is drawn to: a mesh or a cloud, in the template's frame and millimetres."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from face3d.core.scan import Scan
from face3d.dense.box_tree import box_tree, closest
from face3d.dense.mesh import area_vectors, dot, lengths, normalised
from face3d.preprocess.patches import fit_patches
from face3d.preprocess.resample import resample, spacing_of

_CENTRE, _RADIUS_MM = np.array([0.0, -10.0, -60.0]), 150.0
_LEAST_COSINE = 0.5


class Match(NamedTuple):
    """Where the scan is, for each of N vertices.

    Attributes
    ----------
    offsets : (N, 3) array
        The way from the vertex to the closest point.
    found : (N,) bool array
        False where the scan is out of reach, faces another way, or ends before the vertex.
    """

    offsets: np.ndarray
    found: np.ndarray


class MeshTarget:
    """Triangles of any winding. They need not share vertices, and may overlap."""

    def __init__(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        self._tree = box_tree(vertices, triangles)

    def match(self, places: np.ndarray, normals: np.ndarray, reach: float) -> Match:
        """Find the scan within `reach` of (N, 3) places whose own surface has these normals."""
        offsets, triangle = closest(self._tree, np.ascontiguousarray(places), float(reach))
        theirs = normalised(area_vectors(self._tree.vertices, self._tree.triangles.take(triangle, axis=0)))
        height = dot(offsets, theirs)
        # Past the scan's edge, the closest point lies to the side and not below.
        below = lengths(offsets - height[:, None] * theirs) < 0.2 + 0.4 * np.abs(height)
        return Match(offsets, (triangle >= 0) & below & _alike(normals, theirs))


class CloudTarget:
    """Points, each taken as a small disc of the surface that fits its neighbours."""

    def __init__(self, points: np.ndarray) -> None:
        points = resample(Scan(points), 1.0)
        self._spacing = max(spacing_of(points, 10.0), 1.0)
        patches = fit_patches(points, points, 2.5 * self._spacing + 0.5)
        fitted = np.abs(patches.offset) < 2 * self._spacing
        # A far disc stands for "none", which is how the tree answers beyond reach.
        self._normals = np.vstack([patches.normals[fitted], np.zeros(3)])
        self._centres = np.vstack([(points + patches.offset[:, None] * patches.normals)[fitted], np.zeros(3)])
        self._tree = KDTree(self._centres[:-1])

    def match(self, places: np.ndarray, normals: np.ndarray, reach: float) -> Match:
        """Find the scan within `reach` of (N, 3) places whose own surface has these normals."""
        disc = self._tree.query(places, distance_upper_bound=reach + self._spacing)[1]
        to_centre, theirs = self._centres[disc] - places, self._normals[disc]
        height = dot(to_centre, theirs)
        offsets = height[:, None] * theirs
        below = lengths(to_centre - offsets) < 1.1 * self._spacing + 0.4 * np.abs(height)
        return Match(offsets, below & (np.abs(height) < reach) & _alike(normals, theirs))


Target = MeshTarget | CloudTarget


def _alike(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return np.abs(dot(ours, theirs)) > _LEAST_COSINE


def target_of(scan: Scan, scan_to_template: np.ndarray) -> Target | None:
    """Return the part of a scan that is near the face, or None if there is none."""
    with np.errstate(invalid="ignore"):
        vertices = scan.transformed(scan_to_template).vertices
    near = lengths(vertices - _CENTRE) < _RADIUS_MM
    if scan.is_cloud:
        return CloudTarget(vertices[near]) if near.any() else None
    a, b, c = near[scan.triangles.T]
    triangles = scan.triangles.compress(a & b & c, axis=0)
    return MeshTarget(vertices, triangles) if len(triangles) else None

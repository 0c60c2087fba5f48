"""A scan in the scene: the head's frame in millimetres, so that every face opens upright and facing us."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import open3d as o3d

import face3d
from face3d.pictures import framed_points
from face3d.preprocess import resample
from face3d_viewer.geometry import moved
from face3d_viewer.orbit import Orbit
from face3d_viewer.window import REACH_MM

#: The spacing of `Surface.samples`, at which face3d looks for noses.
SAMPLE_MM = 4.0

_USUAL_EXTENT_MM = 220.0
# How far the face, and all of the head, reach from the nose tip.
_FACE_MM, _WHOLE_HEAD_MM = 160.0, 270.0
# A point in a crease or under the chin is a little behind its surroundings, and still worth drawing.
_HIDING_MM = 18.0
_CELL_MM, _CELLS = 4.8, 120
_MIDLINE_MM, _FROM_THE_SIDE = 15.0, 0.8


class Surface:
    """The surface that landmarks lie on.

    Parameters
    ----------
    source : Scan or Frame
    face : Face or None
    to_scene : (4, 4) array, optional
        From the source's own coordinates; by default to the face's frame.

    Attributes
    ----------
    scan : Scan
        In the scene's frame. Without a face, it is centred and has about a head's size.
    aside_mm : float
        How far to the right of its place it is drawn, to make room for another.
    has_millimetres, is_shown : bool
    """

    def __init__(
        self, source: face3d.Scan | face3d.Frame, face: face3d.Face | None, to_scene: np.ndarray | None = None
    ) -> None:
        if isinstance(source, face3d.Frame):
            source = face3d.Scan(source.points.reshape(-1, 3), photo=source.photo)
        if not (finite := np.isfinite(source.vertices).all(axis=1)).all():
            source = source.subset(finite)
        if to_scene is not None:
            self.to_scene = to_scene
        elif face:
            self.to_scene = np.diag([*[face.mm_per_unit] * 3, 1]) @ np.linalg.inv(face.pose)
        else:
            scale = _USUAL_EXTENT_MM / (source.extent or 1)
            self.to_scene = np.diag([scale, scale, scale, 1])
            self.to_scene[:3, 3] = -scale * np.median(source.vertices, axis=0)
        self.scan, self._face = source.transformed(self.to_scene), face
        self.has_millimetres = bool(face and face.unit.basis != "estimated")
        self.aside_mm, self.is_shown = 0.0, True

    def crop(self, middle: np.ndarray, radius_mm: float) -> None:
        """Leave out what lies far from the head. Call it before anything else."""
        self.scan = self.scan.subset(np.linalg.norm(self.scan.vertices - middle, axis=1) < radius_mm)

    def view(self, orbit: Orbit) -> Orbit:
        """Return the view in which this surface stands where it is drawn."""
        return replace(orbit, pivot=orbit.pivot - self.aside_mm * orbit.axes[0])

    def framing(self) -> tuple[np.ndarray, float]:
        """Return the (3,) middle of the face, and the height that shows all of its points."""
        if self._face is None:
            return np.zeros(3), 320.0
        points = self.in_scene(framed_points(self._face.result))
        size = float(np.linalg.norm(points - points.mean(axis=0), axis=1).mean())
        shown = self.in_scene(self._face.points)
        if (extent := np.ptp(shown, axis=0).max()) > 4.5 * size:  # The points of the ears and the vault.
            return (shown.min(axis=0) + shown.max(axis=0)) / 2, 1.2 * extent
        return points.mean(axis=0) + size * np.array([0, -0.12, -0.45]), 5.0 * size

    def length(self, in_scene: float) -> str:
        """Return a length in millimetres, or if those are not known, in the scan's own unit."""
        if self.has_millimetres:
            return f"{in_scene:.1f} mm"
        return f"{in_scene / np.linalg.norm(self.to_scene[0, :3]):.4g} scan units"

    def in_scene(self, points: np.ndarray) -> np.ndarray:
        """Move (..., 3) points from the source's coordinates."""
        return moved(points, self.to_scene)

    def in_source(self, points: np.ndarray) -> np.ndarray:
        """Move (..., 3) points to the source's coordinates."""
        return moved(points, np.linalg.inv(self.to_scene))

    @cached_property
    def samples(self) -> np.ndarray:
        """(N, 3) even samples of the surface."""
        return resample(self.scan, SAMPLE_MM)

    @cached_property
    def _head(self) -> np.ndarray:
        return self.samples[np.linalg.norm(self.samples, axis=1) < _WHOLE_HEAD_MM]

    @cached_property
    def spacing_mm(self) -> float:
        """The usual distance between a cloud's points on the head."""
        even, own = (
            np.sum(np.linalg.norm(one, axis=1) < _FACE_MM) for one in (self._head, self.scan.vertices)
        )
        return SAMPLE_MM * float(np.sqrt(max(even, 1) / max(own, 1)))

    @property
    def point_mm(self) -> float:
        """The width with which to draw a cloud's points."""
        return 1.5 * self.spacing_mm if self.scan.is_cloud else 1.0

    def hides(self, points: np.ndarray, orbit: Orbit, on_profile: np.ndarray | bool = False) -> np.ndarray:
        """Tell which of (K, 3) points are behind the head. From the side, those `on_profile` never are."""

        def cells(places: np.ndarray) -> tuple[np.ndarray, ...]:
            return tuple(
                (places @ orbit.axes[:2].T / _CELL_MM + _CELLS / 2).clip(0, _CELLS - 1).astype(int).T
            )

        nearest = np.full((_CELLS, _CELLS), -np.inf)
        np.maximum.at(nearest, cells(self._head), self._head @ orbit.axes[2])
        behind = nearest[cells(points)] > points @ orbit.axes[2] + _HIDING_MM
        return behind & ~np.logical_and(on_profile, abs(orbit.axes[2, 0]) > _FROM_THE_SIDE)

    def hides_landmarks(self, landmarks: face3d.Landmarks, orbit: Orbit) -> np.ndarray:
        """Tell which landmarks are not to be drawn. From the side, the profile's show through the brow."""
        points = self.in_scene(landmarks.points)
        on_midline = np.array([not name.endswith(("_r", "_l")) for name in landmarks.names])
        return self.hides(points, orbit, on_midline & (np.abs(points[:, 0]) < _MIDLINE_MM))

    def section(self, origin: np.ndarray, normal: np.ndarray) -> list[np.ndarray]:
        """Return the (N, 3) lines in which a plane cuts the head. A cloud gives a dash a point."""
        heights = (self.scan.vertices - origin) @ normal
        near = np.linalg.norm(self.scan.vertices, axis=1) < _WHOLE_HEAD_MM
        if self.scan.is_cloud:
            slab = near & (np.abs(heights) < self.spacing_mm / 2)
            dash = np.outer([-0.3, 0.3], np.linalg.svd(normal[None])[2][1]) * self.spacing_mm
            return list((self.scan.vertices[slab] - np.outer(heights[slab], normal))[:, None] + dash)
        above = (heights > 0)[self.scan.triangles]
        crossed = (above.sum(axis=1) % 3 > 0) & near[self.scan.triangles[:, 0]]
        # Each crossed triangle joins two of its edges. Edges are told by their places, which bridges seams.
        corners, above = self.scan.triangles[crossed], above[crossed]
        edges = np.dstack([corners, np.roll(corners, 1, axis=1)])[above != np.roll(above, 1, axis=1)]
        edges = np.take_along_axis(edges, np.argsort(heights[edges], axis=1), axis=1)
        places, links = np.unique(self.scan.vertices[edges].reshape(-1, 6), axis=0, return_inverse=True)
        below, over = places[:, :3], places[:, 3:]
        points = below + (over - below) * (((origin - below) @ normal) / ((over - below) @ normal))[:, None]
        return [points[chain] for chain in _chains(links.reshape(-1, 2))]

    def pick(self, at: np.ndarray, orbit: Orbit) -> np.ndarray | None:
        """Return the (3,) point of the surface under a (2,) place on the screen, if there is one."""
        orbit = self.view(orbit)
        nearness = self._cloud_nearness(at, orbit) if self.scan.is_cloud else self._mesh_nearness(at, orbit)
        return orbit.to_scene(at, nearness) if np.isfinite(nearness) else None

    def _mesh_nearness(self, at: np.ndarray, orbit: Orbit) -> float:
        ray = np.array([[*orbit.to_scene(at, REACH_MM), *-orbit.axes[2]]], np.float32)
        return REACH_MM - self._caster.cast_rays(o3d.core.Tensor(ray))["t_hit"].item()

    def _cloud_nearness(self, at: np.ndarray, orbit: Orbit) -> float:
        x, y, z = orbit.axes @ (self.scan.vertices - orbit.to_scene(at)).T
        radius = 1.5 * max(self.spacing_mm, orbit.mm_per_step)
        if not (under := np.hypot(x, y) < radius).any():
            return np.nan
        front = under & (z > z[under].max() - 4 * radius)
        return float(np.average(z[front], weights=1 / (x[front] ** 2 + y[front] ** 2 + 0.01 * radius**2)))

    @cached_property
    def _caster(self) -> Any:
        caster = o3d.t.geometry.RaycastingScene()
        caster.add_triangles(
            o3d.core.Tensor(self.scan.vertices.astype(np.float32)),
            o3d.core.Tensor(self.scan.triangles.astype(np.uint32)),
        )
        return caster


def _chains(links: np.ndarray) -> list[list[int]]:
    """Join (L, 2) links into runs of nodes. A ring ends with its first node."""
    neighbours = defaultdict(list)
    for one, other in links.tolist():
        neighbours[one].append(other)
        neighbours[other].append(one)
    chains = []
    for start in sorted(neighbours, key=lambda node: len(neighbours[node])):  # Loose ends come first.
        chain = [start]
        while neighbours[chain[-1]]:
            chain.append(neighbours[chain[-1]].pop())
            neighbours[chain[-1]].remove(chain[-2])
        chains += [chain] * (len(chain) > 1)
    return chains

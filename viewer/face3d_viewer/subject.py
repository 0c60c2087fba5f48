"""A scan in the scene: the head's frame in millimetres, so that every face opens upright and facing us."""

from functools import cached_property
from typing import Any

import numpy as np
import open3d as o3d

import face3d
from face3d.preprocess import resample
from face3d_viewer.geometry import frame_grid, frame_rays, moved
from face3d_viewer.orbit import Orbit
from face3d_viewer.window import REACH_MM

#: The spacing of `Subject.samples`, at which face3d looks for noses.
SAMPLE_MM = 4.0

_USUAL_EXTENT_MM = 220.0
_HEAD_MM = 160.0
# A point in a crease or under the chin is a little behind its surroundings, and still worth drawing.
_HIDING_MM = 18.0


class Subject:
    """The surface that landmarks lie on.

    Attributes
    ----------
    scan : Scan
        In the scene's frame. Without a face, it is centred and has about a head's size.
    to_scene : (4, 4) array
        From the source's own coordinates.
    """

    def __init__(self, source: face3d.Scan | face3d.Frame, face: face3d.Face | None) -> None:
        if isinstance(source, face3d.Frame):
            source = face3d.Scan(frame_grid(source, frame_rays(source)).reshape(-1, 3), photo=source.photo)
        if not (finite := np.isfinite(source.vertices).all(axis=1)).all():
            source = source.subset(finite)
        if face:
            self.to_scene = np.diag([*[face.mm_per_unit] * 3, 1]) @ np.linalg.inv(face.pose)
        else:
            scale = _USUAL_EXTENT_MM / (source.extent or 1)
            self.to_scene = np.diag([scale, scale, scale, 1])
            self.to_scene[:3, 3] = -scale * np.median(source.vertices, axis=0)
        self.scan = source.transformed(self.to_scene)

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
        return self.samples[np.linalg.norm(self.samples, axis=1) < _HEAD_MM].astype(np.float32)

    @cached_property
    def spacing_mm(self) -> float:
        """The usual distance between a cloud's points on the head."""
        count = int(np.sum(np.linalg.norm(self.scan.vertices, axis=1) < _HEAD_MM))
        return SAMPLE_MM * float(np.sqrt(max(len(self._head), 1) / max(count, 1)))

    def hides(self, points: np.ndarray, orbit: Orbit) -> np.ndarray:
        """Tell which of (K, 3) points are behind the head."""
        x, y, z = np.float32(orbit.axes) @ self._head.T
        return np.array(
            [
                np.any(
                    (np.abs(x - px) < 0.6 * SAMPLE_MM)
                    & (np.abs(y - py) < 0.6 * SAMPLE_MM)
                    & (z > pz + _HIDING_MM)
                )
                for px, py, pz in (points @ orbit.axes.T).tolist()
            ],
            bool,
        )

    def pick(self, at: np.ndarray, orbit: Orbit) -> np.ndarray | None:
        """Return the (3,) point of the surface under a (2,) place on the screen, if there is one."""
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

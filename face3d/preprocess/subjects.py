"""Scans and depth frames behind one face, so that all later stages are written once."""

from dataclasses import dataclass

import numpy as np

from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.scan import Scan
from face3d.core.transform import scale_of
from face3d.preprocess.depth import points_and_noses, surface_around
from face3d.preprocess.resample import SAMPLE_MM, face_surface, resample
from face3d.render.height_map import Surface

#: The middle of the average face.
FACE_CENTRE = np.array([0.0, -15.0, -40.0])
_FACE_RADIUS_MM = 115.0
# A mesh's area over the square of its extent. A closed head with eyes and teeth has about 4.
_MOST_LAYERS = 150


@dataclass(frozen=True, eq=False)
class ScanSubject:
    """A mesh or cloud, in any unit."""

    scan: Scan

    def samples(self, mm_per_unit: float) -> tuple[np.ndarray, np.ndarray | None]:
        """Return (N, 3) even samples in millimetres, and None: a nose may be anywhere among them."""
        _check_layers(self.scan)
        return resample(self.scan, SAMPLE_MM / mm_per_unit) * mm_per_unit, None

    def surface(self, scan_to_head: np.ndarray) -> Surface | None:
        """Return the surface of the face at a (4, 4) pose."""
        return face_surface(self.scan, np.linalg.inv(scan_to_head)[:3, 3], scale_of(scan_to_head))


@dataclass(frozen=True, eq=False)
class FrameSubject:
    """A depth frame."""

    frame: Frame

    def samples(self, mm_per_unit: float) -> tuple[np.ndarray, np.ndarray | None]:
        """Return (N, 3) even samples in millimetres, and the (S, 3) places that could be noses."""
        points, seeds = points_and_noses(self.frame)
        samples = resample(Scan(points), SAMPLE_MM / mm_per_unit) if len(points) else points
        samples *= mm_per_unit
        return samples, seeds * mm_per_unit

    def surface(self, scan_to_head: np.ndarray, spacing_mm: float = 1.25) -> Surface | None:
        """Return the points of the face at a (4, 4) pose, thinned to about `spacing_mm` if denser."""
        size = 1 / scale_of(scan_to_head)
        centre = (FACE_CENTRE - scan_to_head[:3, 3]) @ scan_to_head[:3, :3] * size**2
        return surface_around(self.frame, centre, _FACE_RADIUS_MM * size, spacing_mm * size)


Subject = ScanSubject | FrameSubject


def subject_of(source: Scan | Frame) -> Subject:
    """Wrap a scan or a frame."""
    return FrameSubject(source) if isinstance(source, Frame) else ScanSubject(source)


def _check_layers(scan: Scan) -> None:
    """Refuse a tangle of triangles that fills space, whose search would cost more than its size tells."""
    if len(scan.triangles) <= _MOST_LAYERS or not 0 < (extent := scan.extent) < np.inf:
        return
    some = scan.triangles[np.random.default_rng(0).integers(len(scan.triangles), size=500)]
    a, b, c = scan.vertices[some.T] / extent
    middles = np.nan_to_num(a + b + c) / 3
    # The walls of a room about a finely meshed head do not count.
    inside = np.linalg.norm(middles - np.median(middles, axis=0), axis=1) < 0.5
    areas = np.minimum(np.nan_to_num(np.linalg.norm(np.cross(b - a, c - a), axis=1)) / 2, 1)
    if (layers := np.mean(areas * inside) * len(scan.triangles)) > _MOST_LAYERS:
        raise InputError(
            f"{scan.name}: expected a surface whose area is at most {_MOST_LAYERS} times its width squared, "
            f"received {layers:,.0f} times. Its triangles may join the wrong vertices: export it again."
        )

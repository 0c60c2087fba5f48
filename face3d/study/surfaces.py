"""Telling whether a file holds the surface that a result or a decision was made on."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from face3d.core.errors import Face3dError
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.io import files
from face3d.io.landmarks.saved import Origin, Saved
from face3d.io.scans import read_scan

# Of the surface's radius: about 5 micrometres, which is more than saving it again as text moves its mean.
_TOLERANCE = 5e-5
# A mesh's points lie on its triangles, and a cloud's on a local plane.
_ON_MESH_MM, _ON_CLOUD_MM = 0.05, 0.5


def moments_of(scan: Scan) -> list[float]:
    """Return the centroid, and the spread along six directions, in the scan's unit.

    A mesh is weighted by area, so that neither the order of its vertices nor their being shared matters.
    """
    points, weights = scan.vertices, np.ones(len(scan.vertices))
    if not scan.is_cloud:
        a, b, c = (points.take(corner, axis=0) for corner in scan.triangles.T)
        points, weights = (a + b + c) / 3, np.linalg.norm(np.cross(b - a, c - a), axis=1)
    if not (keep := np.isfinite(points.sum(axis=1)) & (weights > 0)).any():
        return []
    points, weights = points[keep], weights[keep] / weights[keep].sum()
    centred = points - (centroid := weights @ points)
    spread = (centred.T * weights) @ centred
    directions = np.vstack([np.eye(3), (1 - np.eye(3)) / np.sqrt(2)])
    return [*centroid.tolist(), *np.sqrt(np.abs(np.vecdot(directions @ spread, directions))).tolist()]


def with_moments(saved: Saved, scan: Scan | Path) -> Saved:
    """Return a result with its surface's moments. Only one that holds decisions is worth their cost."""
    if saved.origin is None or saved.origin.surface or not saved.is_decided:
        return saved
    moments = moments_of(scan if isinstance(scan, Scan) else read_scan(scan))
    return replace(saved, origin=replace(saved.origin, surface=moments))


def is_same_surface(one: Origin, other: Origin) -> bool:
    """Tell whether two files are the same, or hold the same surface."""
    if one.scan_checksum == other.scan_checksum:
        return True
    comparable = len(one.surface) == len(other.surface) > 0
    return comparable and np.allclose(one.surface, other.surface, 0, _TOLERANCE * max(one.surface[3:]))


def lies_exactly_on(result: Result, scan: Scan) -> bool:
    """Tell whether the points that face3d saw are on the surface: the test for a result without moments."""
    from face3d.measure.adapted_points import distances_mm

    marks = result.landmarks
    points = marks.points[marks.visible & ~marks.corrected]
    apart_mm = distances_mm(scan, points, result.unit.mm_per_unit) if len(points) else np.array([np.inf])
    if scan.is_cloud:  # Its plane fits miss some points, which may be infinitely far.
        return bool(np.quantile(apart_mm.clip(max=9), 0.85) < _ON_CLOUD_MM)
    return bool(apart_mm.max() < _ON_MESH_MM)


def holds_surface(path: Path, origin: Origin, result: Result | None = None) -> bool:
    """Tell whether a file, if it is there, has an origin's surface. It is parsed only if it has changed."""
    try:
        status = path.stat()
        checksum = _checksum(path.absolute(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if checksum == origin.scan_checksum:
            return True
        scan = read_scan(path)
    except (Face3dError, OSError):
        return not path.exists()
    if origin.surface or result is None:
        return is_same_surface(origin, Origin("", checksum, "", surface=moments_of(scan)))
    return lies_exactly_on(result, scan)


@lru_cache(maxsize=2**16)
def _checksum(path: Path, *status: int) -> str:
    """Spare a review from reading every scan again at each save."""
    return files.checksum(path)


def result_on(path: Path, results: Sequence[Result]) -> int | None:
    """Return which of some results was made on a file's surface, if any."""
    from face3d.measure.adapted_points import distances_mm

    try:
        scan = read_scan(path)
    except (Face3dError, OSError):
        return None
    # One point of each rules out nearly all of them, in one search.
    marks = [result.landmarks for result in results]
    tips = np.array([one.points[np.argmax(one.visible & ~one.corrected)] for one in marks])
    apart_mm = distances_mm(scan, tips, min(result.unit.mm_per_unit for result in results))
    near = np.flatnonzero(apart_mm < (4 * _ON_CLOUD_MM if scan.is_cloud else _ON_MESH_MM)).tolist()
    return next((number for number in near if lies_exactly_on(results[number], scan)), None)

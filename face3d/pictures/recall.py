"""Finding the surface that a face was found on, which the face itself does not keep."""

import weakref
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from face3d.core.errors import Face3dError
from face3d.core.frame import Frame
from face3d.core.grid import mesh_of_grid
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.transform import apply, scale_of
from face3d.io.scans import as_scan, read_scan
from face3d.pictures.surface import surface_of
from face3d.pictures.views import face_view, window_of
from face3d.render.height_map import sample
from face3d.render.raster import to_screen
from face3d.render.window import FINE

_CHECK_WINDOW = window_of(160)


def recalled(
    result: Result,
    found_in: weakref.ref[Scan | Frame] | None = None,
    relief: tuple[np.ndarray, np.ndarray] | None = None,
) -> Scan | Frame | None:
    """Return the best surface at hand that the landmarks lie on.

    Parameters
    ----------
    result : Result
        Its `source` is read, if that is a file.
    found_in : weak reference to a Scan, a Frame or another library's geometry, optional
    relief : (array, array), optional
        The heights of the face map, and the (4, 4) similarity from the scan to it. It has no colour and no
        ears, but outlives any source.
    """

    def candidates() -> Iterator[Scan | Frame | None]:
        if found_in and (passed := found_in()) is not None:
            with suppress(Face3dError):
                yield passed if isinstance(passed, Frame) else as_scan(passed)
        with suppress(Face3dError, OSError):
            yield read_scan(result.source) if Path(result.source).is_file() else None

    # Since then, a file may have been replaced, or an array moved or refilled.
    fitting = (source for source in candidates() if source and lies_on(result, source))
    return next(fitting, None) or (_relief_scan(*relief) if relief else None)


def lies_on(result: Result, source: Scan | Frame) -> bool:
    """Return whether most of the points that were seen are on the source's surface, within their errors."""
    marks, view, surface = result.landmarks, face_view(result), surface_of(source, result, texture_side=1)
    if surface is None:
        return False
    scan_to_screen, scale = _CHECK_WINDOW.head_to_screen @ view.scan_to_view, scale_of(view.scan_to_view)
    heights = surface.heights(
        to_screen(surface.scan.vertices, scan_to_screen), _CHECK_WINDOW, scale, view.clip
    )
    points = apply(scan_to_screen, marks.points[marks.visible])
    gaps_mm = np.abs(sample(heights, points[:, :2].copy()) - points[:, 2]) * result.unit.mm_per_unit / scale
    # A tracker smooths its points over time, which takes them off any one frame's surface.
    slack = 1.5 if isinstance(source, Frame) else 0.5
    near = gaps_mm < slack * (1 + np.nan_to_num(marks.sigma_mm[marks.visible]))
    # A method may have seen none of its few points, which then speak against no surface.
    return bool(2 * near.sum() > len(near) or (result.method and not len(near)))


def _relief_scan(height: np.ndarray, scan_to_map: np.ndarray) -> Scan:
    grid = Scan(*mesh_of_grid(np.dstack([FINE.xy, height]), FINE.step_mm))
    return grid.transformed(np.linalg.inv(scan_to_map))

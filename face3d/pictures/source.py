"""The surface that a face was found on, and the check that its landmarks lie on it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.errors import Face3dError, InputError
from face3d.core.frame import Frame
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.transform import apply, scale_of
from face3d.io.scans import as_scan, read_scan
from face3d.pictures.surface import surface_of
from face3d.pictures.views import face_view, window_of
from face3d.render.height_map import sample
from face3d.render.raster import to_screen

_CHECK_WINDOW = window_of(160)
_FEW_POINTS = 34  # fewer than this are a published method's


def source_at_hand(result: Result, found_in: Scan | Frame | None = None) -> Scan | Frame | None:
    """Return what a result was found in, or else its file's scan, if the landmarks still lie on it."""
    # Since then, a file may have been replaced, or an array moved or refilled.
    if found_in and lies_on(result, found_in):
        return found_in
    with suppress(Face3dError, OSError):
        if Path(result.source).is_file() and lies_on(result, scan := read_scan(result.source)):
            return scan
    return None


def source_of(result: Result, passed: Any, found_in: Scan | Frame | None) -> Scan | Frame:
    """Return what a user passed as a result's source, or else the one at hand; or raise InputError."""
    if passed is None:
        if source := source_at_hand(result, found_in):
            return source
        raise InputError(f"The face's source, {result.source}, is no longer at hand. Pass it as source.")
    if not lies_on(result, source := passed if isinstance(passed, Frame) else as_scan(passed)):
        raise InputError("Expected the scan or frame that the landmarks lie on, received another.")
    return source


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
    # A result may have seen none of its few points, which then speak against no surface.
    return bool(2 * near.sum() > len(near) or (len(marks) < _FEW_POINTS and not len(near)))

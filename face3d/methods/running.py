"""Running published methods: detect each face once, render its views, and let any method read them."""

from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np

from face3d.core.camera import Photo
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.origin import origin_of
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.transform import scale_of
from face3d.core.units import Unit
from face3d.detect.scale import HUMAN_SIZES, scales_to_try, unit_of
from face3d.methods.finding import Detection, detect
from face3d.methods.placing import landmarks_of
from face3d.methods.store import ERRORS, OFFSETS, Arrays, code_of, read_model
from face3d.methods.viewpoint import viewer_of
from face3d.methods.views import View, view_of, view_poses, window_of
from face3d.models import DETECTOR, method_file
from face3d.preprocess.subjects import FrameSubject, ScanSubject
from face3d.shape.pose import located

Folder = str | PathLike[str] | None

# ICP and the detector tell a face's size less well than the default's experts, by about this factor.
_SIZE_SLACK = 1.15
_NEAREST_MM = 100.0


@dataclass(frozen=True, eq=False)
class Prepared:
    """A detected face, ready for any method.

    Attributes
    ----------
    detection : Detection
    unit : Unit
    views, scan_to_view : dict
        Each kind of view, "as_seen" and "aligned", and the (4, 4) similarity that it was rendered with.
    notes : dict of str to tuple of str
        What the user of each kind of view should know.
    origin : dict
        The fields of a `Result` that tell its source.
    """

    detection: Detection
    unit: Unit
    views: dict[str, View]
    scan_to_view: dict[str, np.ndarray]
    notes: dict[str, tuple[str, ...]]
    origin: dict[str, Any]


def prepare(
    source: Scan | Frame,
    *,
    texture: bool = True,
    unit: str | float | None = None,
    model: Folder = None,
    photo: Photo | None = None,
) -> list[Prepared]:
    """Do what all methods share, for each face, the clearest first. The keywords are `face3d.landmark`'s.

    To run many methods at the cost of one detection, pass each face to `run_method`.
    """
    detector = read_model(method_file(DETECTOR, model))
    if isinstance(source, Frame):
        found, taken = _detect_in_frame(source, detector), Unit.given("mm")
    else:
        found, taken = _detect_in_scan(source, None if unit is None else Unit.given(unit), detector)
    return [_prepared(one, source, taken, texture, photo or source.photo) for one in found]


def run_method(method: str, face: Prepared, model: Folder = None) -> Result | None:
    """Return the landmarks that a method places on a face, or None if it finds none.

    Raises InputError if the method needs colour and the face has none.
    """
    code, learnt = code_of(method), read_model(method_file(method, model))
    view, scan_to_view, detection = face.views[code.VIEW], face.scan_to_view[code.VIEW], face.detection
    if code.NEEDS_COLOR and view.color is None:
        raise InputError(
            f"{face.origin['source']}: expected colour for the method {method}, but there is none or it is "
            "switched off. Choose a method that reads shape, or pass a photograph."
        )
    points = code.locate(view, learnt)
    if points is None or not np.isfinite(points[:, :2]).all(axis=1).any():
        return None
    if OFFSETS in learnt:
        head_to_view = scan_to_view @ np.linalg.inv(detection.scan_to_head)
        points = points + learnt[OFFSETS] @ head_to_view[:3, :3].T
    errors = learnt.get(ERRORS, np.full(len(points), np.nan))
    landmarks = landmarks_of(code.NAMES, points, errors, view, detection.surface.scan, scan_to_view)
    landmarks, pose = located(landmarks, scan_to_view, detection.scan_to_head, face.unit.mm_per_unit)
    notes = face.notes[code.VIEW]
    return Result(landmarks, pose, face.unit, detection.confidence, notes=notes, method=method, **face.origin)


def _detect_in_scan(scan: Scan, given: Unit | None, detector: Arrays) -> tuple[list[Detection], Unit]:
    found = detect(ScanSubject(scan), scales_to_try(scan, given), detector)
    if not found:
        return [], Unit.given("mm")
    largest = min(found, key=lambda one: scale_of(one.scan_to_head))
    sizes = (largest.size * slack for slack in (1, _SIZE_SLACK, 1 / _SIZE_SLACK))
    units = [unit_of(scale_of(largest.scan_to_head), size, given, scan.name) for size in sizes]
    return found, next((unit for unit in units if unit.basis != "estimated"), units[0])


def _detect_in_frame(frame: Frame, detector: Arrays) -> list[Detection]:
    found = detect(FrameSubject(frame), [1.0], detector)
    sizes = [1 / scale_of(one.scan_to_head) for one in found]
    least, most = HUMAN_SIZES[0] / _SIZE_SLACK, HUMAN_SIZES[1] * _SIZE_SLACK
    human = [one for one, size in zip(found, sizes, strict=True) if least < size < most]
    depths = frame.depth_mm[np.isfinite(frame.depth_mm)]
    if not human and (found or 0 < depths.max(initial=0) < _NEAREST_MM):
        received = f"a face {sizes[0]:.2g} times life size" if found else "values that look like metres"
        raise InputError(f"Expected depth in millimetres, received {received}. Convert the depth.")
    return human


def _prepared(
    detection: Detection, source: Scan | Frame, unit: Unit, texture: bool, photo: Photo | None
) -> Prepared:
    scan_to_viewer, about_viewer = viewer_of(detection.scan_to_head, camera=isinstance(source, Frame))
    poses, notes = view_poses(detection.scan_to_head, scan_to_viewer), detection.surface.scan.notes

    def rendered(texture: bool) -> dict[str, View]:
        return {
            k: view_of(detection.surface, pose, window_of(k), texture, photo) for k, pose in poses.items()
        }

    try:
        views = rendered(texture)
    except InputError as error:
        views, notes = rendered(texture=False), (*notes, f"{error} The points rest on shape alone.")
    by_view = {"as_seen": notes + about_viewer, "aligned": notes}
    return Prepared(detection, unit, views, poses, by_view, origin_of(source))

"""Faces in depth frames: the search, and the checks of the unit and focal length, which have to be right."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from face3d.core.detections import Detections
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.transform import scale_of
from face3d.detect.heads import Heads, head_candidates
from face3d.detect.scale import HUMAN_SIZES
from face3d.models import Models
from face3d.preprocess.subjects import FrameSubject
from face3d.shape.landmarker import DetectedFace, FaceT
from face3d.shape.proposals import from_detections, from_heads
from face3d.shape.search import Found, accepted

# Depth in a coarser unit seems nearer than any room, and is tried at these factors. Depth in a finer one
# (TUM's, RealSense's, micrometres) seems far. Each is tried if it puts the near things in a face's range.
_COARSER, _FINER = (10.0, 5.0, 25.4, 2.5), (0.225, 0.11, 0.001)
_SUSPICIOUSLY_NEAR, _NEAR_THINGS_MM = 330.0, (240.0, 2200.0)
# Sensors blur what tells a child from an adult, so the size of a face is refused later than on a scan.
_SIZE_TOLERANCE = 1.6
# A wrong focal length changes a face's width but not its depth. These bound its size, against that of faces
# of its shape, over its stretch along the line of sight.
_USUAL_PROPORTIONS = 0.74, 1.5
_CLEAR_MM, _LIKELY_LOG_ODDS = 2.5, 0.0
# Noses are looked for around the best few heads, where they are near enough to show one.
_NOSE_HEADS, _NOSE_LOG_ODDS, _NOSE_RANGE_MM, _HEAD_RADIUS_MM = 2, 1.25, 1600.0, 170.0


def search_frame(
    frame: Frame,
    models: Models,
    heads: Heads | None = None,
    known: Iterable[np.ndarray] = (),
    detections: Sequence[Detections] = (),
) -> list[Found]:
    """Return the faces at likely heads and at `detections`, besides those at the `known` (4, 4) poses."""
    taken = list(known)
    proposals = chain(from_detections(frame, detections, models), from_heads(frame, models, taken, heads))
    return accepted(FrameSubject(frame), proposals, models, taken)


def around_heads(frame: Frame, heads: Heads) -> Frame | None:
    """Return the frame without the depth that lies far from its best near heads; None if it has none."""
    noses = np.linalg.inv(heads.poses[:_NOSE_HEADS])[:, :3, 3]
    noses = noses[
        (heads.log_odds[:_NOSE_HEADS] > _NOSE_LOG_ODDS) & (noses[:, 2] < _NOSE_RANGE_MM) & (noses[:, 2] > 50)
    ]
    if not len(noses):
        return None
    depth = np.zeros_like(frame.depth_mm)
    for nose, pixel in zip(noses, frame.camera.project(noses), strict=True):
        reach = _HEAD_RADIUS_MM * frame.camera.fx / nose[2]
        (left, top), (right, bottom) = np.maximum([pixel - reach, pixel + reach], 0).astype(int)
        near = frame.depth_mm[top:bottom, left:right]
        np.copyto(
            depth[top:bottom, left:right],
            near,
            where=np.abs(near - np.float32(nose[2])) < 2 * _HEAD_RADIUS_MM,
        )
    return replace(frame, depth_mm=depth)


def checked_faces(frame: Frame, found: Sequence[FaceT]) -> list[FaceT]:
    """Return those of a frame's faces that have a human size and proportions.

    Raises InputError if there are none because of the depth's unit or the focal length.
    """
    if human := [face for face in found if is_human(face) and _has_usual_proportions(face)]:
        return human
    if clear := list(filter(_is_clear, found)):
        raise _wrong_size(_size(clear[0]), clear[0], frame)
    depth = frame.depth_mm[::8, ::8]
    depth = depth[(depth > 0) & np.isfinite(depth)]
    if depth.size == 0 or np.ptp(depth) == 0:
        return []
    near = float(np.partition(depth, depth.size // 20)[depth.size // 20])
    if near < 20:
        raise InputError(
            f"Expected depth in millimetres, received values near {near:.3g}, which look like metres. "
            "Multiply the depth by 1000."
        )
    for factor in _COARSER if near < _SUSPICIOUSLY_NEAR else _FINER:
        if _NEAR_THINGS_MM[0] < near * factor < _NEAR_THINGS_MM[1] and (sure := _sure_faces(frame, factor)):
            raise _wrong_size(_size(sure[0]) / factor, sure[0], frame)
    return []


def _sure_faces(frame: Frame, factor: float) -> list[Found]:
    """Return the clear faces in scaled depth. Rooms come here too, and are not refused on a guess."""
    frame, models = Frame(frame.depth_mm * np.float32(factor), frame.camera), Models()
    poses, log_odds = head_candidates(frame, models)
    likely = np.flatnonzero(log_odds > _LIKELY_LOG_ODDS)[:3]
    best = Heads(poses[likely], log_odds[likely])
    return [face for face in search_frame(frame, models, best) if face.confidence > 0.9]


def is_human(face: DetectedFace) -> bool:
    """Tell whether a face in a frame has a size that people have, and that suits its shape."""
    least, most = _size(face) / face.size_tolerance, _size(face) * face.size_tolerance
    return most > HUMAN_SIZES[0] and least < HUMAN_SIZES[1] and most * _SIZE_TOLERANCE > face.size


def _size(face: DetectedFace) -> float:
    return 1 / scale_of(face.scan_to_head)


def _is_clear(face: DetectedFace) -> bool:
    """Tell whether the depth shows a face well enough for its size to count against the camera."""
    if not isinstance(face, Found):
        return True
    return bool(np.median(face.prediction.errors[face.prediction.names.pose_weights > 0.5]) < _CLEAR_MM)


def _stretch(face: DetectedFace) -> float:
    """Return how much deeper a face is along the line of sight, for its width, than the average."""
    if not isinstance(face, Found):
        return 1.0
    average, points = face.prediction.models.arrays("average")["landmarks"], face.prediction.scan_points
    root = np.sqrt(face.prediction.names.pose_weights)[:, None]
    weighted = np.c_[average, np.ones(len(average))] * root
    linear = np.linalg.solve(weighted.T @ weighted, weighted.T @ (points * root))
    along = np.linalg.norm(linear[:3] @ linear[3]) / np.linalg.norm(linear[3])
    return float(np.sqrt(along**3 / abs(np.linalg.det(linear[:3]))))


def _has_usual_proportions(face: DetectedFace) -> bool:
    ratio, (least, most) = _size(face) / face.size, _USUAL_PROPORTIONS
    if not isinstance(face, Found) or 0.82 < ratio < 1.25 or not _is_clear(face):
        return True
    return least < ratio / _stretch(face) < most


def _wrong_size(size: float, face: DetectedFace, frame: Frame) -> InputError:
    ratio, stretch = size / face.size, _stretch(face)
    across = ratio / stretch ** (1 / 3)  # a focal length leaves the depth as it is
    unit = f"multiply the depth by about {1 / ratio:.2g}"
    focal = (
        f"correct the focal length from {frame.camera.fx:.0f} to about {frame.camera.fx * across:.0f} pixels"
    )
    if 0.45 < ratio < 2.2 and np.log(stretch) / np.log(ratio) < -0.12:
        return InputError(
            f"Expected the focal length of the depth image, received one that gives a face {across:.2g} "
            f"times life size across, and too {'deep' if ratio < 1 else 'flat'} for that. Use the depth "
            f"camera's own intrinsics at this resolution: {focal}. If they are right, {unit}."
        )
    return InputError(
        f"Expected depth in millimetres, received a face {ratio:.2g} times life size. "
        f"{unit.capitalize()}, or if it is in millimetres, {focal}."
    )

"""The search for faces: nose candidates, ICP, the locator, and then the shape expert."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from face3d.align.search import rough_poses
from face3d.core.transform import apply, compose, scale_of
from face3d.detect.nose import nose_candidates
from face3d.models import Models
from face3d.preprocess.resample import sampled_surface
from face3d.preprocess.subjects import Subject
from face3d.render.height_map import Surface
from face3d.shape.acceptance import confidence
from face3d.shape.expert import Reading, locate, read_shape

_LEAST_FACE_LOG_ODDS = -1.0
_HOPELESS_LOG_ODDS = -5.0
# The search ends after so many candidates in a row that are not faces, or at a nose of such low log odds.
_BEFORE_A_FACE, _AFTER_A_FACE, _THOROUGH = (20, -10.0), (6, -2.0), (50, -20.0)
# Balls that hold an average face and its skull, with ears: no other nose lies inside them.
_OWN_CENTRES, _OWN_RADII_MM = np.array([[0.0, -10, -30], [0, 25, -115]]), np.array([85.0, 112.0])
_SURROUNDINGS_MM = 170.0
_SETTLED_MM = 0.6
_MOST_REALIGNMENTS = 2


@dataclass(frozen=True, eq=False)
class Found:
    """A face: its surface, the shape expert's reading of it, and the probability that it is one."""

    surface: Surface
    reading: Reading
    confidence: float


def find_faces(
    subject: Subject,
    mm_per_unit: float,
    models: Models,
    known: list[np.ndarray] | None = None,
    thorough: bool = False,
) -> list[Found]:
    """Return the faces that have a human size at this scale, besides those at the `known` (4, 4) poses.

    A `thorough` search goes on to unlikely noses, as in a profile that has lost its tip.
    """
    faces, taken = [], list(known or [])
    for surface, rough, fine in examine_candidates(subject, mm_per_unit, models, taken, thorough=thorough):
        if (probability := confidence(rough, fine, models)) > 0.5 and not is_taken(
            fine.scan_points[0], taken
        ):
            faces.append(Found(surface, fine, probability))
            taken.append(fine.aligned)
    return faces


def examine_candidates(
    subject: Subject,
    mm_per_unit: float,
    models: Models,
    taken: list[np.ndarray],
    least_log_odds: float = _LEAST_FACE_LOG_ODDS,
    thorough: bool = False,
) -> Iterator[tuple[Surface, Reading, Reading]]:
    """Yield the rough and fine readings of each likely place off the faces in `taken`, which may grow."""
    samples, seeds = subject.samples(mm_per_unit)
    candidates = nose_candidates(samples, seeds, models)
    failures, faces = 0, len(taken)
    for tip, axis, log_odds in zip(candidates.tips, candidates.axes, candidates.log_odds, strict=True):
        failures, faces = (failures if faces == len(taken) else 0), len(taken)
        patience, least_nose_log_odds = _AFTER_A_FACE if taken else _THOROUGH if thorough else _BEFORE_A_FACE
        if failures >= patience or log_odds < least_nose_log_odds:
            return
        if is_taken(tip / mm_per_unit, taken):
            continue
        failures += 1
        if (rough := _locate_from_nose(samples, tip, axis, models)) and rough.log_odds > least_log_odds:
            to_mm = compose(np.eye(3), scale=mm_per_unit)
            rough = replace(rough, scan_to_head=rough.scan_to_head @ to_mm)
            if surface := subject.surface(rough.aligned):
                yield surface, rough, settle(surface, rough.aligned, models)


def is_taken(point: np.ndarray, poses: list[np.ndarray]) -> bool:
    """Tell whether a (3,) point lies on the head at any of the (4, 4) poses."""
    places = (apply(pose, point) for pose in poses)
    return any((np.linalg.norm(place - _OWN_CENTRES, axis=1) < _OWN_RADII_MM).any() for place in places)


def settle(surface: Surface, scan_to_head: np.ndarray, models: Models) -> Reading:
    """Read the shape and align again by the result, so that the answer does not depend on the start."""
    reading = read_shape(surface, scan_to_head, models)
    for _ in range(_MOST_REALIGNMENTS):
        reading = read_shape(surface, reading.aligned, models)
        if reading.correction_mm < _SETTLED_MM:
            break
    return reading


def _locate_from_nose(
    samples: np.ndarray, tip: np.ndarray, axis: np.ndarray, models: Models
) -> Reading | None:
    near = samples[np.abs(samples[:, 0] - tip[0]) < _SURROUNDINGS_MM]
    near = near[np.linalg.norm(near - tip, axis=1) < _SURROUNDINGS_MM]
    surface = sampled_surface(near)
    readings = [locate(surface, pose, models) for pose in rough_poses(near, tip, axis, models)]
    reading = max(readings, key=lambda reading: reading.log_odds)
    for _ in range(2):
        if reading.log_odds < _HOPELESS_LOG_ODDS or not 0.4 < scale_of(reading.aligned) < 2.5:
            return None
        reading = locate(surface, reading.aligned, models)
    return reading

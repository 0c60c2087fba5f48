"""Places that could be faces, as the locator reads them: reached from nose tips, or from heads in a frame."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from face3d.align.search import rough_poses
from face3d.core.cells import within
from face3d.core.detections import Detections
from face3d.core.frame import Frame
from face3d.core.transform import apply, procrustes, scale_of
from face3d.detect.heads import LEAST_HEAD_LOG_ODDS, Heads, head_candidates
from face3d.models import Models
from face3d.preprocess.depth import frame_points
from face3d.preprocess.resample import sampled_surface
from face3d.preprocess.subjects import FrameSubject
from face3d.render.height_map import Surface
from face3d.render.window import COARSE
from face3d.shape.expert import Prediction, locate

_HOPELESS_LOG_ODDS, _CERTAIN_LOG_ODDS = -5.0, 7.0
_SURROUNDINGS_MM = 170.0
_NEAR_ENOUGH_MM = 30.0
# Balls that hold an average face and its skull, with ears: no other nose lies inside them.
_OWN_CENTRES, _OWN_RADII_MM = np.array([[0.0, -10, -30], [0, 25, -115]]), np.array([85.0, 112.0])


class Patience(NamedTuple):
    """A search ends after so many candidates in a row that are not faces, or at one of such low log odds.

    That bar goes up by `rise` with each failure.
    """

    failures: int
    log_odds: float
    rise: float = 0.0


# Before a face is found, and after.
NOSES = Patience(20, -10.0), Patience(6, -2.0)
UNLIKELY_NOSES = Patience(50, -20.0), NOSES[1]
NOSES_AT_HEADS = Patience(3, -3.0), Patience(0, 0.0)
_HEADS = Patience(7, LEAST_HEAD_LOG_ODDS, 1.0), Patience(5, -0.5)


def from_detections(frame: Frame, detections: Sequence[Detections], models: Models) -> Iterator[Prediction]:
    """Yield a prediction at each set of 2D points, of which at least four lie on measured depth."""
    for one in detections:
        points = frame_points(frame, stride=2)
        seen = apply(one.scan_to_camera, points)
        pixels, reach = one.camera.project(seen), 2 * one.camera.fx / frame.camera.fx
        lifted = np.full((len(one.pixels), 3), np.nan)
        for n, pixel in enumerate(one.pixels):
            if len(near := np.flatnonzero(np.abs(pixels - pixel).max(axis=1) < reach)):
                lifted[n] = points[near[seen[near, 2].argmin()]]
        on_face = np.isfinite(lifted[:, 2])
        if on_face.sum() >= 4:
            on_face &= np.abs(lifted[:, 2] - np.median(lifted[on_face, 2])) < 70
            average = models.arrays("average")["landmarks"][one.indices]
            pose = procrustes(lifted[on_face], average[on_face], scale=False) if on_face.any() else np.eye(4)
            yield from _followed_from(frame, pose, models)


def from_heads(
    frame: Frame, models: Models, taken: list[np.ndarray], heads: Heads | None = None
) -> Iterator[Prediction]:
    """Yield a prediction at each likely head off the faces at the (4, 4) poses in `taken`, which may grow."""
    heads = heads or head_candidates(frame, models)
    for n in worth_a_look(np.linalg.inv(heads.poses)[:, :3, 3], heads.log_odds, taken, _HEADS):
        yield from _followed_from(frame, heads.poses[n], models)


def _followed_from(frame: Frame, pose: np.ndarray, models: Models) -> Iterator[Prediction]:
    surface = FrameSubject(frame).surface(pose, COARSE.step_mm)
    if surface and (rough := followed(surface, locate(surface, pose, models), models, _NEAR_ENOUGH_MM)):
        yield rough


def is_taken(point: np.ndarray, poses: list[np.ndarray]) -> bool:
    """Tell whether a (3,) point lies on the head at any of the (4, 4) poses."""
    places = (apply(pose, point) for pose in poses)
    return any((np.linalg.norm(place - _OWN_CENTRES, axis=1) < _OWN_RADII_MM).any() for place in places)


def poses_at_nose(
    samples: np.ndarray, tip: np.ndarray, axis: np.ndarray, models: Models
) -> tuple[Surface, np.ndarray]:
    """Return the surface around a nose candidate among (N, 3) samples, and the poses that ICP finds there."""
    near = within(samples, tip, _SURROUNDINGS_MM)[0]
    return sampled_surface(near), rough_poses(near, tip, axis, models)


def likeliest(surface: Surface, poses: np.ndarray, models: Models) -> Prediction:
    """Return the locator's prediction at that one of the (P, 4, 4) poses which looks most like a face."""
    predictions = []
    for pose in poses:
        predictions.append(locate(surface, pose, models))
        if predictions[-1].log_odds > _CERTAIN_LOG_ODDS:
            break
    return max(predictions, key=lambda prediction: prediction.log_odds)


def worth_a_look(
    tips: np.ndarray, log_odds: np.ndarray, taken: list[np.ndarray], patience: tuple[Patience, Patience]
) -> Iterator[int]:
    """Yield the numbers of ranked (M, 3) tips off the `taken` heads, until patience runs out."""
    failures, faces = 0, len(taken)
    for number, tip in enumerate(tips):
        failures, faces = (failures if faces == len(taken) else 0), len(taken)
        most, least, rise = patience[faces > 0]
        if failures >= most or log_odds[number] < least + rise * failures:
            return
        if not is_taken(tip, taken):
            failures += 1
            yield number


def followed(
    surface: Surface, prediction: Prediction, models: Models, near_mm: float = 0.0
) -> Prediction | None:
    """Go where the locator points, twice; None if that leads away from anything like a face.

    A certain face that is within `near_mm` of its place needs no more.
    """
    for _ in range(2):
        if prediction.log_odds < _HOPELESS_LOG_ODDS or not 0.4 < scale_of(prediction.aligned) < 2.5:
            return None
        if near_mm and prediction.log_odds > _CERTAIN_LOG_ODDS and prediction.correction_mm < near_mm:
            break
        prediction = locate(surface, prediction.aligned, models)
    return prediction

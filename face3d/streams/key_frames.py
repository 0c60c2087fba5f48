"""Key frames: those on which a tracked face goes through the whole pipeline."""

import math
from typing import NamedTuple

import numpy as np

from face3d.align.icp import icp
from face3d.core.frame import Frame
from face3d.core.transform import apply, compose, scale_of
from face3d.models import Models
from face3d.preprocess.subjects import FrameSubject
from face3d.render.window import COARSE
from face3d.shape.acceptance import confidence
from face3d.shape.expert import Prediction, locate
from face3d.shape.search import Found, helped_by_color, settle

# Frames from one key frame to the next: few at first, while each still teaches much.
_INTERVALS = (12, 50, 90)
# A head that has turned by this much shows new things, and gets a key frame sooner.
_TURN_COSINE, _LEAST_INTERVAL = np.cos(np.radians(25)), 28
# So does one that has shown only its side, whenever it turns this much farther towards the camera.
_SIDE_VIEW, _BETTER_VIEW, _BETTER_INTERVAL = math.radians(45), math.radians(3), 3
# A point's stated error grows as it turns out of view. By simulation, its true error grows by these powers
# of that along x, y and z: a side view hides how wide a face is, but not how deep.
_GROWTH, _USUAL_SIGMA_MM = np.array([1.0, 0.25, 0.0]), 2.0
_SLEW_FRAMES = 6
_LEAST_GAIN = 0.08
_LOST_LOG_ODDS, _HOPELESS_LOG_ODDS = -1.5, -6.0
_LEAST_CONFIDENCE = 0.2
_LOOK_AGAIN_MM = 12.0


class KeyFrame(NamedTuple):
    """The pipeline's (K, 3) points and (K,) errors on a track's map, and the (3,) `view_of` the head.

    `covered` marks the points that were in view and yet not seen, as under a dressing.
    """

    points: np.ndarray
    sigma: np.ndarray
    covered: np.ndarray
    view: np.ndarray


class KeyFrames:
    """What key frames have taught. They say where a person's points are; other frames say how they move.

    Attributes
    ----------
    offsets : (K, 3) array
        From the part networks' points to the pipeline's.
    sigma, covered : (K,) arrays
        The pipeline's errors, averaged as its points are, and what was covered last.
    has_settled : bool
        Whether this frame has taken up the last of a key frame's correction.
    """

    def __init__(self, first: KeyFrame, read: np.ndarray) -> None:
        self.offsets, self.sigma, self.covered = first.points - read, first.sigma, first.covered
        self._variance, self._steps = _variance_of(first), np.zeros((2, *read.shape))
        self._count, self._frames, self._steps_left, self._view = 0, 0, 0, first.view
        self._least_turn, self.has_settled = _turn_of(first.view), False

    def is_due(self, view: np.ndarray, soon: bool) -> bool:
        """Tell whether the next frame, which has this view, is a key frame. One may be wanted `soon`."""
        if self._frames + 1 >= _INTERVALS[0 if soon else min(self._count, len(_INTERVALS) - 1)]:
            return True
        is_better = self._least_turn > _SIDE_VIEW and _turn_of(view) < self._least_turn - _BETTER_VIEW
        if is_better and self._frames + 1 >= _BETTER_INTERVAL:
            return True
        return self._frames + 1 >= _LEAST_INTERVAL and self._view @ view < _TURN_COSINE

    def add(self, key: KeyFrame, read: np.ndarray, tracked: np.ndarray, neutral: np.ndarray) -> None:
        """Take in a key frame, on which the parts' points were `read` and the track's were `tracked`.

        A point that is far from the `neutral` face says less about where it rests.
        """
        variance = _variance_of(key) + 0.25 * np.square(tracked - neutral).sum(axis=1, keepdims=True)
        gain = self._variance / (self._variance + variance)
        self._variance = self._variance * (1 - gain) / (1 - _LEAST_GAIN)
        self.sigma, self.covered = self.sigma + gain[:, 0] * (key.sigma - self.sigma), key.covered
        gaps = np.array([key.points - tracked, key.points - read - self.offsets])
        owed = self._steps * self._steps_left
        self._steps, self._steps_left = (owed + gain * (gaps - owed)) / _SLEW_FRAMES, _SLEW_FRAMES
        self._count, self._frames, self._view = self._count + 1, 0, key.view
        self._least_turn = min(self._least_turn, _turn_of(key.view))

    def advance(self) -> np.ndarray | None:
        """Count a frame. Return its (2, K, 3) share of the last corrections: to the track, and to `offsets`.

        They are spread out, so that no point jumps.
        """
        self._frames, self.has_settled = self._frames + 1, self._steps_left == 1
        if not self._steps_left:
            return None
        self._steps_left, self.offsets = self._steps_left - 1, self.offsets + self._steps[1]
        return self._steps


def view_of(camera_to_head: np.ndarray) -> np.ndarray:
    """Return the unit vector from the head to the camera, in the head's frame."""
    return camera_to_head[:3, 3] / math.hypot(*camera_to_head[:3, 3].tolist())


def _variance_of(key: KeyFrame) -> np.ndarray:
    """Return a key frame's (K, 3) variances. A covered point is a guess along every axis."""
    powers = np.where(key.covered[:, None], 1.0, _GROWTH)
    return (_USUAL_SIGMA_MM * (key.sigma[:, None] / _USUAL_SIGMA_MM) ** powers) ** 2


def _turn_of(view: np.ndarray) -> float:
    return math.atan2(math.hypot(view[0], view[1]), view[2])


def found_again(frame: Frame, camera_to_head: np.ndarray, models: Models) -> Found | None:
    """Return the face at a (4, 4) similarity that is right to a few millimetres, unless it is refused."""
    if not (surface := FrameSubject(frame).surface(camera_to_head)):
        return None
    rough, fine = locate(surface, camera_to_head, models), settle(surface, camera_to_head, models)
    probability = helped_by_color(confidence(rough, fine, models), frame, surface, fine, models)
    return Found(surface, fine, probability) if probability > _LEAST_CONFIDENCE else None


def located_again(frame: Frame, expected: np.ndarray, last: np.ndarray, models: Models) -> Prediction | None:
    """Look for a face with the locator: at the expected (4, 4) similarity, then about the last one."""
    for start, with_icp in ((expected, False), (last, True)):
        for _ in range(3):
            if not (surface := FrameSubject(frame).surface(start, COARSE.step_mm)):
                break
            if with_icp:
                start, with_icp = _after_icp(surface.scan.vertices, start, models), False
            rough = locate(surface, start, models)
            start = rough.aligned
            if not 0.75 < scale_of(start) / scale_of(last) < 1.33 or rough.log_odds < _HOPELESS_LOG_ODDS:
                break
            if rough.log_odds > _LOST_LOG_ODDS and rough.correction_mm < _LOOK_AGAIN_MM:
                return rough
    return None


def _after_icp(points: np.ndarray, start: np.ndarray, models: Models) -> np.ndarray:
    near = points[np.linalg.norm(apply(start, points) - (0, 0, -20), axis=1) < 80]
    shifts = np.array([compose(np.eye(3), (x, y, 0)) for x in (-25, 0, 25) for y in (-20, 0, 20)])
    poses, fit = icp(near[:: 1 + len(near) // 200], shifts @ start, 8, models)
    return poses[np.argmax(fit)]

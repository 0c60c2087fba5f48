"""The shape expert and the locator: networks that read landmarks from a face map."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from face3d_fusion import Estimate

from face3d.core.camera import Photo
from face3d.core.names import Names
from face3d.core.transform import apply, inverse_of
from face3d.models import Models
from face3d.render.height_map import Surface, sample
from face3d.render.window import COARSE
from face3d.shape.clefts import cleft_error_mm
from face3d.shape.face_map import FaceMap, face_map, rough_map
from face3d.shape.pose import head_frame

_LEAST_ON_SURFACE = 10
_NO_FACE_LOG_ODDS = -20.0


class Expert(NamedTuple):
    """What later stages need to know of the network behind a prediction.

    Attributes
    ----------
    tolerance_mm : float
        The misalignment that moves its points less than a depth camera's noise does.
    shape_gain, fused_gain : float
        Factors for its points' variance: before they are fused with the colour's, and after.
    infers_hidden : bool
        Whether it places hidden points as well as the point distribution model does.
    """

    tolerance_mm: float = 4.0
    shape_gain: float = 1.0
    fused_gain: float = 1.0
    infers_hidden: bool = False


_SHAPE_EXPERT = Expert()


class FrameReading(NamedTuple):
    """What the frame expert tells besides the depth's points.

    Attributes
    ----------
    photo : Photo, optional
    image : (rows, columns, 3) array, optional
        That photograph on the face map.
    texture : Estimate, optional
        Where it shows the points, if it shows a face.
    covered : (K,) bool array
    smile_probability : float
    """

    photo: Photo | None
    image: np.ndarray | None
    texture: Estimate | None
    covered: np.ndarray
    smile_probability: float


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a network made of one face map.

    Attributes
    ----------
    seen : FaceMap
    scan_to_head : (4, 4) array
        The similarity that the map was rendered with.
    points : (K, 3) array
        All model points, in the map's frame.
    errors : (K,) array
        The distance from the truth that the network expects, in the map's millimetres.
    log_odds : float
        The locator's belief that the map shows a face.
    size : float
        The size, against the average, that faces of this shape have.
    models : Models
        Whose points these are.
    expert : Expert
    reading : FrameReading, optional
    """

    seen: FaceMap
    scan_to_head: np.ndarray
    points: np.ndarray
    errors: np.ndarray
    log_odds: float
    size: float
    models: Models
    expert: Expert = _SHAPE_EXPERT
    reading: FrameReading | None = None

    @property
    def names(self) -> Names:
        """The K points."""
        return self.models.names

    @cached_property
    def aligned(self) -> np.ndarray:
        """The (4, 4) `scan_to_head`, corrected by the points."""
        return head_frame(self.points, self.models) @ self.scan_to_head

    @cached_property
    def scan_points(self) -> np.ndarray:
        """The (K, 3) points in the scan's coordinates."""
        return apply(inverse_of(self.scan_to_head), self.points)

    @cached_property
    def cleft_error_mm(self) -> np.ndarray:
        """The (K,) depth of a cleft beside each point; 0 away from one."""
        return cleft_error_mm(self.seen, self.points, self.names)

    @cached_property
    def correction_mm(self) -> float:
        """How far aligning again would move the points, at most."""
        return float(np.abs(apply(self.aligned, self.scan_points) - self.points).max())


def read_shape(surface: Surface, scan_to_head: np.ndarray, models: Models | None = None) -> Prediction:
    """Place all points on a face that the (4, 4) similarity aligns to within a few millimetres."""
    return _read("shape", face_map(surface, scan_to_head), scan_to_head, models or Models())


def locate(surface: Surface, scan_to_head: np.ndarray, models: Models | None = None) -> Prediction:
    """Place all points quickly and roughly, from a pose up to 25 degrees off; judge whether it is a face."""
    return _read("locator", rough_map(surface, scan_to_head, COARSE), scan_to_head, models or Models())


def _read(network: str, seen: FaceMap, scan_to_head: np.ndarray, models: Models) -> Prediction:
    output, (log_odds, log_size) = models.network(network)(seen.channels)
    points, errors = output[:, :3].astype(float), output[:, 3].astype(float)
    # A network has no way to say that a map is all but empty, and may well answer with the average face.
    if (
        np.count_nonzero(np.abs(sample(seen.height, seen.window.pixels(points)) - points[:, 2]) < 8)
        < _LEAST_ON_SURFACE
    ):
        log_odds = _NO_FACE_LOG_ODDS
    return Prediction(seen, scan_to_head, points, errors, float(log_odds), math.exp(log_size), models)

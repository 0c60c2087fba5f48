"""The search for faces: the shape expert reads each proposal, which is then accepted or refused."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from face3d_fusion.illumination import compensate

from face3d.core.camera import Photo
from face3d.core.frame import Frame
from face3d.models import Models
from face3d.preprocess.subjects import FrameSubject, Subject
from face3d.render.height_map import Surface
from face3d.render.projection import project_photo
from face3d.render.window import COLOR
from face3d.shape.acceptance import confidence
from face3d.shape.expert import Prediction, read_shape
from face3d.shape.frame_expert import read_frame
from face3d.shape.local import iris_radius
from face3d.shape.proposals import is_taken

_LEAST_FACE_LOG_ODDS = -1.0
_SETTLED_MM = 0.6
_LEAST_FOR_COLOR, _USUAL_COLOR_LOG_ODDS = 0.02, 5.0
_MOST_REALIGNMENTS = 2


@dataclass(frozen=True, eq=False)
class Found:
    """A face: its surface, the shape expert's prediction of it, and the probability that it is one."""

    surface: Surface
    prediction: Prediction
    confidence: float
    size_tolerance = 1.0

    @property
    def scan_to_head(self) -> np.ndarray:
        """The (4, 4) similarity that lays it on the average face."""
        return self.prediction.aligned

    @property
    def size(self) -> float:
        """The size, against the average, that faces of this shape have."""
        return self.prediction.size

    def iris_radius(self, photo: Photo | None) -> float | None:
        """Return its irises' radius at the average face's size, if a colour image shows them."""
        return iris_radius(self.surface, self.prediction, photo)


def accepted(
    subject: Subject, proposals: Iterable[Prediction], models: Models, taken: list[np.ndarray]
) -> list[Found]:
    """Return the proposals that prove to be new faces, and add each one's (4, 4) pose to `taken`."""
    faces = []
    for surface, rough, fine in examined(subject, proposals, models):
        probability = confidence(rough, fine, models)
        if isinstance(subject, FrameSubject):
            probability = helped_by_color(probability, subject.frame, surface, fine, models)
        if probability > 0.5 and not is_taken(fine.scan_points[0], taken):
            faces.append(Found(surface, fine, probability))
            taken.append(fine.aligned)
    return faces


def helped_by_color(
    probability: float, frame: Frame, surface: Surface, fine: Prediction, models: Models
) -> float:
    """Return a face's probability, raised if the depth is too poor to tell and the image clearly shows one.

    The depth must still make it a possible face, so that a photograph on a wall is refused.
    """
    if not _LEAST_FOR_COLOR < probability < 0.8 or frame.photo is None:
        return probability
    image = project_photo(frame.photo, surface, fine.scan_to_head, fine.seen.height_on(COLOR))
    _, (log_odds, _) = models.network("texture")(compensate(image))
    odds = probability / (1 - probability) * np.exp(np.clip(log_odds - _USUAL_COLOR_LOG_ODDS, 0, 5))
    return float(odds / (1 + odds))


def examined(
    subject: Subject,
    proposals: Iterable[Prediction],
    models: Models,
    least_log_odds: float = _LEAST_FACE_LOG_ODDS,
) -> Iterator[tuple[Surface, Prediction, Prediction]]:
    """Yield the surface, and the rough and fine predictions, of each likely proposal."""
    for rough in proposals:
        if rough.log_odds > least_log_odds and (surface := subject.surface(rough.aligned)):
            yield surface, rough, settle(surface, rough.aligned, models)


def read_face(surface: Surface, scan_to_head: np.ndarray, models: Models) -> Prediction:
    """Place all points: by the frame expert in a frame, and else by the shape expert."""
    if surface.seen_from_origin and models.has("frame"):
        return read_frame(surface, scan_to_head, surface.scan.photo, models)
    return read_shape(surface, scan_to_head, models)


def settle(surface: Surface, scan_to_head: np.ndarray, models: Models) -> Prediction:
    """Read the face and align again by the result, so that the answer does not depend on the start."""
    for attempt in range(1 + _MOST_REALIGNMENTS):
        prediction = read_face(surface, scan_to_head, models)
        # A scan is always read again, since its first pose comes from another network.
        settled_mm = (
            prediction.expert.tolerance_mm if surface.seen_from_origin else _SETTLED_MM * (attempt > 0)
        )
        if prediction.correction_mm < settled_mm:
            break
        scan_to_head = prediction.aligned
    return prediction

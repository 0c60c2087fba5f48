"""The frame expert: one network that reads a depth frame's face map and its colour together."""

import math
from dataclasses import dataclass

import numpy as np
from face3d_fusion import Estimate, texture_answer

from face3d.core.camera import Photo
from face3d.models import Models
from face3d.render.height_map import Surface
from face3d.render.projection import project_photo
from face3d.render.window import FRAME
from face3d.shape.channels import frame_channels
from face3d.shape.expert import Prediction, read_shape
from face3d.shape.face_map import face_map
from face3d.shape.landmarker import Images


@dataclass(frozen=True, eq=False)
class FramePrediction(Prediction):
    """What the frame expert says. Its `points` are the depth's, and its `log_odds` are the colour's.

    Attributes
    ----------
    photo : Photo
    image : (rows, columns, 3) array
        That photograph on the face map.
    texture : Estimate
        Where it shows the points.
    covered : (K,) bool array
    smile_probability : float
    """

    photo: Photo
    image: np.ndarray
    texture: Estimate
    covered: np.ndarray
    smile_probability: float


def read_frame(
    surface: Surface, scan_to_head: np.ndarray, photo: Photo, models: Models
) -> FramePrediction | None:
    """Place all points on a frame's face, which the (4, 4) similarity aligns to within about 10 mm.

    None if the photograph does not show a face there.
    """
    seen = face_map(surface, scan_to_head, FRAME)
    image = project_photo(photo, surface, scan_to_head, seen.height, FRAME)
    output, summary = models.network("frame")(channels := frame_channels(seen, image))
    by_depth, by_color = output.astype(float).reshape(2, len(models.names), -1)
    log_odds, log_size, smile_log_odds = summary.tolist()
    if not (texture := texture_answer(channels[5:], by_color[:, [0, 1, 3]], log_odds, models.names)):
        return None
    points, errors, covered = by_depth[:, :3].copy(), by_depth[:, 3], by_depth[:, 4] > 0
    size, smile = math.exp(log_size), 0.5 + 0.5 * math.tanh(smile_log_odds / 2)
    return FramePrediction(
        seen, scan_to_head, points, errors, log_odds, size, models, photo, image, texture, covered, smile
    )


def with_images(surface: Surface, prediction: Prediction, images: Images) -> Prediction:
    """Return a prediction, or the shape expert's if it rests on a photograph that is not to be used."""
    if isinstance(prediction, FramePrediction) and not (images.texture and images.photo is prediction.photo):
        return read_shape(surface, prediction.aligned, prediction.models)
    return prediction

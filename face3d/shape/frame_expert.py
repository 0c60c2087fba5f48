"""The frame expert: one network that reads a depth frame's face map, and its colour if there is any."""

import math

import numpy as np
from face3d_fusion import texture_answer

from face3d.core.camera import Photo
from face3d.models import Models
from face3d.render.height_map import Surface
from face3d.render.projection import project_photo
from face3d.render.window import FRAME
from face3d.shape.channels import frame_channels
from face3d.shape.expert import Expert, FrameReading, Prediction
from face3d.shape.face_map import face_map
from face3d.shape.landmarker import Images

_FROM_DEPTH = Expert(tolerance_mm=9.0, infers_hidden=True)
# Real sensors bend the surface more than simulated ones, so that their infrared places the points better.
# Once fused, its errors are too wide: it learnt from harder frames than the calibration rests on.
_WITH_COLOR = _FROM_DEPTH._replace(shape_gain=2.5, fused_gain=0.65)


def read_frame(surface: Surface, scan_to_head: np.ndarray, photo: Photo | None, models: Models) -> Prediction:
    """Place all points on a frame's face, which the (4, 4) similarity aligns to within about 10 mm.

    The prediction's points are the depth's, and its `log_odds` are the colour's. A photograph that does not
    show the face has no part in them.
    """
    seen, network = face_map(surface, scan_to_head, FRAME), models.network("frame")
    image = project_photo(photo, surface, scan_to_head, seen.height, FRAME) if photo else None
    output, summary = network(channels := frame_channels(seen, image))
    count, texture = len(models.names), None
    if photo:
        texture = texture_answer(channels[5:], output[count:, [0, 1, 3]], summary[0], models.names)
        if not texture:
            output, summary = network(frame_channels(seen, None))
    log_odds, log_size, smile_log_odds = summary.tolist()
    points, errors = output[:count, :3].astype(float), output[:count, 3].astype(float)
    reading = FrameReading(
        photo, image, texture, output[:count, 4] > 0, 0.5 + 0.5 * math.tanh(smile_log_odds / 2)
    )
    expert = _WITH_COLOR if texture else _FROM_DEPTH
    return Prediction(
        seen, scan_to_head, points, errors, log_odds, math.exp(log_size), models, expert, reading
    )


def with_images(surface: Surface, prediction: Prediction, images: Images) -> Prediction:
    """Return a prediction, made again if it rests on another photograph than the one to be used."""
    photo = images.photo if images.texture else None
    if prediction.reading and prediction.reading.photo is not photo:
        return read_frame(surface, prediction.aligned, photo, prediction.models)
    return prediction

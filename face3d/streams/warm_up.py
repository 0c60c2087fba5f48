"""Made-up frames, which take a tracker through all its compiled loops before its stream starts."""

import cv2
import numpy as np

from face3d.core.camera import Camera
from face3d.core.frame import Frame
from face3d.models import Models
from face3d.render.splat import splat

_SIDE = 160
_CAMERA = Camera(400.0, 400.0, _SIDE / 2, _SIDE / 2)
_DISTANCE_MM = 700.0
_DARK = "brow", "palpebrale", "upper_lid", "lower_lid", "subalare", "cheilion", "stomion", "mouth"


def warm_up_frames(models: Models) -> list[Frame]:
    """Return a picture of the average face in each type of depth, since loops are compiled for each."""
    average = models.arrays("average")
    points, marks = (
        average[key][:, :3] * (1, -1, -1) + (0, 0, _DISTANCE_MM) for key in ("surface", "landmarks")
    )
    screen = np.column_stack([_CAMERA.project(points), -points[:, 2]]).astype(np.float32)
    depth_mm = np.nan_to_num(-splat(screen, _SIDE, _SIDE, 1.5, 10.0, -np.inf, np.inf))
    # Colour that shows no face would be left out, and its loops with it.
    color = np.full((_SIDE, _SIDE, 3), (200, 160, 140), np.uint8)
    for pixel in _CAMERA.project(marks[models.names.rows(*_DARK)]).round().astype(int).tolist():
        cv2.circle(color, pixel, 2, (90, 50, 50), cv2.FILLED)
    color = cv2.GaussianBlur(color, (0, 0), 1.5).astype(np.uint8)
    return [Frame(depth_mm.astype(kind), _CAMERA, color) for kind in (np.uint16, np.float32)]

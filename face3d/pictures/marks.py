"""Landmarks on a picture: the colour is the expected error, and the shape is how a point was placed."""

from typing import Literal

import numpy as np
from PIL import Image, ImageDraw

from face3d.core.landmarks import Landmarks
from face3d.core.transform import apply
from face3d.pictures.views import View, window_of

Kind = Literal["seen", "inferred", "corrected"]
Color = tuple[int, int, int]

#: Expected errors in millimetres, and their colours. These stay apart on skin and in red-green blindness.
SCALE = {1.5: (40, 225, 200), 3.0: (255, 225, 60), 4.5: (240, 50, 110)}
CORRECTED = (255, 255, 255)

_EDGE = (10, 12, 16)
_FAR_SIDE = {"front": (), "right": ("_l",), "left": ("_r",)}


def confidence_colors(sigma_mm: np.ndarray) -> np.ndarray:
    """Return the (K, 3) uint8 RGB colours of (K,) expected errors. NaN, a person's point, is white."""
    channels = [np.interp(sigma_mm, list(SCALE), channel) for channel in zip(*SCALE.values(), strict=True)]
    return (
        np.where(np.isnan(sigma_mm)[:, None], CORRECTED, np.column_stack(channels)).round().astype(np.uint8)
    )


def draw_marks(picture: Image.Image, landmarks: Landmarks, view: View, radius: float) -> None:
    """Draw the points. A side view leaves out the far side's, which would lie among the near."""
    points = apply(view.scan_to_view, landmarks.points)
    pixels, colors = window_of(picture.height).pixels(points), confidence_colors(landmarks.sigma_mm)
    pen = ImageDraw.Draw(picture)
    for index in np.argsort(points[:, 2]):
        marked_missing = landmarks.corrected[index] and not landmarks.visible[index]
        if not (marked_missing or landmarks.names[index].endswith(_FAR_SIDE[view.side])):
            x, y = pixels[index]
            draw_mark(pen, x, y, radius, _kind(landmarks, index), tuple(colors[index].tolist()))


def _kind(landmarks: Landmarks, index: int) -> Kind:
    if landmarks.corrected[index]:
        return "corrected"
    return "seen" if landmarks.visible[index] else "inferred"


def draw_mark(pen: ImageDraw.ImageDraw, x: float, y: float, radius: float, kind: Kind, color: Color) -> None:
    """Draw a dot, a ring or a diamond, with a dark edge that sets it off from any skin."""
    edge = max(1, round(0.3 * radius))
    if kind == "seen":
        pen.circle((x, y), radius + edge, color, _EDGE, edge)
    elif kind == "inferred":
        pen.circle((x, y), radius + 2.5 * edge, None, _EDGE, round(2.5 * edge))
        pen.circle((x, y), radius + 1.8 * edge, None, color, round(1.5 * edge))
    else:
        pen.regular_polygon((x, y, 1.4 * radius + 1.5 * edge), 4, 45, CORRECTED, _EDGE, edge)

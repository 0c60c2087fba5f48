"""A picture of a frame with its faces marked."""

from collections.abc import Sequence

import cv2
import numpy as np

from face3d.core.camera import Photo
from face3d.core.frame import Frame
from face3d.core.transform import apply
from face3d.face import Face

_LONG_SIDE = 960
_FACE_COLORS = ((0, 255, 128), (255, 190, 0), (0, 200, 255), (255, 110, 220))
_AXIS_COLORS = ((255, 60, 60), (60, 255, 60), (80, 120, 255))
_AXIS_MM = 40.0
# OpenCV draws between pixels, given sixteenths. Whole pixels would make steady points flicker.
_SHIFT = 4


def picture_size(frame: Frame) -> tuple[int, int]:
    """Return a width and height in the frame's proportions; even, as video needs."""
    height, width = (frame.depth_mm if frame.color is None else frame.color).shape[:2]
    scale = _LONG_SIDE / max(width, height)
    return 2 * max(1, round(width * scale / 2)), 2 * max(1, round(height * scale / 2))


def annotated(frame: Frame, faces: Sequence[Face], size: tuple[int, int]) -> np.ndarray:
    """Return an (H, W, 3) uint8 RGB picture of the frame's image, or else of its depth.

    Seen points are dots and inferred ones rings. Each face has its id and its axes.
    """
    photo = frame.photo or Photo(_shaded(frame.depth_mm), frame.camera)
    height, width = photo.image.shape[:2]
    scale = min(size[0] / width, size[1] / height)
    fitted = cv2.resize(_as_rgb(photo.image), None, fx=scale, fy=scale)[: size[1], : size[0]]
    picture = np.zeros((size[1], size[0], 3), np.uint8)
    picture[: fitted.shape[0], : fitted.shape[1]] = fitted
    for face in faces:
        axes = apply(face.pose, np.vstack([np.zeros(3), _AXIS_MM * np.eye(3)]))
        pixels = photo.camera.project(apply(photo.scan_to_camera, np.vstack([axes, face.points])))
        pixels = (pixels + 0.5) * scale - 0.5
        if (np.abs(pixels) < 10 * _LONG_SIDE).all():
            _draw_face(picture, face, pixels)
    return picture


def _draw_face(picture: np.ndarray, face: Face, pixels: np.ndarray) -> None:
    places = [tuple(place) for place in np.round(pixels * 2**_SHIFT).astype(int).tolist()]
    for tip, axis_color in zip(places[1:4], _AXIS_COLORS, strict=True):
        cv2.line(picture, places[0], tip, axis_color, 1, cv2.LINE_AA, _SHIFT)
    color = _FACE_COLORS[(face.id or 0) % len(_FACE_COLORS)]
    for place, seen in zip(places[4:], face.visible.values(), strict=True):
        cv2.circle(picture, place, 5 << (_SHIFT - 1), color, cv2.FILLED if seen else 1, cv2.LINE_AA, _SHIFT)
    left, top = pixels[4:].min(axis=0).astype(int).tolist()
    cv2.putText(
        picture, f"id {face.id}", (left, top - 16), cv2.FONT_HERSHEY_SIMPLEX, 0.6, color, 1, cv2.LINE_AA
    )


def _shaded(depth_mm: np.ndarray) -> np.ndarray:
    """Return depth lit from the camera, which shows a face's relief at any distance."""
    valid = np.isfinite(depth_mm) & (depth_mm > 0)
    log_depth = cv2.GaussianBlur(np.log(np.where(valid, depth_mm, 1).astype(np.float32)), (5, 5), 0)
    # A depth camera's focal length is near its image's width, which turns these steps into slopes.
    slope = max(depth_mm.shape) * np.hypot(*np.gradient(log_depth))
    return np.where(valid, 30 + 190 / np.hypot(1, slope), 0).astype(np.uint8)


def _as_rgb(image: np.ndarray) -> np.ndarray:
    if image.dtype != np.uint8:  # Infrared spans a wide range, with a few glints far above the rest.
        image = np.nan_to_num(image.astype(np.float32)).clip(0)
        white = np.percentile(image[::4, ::4], 95) or 1
        image = (255 * np.sqrt((image / white).clip(max=1))).astype(np.uint8)
    return np.dstack([image] * 3) if image.ndim == 2 else np.ascontiguousarray(image)

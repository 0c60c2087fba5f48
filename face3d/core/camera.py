"""A pinhole camera with lens distortion, and a photograph taken by one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from numbers import Real
from typing import Any

import numpy as np

from face3d.core.errors import InputError, checked_type
from face3d.core.transform import apply

_AT_ORIGIN = np.eye(4)
_AT_ORIGIN.flags.writeable = False


@dataclass(frozen=True)
class Camera:
    """Intrinsics. Camera coordinates are x right, y down, z forward; (0, 0) is the first pixel's centre.

    Attributes
    ----------
    fx, fy, cx, cy : float
        Focal lengths and principal point in pixels, of the image as it is passed.
    distortion : sequence of float
        Up to eight of OpenCV's terms: k1, k2, p1, p2, k3, k4, k5, k6.
    mirrored : bool
        Whether images are flipped left to right, as Kinect v2's are. 3D points are never mirrored.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: Sequence[float] = ()
    mirrored: bool = False

    def __post_init__(self) -> None:
        for name in ("fx", "fy", "cx", "cy"):
            checked_type(getattr(self, name), Real, name, "a number of pixels")
        terms = tuple(map(float, np.ravel(() if self.distortion is None else self.distortion)))
        if not (np.isfinite([self.fx, self.fy, self.cx, self.cy]).all() and self.fx > 5 and self.fy > 5):
            raise InputError(
                f"Expected finite intrinsics in pixels, received fx={self.fx}, fy={self.fy}, cx={self.cx}, "
                f"cy={self.cy}. Multiply normalised values by the image size."
            )
        if len(terms) > 8 or not np.isfinite(terms).all():
            raise InputError(f"Expected up to 8 finite distortion terms in OpenCV's order, received {terms}.")
        object.__setattr__(self, "distortion", terms + (0.0,) * (8 - len(terms)) if any(terms) else ())

    @cached_property
    def lens(self) -> tuple[float, ...]:
        """The intrinsics as `pixel_of` takes them."""
        terms = self.fx, self.fy, self.cx, self.cy, 1 - 2 * self.mirrored, bool(self.distortion)
        return tuple(map(float, (*terms, *(self.distortion or [0] * 8))))

    def project(self, points: np.ndarray) -> np.ndarray:
        """Return the (..., 2) column and row of (..., 3) points in camera coordinates."""
        points = _rows_of(points, 3, "points")
        return np.stack(pixel_of(self.lens, points[..., 0], points[..., 1], points[..., 2]), axis=-1)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Return the (..., 3) points at z = 1 that project to the (..., 2) columns and rows."""
        xy = (_rows_of(pixels, 2, "pixels") - np.array([self.cx, self.cy])) / np.array([self.fx, self.fy])
        if self.distortion:
            import cv2

            # OpenCV's default of five steps leaves millimetres at the edge of a wide lens.
            stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-9)
            undistort = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)  # merged in OpenCV 5
            lens = np.array(self.distortion)
            xy = undistort(xy.reshape(-1, 1, 2), np.eye(3), lens, R=None, P=None, criteria=stop).reshape(
                xy.shape
            )
        return np.stack(
            [-xy[..., 0] if self.mirrored else xy[..., 0], xy[..., 1], np.ones(xy.shape[:-1])], -1
        )


def pixel_of(lens: tuple[float, ...], x: Any, y: Any, z: Any) -> tuple[Any, Any]:
    """Return the column and row of camera coordinates, which are numbers or arrays. Kernels call it too."""
    fx, fy, cx, cy, side, is_distorted, k1, k2, p1, p2, k3, k4, k5, k6 = lens
    x, y = side * x / z, y / z
    if is_distorted:
        r2 = x * x + y * y
        radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
        x, y = (
            x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
            y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
        )
    return fx * x + cx, fy * y + cy


def _rows_of(values: np.ndarray, width: int, label: str) -> np.ndarray:
    if (values := np.asarray(values)).shape[-1:] != (width,) or values.dtype.kind not in "fiu":
        raise InputError(f"Expected {label} as a (..., {width}) array, received shape {values.shape}.")
    return values


@lru_cache(maxsize=4)
def pixel_rays(camera: Camera, height: int, width: int) -> np.ndarray:
    """Return the (H, W, 3) float32 ray of every pixel, at z = 1. The array is shared: do not change it."""
    columns, rows = np.arange(width), np.arange(height)
    if camera.distortion:
        return camera.rays(np.stack(np.meshgrid(columns, rows), axis=-1)).astype(np.float32)
    rays = np.repeat(camera.rays(np.c_[columns, columns]).astype(np.float32)[None], height, axis=0)
    rays[..., 1] = camera.rays(np.c_[rows, rows])[:, 1:2]
    return rays


def checked_image(image: np.ndarray, label: str) -> np.ndarray:
    """Return a grey (H, W) or RGB (H, W, 3) array, without any alpha channel."""
    image = np.asarray(image)
    shaped = image.ndim == 2 or (image.ndim == 3 and image.shape[2] in (1, 3, 4))
    if not shaped or image.size == 0 or image.dtype.kind not in "uif":
        raise InputError(
            f"Expected {label} as a grey (H, W) or RGB (H, W, 3) array, received shape {image.shape} of "
            f"{image.dtype}."
        )
    if image.ndim == 3:
        return image[..., 0] if image.shape[2] == 1 else image[..., :3]
    return image


def checked_pose(matrix: np.ndarray, label: str) -> np.ndarray:
    """Return a finite, invertible (4, 4) float array."""
    matrix = np.asarray(matrix, float)
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all() or np.linalg.det(matrix) == 0:
        raise InputError(
            f"Expected {label} as a finite, invertible 4 x 4 matrix, received {matrix.tolist()}."
        )
    return matrix


@dataclass(frozen=True, eq=False)
class Photo:
    """An image, and where its camera stood.

    Attributes
    ----------
    image : (H, W, 3) RGB or (H, W) grey array
        Of any numeric type and range.
    camera : Camera
    scan_to_camera : (4, 4) array
        From the scan's coordinates to the camera's.
    """

    image: np.ndarray
    camera: Camera
    scan_to_camera: np.ndarray = field(default_factory=lambda: _AT_ORIGIN)

    def __post_init__(self) -> None:
        checked_type(self.camera, Camera, "camera", "a face3d.Camera")
        object.__setattr__(self, "image", checked_image(self.image, "the photograph"))
        if self.scan_to_camera is not _AT_ORIGIN:
            object.__setattr__(self, "scan_to_camera", checked_pose(self.scan_to_camera, "scan_to_camera"))

    def colors_at(self, points: np.ndarray) -> np.ndarray:
        """Return the (H, W, 3) uint8 RGB at a scan's (H, W, 3) points, hidden or not; black out of view.

        An image that is not of bytes, such as infrared, is scaled to a usual brightness at those points.
        """
        import cv2

        seen = apply(self.scan_to_camera.astype(points.dtype), points)
        seen[~(seen[..., 2] > 0)] = np.nan
        pixels = np.nan_to_num(self.camera.project(seen), nan=-9).astype(np.float32)
        image = self.image if self.image.dtype in (np.uint8, np.uint16) else self.image.astype(np.float32)
        colors = np.atleast_3d(cv2.remap(image, pixels, None, cv2.INTER_LINEAR))
        if colors.dtype != np.uint8:
            lit = colors[colors > 0]
            colors = np.clip(
                np.nan_to_num(colors) * (220 / np.quantile(lit, 0.98) if lit.size else 0), 0, 255
            )
        return np.broadcast_to(colors, points.shape).astype(np.uint8)

"""A photograph's colour on a face map."""

import cv2
import numpy as np

from face3d.core.camera import Camera, Photo, pixel_of
from face3d.core.jit import loop
from face3d.core.transform import inverse_of, scale_of
from face3d.render.height_map import Surface
from face3d.render.raster import moved, to_screen
from face3d.render.window import COLOR, Window

_SHADOW_MAP = Window(96, 96, 2.5, 120.0)
_HIDDEN_BEHIND_MM = 9.0
_WIDEST_BLUR = 99


def project_photo(
    photo: Photo, surface: Surface, scan_to_head: np.ndarray, height: np.ndarray, window: Window = COLOR
) -> np.ndarray:
    """Colour a face's frontal range image from a photograph.

    Parameters
    ----------
    photo : Photo
    surface : Surface
        The scan, any part of which may block the camera's view.
    scan_to_head : (4, 4) array
        The similarity that `height` was rendered with.
    height : (rows, columns) array
    window : Window

    Returns
    -------
    (rows, columns, 3) float32 array
        RGB on the photograph's scale; NaN where there is no surface or the camera did not see it.
    """
    return photo_colors(photo, surface, scan_to_head, np.dstack([window.xy, height]), window.step_mm)


def photo_colors(
    photo: Photo, surface: Surface, scan_to_head: np.ndarray, places: np.ndarray, step_mm: float
) -> np.ndarray:
    """Do the same for any (H, W, 3) places in the head's frame, which lie about `step_mm` apart."""
    head_to_camera = photo.scan_to_camera @ inverse_of(scan_to_head)
    pixels = pixels_of(places, head_to_camera, photo.camera)
    if not (surface.seen_from_origin and not photo.scan_to_camera[:3, 3].any()):
        points = to_screen(places.reshape(-1, 3), head_to_camera).reshape(places.shape)
        if (shown := np.isfinite(pixels[..., 0])).any():
            centre, scale = points[shown].mean(axis=0), 1 / scale_of(head_to_camera)
            pixels[_hidden(points, surface, photo.scan_to_camera, centre, scale)] = np.nan
    if (colors := colors_at(photo, pixels, head_to_camera, step_mm)) is None:
        return np.full(places.shape, np.nan, np.float32)
    colors[pixels[..., 0] < 0] = np.nan
    return colors


def pixels_of(places: np.ndarray, head_to_camera: np.ndarray, camera: Camera) -> np.ndarray:
    """Return the (H, W, 2) float32 pixels of (H, W, 3) places in the head's frame; NaN behind the camera."""
    pixels = np.empty((*places.shape[:2], 2), np.float32)
    _project(np.ascontiguousarray(places, float), head_to_camera, camera.lens, pixels)
    return pixels


def colors_at(
    photo: Photo, pixels: np.ndarray, head_to_camera: np.ndarray, step_mm: float
) -> np.ndarray | None:
    """Return the (H, W, 3) float32 colours of places about `step_mm` apart; None if none is in the image.

    The (H, W, 2) `pixels` are overwritten. Those off the image become negative, and their colour is 0.
    """
    box = np.empty(4, np.float32)
    if not _crop(pixels, *photo.image.shape[:2], box):
        return None
    left, top, right, bottom = map(int, box.tolist())
    crop = photo.image[top : bottom + 2, left : right + 2]
    crop = crop if crop.dtype == np.uint8 else _as_light(crop, photo.image)
    footprint = step_mm * scale_of(head_to_camera) * photo.camera.fx / abs(float(head_to_camera[2, 3]))
    if footprint > 2:
        crop = cv2.blur(crop, (int(min(footprint, _WIDEST_BLUR)) | 1,) * 2)
    colors = cv2.remap(crop, pixels, None, cv2.INTER_LINEAR).astype(np.float32, copy=False)
    return colors if colors.ndim == 3 else cv2.merge([colors] * 3)


def _as_light(crop: np.ndarray, image: np.ndarray) -> np.ndarray:
    """Return a crop as float32 amounts of light: from the image's black upwards, and finite."""
    crop = crop.astype(np.float32)
    if not (finite := np.isfinite(crop)).all():
        crop[~finite] = crop[finite].mean() if finite.any() else 0
    return crop - np.float32(image[np.isfinite(image)].min()) if crop.min() < 0 else crop


@loop
def _project(places: np.ndarray, to_camera: np.ndarray, lens: tuple[float, ...], pixels: np.ndarray) -> None:
    for row in range(places.shape[0]):
        for column in range(places.shape[1]):
            x, y, z = moved(to_camera, places[row, column, 0], places[row, column, 1], places[row, column, 2])
            u, v = pixel_of(lens, x, y, z if z > 0 else np.nan)
            pixels[row, column, 0], pixels[row, column, 1] = u, v


@loop
def _crop(pixels: np.ndarray, rows: int, columns: int, box: np.ndarray) -> bool:
    """Find the box of the (H, W, 2) pixels in an image, and count from its corner; others go far out."""
    left, top, right, bottom = np.float32(columns), np.float32(rows), np.float32(-1), np.float32(-1)
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            x, y = pixels[row, column, 0], pixels[row, column, 1]
            if 0 <= x <= columns - 1 and 0 <= y <= rows - 1:
                left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
            else:
                pixels[row, column, 0] = pixels[row, column, 1] = -9
    box[0], box[1], box[2], box[3] = np.floor(left), np.floor(top), right, bottom
    for row in range(pixels.shape[0]):
        for column in range(pixels.shape[1]):
            pixels[row, column, 0] -= box[0]
            pixels[row, column, 1] -= box[1]
    return bool(right >= 0)


def _hidden(
    points: np.ndarray, surface: Surface, scan_to_camera: np.ndarray, centre: np.ndarray, scale: float
) -> np.ndarray:
    """Tell which points, in the camera's coordinates, have some of the scan in front of them."""

    def on_screen(points: np.ndarray) -> np.ndarray:
        depth = np.where(points[..., 2:] > 0, points[..., 2:], np.nan)
        across = (points[..., :2] * (centre[2] / depth) - centre[:2]) * scale
        return np.concatenate([_SHADOW_MAP.pixels(across), (centre[2] - depth) * scale], -1, dtype=np.float32)

    blockers = on_screen(to_screen(surface.scan.vertices, scan_to_camera))
    front = surface.heights(blockers, _SHADOW_MAP, scale * scale_of(scan_to_camera), (-np.inf, np.inf))
    screen = np.nan_to_num(on_screen(points))
    columns, rows = np.clip(screen[..., :2].round(), 0, _SHADOW_MAP.rows - 1).astype(int).transpose(2, 0, 1)
    return front[rows, columns] > screen[..., 2] + _HIDDEN_BEHIND_MM

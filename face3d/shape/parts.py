"""Patches of the eyes and the mouth, which two small networks read quickly enough for every frame."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from face3d.core.camera import Photo
from face3d.core.jit import loop, summing
from face3d.core.names import Names, opposite
from face3d.models import Models
from face3d.render.projection import colors_at, pixels_of
from face3d.render.window import Window


@dataclass(frozen=True)
class Part:
    """A square-pixelled patch of the head's x-y plane, on a face of the average size.

    Attributes
    ----------
    name : str
        Also its network's.
    rows, columns : int
    step_mm : float
    centre : (x, y, z)
        The middle of the patch, and the usual height of the skin there.
    """

    name: str
    rows: int
    columns: int
    step_mm: float
    centre: tuple[float, float, float]

    @property
    def xy(self) -> np.ndarray:
        """The (rows, columns, 2) position of each pixel's centre."""
        pixels = np.stack(np.meshgrid(np.arange(self.columns), np.arange(self.rows)), axis=-1)
        middle = (self.columns - 1) / 2, (self.rows - 1) / 2
        return (pixels - middle) * (self.step_mm, -self.step_mm) + self.centre[:2]


#: The left eye and its brow. The right one is read in a mirror, so that neither can follow the other.
EYE = Part("eye", 40, 48, 1.35, (32.0, 43.0, -35.0))
MOUTH = Part("mouth", 56, 48, 1.9, (0.0, -43.0, -25.0))
CHANNELS = 5
#: From the middle of the eyeball to where the pupil appears, on a face of the average size.
EYE_RADIUS_MM = 13.0
#: Where the patches' pixels lie: the left eye's rows, the right eye's, then the mouth's.
PATCH_XY = np.vstack([EYE.xy, EYE.xy * (-1, 1), MOUTH.xy])

_PARTS = (EYE, EYE, MOUTH)
_ROWS = (slice(0, EYE.rows), slice(EYE.rows, 2 * EYE.rows), slice(2 * EYE.rows, len(PATCH_XY)))
_LEVELS = EYE.centre[2], MOUTH.centre[2]
_NO_COLORS = np.full((*PATCH_XY.shape[:2], 3), np.nan, np.float32)
_FILLED_MM = 12.0


def _pixel_map(part: Part, rows: slice, side: int) -> tuple[float, ...]:
    (x, y), step = part.xy[0, 0], part.step_mm
    return -x / step, rows.start + y / step, side / step, -1 / step, rows.start, rows.stop - 1


#: For each patch: the column and row of x = y = 0, pixels a millimetre along each, its first and last row.
PATCH_PIXELS = np.array(list(map(_pixel_map, _PARTS, _ROWS, (1, -1, 1))))


class PartPoints(NamedTuple):
    """What the part networks say of their points, in the frame and millimetres of the patches.

    Attributes
    ----------
    names : Names
        Model points, and each eye's `pupil` and the middle of its `eyeball`.
    points : (K, 3) array
    errors, movement_errors : (K,) arrays
        The expected distance from the truth of a point, and of its movement between two frames.
    brightness : (rows, columns) float32 array
        What they read at `PATCH_XY`, with exposure divided out; 0 where there is no colour.
    has_colors : bool
        Whether there was an image, and it showed something.
    """

    names: Names
    points: np.ndarray
    errors: np.ndarray
    movement_errors: np.ndarray
    brightness: np.ndarray
    has_colors: bool


def read_parts(
    height: np.ndarray, colors: np.ndarray | None, models: Models, with_mouth: bool = True
) -> PartPoints:
    """Place the points on float32 heights and colours at `PATCH_XY`, NaN where they are missing."""
    models = models.for_eyes_and_head
    eyes = np.empty((2, CHANNELS, EYE.rows, EYE.columns), np.float32)
    mouth = np.empty((1, CHANNELS, MOUTH.rows, MOUTH.columns), np.float32)
    brightness = np.empty(height.shape, np.float32)
    has_colors = _fill_patches(height, _NO_COLORS if colors is None else colors, eyes, mouth[0], brightness)
    if not has_colors:
        eyes[:, 3:] = mouth[:, 3:] = 0
    both = models.network(EYE.name)(eyes)[0]
    both[1, :, 0] *= -1
    rows, (names, mixing) = both.reshape(-1, 5), _layout(models.folder, with_mouth)
    read = mixing @ (np.concatenate([rows, models.network(MOUTH.name)(mouth)[0][0]]) if with_mouth else rows)
    return PartPoints(names, read[:, :3], read[:, 3], read[:, 4], brightness, has_colors)


@loop
def _fill_patches(
    height: np.ndarray, colors: np.ndarray, eyes: np.ndarray, mouth: np.ndarray, brightness: np.ndarray
) -> bool:
    """Write the three patches' channels, and tell whether the image shows anything."""
    for number in range(3):
        channels, level = (eyes[number], _LEVELS[0]) if number < 2 else (mouth, _LEVELS[1])
        first, rows = number * eyes.shape[2], channels.shape[1]
        fill_channels(height[first : first + rows], colors[first : first + rows], level, channels)
        for row in range(rows):
            for column in range(channels.shape[2]):
                brightness[first + row, column] = channels[3, row, column]
    return _shows_something(brightness)


@summing
def _shows_something(brightness: np.ndarray) -> bool:
    """Tell an image from a blank one, and from a dark room's noise, whose pixels are unlike those nearby."""
    alike = np.float32(0)
    for row in range(len(brightness) - 2):
        for column in range(brightness.shape[1]):
            above = brightness[row, column]
            alike += above * (brightness[row + 2, column] - np.float32(0.25) * above) - np.float32(0.01)
    return bool(alike > 0)


@cache
def _layout(folder: Path, with_mouth: bool) -> tuple[Names, np.ndarray]:
    """Return the points, and the matrix that makes them of the networks' rows: both eyes see the midline."""
    eye, mouth = (Models(folder).arrays("parts")[part.name].tolist() for part in (EYE, MOUTH))
    listed = [*eye, *map(opposite, eye), *(mouth if with_mouth else ())]
    names = Names(dict.fromkeys(listed))
    mixing = np.array(names)[:, None] == np.array(listed)
    return names, mixing / mixing.sum(axis=1, keepdims=True)


def patches_of(image: np.ndarray, window: Window) -> np.ndarray:
    """Return a window's float32 image, of up to four channels, at `PATCH_XY`."""
    return cv2.remap(image, *_pixels_in(window), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)


@cache
def _pixels_in(window: Window) -> tuple[np.ndarray, np.ndarray]:
    pixels = window.pixels(PATCH_XY)
    return pixels[..., 0].astype(np.float32), pixels[..., 1].astype(np.float32)


def patch_colors(
    photo: Photo, height: np.ndarray, window: Window, head_to_scan: np.ndarray
) -> np.ndarray | None:
    """Return a photograph's colours at `PATCH_XY`, by way of a window's heights; None if it shows none.

    The heights' holes are spanned first, since sensors often lose wet eyes and open mouths.
    """
    points, head_to_camera = np.empty((*window.shape, 3)), photo.scan_to_camera @ head_to_scan
    _spanned(height, window.xy, int(_FILLED_MM / window.step_mm) // 2, points)
    pixels = patches_of(pixels_of(points, head_to_camera, photo.camera), window)
    return colors_at(photo, pixels, head_to_camera, EYE.step_mm)


@loop
def _spanned(height: np.ndarray, xy: np.ndarray, reach: int, points: np.ndarray) -> None:
    """Fill (H, W, 3) points. A missing height is the mean of those within `reach`, if there are enough."""
    for row in range(height.shape[0]):
        for column in range(height.shape[1]):
            z = height[row, column]
            if z != z:
                total, count = 0.0, 0
                for i in range(max(row - reach, 0), min(row + reach + 1, height.shape[0])):
                    for j in range(max(column - reach, 0), min(column + reach + 1, height.shape[1])):
                        if height[i, j] == height[i, j]:
                            total, count = total + height[i, j], count + 1
                z = total / count if 4 * count > (2 * reach + 1) ** 2 else z
            points[row, column, 0], points[row, column, 1] = xy[row, column, 0], xy[row, column, 1]
            points[row, column, 2] = z


@loop
def fill_channels(height: np.ndarray, colors: np.ndarray, level: float, channels: np.ndarray) -> None:
    """Write a patch's (5, H, W) network input: presence, height, bending, brightness and redness.

    The (H, W) heights and (H, W, 3) colours, on any scale, are float32 with NaN where they are missing.
    Black counts as missing too.
    """
    rows, columns = height.shape
    zero, one = np.float32(0), np.float32(1)
    for row in range(rows):
        for column in range(columns):
            z = height[row, column] - np.float32(level)
            channels[0, row, column] = one if z == z else zero
            channels[1, row, column] = np.float32(4) * z / (abs(z) + np.float32(30)) if z == z else zero
            channels[2, row, column] = zero
            red, green = colors[row, column, 0], colors[row, column, 1]
            light = red + green + colors[row, column, 2]
            channels[3, row, column] = light if light > 0 else zero
            channels[4, row, column] = red - green if light > 0 else zero
    for row in range(1, rows - 1):
        for column in range(1, columns - 1):
            around = height[row - 1, column] + height[row + 1, column]
            around += height[row, column - 1] + height[row, column + 1]
            bend = height[row, column] - around * np.float32(0.25)
            bend = np.float32(2) * bend / (abs(bend) + np.float32(0.6))
            channels[2, row, column] = bend if bend == bend else zero
    _normalise_colors(channels[3], channels[4])


@summing
def _normalise_colors(light: np.ndarray, red: np.ndarray) -> None:
    """Divide out exposure, skin tone and colour cast. Pixels without light stay 0."""
    zero, one = np.float32(0), np.float32(1)
    count, mean_light, mean_red = np.float32(1e-3), zero, zero
    for row in range(light.shape[0]):
        for column in range(light.shape[1]):
            count += one if light[row, column] > 0 else zero
            mean_light, mean_red = mean_light + light[row, column], mean_red + red[row, column]
    mean_light = mean_light / count + np.float32(1e-20)
    mean_red, contrast = mean_red / count / mean_light, zero
    for row in range(light.shape[0]):
        for column in range(light.shape[1]):
            here = light[row, column]
            redness = (red[row, column] - mean_red * here) / (here + np.float32(0.3) * mean_light)
            red[row, column] = min(max(np.float32(30) * redness, np.float32(-3)), np.float32(3))
            light[row, column] = (here - mean_light) / (here + mean_light) if here > 0 else zero
            contrast += abs(light[row, column])
    gain = one / (np.float32(1.3) * contrast / count + np.float32(0.015))
    for row in range(light.shape[0]):
        for column in range(light.shape[1]):
            light[row, column] = min(max(gain * light[row, column], np.float32(-4)), np.float32(4))

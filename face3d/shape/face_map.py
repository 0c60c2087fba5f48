"""The face map: a frontal, metric range image, and the channels that the networks read from it."""

from dataclasses import dataclass

import numpy as np

from face3d.core.jit import loop
from face3d.preprocess.range_images import smoothed, with_holes_filled, without_spikes
from face3d.render.height_map import Surface, height_map, sample
from face3d.render.window import FINE, Window

_SPIKE_MM = 3.0
_LARGEST_HOLE_MM = 20.0
_FEATURE_MM = 0.2


@dataclass(frozen=True, eq=False)
class FaceMap:
    """A face seen from the front, scaled to the average face's size.

    Attributes
    ----------
    window : Window
    height : (rows, columns) float32 array
        The head's z in millimetres, cleaned; NaN where there is no surface.
    measured : (rows, columns) bool array
        False on holes, filled or not.
    """

    window: Window
    height: np.ndarray
    measured: np.ndarray

    @property
    def points(self) -> np.ndarray:
        """The (rows, columns, 3) measured surface in the head's frame, NaN elsewhere."""
        return np.dstack([self.window.xy, np.where(self.measured, self.height, np.nan)])

    def height_on(self, window: Window) -> np.ndarray:
        """Return the heights on another window's pixels, NaN where they were not measured."""
        pixels = self.window.pixels(window.xy).reshape(-1, 2)
        return sample(np.where(self.measured, self.height, np.float32(np.nan)), pixels).reshape(window.shape)

    @property
    def channels(self) -> np.ndarray:
        """The (5, rows, columns) network input: presence, height, the normal's x and y, and bending."""
        channels = np.zeros((5, *self.height.shape), np.float32)
        _fill_channels(self.height, self.measured, self.window.step_mm, channels)
        return channels


def face_map(surface: Surface, scan_to_head: np.ndarray, window: Window = FINE) -> FaceMap:
    """Render a face from the front; remove spikes, smooth, and fill small holes.

    Parameters
    ----------
    surface : Surface
    scan_to_head : (4, 4) array
        A similarity that takes the face to the average face's place and size.
    window : Window
    """
    height = without_spikes(height_map(surface, scan_to_head, window), _SPIKE_MM)
    return filled_map(window, smoothed(height, _FEATURE_MM))


def filled_map(window: Window, height: np.ndarray) -> FaceMap:
    """Return the face map of measured heights, with its small holes filled."""
    return FaceMap(window, with_holes_filled(height, window.step_mm, _LARGEST_HOLE_MM), np.isfinite(height))


def rough_map(surface: Surface, scan_to_head: np.ndarray, window: Window) -> FaceMap:
    """Render a face map without cleaning it, for points that are already averaged."""
    height = height_map(surface, scan_to_head, window)
    return FaceMap(window, height, np.isfinite(height))


@loop
def _fill_channels(height: np.ndarray, measured: np.ndarray, step: float, channels: np.ndarray) -> None:
    for row in range(1, height.shape[0] - 1):
        for column in range(1, height.shape[1] - 1):
            z = height[row, column]
            if z != z:
                continue
            left, right = height[row, column - 1] - z, height[row, column + 1] - z
            up, down = height[row - 1, column] - z, height[row + 1, column] - z
            # Beside a hole, the surface is taken to go straight on.
            left = left if left == left else -right if right == right else np.float32(0)
            right = right if right == right else -left
            up = up if up == up else -down if down == down else np.float32(0)
            down = down if down == down else -up
            x, y, bend = left - right, down - up, (left + right + up + down) / step
            scale = 1 / np.sqrt(x * x + y * y + 4 * step * step)
            channels[0, row, column] = 1.0 if measured[row, column] else 0.5
            channels[1, row, column] = (z + 40) / 30
            channels[2, row, column], channels[3, row, column] = 2 * x * scale, 2 * y * scale
            channels[4, row, column] = 2 * bend / (abs(bend) + 0.6)

"""Response maps: what an expert says about each pixel where its landmark may lie."""

from typing import NamedTuple

import cv2
import numpy as np

from face3d.methods.views import ALIGNED

_MARGIN_PIXELS = 6
_PEAK_SPACING = np.ones((5, 5), np.uint8)


class Response(NamedTuple):
    """The (rows, columns) log odds of a landmark over a box, and the (2,) column and row of its corner."""

    log_odds: np.ndarray
    corner: np.ndarray

    @property
    def axes(self) -> tuple[np.ndarray, np.ndarray]:
        """The box's columns and its rows, in the image."""
        rows, columns = self.log_odds.shape
        return self.corner[0] + np.arange(columns), self.corner[1] + np.arange(rows)

    @property
    def probability(self) -> np.ndarray:
        """The (rows, columns) probability."""
        return 0.5 + 0.5 * np.tanh(self.log_odds.astype(float) / 2) + 1e-12

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """Return the log odds at (..., 2) columns and rows; outside the box, the least inside it."""
        padded = np.pad(self.log_odds, 1, constant_values=self.log_odds.min())
        inside = np.clip(np.round(pixels - self.corner) + 1, 0, np.array(padded.shape[::-1]) - 1).astype(int)
        return padded[inside[..., 1], inside[..., 0]]

    def peaks(self, count: int) -> np.ndarray:
        """Return the (count, 2) highest local maxima, best first; repeated if there are too few."""
        rows, columns = np.nonzero(self.log_odds == cv2.dilate(self.log_odds, _PEAK_SPACING))
        order = np.resize(np.argsort(-self.log_odds[rows, columns]), count)
        return self.corner + np.c_[columns, rows][order]

    def windows(self, centres: np.ndarray, pixels: float) -> list[np.ndarray]:
        """Return Gaussians about (..., 2) centres, as (..., columns) and (..., rows) factors above zero."""
        offsets = (axis - centres[..., k, None] for k, axis in enumerate(self.axes))
        return [np.exp(-0.5 * (offset / pixels) ** 2) + 1e-100 for offset in offsets]

    def near(self, centre: np.ndarray, pixels: float) -> tuple[np.ndarray, float]:
        """Return the (2,) mean place under a Gaussian window, and the variance along each axis about it."""
        (columns, rows), (across, down) = self.axes, self.windows(centre, pixels)
        weights = self.probability * across * down[:, None]
        across, down = weights.sum(axis=0) / weights.sum(), weights.sum(axis=1) / weights.sum()
        x, y = across @ columns, down @ rows
        return np.array([x, y]), float(across @ (columns - x) ** 2 + down @ (rows - y) ** 2) / 2


def search_boxes(shapes: np.ndarray) -> np.ndarray:
    """Return the (K, 2, 2) first and last pixel of a box about where each of (N, K, 2) landmarks lay."""
    low, high = np.quantile(shapes, (0.005, 0.995), axis=0)
    boxes = np.stack([low - _MARGIN_PIXELS, high + _MARGIN_PIXELS], axis=1).round()
    return np.clip(boxes, 0, (ALIGNED.columns - 1, ALIGNED.rows - 1)).astype(np.int16)


def pixels_of(box: np.ndarray) -> np.ndarray:
    """Return the (rows, columns, 2) pixels of a (2, 2) box."""
    (left, top), (right, bottom) = box.tolist()
    return np.dstack(np.meshgrid(np.arange(left, right + 1), np.arange(top, bottom + 1)))

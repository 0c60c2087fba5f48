"""Cleaning of range images: (H, W) float32 heights, larger towards the viewer, NaN where missing."""

import cv2
import numpy as np

from face3d.core.jit import loop

# Ground that falls this steeply towards a hole is a cleft or a nostril, and not a gap in the data.
STEEPEST_FILLED_RIM = 0.4


def without_spikes(height: np.ndarray, jump: float) -> np.ndarray:
    """Blank pixels that stand `jump` above, or below, nearly all their neighbours. Grooves have two."""
    cleaned = height.copy()
    _blank_spikes(height, jump, cleaned)
    return cleaned


def smoothed(height: np.ndarray, feature: float) -> np.ndarray:
    """Average each pixel with opposite pairs of neighbours, less so where they bend by `feature` or more."""
    result = height.copy()
    _smooth(height, feature, result)
    return result


def with_holes_filled(height: np.ndarray, step: float, largest: float) -> np.ndarray:
    """Span each enclosed hole up to `largest` across with a membrane. Pixels are `step` wide."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(np.isnan(height).view(np.uint8), connectivity=8)
    left, top, width, length, _ = boxes.T
    enclosed = (np.minimum(left, top) >= 2) & (left + width <= height.shape[1] - 2)
    enclosed &= top + length <= height.shape[0] - 2
    filled, sizes = height.copy(), np.maximum(width, length)
    for hole in np.flatnonzero(enclosed & (sizes <= largest / step)).tolist():
        if hole:
            x, y, columns, rows, _ = boxes[hole].tolist()
            box = y, y + rows, x, x + columns
            _fill(height, labels, hole, box, 4 * max(rows, columns) + 1, STEEPEST_FILLED_RIM * step, filled)
    return filled


@loop
def _blank_spikes(height: np.ndarray, jump: float, cleaned: np.ndarray) -> None:
    for row in range(height.shape[0] - 2):
        for column in range(height.shape[1] - 2):
            present = higher = lower = 0
            centre = height[row + 1, column + 1]
            for i in range(3):
                for j in range(3):
                    step = height[row + i, column + j] - centre
                    present += step == step
                    higher += step > jump
                    lower += step < -jump
            lone = (present == 1) | (max(higher, lower) >= max(present - 2, 2))
            cleaned[row + 1, column + 1] = np.nan if lone else centre


@loop
def _smooth(height: np.ndarray, feature: float, result: np.ndarray) -> None:
    for row in range(1, height.shape[0] - 1):
        for column in range(1, height.shape[1] - 1):
            pull, total = 0.0, 1.0
            for i, j, share in ((0, 1, 1.0), (1, 0, 1.0), (1, 1, 0.5), (1, -1, 0.5)):
                bend = (height[row + i, column + j] + height[row - i, column - j]) / 2 - height[row, column]
                bends = abs(bend) < 3 * feature
                weight = share * (1 - (bend / (3 * feature)) ** 2) ** 2
                pull, total = pull + (weight * bend if bends else 0.0), total + (weight if bends else 0.0)
            result[row, column] += pull / total


@loop
def _fill(
    height: np.ndarray,
    labels: np.ndarray,
    hole: int,
    box: tuple[int, int, int, int],
    sweeps: int,
    fall: float,
    filled: np.ndarray,
) -> None:
    """Relax a membrane over one hole, unless the ground falls towards it by `fall` a pixel."""
    top, bottom, left, right = box
    level = rise = count = 0.0
    for row in range(top, bottom):
        for column in range(left, right):
            for i, j in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                rim, beyond = height[row + i, column + j], height[row + 2 * i, column + 2 * j]
                if labels[row, column] == hole and abs(rim + beyond) < np.inf:
                    level, rise, count = level + rim, rise + beyond - rim, count + 1
    for sweep in range(sweeps + 1 if rise / count < fall else 0):
        for row in range(top, bottom):
            for column in range(left, right):
                if labels[row, column] == hole:
                    around = filled[row - 1, column] + filled[row + 1, column]
                    around += filled[row, column - 1] + filled[row, column + 1]
                    relaxed = filled[row, column] + 1.5 * (around / 4 - filled[row, column])
                    filled[row, column] = relaxed if sweep else level / count

"""Cleaning of range images: (H, W) float32 heights, larger towards the viewer, NaN where missing."""

import cv2
import numpy as np

from face3d.core.jit import kernel

# Ground that falls this steeply towards a hole is a cleft or a nostril, and not a gap in the data.
STEEPEST_FILLED_RIM = 0.4


@kernel
def without_spikes(height: np.ndarray, jump: float) -> np.ndarray:
    """Blank pixels that stand `jump` above, or below, nearly all their neighbours. Grooves have two."""
    cleaned = height.copy()
    for row in range(1, height.shape[0] - 1):
        for column in range(1, height.shape[1] - 1):
            present = higher = lower = 0
            for i in range(row - 1, row + 2):
                for j in range(column - 1, column + 2):
                    step = height[i, j] - height[row, column]
                    present, higher, lower = (
                        present + (step == step),
                        higher + (step > jump),
                        lower + (step < -jump),
                    )
            if present == 1 or max(higher, lower) >= max(present - 2, 2):
                cleaned[row, column] = np.nan
    return cleaned


@kernel
def smoothed(height: np.ndarray, feature: float) -> np.ndarray:
    """Average each pixel with opposite pairs of neighbours, less so where they bend by `feature` or more."""
    result = height.copy()
    for row in range(1, height.shape[0] - 1):
        for column in range(1, height.shape[1] - 1):
            pull, total = 0.0, 1.0
            for i, j in ((0, 1), (1, 0), (1, 1), (1, -1)):
                bend = (height[row + i, column + j] + height[row - i, column - j]) / 2 - height[row, column]
                if abs(bend) < 3 * feature:
                    weight = (0.5 if i and j else 1.0) * (1 - (bend / (3 * feature)) ** 2) ** 2
                    pull, total = pull + weight * bend, total + weight
            result[row, column] += pull / total
    return result


def with_holes_filled(height: np.ndarray, step: float, largest: float) -> np.ndarray:
    """Span each enclosed hole up to `largest` across with a membrane. Pixels are `step` wide."""
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(np.isnan(height).view(np.uint8), connectivity=8)
    return _fill(height, labels, boxes, largest / step, STEEPEST_FILLED_RIM * step)


@kernel
def _fill(
    height: np.ndarray, labels: np.ndarray, boxes: np.ndarray, largest: float, fall: float
) -> np.ndarray:
    filled = height.copy()
    for hole in range(1, len(boxes)):
        left, top = boxes[hole, 0], boxes[hole, 1]
        right, bottom = left + boxes[hole, 2], top + boxes[hole, 3]
        size = max(right - left, bottom - top)
        if (
            size > largest
            or min(left, top) < 2
            or right > height.shape[1] - 2
            or bottom > height.shape[0] - 2
        ):
            continue
        level = rise = count = 0.0
        for row in range(top, bottom):
            for column in range(left, right):
                for i, j in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                    rim, beyond = height[row + i, column + j], height[row + 2 * i, column + 2 * j]
                    if labels[row, column] == hole and np.isfinite(rim + beyond):
                        level, rise, count = level + rim, rise + beyond - rim, count + 1
        if not rise / count < fall:
            continue
        for sweep in range(4 * size + 2):
            for row in range(top, bottom):
                for column in range(left, right):
                    if labels[row, column] != hole:
                        continue
                    around = filled[row - 1, column] + filled[row + 1, column]
                    around += filled[row, column - 1] + filled[row, column + 1]
                    relaxed = filled[row, column] + 1.5 * (around / 4 - filled[row, column])
                    filled[row, column] = relaxed if sweep else level / count
    return filled

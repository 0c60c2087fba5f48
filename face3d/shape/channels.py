"""What the local network, the cover network and the frame expert read: shape and colour together."""

import cv2
import numpy as np
from face3d_fusion import chroma_channels, compensate, compensate_patches

from face3d.render.color_map import look_up
from face3d.render.patches import Patches
from face3d.render.window import COLOR, COVER, PATCH
from face3d.shape.face_map import FaceMap

_COVER_IN_COLOR = COLOR.pixels(COVER.xy).astype(np.float32)
_BEYOND_COLOR = (_COVER_IN_COLOR.clip(0, COLOR.rows - 1) != _COVER_IN_COLOR).any(axis=2)


def patch_channels(patches: Patches) -> np.ndarray:
    """Return (P, 8, N, N) channels: a face map's five, and three of colour, which are 0 without it."""
    channels = np.zeros((len(patches.height), 8, *PATCH.shape), np.float32)
    channels[:, :5] = patch_shape_channels(patches.height)
    if patches.colors is not None:
        channels[:, 5:] = compensate_patches(patches.colors)
    return channels


def patch_shape_channels(height: np.ndarray) -> np.ndarray:
    """Return the (P, 5, N, N) channels of (P, N, N) heights, smoothed over pores and a mesh's facets."""
    tall = height.copy()
    tall[:, [0, -1]] = np.nan  # keeps the patches apart
    tall = tall.reshape(-1, PATCH.columns)
    present = np.isfinite(tall)
    total, weight = (
        cv2.GaussianBlur(image, (3, 3), 1.0) for image in (cv2.patchNaNs(tall, 0), present.astype(np.float32))
    )
    smooth = total / np.where(present, weight, np.float32(np.nan))
    channels = FaceMap(PATCH, smooth, present).channels
    channels[1] = 6 * channels[1] - 8 * channels[0]  # a face map's height is (z + 40) / 30, and this z / 5
    channels[4] *= 2
    return channels.reshape(5, *height.shape).swapaxes(0, 1)


def cover_channels(seen: FaceMap, image: np.ndarray | None) -> np.ndarray:
    """Return the (11, rows, columns) channels, on `COVER`, of a fine face map and its colour map, if any."""
    fine, channels = seen.channels, np.zeros((11, *COVER.shape), np.float32)
    for number, layer in enumerate([*fine, 2 * np.abs(fine[4])]):
        channels[number] = cv2.resize(layer, COVER.shape[::-1], interpolation=cv2.INTER_AREA)
    if image is not None:
        for number, layer in enumerate(chroma_channels(image), 6):
            channels[number] = np.where(_BEYOND_COLOR, 0, look_up(layer, _COVER_IN_COLOR))
    return channels


def frame_channels(seen: FaceMap, image: np.ndarray | None) -> np.ndarray:
    """Return the (9, rows, columns) channels of a face map and its colour; the last four are 0 without it."""
    color = np.zeros((4, *seen.window.shape), np.float32) if image is None else compensate(image)
    return np.concatenate([seen.channels, color])

"""Illumination compensation."""

import cv2
import numpy as np

_SHADING_PIXELS = 8


def compensate(image: np.ndarray) -> np.ndarray:
    """Remove exposure, colour cast, skin tone and slow shading from an image of a face.

    Parameters
    ----------
    image : (H, W, 3) float32 array
        RGB on any scale, about 1.5 mm a pixel; NaN off the face.

    Returns
    -------
    (4, H, W) float32 array
        Presence; brightness against the surroundings; its fine detail; and redness against the surroundings.
    """
    present = np.isfinite(image[..., 0]).astype(np.float32)
    area = max(cv2.countNonZero(present), 1)
    image = np.fmax(image, 0)
    # The floor keeps noise in the shadows from passing for contrast.
    red, green, blue = cv2.split(cv2.log(image + (0.05 * sum(cv2.sumElems(image)) / area + 1e-9)))
    brightness, redness = (red + green + blue) * (present / 3), (red - green) * present

    def widely(layer: np.ndarray) -> np.ndarray:
        small = cv2.resize(layer, None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)
        return cv2.resize(cv2.GaussianBlur(small, (0, 0), _SHADING_PIXELS / 4), present.shape[::-1])

    def narrowly(layer: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(layer, (7, 7), 1.5)

    channels, wide, narrow = np.empty((4, *present.shape), np.float32), widely(present), narrowly(present)
    channels[0] = present
    for channel, layer, around, weight, least_contrast in (
        (channels[1], brightness, widely(brightness), wide, 0.02),
        (channels[2], brightness, narrowly(brightness), narrow, 0.015),
        (channels[3], redness, widely(redness), wide, 0.02),
    ):
        detail = (layer - around / (weight + 1e-6)) * present
        np.multiply(detail, 1 / (1.5 * cv2.norm(detail, cv2.NORM_L1) / area + least_contrast), out=channel)
    return channels.clip(-4, 4, out=channels)


def compensate_patches(colors: np.ndarray) -> np.ndarray:
    """Remove exposure, colour cast and skin tone from (P, N, N, 3) float32 patches, NaN where unknown.

    Returns (P, 3, N, N) brightness, its fine detail, and redness, each against the patch's own.
    """
    count, side = colors.shape[:2]
    present = np.isfinite(colors[..., 0]).astype(np.float32)
    area = np.maximum(present.sum(axis=(1, 2), keepdims=True), 1)
    red, green, blue = (cv2.patchNaNs(layer, 0) for layer in cv2.split(colors.reshape(-1, side, 3)))
    floor = (0.1 * green.reshape(present.shape).sum(axis=(1, 2), keepdims=True) / area + 1e-6).repeat(side, 1)
    brightness, redness = (
        cv2.log(ratio).reshape(present.shape) * present
        for ratio in (
            red + green + blue + 3 * floor.reshape(-1, 1),
            (red + floor.reshape(-1, 1)) / (green + floor.reshape(-1, 1)),
        )
    )
    channels = np.empty((count, 3, side, side), np.float32)
    for number, layer, least_contrast in ((0, brightness, 0.06), (2, redness, 0.04)):
        layer -= layer.sum(axis=(1, 2), keepdims=True) / area * present
        channels[:, number] = layer / (np.abs(layer).sum(axis=(1, 2), keepdims=True) / area + least_contrast)
    around = cv2.blur(channels[:, 0].reshape(-1, side), (5, 5)).reshape(present.shape)
    channels[:, 1] = 3 * (channels[:, 0] - around) * present
    channels[:, 1, :2] = channels[:, 1, -2:] = 0  # the blur mixes neighbouring patches there
    return channels.clip(-4, 4, out=channels)


def chroma_channels(image: np.ndarray) -> np.ndarray:
    """Describe an (H, W, 3) image, NaN off the face, whatever its exposure but with its hue.

    Returns (5, H, W) presence, brightness, local contrast, and red and blue against green.
    """
    present = np.isfinite(image[..., 0]).astype(np.float32)
    image = np.fmax(image, 0)
    level = float(image.sum()) / max(3 * float(present.sum()), 1) + 1e-9
    red, green, blue = cv2.split(cv2.log(image / np.float32(level) + np.float32(0.1)))
    brightness = (red + green + blue) * present / 3
    contrast = cv2.blur(np.abs(brightness - cv2.blur(brightness, (3, 3))), (3, 3))
    return (
        np.array([present, 1.5 * brightness, 15 * contrast, 3 * (red - green), 3 * (blue - green)]) * present
    )

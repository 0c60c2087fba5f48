"""Light on unlit colours, and what cameras then do to the image."""

import cv2
import numpy as np

from face3d.training.simulator.faults import smooth_noise


def normals_of(height: np.ndarray, step: float) -> np.ndarray:
    """Return a range image's (H, W, 3) unit normals: x right, y up, z towards the viewer."""
    down, right = np.nan_to_num(np.gradient(height, step))
    normals = np.dstack([-right, down, np.ones_like(down)])
    return normals / np.sqrt(1 + down * down + right * right)[..., None]


def lit(albedo: np.ndarray, normals: np.ndarray, rng: np.random.Generator, harshness: float) -> np.ndarray:
    """Light (H, W, 3) colours by one lamp and the room; `harshness` is the lamp's share, 0 to 1."""
    lamp = rng.normal((0, 0.3, 1), (0.7, 0.5, 0.1))
    facing = np.maximum(normals @ np.float32(lamp / np.linalg.norm(lamp)), 0)
    shading = (1 - harshness) + 1.2 * harshness * facing
    return albedo * shading[..., None] + (rng.uniform(0, 70) * harshness * facing**24)[..., None]


def infrared(
    albedo: np.ndarray, normals: np.ndarray, view: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Return the (H, W) image under a lamp beside the sensor. Skin, lips and irises are alike in infrared."""
    reflectance = (np.maximum(albedo[..., 0], 1) / 255) ** rng.uniform(0.25, 0.9)
    facing = np.maximum(normals @ np.float32(view), 0.03)
    return 230 * reflectance * facing ** rng.uniform(0.5, 1.4) + rng.uniform(0, 40) * facing**30


def photographed(image: np.ndarray, rng: np.random.Generator, coarsest: float = 3.2) -> np.ndarray:
    """Add shadows, a colour cast, exposure, gamma, blur and noise to (H, W, 3) float32 colours.

    The camera's pixels are up to `coarsest` times the image's.
    """
    shape = image.shape[:2]
    shade = np.exp(rng.uniform(0, 0.25) * smooth_noise(rng, shape, rng.uniform(15, 50)))
    if rng.random() < 0.15:
        shade *= np.where(smooth_noise(rng, shape, 60) > 0.3, np.float32(rng.uniform(0.3, 0.8)), 1)
    grey = np.array_equal(image[..., 0], image[..., 1])
    gain = np.exp(rng.normal(-0.1, 0.3) + rng.normal(0, 0 if grey else 0.1, 3)) / 255
    image = 255 * np.clip(image * shade[..., None] * np.float32(gain), 1e-4, 1) ** float(
        np.exp(rng.normal(0, 0.25))
    )
    pixels = rng.choice([1.0, rng.uniform(1, 2), rng.uniform(1.5, coarsest)], p=[0.45, 0.3, 0.25])
    small = cv2.resize(image, None, fx=1 / pixels, fy=1 / pixels, interpolation=cv2.INTER_AREA)
    small += rng.standard_normal((*small.shape[:2], 1), np.float32) * np.float32(6 * rng.random() ** 2)
    return np.clip(cv2.resize(small, shape[::-1]), 0, 255)

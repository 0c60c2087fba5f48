"""Batches for the locator, the shape expert and the cover network: stored examples, varied."""

from typing import NamedTuple

import cv2
import numpy as np

from face3d.core.names import ANATOMICAL, MIRROR_ORDER, MODEL_POINTS
from face3d.render.window import COARSE, COLOR, FINE, Window
from face3d.shape.channels import cover_channels
from face3d.shape.cover import CELLS
from face3d.shape.face_map import FaceMap, filled_map
from face3d.training.augmentation import tilted
from face3d.training.examples import Examples
from face3d.training.simulator import lighting

NO_POINTS = np.full((len(MODEL_POINTS), 3), np.nan)


class Batch(NamedTuple):
    """(B, C, H, W) images; (B, K, axes) true points, NaN where there is no face; (B,) log sizes, or NaN."""

    images: np.ndarray
    points: np.ndarray
    sizes: np.ndarray


class CoverBatch(NamedTuple):
    """(B, C, H, W) images; each cell's covered share and weight, (B, H / 2, W / 2); (B,) smiles, 0 to 1."""

    images: np.ndarray
    covered: np.ndarray
    weights: np.ndarray
    smiling: np.ndarray


def _varied(seen: FaceMap, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Mirror, shift and tilt a map; return its channels and points."""
    height, measured, window = seen.height, seen.measured, seen.window
    if rng.random() < 0.5:
        height, measured, points = height[:, ::-1], measured[:, ::-1], points[MIRROR_ORDER] * (-1, 1, 1)
    down, right = rng.integers(-1, 2, 2)
    height, measured = (np.roll(image, (down, right), (0, 1)) for image in (height, measured))
    points = points + np.array([right, -down, 0]) * window.step_mm
    height, points = tilted(height, points, window, rng, 0.015, 0.7, rng.normal(1, 0.03))
    return FaceMap(window, height, measured).channels, points


def _unfilled(window: Window, height: np.ndarray) -> FaceMap:
    return FaceMap(window, height.astype(np.float32), np.isfinite(height))


def shape_batch(examples: Examples, rng: np.random.Generator, size: int = 24) -> Batch:
    """Draw fine maps for the shape expert."""
    chosen = rng.integers(len(examples["fine"]), size=size)
    maps = (filled_map(FINE, examples["fine"][i].astype(np.float32)) for i in chosen)
    pairs = [
        _varied(seen, points, rng) for seen, points in zip(maps, examples["fine_points"][chosen], strict=True)
    ]
    images, points = map(np.array, zip(*pairs, strict=True))
    return Batch(images, points, examples["fine_size"][chosen])


def locator_batch(examples: Examples, rng: np.random.Generator, faces: int = 48, others: int = 16) -> Batch:
    """Draw coarse maps for the locator: faces, and things that the search took for one."""
    chosen = rng.integers(len(examples["coarse"]), size=faces)
    pairs = [
        _varied(_unfilled(COARSE, examples["coarse"][i]), examples["coarse_points"][i], rng) for i in chosen
    ]
    for height in examples["not_face"][rng.integers(len(examples["not_face"]), size=others)]:
        pairs.append(_varied(_unfilled(COARSE, height), NO_POINTS, rng))
    images, points = map(np.array, zip(*pairs, strict=True))
    return Batch(images, points, np.r_[examples["coarse_size"][chosen], np.full(others, np.nan)])


def cover_batch(examples: Examples, rng: np.random.Generator, size: int = 32) -> CoverBatch:
    """Draw fine maps for the cover network, half of them with a colour map."""
    rows = []
    for i in rng.integers(len(examples["fine"]), size=size):
        across = np.s_[:, :: rng.choice([-1, 1])]
        height, covered = examples["fine"][i][across].astype(np.float32), examples["cover"][i][across] / 255
        seen = filled_map(FINE, height * np.float32(rng.normal(1, 0.05)) + np.float32(rng.normal(0, 1)))
        image = _photographed(examples["albedo"][i][across], seen, rng) if rng.random() < 0.5 else None
        points = examples["fine_points"][i][: len(ANATOMICAL), :2] * (across[1].step, 1)
        columns, lines = CELLS.pixels(points).round().clip(0, np.subtract(CELLS.shape[::-1], 1)).astype(int).T
        weights = cv2.resize(
            seen.measured.astype(np.float32), CELLS.shape[::-1], interpolation=cv2.INTER_AREA
        )
        weights[lines, columns] *= 8
        rows.append((cover_channels(seen, image), covered, weights, smile_target(examples["smile"][i])))
    return CoverBatch(*map(np.array, zip(*rows, strict=True)))


def smile_target(weight: float) -> float:
    """Return how surely a weight of the smile's blend shapes counts as a smile, from 0 to 1."""
    return min(max(4 * weight - 0.7, 0), 1)


def _photographed(albedo: np.ndarray, seen: FaceMap, rng: np.random.Generator) -> np.ndarray:
    height = seen.height_on(COLOR).astype(np.float32)
    normals, kind = lighting.normals_of(height, COLOR.step_mm), rng.random()
    if kind < 0.2:
        image = lighting.infrared(albedo, normals, np.array([0, 0, 1.0]), rng)[..., None].repeat(3, 2)
    else:
        image = lighting.lit(albedo, normals, rng, rng.random() ** 2)
        image += rng.uniform(-0.25, 0.8) * (image.mean(axis=2, keepdims=True) - image)  # saturation
    image = lighting.photographed(np.asarray(image, np.float32), rng)
    image[np.isnan(height)] = np.nan
    return image

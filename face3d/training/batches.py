"""Batches for the networks, drawn from stored examples and varied a little each time."""

import numpy as np
from face3d_fusion import compensate

from face3d.core.names import MIRROR_ORDER, MODEL_POINTS
from face3d.render.window import COARSE, COLOR, FINE, Window
from face3d.shape.face_map import FaceMap, filled_map
from face3d.training.examples import Examples
from face3d.training.fitting import Batch
from face3d.training.simulator import lighting
from face3d.training.simulator.faults import smooth_noise

_NO_POINTS = np.full((len(MODEL_POINTS), 3), np.nan)


def _varied(seen: FaceMap, points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Mirror, shift and tilt a map; return its channels and points."""
    height, measured, window = seen.height, seen.measured, seen.window
    if rng.random() < 0.5:
        height, measured, points = height[:, ::-1], measured[:, ::-1], points[MIRROR_ORDER] * (-1, 1, 1)
    down, right = rng.integers(-1, 2, 2)
    height, measured = (np.roll(image, (down, right), (0, 1)) for image in (height, measured))
    points = points + np.array([right, -down, 0]) * window.step_mm
    tilt, lift, relief = rng.normal(0, 0.015, 2), rng.normal(0, 0.7), rng.normal(1, 0.03)
    points[:, 2] = relief * points[:, 2] + points[:, :2] @ tilt + lift
    height = np.float32(relief) * height + np.float32(window.xy @ tilt + lift)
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
        pairs.append(_varied(_unfilled(COARSE, height), _NO_POINTS, rng))
    images, points = map(np.array, zip(*pairs, strict=True))
    return Batch(images, points, np.r_[examples["coarse_size"][chosen], np.full(others, np.nan)])


def texture_batch(examples: Examples, rng: np.random.Generator, size: int = 32) -> Batch:
    """Draw lit and photographed colour maps for the texture expert; the last two show no face."""
    images, points = [], []
    for number, i in enumerate(rng.integers(len(examples["albedo"]), size=size)):
        albedo, height, xy = (
            np.float32(examples["albedo"][i]),
            np.float32(examples["height"][i]),
            examples["points"][i],
        )
        if rng.random() < 0.5:
            albedo, height, xy = albedo[:, ::-1], height[:, ::-1], xy[MIRROR_ORDER] * (-1, 1)
        if number >= size - 2:
            albedo, height, xy = _faceless(albedo, rng), 0 * height, _NO_POINTS[:, :2]
        images.append(compensate(_as_seen(albedo, height, rng)))
        points.append(xy)
    return Batch(np.array(images), np.array(points), np.full(size, np.nan))


def _as_seen(albedo: np.ndarray, height: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    normals, kind = lighting.normals_of(height, COLOR.step_mm), rng.random()
    view = np.array([rng.normal(0, 0.5), rng.normal(0, 0.25), 1.0])
    view /= np.linalg.norm(view)
    if kind < 0.3:
        image = np.repeat(lighting.infrared(albedo, normals, view, rng)[..., None], 3, axis=2)
    else:
        image = lighting.lit(albedo, normals, rng, rng.random() ** 1.5)
        image = np.repeat(image @ np.float32([[0.3], [0.6], [0.1]]), 3, axis=2) if kind < 0.38 else image
    image = lighting.photographed(np.float32(image), rng)
    blobs = smooth_noise(rng, COLOR.shape, rng.uniform(4, 16))
    lost = np.isnan(height) | (blobs > rng.uniform(1.2, 6))
    if rng.random() < 0.5:
        lost |= normals @ np.float32(view) + 0.05 * blobs < rng.uniform(0.05, 0.35)
    if rng.random() < 0.3:
        lost |= (
            np.hypot(
                *np.moveaxis(
                    (COLOR.xy - rng.normal((0, -8), (12, 6))) / rng.uniform((55, 65), (80, 95)), 2, 0
                )
            )
            > 1
        )
    if rng.random() < 0.1:
        lost |= COLOR.xy[..., 0] * rng.choice([-1, 1]) + 4 * blobs > rng.uniform(0, 30)
    image[lost] = np.nan
    return image


def _faceless(albedo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a plain colour, blotches, a face turned round, or a face cut up as by another scan's atlas."""
    kind = rng.integers(4)
    if kind == 0:
        return np.broadcast_to(np.float32(rng.uniform(0, 300) * rng.uniform(0.7, 1, 3)), albedo.shape)
    if kind == 1:
        return (
            albedo.mean(axis=(0, 1))
            * np.exp(rng.uniform(0, 0.5) * smooth_noise(rng, COLOR.shape, rng.uniform(1, 14)))[..., None]
        )
    if kind == 2:
        return np.roll(np.rot90(albedo, rng.integers(1, 4)), rng.integers(-25, 25, 2), (0, 1))
    side = rng.choice([4, 8, 16, 24])
    tiles = albedo.reshape(-1, side, COLOR.columns // side, side, 3).swapaxes(1, 2)
    return (
        rng.permutation(tiles.reshape(-1, side, side, 3))
        .reshape(tiles.shape)
        .swapaxes(1, 2)
        .reshape(albedo.shape)
    )

"""Batches for the texture expert: stored colours, lit and photographed anew each time."""

import cv2
import numpy as np
from face3d_fusion import compensate

from face3d.core.names import INDEX, MIRROR_ORDER
from face3d.core.schemes import IBUG68
from face3d.render.color_map import look_up
from face3d.render.window import COLOR
from face3d.training.batches import NO_POINTS, Batch
from face3d.training.examples import Examples
from face3d.training.simulator import lighting
from face3d.training.simulator.faults import smooth_noise

# The outer and the inner outline.
_LIPS = [[INDEX[name] for name in line] for line in (IBUG68[48:60], IBUG68[60:])]


def texture_batch(examples: Examples, rng: np.random.Generator, size: int = 32) -> Batch:
    """Draw lit and photographed colour maps for the texture expert; the last two show no face."""
    images, points = [], []
    for number, i in enumerate(rng.integers(len(examples["albedo"]), size=size)):
        albedo, height = (examples[key][i].astype(np.float32) for key in ("albedo", "height"))
        albedo, height, xy = _with_other_lips(albedo, height, examples["points"][i], rng)
        albedo = _with_redder_lips(albedo, xy, rng) if rng.random() < 0.6 else albedo
        if rng.random() < 0.5:
            albedo, height, xy = albedo[:, ::-1], height[:, ::-1], xy[MIRROR_ORDER] * (-1, 1)
        if number >= size - 2:
            albedo, height, xy = faceless(albedo, rng), 0 * height, NO_POINTS[:, :2]
        images.append(compensate(_as_seen(albedo, height, rng)))
        points.append(xy)
    return Batch(np.array(images), np.array(points), np.full(size, np.nan))


def _with_other_lips(
    albedo: np.ndarray, height: np.ndarray, xy: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Thin or thicken each lip, half the time in colour alone: a lip's shape does not fix its border."""
    (middle, upper), (_, lower) = xy[INDEX["stomion_superius"]], xy[INDEX["stomion_inferius"]]
    thinning = rng.uniform(-0.3, (0.6, 0.8))

    def shift(places: np.ndarray) -> np.ndarray:
        above, below = np.maximum(places[..., 1] - upper, 0), np.minimum(places[..., 1] - lower, 0)
        fade = np.exp(-(((above + below) / 11) ** 2) - ((places[..., 0] - middle) / 30) ** 2)
        return (thinning[0] * above + thinning[1] * below) * fade

    source = COLOR.pixels(COLOR.xy)
    source[..., 1] -= shift(COLOR.xy) / COLOR.step_mm
    moved = xy.astype(float)
    for _ in range(8):
        moved[:, 1] += 0.7 * (xy[:, 1] - shift(moved) - moved[:, 1])
    return look_up(albedo, source), look_up(height, source) if rng.random() < 0.5 else height, moved


def _with_redder_lips(albedo: np.ndarray, xy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Tint the lips up to their border. The portraits' are pale, and are told by the shadow below them."""
    fine, mask = COLOR.finer(4), np.zeros(COLOR.finer(4).shape, np.uint8)
    cv2.fillPoly(
        mask, [np.round(16 * fine.pixels(xy[line])).astype(np.int32) for line in _LIPS], 255, shift=4
    )
    share = cv2.resize(mask, COLOR.shape[::-1], interpolation=cv2.INTER_AREA) / np.float32(255)
    cover = cv2.GaussianBlur(share, (0, 0), rng.uniform(0.2, 0.7))
    loss = rng.uniform(0.08, 0.4) * np.array([rng.uniform(0, 0.55), 1, rng.uniform(0.6, 1)])
    return albedo * (1 - cover[..., None] * loss.astype(np.float32))


def _as_seen(albedo: np.ndarray, height: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    normals, kind = lighting.normals_of(height, COLOR.step_mm), rng.random()
    view = np.array([rng.normal(0, 0.5), rng.normal(0, 0.25), 1.0])
    view /= np.linalg.norm(view)
    if kind < 0.3:
        image = np.repeat(lighting.infrared(albedo, normals, view, rng)[..., None], 3, axis=2)
    else:
        image = lighting.lit(albedo, normals, rng, rng.random() ** 1.5)
        image = (
            np.repeat(image @ np.array([[0.3], [0.6], [0.1]], np.float32), 3, axis=2)
            if kind < 0.38
            else image
        )
    image = lighting.photographed(np.asarray(image, np.float32), rng)
    blobs = smooth_noise(rng, COLOR.shape, rng.uniform(4, 16))
    lost = np.isnan(height) | (blobs > rng.uniform(1.2, 6))
    if rng.random() < 0.5:
        lost |= normals @ np.asarray(view, np.float32) + 0.05 * blobs < rng.uniform(0.05, 0.35)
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


def faceless(albedo: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a plain colour, blotches, a face turned round, or a face cut up as by another scan's atlas."""
    kind = rng.integers(4)
    if kind == 0:
        return np.broadcast_to(
            np.asarray(rng.uniform(0, 300) * rng.uniform(0.7, 1, 3), np.float32), albedo.shape
        )
    if kind == 1:
        return (
            albedo.mean(axis=(0, 1))
            * np.exp(rng.uniform(0, 0.5) * smooth_noise(rng, COLOR.shape, rng.uniform(1, 14)))[..., None]
        )
    if kind == 2:
        return np.roll(np.rot90(albedo, int(rng.integers(1, 4))), rng.integers(-25, 25, 2), (0, 1))
    side = rng.choice([4, 8, 16, 24])
    tiles = albedo.reshape(-1, side, COLOR.columns // side, side, 3).swapaxes(1, 2)
    return (
        rng.permutation(tiles.reshape(-1, side, side, 3))
        .reshape(tiles.shape)
        .swapaxes(1, 2)
        .reshape(albedo.shape)
    )

"""Batches for the local network: stored patches, dragged, lit and photographed anew each time."""

from typing import NamedTuple

import cv2
import numpy as np
from face3d_fusion import compensate_patches

from face3d.render.window import PATCH
from face3d.shape.channels import patch_shape_channels
from face3d.shape.local import USUAL_IRIS_MM
from face3d.training.examples import Examples
from face3d.training.examples.patches import KINDS, STORED
from face3d.training.simulator.faults import blurred, smooth_noise

#: The points that are also learnt from everyday photographs, and the error of those labels in millimetres.
PHOTO_LABEL_MM = {
    **dict.fromkeys(("palpebrale_superius", "palpebrale_inferius", "stomion"), 0.7),
    **dict.fromkeys(("labiale_superius", "labiale_inferius", "crista_philtri"), 1.0),
    **dict.fromkeys(("exocanthion", "endocanthion", "cheilion"), 1.5),
    **dict.fromkeys(("brow_inner", "brow_outer"), 2.5),
}
# On simulated heads pigment and shape agree exactly. On real ones they part by this much, across and up.
_PIGMENT_MM = {
    **dict.fromkeys(("labiale_superius", "labiale_inferius", "crista_philtri"), (0.3, 0.9)),
    **dict.fromkeys(("brow_inner", "brow_outer"), (1.5, 1.2)),
    **dict.fromkeys(("exocanthion", "endocanthion", "cheilion"), (0.5, 0.2)),
}
_PHOTO_SHARE = 0.21
_BROAD = ("glabella", "pogonion", "gnathion", "brow_inner", "brow_outer")

_LABEL_MM = np.array([PHOTO_LABEL_MM.get(kind, 0.2) for kind in KINDS])
_PIGMENT = np.array([_PIGMENT_MM.get(kind, (0, 0)) for kind in KINDS])
_IN_COLOR = np.array([kind in PHOTO_LABEL_MM for kind in KINDS])
_IS_SMOOTH = np.isin(
    KINDS, ("glabella", "sellion", "pronasale", "sublabiale", "pogonion", "gnathion", "alare")
)
_START_MM = np.array([1.35 if kind in _BROAD else 1.0 for kind in KINDS])
_X, _Y = (np.asarray(axis, np.float32) for axis in (PATCH.xy[:1, :, 0], PATCH.xy[:, :1, 1]))


class PatchBatch(NamedTuple):
    """(B, 8, N, N) images, (B,) kinds, (B, 3) true points in each patch, and (B,) errors of those labels."""

    images: np.ndarray
    kinds: np.ndarray
    points: np.ndarray
    label_mm: np.ndarray


def patch_batch(
    scans: Examples, photos: Examples | None, rng: np.random.Generator, size: int = 112
) -> PatchBatch:
    """Draw patches. A photograph's lies on a blurred shape of its kind, so that only its colour is sharp."""
    of_photos = round(_PHOTO_SHARE * size) if photos else 0
    photos = photos or scans | {"radius": np.zeros(len(scans["kind"]))}
    chosen = rng.integers(len(scans["kind"]), size=2 * size)
    # Points without a sharp feature have little to teach, and come half as often.
    chosen = chosen[np.argsort(rng.random(2 * size) * (1 + _IS_SMOOTH[scans["kind"][chosen]]))[:size]]
    chosen, pictured = rng.permutation(chosen), rng.integers(len(photos["kind"]), size=of_photos)
    for slot, kind in enumerate(photos["kind"][pictured]):
        some = rng.integers(len(scans["kind"]), size=300)
        chosen[slot] = some[np.argmax(scans["kind"][some] == kind)]
    kinds, height, colors = (scans[key][chosen] for key in ("kind", "height", "colors"))
    kinds[:of_photos], colors[:of_photos] = photos["kind"][pictured], photos["colors"][pictured]
    height, is_photo, is_iris = (
        height.astype(np.float32),
        np.arange(size) < of_photos,
        kinds == KINDS.index("iris"),
    )
    for slot in range(of_photos):
        height[slot] = blurred(height[slot], rng.uniform(2, 6), np.inf) * (np.nan if is_iris[slot] else 1)

    points = rng.normal(0, 1, (size, 2)) * (rng.uniform(1.1, 2.7, size) * _START_MM[kinds])[:, None]
    points = points.clip(-8, 8)
    zoom = np.exp(rng.normal(0, np.where(is_iris, 0.16, 0.07)))
    source = _dragged(points, zoom, np.where(is_iris, 0.2, 1), kinds, rng)
    height, lift = _measured(_looked_up(height, source), points, rng)

    # Colour slips a little everywhere, and pigment parts from shape around its own point.
    slip = rng.normal(0, 0.3, (size, 2)) * ~is_photo[:, None]
    pigment = rng.normal(0, _PIGMENT[kinds]) * rng.uniform(0, 1.3, (size, 1))
    here = _bell(points, 2.5 + 2 * _PIGMENT[kinds].max(axis=1))
    parted = [s - _each(slip[:, i]) - _each(pigment[:, i] * ~is_photo) * here for i, s in enumerate(source)]
    points += (0.6 * slip * _IN_COLOR[kinds, None] + pigment * ~is_photo[:, None]) * zoom[:, None]

    shape = patch_shape_channels(height)
    colors = _photographed(_looked_up(colors, parted).astype(np.float32), shape, is_photo, rng)
    colors[np.isnan(height) & ~is_iris[:, None, None]] = np.nan
    images = np.concatenate([shape, compensate_patches(colors)], axis=1)
    images[~is_photo & (rng.random(size) < 0.45), 5:] = 0
    lift[:of_photos] = (
        np.where(is_iris, 0, lift)[:of_photos]
        + (photos["radius"][pictured] - USUAL_IRIS_MM) * is_iris[:of_photos]
    )
    lift = np.where(is_iris, (lift + USUAL_IRIS_MM) * zoom - USUAL_IRIS_MM, lift)
    return PatchBatch(images, kinds, np.c_[points, lift], _LABEL_MM[kinds] * is_photo)


def _each(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, np.float32)[:, None, None]


def _bell(centres: np.ndarray, widths: np.ndarray) -> np.ndarray:
    across, up = ((axis - _each(at)) / _each(widths) for axis, at in zip((_X, _Y), centres.T, strict=True))
    return np.exp(-0.5 * across**2) * np.exp(-0.5 * up**2)


def _dragged(
    points: np.ndarray, zoom: np.ndarray, strength: np.ndarray, kinds: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return the x and y that each pixel shows, if the skin is dragged and its point put at `points`."""
    count = len(points)
    linear = (np.eye(2) + rng.normal(0, 0.055, (count, 2, 2)) * strength[:, None, None]) / zoom[:, None, None]
    on_midline = np.isin(kinds, range(KINDS.index("brow_inner")))
    linear[on_midline & (rng.random(count) < 0.5), 0] *= -1
    widths, off_centre = rng.uniform(3.5, 10, count), rng.normal(0, 1.2, (count, 2))
    drag = rng.normal(0, 1, (count, 2)) * (0.32 * widths * strength * (rng.random(count) < 0.85))[:, None]
    bell = _bell(points + off_centre, widths) - _each(np.exp(-0.5 * (off_centre**2).sum(1) / widths**2))
    x, y = _X - _each(points[:, 0]), _Y - _each(points[:, 1])
    return [
        _each(linear[:, i, 0]) * x + _each(linear[:, i, 1]) * y + _each(drag[:, i]) * bell for i in (0, 1)
    ]


def _looked_up(images: np.ndarray, source: list[np.ndarray]) -> np.ndarray:
    """Interpolate stored patches at x and y in millimetres. Beyond its edge, a patch is reflected."""
    last = np.float32(STORED.rows - 1.01)
    columns, rows = (
        np.abs(
            last - np.abs(last - np.abs(along * np.float32(sign / STORED.step_mm) + (STORED.rows - 1) / 2))
        )
        for along, sign in zip(source, (1, -1), strict=True)
    )
    rows += _each(STORED.rows * np.arange(len(images)))
    tall = images.reshape(-1, *images.shape[2:])
    found = cv2.remap(
        tall, columns.reshape(-1, PATCH.columns), rows.reshape(-1, PATCH.columns), cv2.INTER_LINEAR
    )
    return found.reshape(len(images), *PATCH.shape, *images.shape[3:])


def _measured(
    height: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Vary the relief's depth, tilt and grain. Also return the height of the point."""
    count, tall = len(height), (height.size // PATCH.columns, PATCH.columns)
    lift, tilt = rng.normal(0, 0.9, count), rng.normal(0, 0.05, (count, 2))
    height *= _each(np.exp(rng.normal(0, 0.12, count)))
    height += _each(tilt[:, 0]) * _X + (_each(tilt[:, 1]) * _Y + _each(lift))
    for pixels, most in ((rng.uniform(1.5, 4), 0.1), (rng.uniform(5, 12), 0.3)):
        height += _each(most * rng.random(count) ** 4) * smooth_noise(rng, tall, pixels).reshape(height.shape)
    return height, lift + (tilt * points).sum(axis=1)


def _photographed(
    colors: np.ndarray, shape: np.ndarray, is_photo: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Light (B, N, N, 3) colours by their patches' slopes and creases; add blur, blotches and noise."""
    count, tall = len(colors), (colors.size // 3 // PATCH.columns, PATCH.columns)
    lamp = rng.normal((0, 0.1), 0.2, (count, 2)) * (rng.random(count) * ~is_photo)[:, None]
    light = _each(lamp[:, 0]) * shape[:, 2] + _each(lamp[:, 1]) * shape[:, 3]
    light -= _each(rng.uniform(-0.1, 0.4, count).clip(0) * ~is_photo) * np.maximum(shape[:, 4], 0)
    for pixels, most in ((rng.uniform(1.2, 3), 0.08), (rng.uniform(6, 20), 0.12)):
        light += _each(most * rng.random(count) ** 2) * smooth_noise(rng, tall, pixels).reshape(light.shape)
    colors *= np.exp(light + _each(rng.normal(0, 0.2, count)))[..., None]
    for slot in range(count):
        if rng.random() < 0.4:
            colors[slot] = cv2.GaussianBlur(colors[slot], (0, 0), 0.5 + 2.5 * rng.random() ** 2)
        if rng.random() < 0.07:
            colors[slot] = colors[slot].mean(axis=2, keepdims=True)
    return np.minimum(colors, 255, out=colors)

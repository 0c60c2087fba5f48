"""Batches for the networks of the head's side and of the ear, spoilt as scans and volumes spoil them."""

import cv2
import numpy as np

from face3d.render.color_map import look_up
from face3d.shape.face_map import FaceMap
from face3d.shape.head.views import EAR, View
from face3d.training.augmentation import draw_placing, placed, tilted
from face3d.training.batches import Batch
from face3d.training.examples import Examples
from face3d.training.examples.sides import STEMS, share_shown
from face3d.training.simulator import faults

_LEAST_SHOWN, _TRAGION = 0.25, STEMS["ear"].index("tragion")


def side_batch(view: View, examples: Examples, rng: np.random.Generator, size: int = 24) -> Batch:
    """Draw maps of one view. An ear that is hidden or missing has no points."""
    images, truths = [], []
    for row in rng.integers(len(examples[view.name]), size=size):
        height, points = _moved(view, examples[view.name][row], examples[f"{view.name}_points"][row], rng)
        if view == EAR and rng.random() < 0.4:
            height, points = _with_large_tragus(height, points, rng)
        height = _cut(view, _covered(view, height, rng), rng)
        is_shown = view != EAR or share_shown(view, height, points) > _LEAST_SHOWN
        height = _worn(height, view.window.step_mm, rng)
        images.append(FaceMap(view.window, height, np.isfinite(height)).channels)
        truths.append(points if is_shown else np.full_like(points, np.nan))
    return Batch(np.array(images), np.array(truths), np.full(size, np.nan))


def _moved(
    view: View, height: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Shift and stretch a map, and tilt its heights."""
    moved = placed(height.astype(np.float32), points, draw_placing(rng, 0.03, 1.5), view.window, view.window)
    return tilted(*moved, view.window, rng, 0.03, 1.5)


def _with_large_tragus(
    height: np.ndarray, points: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw the tragus back over the ear's hollow and swell it, as in babies and in coarse scans."""
    centre, push = points[_TRAGION, :2] + (-1, -4), rng.uniform((0, -2, 0), (8, 2, 3))
    widths = rng.uniform((8, 6), (11, 9))

    def share(xy: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * np.minimum((((xy - centre) / widths) ** 2) @ np.ones(2), 30))[..., None]

    origins = EAR.window.xy
    for _ in range(4):
        origins = EAR.window.xy - share(origins) * push[:2]
    height = look_up(height, EAR.window.pixels(origins))
    return height + np.float32(push[2] * share(origins)[..., 0]), points + share(points[:, :2]) * push


def _beyond_line(view: View, rng: np.random.Generator, angle: float) -> np.ndarray:
    """Return how far each pixel lies beyond a wavy line, which faces this way from the map's x."""
    reach = view.window.top_mm
    waves = rng.uniform(0, 4) * faults.smooth_noise(rng, view.window.shape, 25 / view.window.step_mm)
    return view.window.xy @ (np.cos(angle), np.sin(angle)) - rng.uniform(-0.5, 0.8) * reach + waves


def _covered(view: View, height: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Let hair, a cap or a head rest lie over the top or the back."""
    if rng.random() > 0.2:
        return height
    step = view.window.step_mm
    raised = cv2.dilate(np.nan_to_num(height, nan=-120), np.ones((int(14 / step) | 1,) * 2, np.uint8))
    drape = cv2.blur(raised, (int(20 / step) | 1,) * 2) + np.float32(rng.uniform(0, 8))
    drape += np.float32(rng.uniform(0, 2.5)) * faults.smooth_noise(
        rng, height.shape, rng.uniform(4, 16) / step
    )
    beyond = _beyond_line(view, rng, rng.uniform(-0.2, 2.0)) + (40 if rng.random() < 0.25 else 0)
    share = np.clip(beyond / rng.uniform(1, 8), 0, 1).astype(np.float32)
    return height + share * np.maximum(drape - height, 0)


def _cut(view: View, height: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """End the surface behind or below, as a face scan and a brain MRI do."""
    if rng.random() > (0.15 if view == EAR else 0.3):
        return height
    angle = rng.normal(rng.choice([0, -np.pi / 2, np.pi / 2], p=[0.4, 0.5, 0.1]), 0.3)
    return np.where(_beyond_line(view, rng, angle) > 0, np.float32(np.nan), height)


def _worn(height: np.ndarray, step: float, rng: np.random.Generator) -> np.ndarray:
    """Fill the ear's hollows, blur, crumple, roughen and hole the surface."""
    if rng.random() < 0.45:
        height = height + np.float32(rng.random()) * (
            faults.bridged(height, rng.uniform(2, 24) / step) - height
        )
    if rng.random() < 0.6:
        height = faults.blurred(height, rng.uniform(0.4, 3) / step, rng.choice([3, np.inf]))
    if rng.random() < 0.3:
        # Where the surface stands out from its surroundings, as only the ear does.
        busy = np.nan_to_num(np.abs(height - faults.blurred(height, 5 / step, np.inf)))
        busy = np.minimum(cv2.blur(busy, (int(12 / step) | 1,) * 2), 1.5)
        height = height + np.float32(rng.uniform(0, 1.3)) * busy * faults.smooth_noise(
            rng, height.shape, rng.uniform(4, 12) / step
        )
    for size, most in ((1.0, 0.3), (rng.uniform(2, 9), 0.8)):
        height = height + np.float32(most * rng.random() ** 4) * faults.smooth_noise(
            rng, height.shape, size / step
        )
    return np.asarray(faults.with_dropouts(height, step, rng) if rng.random() < 0.2 else height, np.float32)

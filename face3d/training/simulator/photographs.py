"""A lit picture of a scene, with the lashes that the head model lacks."""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from face3d.core.names import INDEX
from face3d.dense.head_model import Material
from face3d.render.raster import rasterise
from face3d.training.simulator import lighting
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.scanners import material_seen

_UPPER_LID = ("endocanthion", "upper_lid_inner", "palpebrale_superius", "upper_lid_outer", "exocanthion")
_LASH_LENGTHS = np.array([0.0, 0.65, 1.0, 1.0, 0.55])
_LASH_FAN = np.array([0.0, 0.0, 0.15, 0.45, 0.8])


class Picture(NamedTuple):
    """(H, W, 3) float32 colours; (H, W) heights towards the viewer, NaN off the scene; (H, W) materials."""

    color: np.ndarray
    height: np.ndarray
    material: np.ndarray


def photograph(
    scene: Mesh,
    landmarks: np.ndarray,
    project: Callable[[np.ndarray], np.ndarray],
    shape: tuple[int, int],
    step_mm: float,
    infrared: bool,
    rng: np.random.Generator,
) -> Picture:
    """Draw an upright person with these (K, 3) landmarks, in an image whose pixels are `step_mm` wide.

    `project` takes (N, 3) points to their column, row and height. The scene is drawn at twice the size, since
    lashes and the lips' line are finer than a pixel.
    """

    def doubled(points: np.ndarray) -> np.ndarray:
        return project(points) * np.array([2, 2, 1], np.float32) + np.array([0.5, 0.5, 0], np.float32)

    raster = rasterise(doubled(scene.vertices), scene.triangles, (2 * shape[0], 2 * shape[1]))
    material, albedo = material_seen(scene, raster), raster.blend(scene.triangles, scene.colors)
    if infrared or rng.random() < 0.2:  # a lamp beside the lens lights the inside of the mouth
        inside = material == Material.MOUTH
        skin = np.median(scene.colors[scene.material == Material.SKIN][::50], axis=0)
        albedo[inside] += np.float32(rng.random()) * (skin * np.float32(rng.uniform(0.4, 1)) - albedo[inside])
    darkness = _lashes(landmarks, doubled, raster.height, rng) * (material <= Material.EYE)
    albedo, height, darkness = (
        cv2.resize(image, shape[::-1], interpolation=cv2.INTER_AREA)
        for image in (albedo, raster.height, darkness)
    )
    level, normals = np.nan_to_num(height, nan=float(np.nanmin(height))), lighting.normals_of(height, step_mm)
    sunk = np.clip(cv2.GaussianBlur(level, (0, 0), 3 / step_mm) - level, 0, 15)
    albedo *= np.exp(-sunk * rng.uniform(0, 0.05 if infrared else 0.15))[..., None]  # in the creases
    if infrared:
        lamp = rng.normal((0, 0, 1), (0.2, 0.15, 0))
        color = np.dstack([lighting.infrared(albedo, normals, lamp / np.linalg.norm(lamp), rng)] * 3)
    else:
        color = lighting.lit(albedo, normals, rng, rng.uniform(0, 0.85))
    return Picture(np.asarray(color * (1 - darkness[..., None]), np.float32), height, material[::2, ::2])


def _lashes(
    landmarks: np.ndarray,
    project: Callable[[np.ndarray], np.ndarray],
    height: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return how much the upper lashes darken each pixel. They rise from an open lid and hang from a shut."""
    darkness = np.zeros(height.shape, np.float32)
    length, density, curl = rng.uniform((1.0, 0.1, -0.2), (6.0, 0.85, 0.5))
    for side, outwards in (("r", -1), ("l", 1)):
        edge = landmarks[[INDEX[f"{stem}_{side}"] for stem in _UPPER_LID]]
        opening = edge[2, 1] - landmarks[INDEX[f"palpebrale_inferius_{side}"], 1]
        rise = np.interp(opening, (1, 9), (-0.85, curl))
        reach = np.c_[outwards * 0.6 * _LASH_FAN, np.full(5, rise), np.full(5, 0.5)]
        roots, tips = project(edge), project(edge + length * _LASH_LENGTHS[:, None] * reach)
        mask = np.zeros(height.shape, np.uint8)
        outline = (16 * np.r_[roots, tips[::-1]][:, :2]).astype(np.int32)
        cv2.fillPoly(mask, [outline], 190, cv2.LINE_AA, 4)
        cv2.polylines(mask, [outline[:5]], False, 255, 1, cv2.LINE_AA, 4)
        in_view = np.abs(height - roots[2, 2]) < 16
        darkness = np.maximum(darkness, cv2.GaussianBlur(mask, (3, 3), 0) * in_view)
    return darkness * np.float32(density / 255)

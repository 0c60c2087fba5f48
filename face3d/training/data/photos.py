"""The Face Research Lab's portraits, as skins for the head model and as labelled images."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy.interpolate import RBFInterpolator

from face3d.core.names import INDEX, MODEL_POINTS
from face3d.dense.anatomy import BROWS
from face3d.dense.head_model import HeadModel, Material
from face3d.render.color_map import look_up
from face3d.render.raster import rasterise, to_screen
from face3d.render.window import Window
from face3d.training.simulator.deformities import bell, ramp

# Model points as means of the portraits' 189 points: the midline, or the subject's right and then left.
_MIDLINE = {
    "subnasale": [55],
    "labiale_superius": [90],
    "stomion": [96, 101],
    "labiale_inferius": [106],
    "sublabiale": [177],
}
_PAIRED = {
    "exocanthion": ([18], [27]),
    "endocanthion": ([22], [23]),
    "palpebrale_superius": ([20], [25]),
    "palpebrale_inferius": ([29], [32]),
    "alare": ([62, 62, 63], [67, 67, 68]),
    "subalare": ([64], [69]),
    "crista_philtri": ([89], [91]),
    "cheilion": ([87], [93]),
    "jaw_1": ([109, 110], [112, 113]),
    "jaw_4": ([125, 126], [132, 133]),
}
_BROWS = {
    "brow_outer": ([71], [82]),
    "brow_mid_outer": ([72, 83], [81, 86]),
    "brow_mid": ([73, 74, 83, 84], [79, 80, 85, 86]),
    "brow_mid_inner": ([74, 74, 84, 84, 75, 76], [79, 79, 85, 85, 77, 78]),
    "brow_inner": ([75, 76], [77, 78]),
}
# Eyes, nose, lips and outline follow the mesh. Brows are left free, since they differ on one skull.
_FOLLOWED = np.r_[18:34, 51:56, 57:71, 87:99, 104:115, 125:134, 177]
# The portraits mark the outer end of the eye's white. The lids meet this much farther out.
_WHITE_ENDS_SHORT_MM = 1.8
_FRONT = Window(400, 400, 0.5, 100.0)


@dataclass(frozen=True, eq=False)
class Portrait:
    """An (H, W, 3) RGB photograph, with the (K, 2) column and row of each model point."""

    image: np.ndarray
    points: np.ndarray


def read_portraits(folder: Path, model: HeadModel) -> tuple[HeadModel, list[Portrait]]:
    """Return the model with a skin and brows from each portrait, and the portraits."""
    entries = [
        e
        for name in ("london", "canada")
        for e in json.loads((folder / f"{name}.json").read_bytes())["images"]
    ]
    labels = np.array([entry["points"] for entry in entries])
    on_model = _places_on_model(labels, model.mean_landmarks)
    front = rasterise(
        to_screen(model.mean.astype(float), _FRONT.head_to_screen), model.triangles, _FRONT.shape
    )
    skins, corners, weights, portraits = [], [], [], []
    for entry, points in zip(entries, labels, strict=True):
        image = np.array(Image.open(folder / entry["file"]).convert("RGB"))
        to_photo = RBFInterpolator(on_model, points[_FOLLOWED], smoothing=2)
        named = _named(points, _BROWS)
        brows = np.array([named[MODEL_POINTS[index]] for index in BROWS])
        columns, rows = _FRONT.pixels(_inverted(to_photo, brows)).round().astype(int).T
        corners.append(model.triangles[front.triangle[rows, columns]])
        weights.append(front.weights[rows, columns])
        skins.append(_skin(model, image, to_photo(model.mean[:, :2])))
        pixels = to_photo(model.mean_landmarks[:, :2])
        pixels[BROWS] = brows
        portraits.append(Portrait(image, pixels))
    looks = {"skins": np.array(skins), "brow_corners": np.array(corners), "brow_weights": np.array(weights)}
    return replace(model, **looks), portraits


def _named(points: np.ndarray, paired: dict[str, tuple[list[int], list[int]]]) -> dict[str, np.ndarray]:
    sides = {
        f"{stem}_{side}": part
        for stem, parts in paired.items()
        for side, part in zip("rl", parts, strict=True)
    }
    return {name: points[part].mean(axis=0) for name, part in (sides | _MIDLINE).items()}


def _places_on_model(labels: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Return the x and y on the mean head of the followed points of the mean portrait."""
    pupils = labels[:, :2]
    mean = np.mean(
        (labels - pupils.mean(axis=1, keepdims=True)) / np.ptp(pupils[..., :1], axis=1, keepdims=True), axis=0
    )
    named = _named(mean, _PAIRED)
    targets = landmarks[[INDEX[name] for name in named], :2]
    for number, name in enumerate(named):
        if name.startswith("exocanthion"):
            targets[number, 0] -= np.sign(targets[number, 0]) * _WHITE_ENDS_SHORT_MM
    return RBFInterpolator(list(named.values()), targets, smoothing=1e-6)(mean[_FOLLOWED])


def _inverted(to_photo: RBFInterpolator, pixels: np.ndarray) -> np.ndarray:
    places = np.tile([0.0, 45.0], (len(pixels), 1))
    per_mm = np.diff(to_photo([[-30, 40], [30, 40]])[:, 0]) / 60
    for _ in range(25):
        places += 0.7 * (pixels - to_photo(places)) / per_mm * (1, -1)
    return np.clip(places, (-66, 20), (66, 80))


def _skin(model: HeadModel, image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    sampled = look_up(cv2.GaussianBlur(image, (0, 0), 0.8), pixels[None])[0]
    x, y, z = model.mean.T
    cheeks = np.median(sampled[bell(np.abs(model.mean), np.array([42, 5, 32]), 12) > 0.5], axis=0)
    shown = (ramp(z, -85, -62) * ramp(y, -92, -78) * ramp(y, 100, 80) * ramp(np.abs(x), 72, 64))[:, None]
    colors = shown * sampled + (1 - shown) * 0.9 * cheeks
    return np.where((model.material == Material.MOUTH)[:, None], model.skins[0], colors).astype(np.uint8)

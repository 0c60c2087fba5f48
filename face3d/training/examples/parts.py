"""Frontal maps of simulated people who pull faces, and of everyday photographs, for the part networks."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from face3d.core.names import MODEL_POINTS, Names, both_sides
from face3d.core.transform import apply
from face3d.render.raster import to_screen
from face3d.render.window import CLIP_MM, Window
from face3d.shape.pose import to_head
from face3d.training.data import TrainingData
from face3d.training.examples import Examples, misalignment, stacked
from face3d.training.simulator import faults
from face3d.training.simulator.actors import Actor, draw_performance
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.photographs import photograph
from face3d.training.simulator.scenes import dressed

#: The window of an example, from which patches are cut.
WHOLE = Window(160, 124, 1.2, 80.0)
#: The points of an example. The pupil's offset from the eyeball's middle is the gaze.
LABELLED = Names((*MODEL_POINTS, *both_sides("pupil", "eyeball")))
POSES_EACH = 4

# MediaPipe's numbers for the points that it places well: the midline's, or the right and then the left.
_MIDLINE = {"labiale_superius": 0, "stomion_superius": 13, "stomion_inferius": 14, "labiale_inferius": 17}
_MIDLINE |= {"pronasale": 4, "subnasale": 2, "sublabiale": 200, "pogonion": 199, "sellion": 168}
_PAIRED = {
    "exocanthion": (33, 263),
    "endocanthion": (133, 362),
    "palpebrale_superius": (159, 386),
    "palpebrale_inferius": (145, 374),
    "upper_lid_outer": (160, 387),
    "upper_lid_inner": (158, 385),
    "lower_lid_outer": (144, 373),
    "lower_lid_inner": (153, 380),
    "pupil": (468, 473),
    "brow_inner": (55, 285),
    "brow_mid_inner": (65, 295),
    "brow_mid": (52, 282),
    "brow_mid_outer": (53, 283),
    "brow_outer": (46, 276),
    "alare": (48, 278),
    "subalare": (98, 327),
    "cheilion": (61, 291),
    "mouth_corner": (78, 308),
    "crista_philtri": (37, 267),
    "upper_lip": (40, 270),
    "mouth_upper": (81, 311),
    "mouth_lower": (178, 402),
    "lower_lip_outer": (91, 321),
    "lower_lip_inner": (84, 314),
}
_NUMBERS = _MIDLINE | {
    f"{stem}_{side}": pair[i] for stem, pair in _PAIRED.items() for i, side in enumerate("rl")
}
_ALIGNED_BY = (*both_sides("exocanthion", "endocanthion", "cheilion"), "subnasale", "labiale_superius")


def acted_examples(data: TrainingData, rng: np.random.Generator, people: int) -> Examples:
    """Return colours, heights and points of each person in `POSES_EACH` expressions, under one light."""
    rows = []
    for _ in range(people):
        actor = Actor.draw(data.model, rng)
        neutral, scene = actor.neutral, dressed(data.model, data.props, actor.neutral, rng)
        upright = misalignment(rng, 2, 0, 0) @ to_head(neutral.landmarks, data.model.mean_landmarks)
        look = rng.integers(2**32)
        for number in range(POSES_EACH):
            weights, gaze = draw_performance(rng, data.model.expression_names)
            person = actor.posed(weights * (rng.random() ** 2 if number == 0 else 1), gaze)
            moved = replace(scene, vertices=np.r_[person.vertices, scene.vertices[len(person.vertices) :]])
            pose = misalignment(rng, 1.2, 0, 0) @ upright
            points = apply(pose, np.r_[person.landmarks, actor.pupils(gaze), actor.centres])
            color, height = _rendered(moved, pose, person.landmarks, np.random.default_rng(look))
            rows.append({"color": color, "height": height, "points": points.astype(np.float32)})
    return stacked(rows)


def _rendered(
    scene: Mesh, pose: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    project = partial(to_screen, matrix=WHOLE.head_to_screen @ pose)
    picture = photograph(scene, landmarks, project, WHOLE.shape, WHOLE.step_mm, rng.random() < 0.2, rng)
    height = np.where(np.clip(picture.height, *CLIP_MM) == picture.height, picture.height, np.float32(np.nan))
    height = faults.with_material_faults(height, picture.material, WHOLE.step_mm, rng)
    return np.clip(0.85 * picture.color, 0, 255).astype(np.uint8), height.astype(np.float16)


def photo_examples(folder: Path, average: np.ndarray, count: int) -> Examples:
    """Return FairFace's colours and model-labelled points, aligned to the (K, 3) average; NaN if unknown."""
    labels = dict(np.load(folder / "labels.npz"))
    rows = []
    for file, pixels in zip(labels["files"][:count], labels["points"][:count].astype(float), strict=True):
        named = np.c_[pixels[list(_NUMBERS.values())], np.ones(len(_NUMBERS))]
        anchors = named[Names(_NUMBERS).rows_of(_ALIGNED_BY)]
        to_head_xy = np.linalg.lstsq(anchors, average[MODEL_POINTS.rows_of(_ALIGNED_BY), :2])[0]
        points = np.full((len(LABELLED), 3), np.nan, np.float32)
        points[LABELLED.rows_of(_NUMBERS), :2] = named @ to_head_xy
        to_screen_xy = WHOLE.head_to_screen[np.ix_([0, 1], [0, 1, 3])] @ np.c_[to_head_xy, (0, 0, 1)].T
        image = np.asarray(Image.open(folder / "images" / file).convert("RGB"))
        color = cv2.warpAffine(image, to_screen_xy, WHOLE.shape[::-1], flags=cv2.INTER_CUBIC)
        rows.append({"color": color, "points": points})
    examples = stacked(rows)
    # People mostly look into the lens, so the eyeball's middle lies behind the pupil's usual place.
    points = examples["points"]
    for side in "rl":
        corners = points[:, LABELLED.rows_of([f"exocanthion_{side}", f"endocanthion_{side}"])].mean(axis=1)
        offset = np.median(points[:, LABELLED.row[f"pupil_{side}"]] - corners, axis=0)
        points[:, LABELLED.row[f"eyeball_{side}"]] = corners + offset
    return examples

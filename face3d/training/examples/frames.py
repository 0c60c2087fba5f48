"""Face maps and colour maps of simulated people before depth cameras, for the frame expert."""

from dataclasses import replace
from functools import partial

import cv2
import numpy as np
from face3d_fusion import compensate

from face3d.core.camera import Camera, Photo
from face3d.core.frame import Frame
from face3d.core.names import INDEX, MIRROR_ORDER, MODEL_POINTS, TABLE
from face3d.core.transform import apply, inverse_of, scale_of
from face3d.models import Models
from face3d.preprocess.subjects import FrameSubject
from face3d.render.color_map import look_up
from face3d.render.height_map import sample
from face3d.render.projection import project_photo
from face3d.render.raster import to_screen
from face3d.render.window import COLOR, FRAME
from face3d.shape.cover import CELLS
from face3d.shape.face_map import face_map
from face3d.shape.pose import to_head
from face3d.training.data import TrainingData
from face3d.training.examples import Examples, misalignment, stacked
from face3d.training.examples.faces import cover_share, film_face, miscalibration
from face3d.training.examples.parts import WHOLE
from face3d.training.simulator.faults import blurred
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.photographs import photograph
from face3d.training.simulator.scanners import FACE_CENTRE
from face3d.training.simulator.scenes import draw_subject

_INFRARED_SHARE = 0.35
_REACH_MM, _HIDDEN_MM = 112.0, 10.0
_MOST_TURN_MM = 9.0  # of a photograph's nose tip from the midline
_FINEST_MM, _COARSEST_COLOR_MM = 1.6, 3.0


def frame_examples(data: TrainingData, rng: np.random.Generator, people: int) -> Examples:
    """Film each person twice, once from nearer by. Colours are bytes, and 0 where the camera saw nothing."""
    rows = []
    for _ in range(people):
        person, scene = draw_subject(data.model, data.props, rng, covers=0.18, unusual=0.35)
        distortion = miscalibration(rng)
        scene, landmarks = scene.moved(distortion), apply(distortion, person.landmarks)
        true_pose = to_head(landmarks, data.model.mean_landmarks)
        cover = cover_share(scene, true_pose).astype(np.float32) / 255
        covered = np.nan_to_num(sample(cover, CELLS.pixels(apply(true_pose, landmarks))))
        for draws in (1, 3):
            scene_to_camera, frame = film_face(scene, rng, _REACH_MM, draws)
            pose = misalignment(rng, *np.multiply((3, 1.5, 0.025), rng.uniform(0.3, 1.7))) @ true_pose
            camera_to_head = pose @ inverse_of(scene_to_camera)
            surface = FrameSubject(frame).surface(camera_to_head)
            if not surface or (seen := face_map(surface, camera_to_head, FRAME)).measured.mean() < 0.1:
                continue
            photo = _photo(scene, landmarks, scene_to_camera, frame, rng)
            color = project_photo(photo, surface, camera_to_head, seen.height, FRAME)
            apparent = _on_measured_surface(apply(scene_to_camera, landmarks), frame)
            rows.append(
                {
                    "height": np.asarray(np.where(seen.measured, seen.height, np.nan), np.float16),
                    "color": np.nan_to_num(np.clip(0.8 * color, 1, 255)).astype(np.uint8),
                    "points": np.asarray(apply(pose, landmarks), np.float32),
                    "color_points": np.asarray(apply(camera_to_head, apparent)[:, :2], np.float32),
                    "size": np.log(np.float32(1 / scale_of(true_pose))),
                    "covered": covered.astype(np.float16),
                    "smile": np.float32(person.smile),
                }
            )
    return stacked(rows)


def frontal_photos(photos: Examples, models: Models) -> Examples:
    """Return the nearly frontal `photo_examples`, with (K, 2) points by face3d's definitions; NaN if unknown.

    The labels are moved by their usual offset from the texture expert's points, and then averaged with those.
    They count most at the lids and lips, where they are good.
    """
    labels = photos["points"][:, : len(MODEL_POINTS), :2]
    frontal = np.flatnonzero(np.abs(labels[:, INDEX["pronasale"], 0]) < _MOST_TURN_MM)
    colors, labels = [cv2.GaussianBlur(photos["color"][i], (3, 3), 0.5) for i in frontal], labels[frontal]
    pixels = WHOLE.pixels(COLOR.xy)
    views = (look_up(color, pixels).astype(np.float32) for color in colors)
    read = np.array([models.network("texture")(compensate(view))[0][:, :2] for view in views])
    offsets = np.median(read - labels, axis=0)
    offsets = (offsets + offsets[MIRROR_ORDER] * (-1, 1)) / 2
    share = np.array([0.8 if TABLE[name].region in ("eye", "lips") else 0.3 for name in MODEL_POINTS])
    return {"color": np.array(colors), "points": read + share[:, None] * (labels + offsets - read)}


def _on_measured_surface(points: np.ndarray, frame: Frame) -> np.ndarray:
    """Slide (K, 3) camera points along their rays onto the frame's depth, where their colour lands."""
    depth = blurred(np.where(frame.depth_mm > 0, frame.depth_mm, np.nan).astype(np.float32), 1.0, 15)
    ratio = sample(depth, frame.camera.project(points)) / points[:, 2]
    return points * np.where(np.abs(ratio - 1) * points[:, 2] < _HIDDEN_MM, ratio, 1)[:, None]


def _photo(
    scene: Mesh, landmarks: np.ndarray, scene_to_camera: np.ndarray, frame: Frame, rng: np.random.Generator
) -> Photo:
    """Take the frame's infrared image, or a colour image that may have finer pixels."""
    distance, infrared = apply(scene_to_camera, FACE_CENTRE)[2], rng.random() < _INFRARED_SHARE
    step = distance / frame.camera.fx
    step = max(step if infrared or rng.random() < 0.5 else min(step / 2, _COARSEST_COLOR_MM), _FINEST_MM)
    side = int(2 * _REACH_MM / step)
    camera = replace(frame.camera, fx=distance / step, fy=distance / step, cx=side / 2, cy=side / 2)
    project = partial(_on_screen, scene_to_camera=scene_to_camera, camera=camera)
    picture = photograph(scene, landmarks, project, (side, side), step, infrared, rng)
    picture.color[np.isnan(picture.height)] = rng.uniform(0, 30) if infrared else rng.uniform(0, 255, 3)
    return Photo(picture.color, camera)


def _on_screen(points: np.ndarray, scene_to_camera: np.ndarray, camera: Camera) -> np.ndarray:
    points = to_screen(points, scene_to_camera)
    points[points[:, 2] < 50] = np.nan
    return np.c_[camera.project(points), -points[:, 2]]

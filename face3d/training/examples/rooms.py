"""Depth frames of people and rooms, for the perceptrons that spot heads and guess their poses."""

import numpy as np

from face3d.core.frame import Frame
from face3d.core.transform import apply, compose, scale_of
from face3d.detect.heads import NOSE_UNIT_MM, PATCH, Spots, bulging_spots, describe_spots
from face3d.models import Models
from face3d.preprocess.depth import FARTHEST_MM
from face3d.shape.pose import to_head
from face3d.training.data import TrainingData
from face3d.training.examples import Examples
from face3d.training.simulator.depth_cameras import Sensor, capture, facing_camera
from face3d.training.simulator.furniture import draw_room
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.people import draw_person
from face3d.training.simulator.scanners import draw_view, view_rotation
from face3d.training.simulator.scenes import clutter, dressed

_MID_FACE = np.array([0.0, 0.0, -20.0])
_ON_FACE_MM, _OFF_FACE_MM = 22.0, 55.0
_MISTAKES = 20


def spot_examples(data: TrainingData, rng: np.random.Generator, scenes: int) -> Examples:
    """Return patches on faces, with the pose of each, and patches of everything else."""
    faces, poses, others = [], [], []
    for _ in range(scenes):
        frame, camera_to_head = _draw_frame(data, rng)
        spots = bulging_spots(frame)
        off = np.full(len(spots.points), np.inf)
        if camera_to_head is not None:
            off = _off_centre(spots, apply(np.linalg.inv(camera_to_head), _MID_FACE))
        for _ in range(6):
            turn = _draw_turn(rng)
            on_face, elsewhere = (
                spots[rng.permutation(np.flatnonzero(kind))[:most]]
                for kind, most in ((off < _ON_FACE_MM, 3), (off > _OFF_FACE_MM, 10))
            )
            others.append(describe_spots(frame, elsewhere, PATCH @ turn[:2, :2]))
            if camera_to_head is not None:
                faces.append(describe_spots(frame, on_face, PATCH @ turn[:2, :2]))
                poses.append(_pose_targets(on_face, turn, camera_to_head))
    parts = {"face_patch": faces, "face_pose": poses, "other_patch": others}
    return {name: np.concatenate(rows).astype(np.float16) for name, rows in parts.items() if rows}


def mistaken_examples(data: TrainingData, rng: np.random.Generator, scenes: int, models: Models) -> Examples:
    """Return the patches of furnished rooms that a head detector likes best, and a few others."""
    rows = []
    for _ in range(scenes):
        frame = _draw_furnished_frame(data, rng)
        spots = bulging_spots(frame)
        for _ in range(2):
            patches = describe_spots(frame, spots, PATCH @ _draw_turn(rng)[:2, :2])
            order = np.argsort(-models.logits("head_detector", patches) + rng.gumbel(0, 1.5, len(patches)))
            rows.append(patches[np.r_[order[:_MISTAKES], rng.permutation(order[_MISTAKES:])[:4]]])
    return {"other_patch": np.concatenate(rows).astype(np.float16)}


def _draw_furnished_frame(data: TrainingData, rng: np.random.Generator) -> Frame:
    sensor = Sensor.draw(rng)
    distance = min(sensor.draw_distance(rng) * rng.uniform(1, 2), FARTHEST_MM)
    reach, side = max(0.4 * distance, 200), min(int(0.7 * sensor.focal), 320)
    view = view_rotation(rng.normal(0, 20), rng.uniform(-5, 50 if reach < 500 else 20), rng.normal(0, 4))
    room = draw_room(data.props, rng, reach)
    return capture(room, facing_camera(view, (0, 0, distance)), sensor, (side, side), rng)


def _draw_frame(data: TrainingData, rng: np.random.Generator) -> tuple[Frame, np.ndarray | None]:
    """Film a person, alone or among things, from the front or from behind; or things alone."""
    kind, meshes, view, true_pose = rng.random(), [], draw_view(rng), None
    if kind < 0.9:
        person = draw_person(data.model, rng)
        meshes.append(dressed(data.model, data.props, person, rng))
        if kind < 0.82:
            true_pose = to_head(person.landmarks, data.model.mean_landmarks)
        else:
            view = view_rotation(rng.uniform(135, 225), rng.normal(0, 15))
    if kind > 0.5:  # the things stay behind the person, whichever way the person is turned
        things = clutter(data.props, rng, rng.uniform(220, 450), 110 * (kind < 0.9))
        if kind < 0.7:
            things = draw_room(data.props, rng, 700).moved(
                compose(np.eye(3), (0, 0, -rng.uniform(600, 1000)))
            )
        meshes.append(things.moved(compose(view.T)))
    sensor = Sensor.draw(rng)
    distance = sensor.draw_distance(rng) * rng.choice([1, 1.4], p=[0.85, 0.15]) + 150 * (kind > 0.9)
    scene_to_camera = facing_camera(view, (0, 0, distance))
    width_mm = rng.uniform(350, 650) if rng.random() < 0.85 else rng.uniform(160, 300)  # users crop heads
    side = min(int(width_mm * sensor.focal / distance), 300)
    frame = capture(Mesh.joined(meshes), scene_to_camera, sensor, (side, side), rng)
    return frame, None if true_pose is None else true_pose @ np.linalg.inv(scene_to_camera)


def _off_centre(spots: Spots, centre: np.ndarray) -> np.ndarray:
    """Return each spot's distance from a point, mostly as measured across the line of sight."""
    return np.linalg.norm(np.einsum("nax,nx->na", spots.axes, centre - spots.points) * (1, 1, 0.25), axis=1)


def _draw_turn(rng: np.random.Generator) -> np.ndarray:
    """Draw a (3, 3) roll of the camera, mostly slight, and half the time a mirroring."""
    roll = rng.normal(0, 10) if rng.random() < 0.65 else rng.uniform(-180, 180)
    return np.diag([rng.choice([-1, 1]), 1, 1]) @ view_rotation(0, 0, roll)


def _pose_targets(spots: Spots, turn: np.ndarray, camera_to_head: np.ndarray) -> np.ndarray:
    axes, scale = turn @ spots.axes, scale_of(camera_to_head)
    # In a mirror, the subject's left becomes the right.
    rotation = np.diag([np.linalg.det(turn), 1, 1]) @ camera_to_head[:3, :3] / scale
    nose = np.einsum("nax,nx->na", axes, np.linalg.inv(camera_to_head)[:3, 3] - spots.points)
    head_axes = (rotation @ axes.transpose(0, 2, 1)).reshape(-1, 9)
    return np.c_[head_axes, nose / NOSE_UNIT_MM, np.full(len(axes), -5 * np.log(scale))]

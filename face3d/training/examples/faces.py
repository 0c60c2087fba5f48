"""Face maps of simulated people, with their landmarks, for the locator, shape expert and cover network."""

import cv2
import numpy as np

from face3d.core.frame import Frame
from face3d.core.scan import Scan
from face3d.core.transform import apply, scale_of
from face3d.dense.head_model import Material
from face3d.preprocess.depth import surface_around
from face3d.preprocess.resample import SAMPLE_MM, face_surface, resample, sampled_surface
from face3d.render.height_map import Surface
from face3d.render.raster import rasterise, to_screen
from face3d.render.window import COARSE, FINE
from face3d.shape.face_map import face_map, rough_map
from face3d.shape.pose import to_head
from face3d.training.data import TrainingData
from face3d.training.examples import Examples, misalignment, stacked
from face3d.training.examples.textures import unlit_colors
from face3d.training.simulator.depth_cameras import Sensor, capture, facing_camera
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.scanners import FACE_CENTRE, draw_scan, draw_view, material_seen
from face3d.training.simulator.scenes import draw_subject


def face_examples(data: TrainingData, rng: np.random.Generator, people: int) -> Examples:
    """Scan each person once and film them once; make one fine map and three coarse ones of each."""
    average, rows = data.model.mean_landmarks, []
    for _ in range(people):
        person, scene = draw_subject(data.model, data.props, rng, covers=0.25)
        for make, distortion in ((_scanned, np.eye(4)), (filmed_surfaces, miscalibration(rng))):
            landmarks = apply(distortion, person.landmarks)
            true_pose = to_head(landmarks, average)
            size = np.log(np.float32(1 / scale_of(true_pose)))
            scene_to_scan, fine, coarse = make(scene.moved(distortion), rng)
            if fine is None:
                continue
            scan_to_scene = np.linalg.inv(scene_to_scan)
            pose = misalignment(rng, *np.multiply((2.5, 1.5, 0.025), rng.uniform(0.3, 1.7))) @ true_pose
            seen = face_map(fine, pose @ scan_to_scene)
            if seen.measured.mean() < 0.1:
                continue
            points = np.asarray(apply(pose, landmarks), np.float32)
            rows.append(
                {
                    "fine": np.asarray(np.where(seen.measured, seen.height, np.nan), np.float16),
                    "fine_points": points,
                    "fine_size": size,
                    "cover": cover_share(scene.moved(distortion), pose),
                    "smile": np.float32(person.smile),
                    "albedo": unlit_colors(scene.moved(distortion), pose, rng)[0],
                }
            )
            for surface, roughness in zip(coarse, (0.3, 0.7, 1.1), strict=True):
                pose = misalignment(rng, *np.multiply((10, 6, 0.09), roughness)) @ true_pose
                height = rough_map(surface, pose @ scan_to_scene, COARSE).height
                rows.append(
                    {
                        "coarse": np.asarray(height, np.float16),
                        "coarse_points": np.asarray(apply(pose, landmarks), np.float32),
                        "coarse_size": size,
                    }
                )
    return stacked(rows)


def film_face(
    scene: Mesh, rng: np.random.Generator, reach: float = 135.0, draws: int = 1
) -> tuple[np.ndarray, Frame]:
    """Take a frame that reaches so far around the face with a random sensor; return its pose too.

    The distance is the nearest of so many `draws`.
    """
    sensor = Sensor.draw(rng)
    distance = min(sensor.draw_distance(rng) for _ in range(draws))
    scene_to_camera = facing_camera(draw_view(rng), (0, 0, distance))
    side = min(int(2 * reach * sensor.focal / distance), 360)
    return scene_to_camera, capture(scene, scene_to_camera, sensor, (side, side), rng)


def cover_share(scene: Mesh, pose: np.ndarray) -> np.ndarray:
    """Return how much of each cell of the cover map is hair, glasses or a thing, from 0 to 255."""
    screen = to_screen(scene.vertices, FINE.head_to_screen @ pose)
    material = material_seen(scene, rasterise(screen, scene.triangles, FINE.shape))
    covered = np.isin(material, (Material.HAIR, Material.GLASSES, Material.OTHER))
    return cv2.resize(covered * np.uint8(255), None, fx=1 / 4, fy=1 / 4, interpolation=cv2.INTER_AREA)


def miscalibration(rng: np.random.Generator) -> np.ndarray:
    """Draw the (4, 4) shear and stretch of depth that a wrong principal point or focal length causes."""
    distortion = np.eye(4)
    distortion[2, :3] += rng.normal(0, (0.07, 0.13, 0.06)) * (rng.random() < 0.6)
    return distortion


def _sampled(scan: Scan) -> Surface:
    return sampled_surface(np.vstack([resample(scan, SAMPLE_MM), [np.nan] * 3]))


def _scanned(scene: Mesh, rng: np.random.Generator) -> tuple[np.ndarray, Surface | None, list[Surface]]:
    scan = draw_scan(scene, rng)
    return np.eye(4), face_surface(scan, np.zeros(3), 1.0), [_sampled(scan)] * 3


def filmed_surfaces(
    scene: Mesh, rng: np.random.Generator
) -> tuple[np.ndarray, Surface | None, list[Surface]]:
    """Film a face. Return the camera's pose, and if the face shows, its points and three thinned sets."""
    scene_to_camera, frame = film_face(scene, rng)
    centre = apply(scene_to_camera, FACE_CENTRE)
    whole, thinned = (surface_around(frame, centre, 130, spacing) for spacing in (0.0, COARSE.step_mm))
    if whole is None or thinned is None:
        return scene_to_camera, None, []
    return (
        scene_to_camera,
        whole,
        [thinned, thinned if rng.random() < 0.5 else _sampled(whole.scan), _sampled(whole.scan)],
    )

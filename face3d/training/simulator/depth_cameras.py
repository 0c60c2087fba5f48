"""Depth cameras: a scene in, a frame out."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from face3d.core.camera import Camera
from face3d.core.frame import Frame
from face3d.core.transform import compose
from face3d.render.raster import rasterise, to_screen
from face3d.training.simulator import faults, lighting
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.multipath import Reflectors, draw_reflectors, with_multipath
from face3d.training.simulator.scanners import FACE_CENTRE, material_seen


@dataclass(frozen=True)
class Sensor:
    """A kind of depth camera.

    Attributes
    ----------
    focal : float
        In pixels.
    range_mm : (float, float)
        The distances at which faces are simulated.
    noise_mm : (float, float)
        Noise along the ray at no distance, and its growth with the square of the distance in metres.
    patch : float
        How many pixels one measurement spans.
    baseline_mm : float
        From the projector, which casts shadows and quantises depth; 0 for time of flight.
    flight_errors : (float, float)
        For time of flight: the millimetres by which dark spots stand out, and the gain of fine relief.
        Light that bounces in a hollow has a longer way, so the gain is mostly positive.
    reflectors : Reflectors, optional
        For time of flight: what else throws the camera's light on the face, in the head's frame.
    """

    focal: float
    range_mm: tuple[float, float]
    noise_mm: tuple[float, float]
    patch: float
    baseline_mm: float
    flight_errors: tuple[float, float] = (1.0, 0.0)
    reflectors: Reflectors | None = None

    @classmethod
    def draw(cls, rng: np.random.Generator) -> Self:
        """Draw a sensor near one of `SENSORS`."""
        like = SENSORS[str(rng.choice(list(SENSORS), p=[0.22, 0.38, 0.1, 0.12, 0.18]))]
        gain = rng.uniform(0.4, 1.5)
        noise = gain * like.noise_mm[0], gain * like.noise_mm[1]
        patch, errors = like.patch * rng.uniform(0.7, 1.4), (rng.normal(1, 2.5), rng.normal(0.2, 0.25))
        return cls(like.focal, like.range_mm, noise, patch, like.baseline_mm, errors, draw_reflectors(rng))

    def draw_distance(self, rng: np.random.Generator) -> float:
        """Draw a face's distance, more often near than far."""
        return float(self.range_mm[0] * (self.range_mm[1] / self.range_mm[0]) ** rng.beta(1.5, 2))

    def camera(self, rows: int, columns: int) -> Camera:
        """Return the intrinsics of an image of the given size."""
        return Camera(self.focal, self.focal, (columns - 1) / 2, (rows - 1) / 2)


SENSORS = {
    "kinect1": Sensor(575.0, (550, 2200), (0.4, 0.9), 3.5, 75.0),
    "kinect2": Sensor(365.0, (550, 2200), (1.1, 0.3), 1.1, 0.0),
    "azure": Sensor(504.0, (300, 2400), (0.6, 0.1), 1.0, 0.0),
    "realsense": Sensor(600.0, (300, 1100), (0.3, 2.6), 6.0, 50.0),
    "phone": Sensor(400.0, (220, 650), (0.25, 2.0), 3.5, 25.0),
}


def facing_camera(view: np.ndarray, position: tuple[float, float, float]) -> np.ndarray:
    """Return the (4, 4) pose, head to camera, of a face seen from a (3, 3) view, centred at `position`."""
    rotation = np.diag([1.0, -1.0, -1.0]) @ view
    return compose(rotation, np.array(position) - rotation @ FACE_CENTRE)


def capture(
    scene: Mesh,
    scene_to_camera: np.ndarray,
    sensor: Sensor,
    shape: tuple[int, int],
    rng: np.random.Generator,
    color: bool = False,
) -> Frame:
    """Take one frame of the given shape, with the sensor's noise, blur, shadows and flying pixels."""
    camera, points = sensor.camera(*shape), to_screen(scene.vertices, scene_to_camera)
    points[points[:, 2] < 50] = np.nan
    raster = rasterise(np.c_[camera.project(points), 1 / points[:, 2]], scene.triangles, shape)
    distance = float(np.linalg.norm(scene_to_camera[:3] @ (*FACE_CENTRE, 1)))
    step, true_height = distance / sensor.focal, -1 / raster.height

    height = faults.with_material_faults(true_height, material_seen(scene, raster), step, rng)
    if sensor.baseline_mm:  # a pattern is matched in windows, which span creases
        height = faults.bridged(height, min(sensor.patch, 7 / step))
    else:
        albedo = raster.blend(scene.triangles, scene.colors)
        height = faults.with_flight_errors(height, albedo, step, *sensor.flight_errors)
        if sensor.reflectors:
            height = with_multipath(height, step, sensor.reflectors, scene_to_camera)
    height = faults.blurred(
        height,
        max(0.45 * sensor.patch, rng.uniform(0.5, 2 if sensor.baseline_mm else 3.2) / step),
        8 if sensor.baseline_mm else rng.uniform(5, 80),
    )
    spread = (sensor.noise_mm[0] + sensor.noise_mm[1] * (height / 1000) ** 2) * (
        1 + 0.25 * np.minimum(faults.slope_of(height, step), 5)
    )
    grain = sensor.patch * (rng.uniform(1, 2) if rng.random() < 0.4 else 1)  # many drivers smooth the noise
    height += spread * faults.smooth_noise(rng, shape, grain)
    height += rng.uniform(0, 0.9) * faults.smooth_noise(rng, shape, rng.uniform(10, 30) / step)
    depth = -faults.with_dropouts(height, step, rng)
    if sensor.baseline_mm:
        depth = _triangulated(depth, sensor, rng)

    image = None
    if color:
        albedo, normals = raster.blend(scene.triangles, scene.colors), lighting.normals_of(true_height, step)
        image = np.clip(0.9 * albedo * (0.6 + 0.5 * normals[..., 2:]), 0, 255).astype(np.uint8)
    return Frame(np.clip(np.nan_to_num(depth), 0, 65535).round().astype(np.uint16), camera, image)


def _triangulated(depth: np.ndarray, sensor: Sensor, rng: np.random.Generator) -> np.ndarray:
    rows, columns = np.indices(depth.shape, np.float32)
    wander = [0.15 * sensor.patch * faults.smooth_noise(rng, depth.shape, sensor.patch) for _ in range(2)]
    depth = cv2.remap(
        depth,
        columns + np.asarray(wander[0], np.float32),
        rows + np.asarray(wander[1], np.float32),
        cv2.INTER_NEAREST,
        None,
        cv2.BORDER_REPLICATE,
    )
    disparity = sensor.focal * sensor.baseline_mm / depth
    from_projector = columns + disparity
    shadowed = from_projector < np.fmax.accumulate(from_projector, axis=1) - 1.5
    steps = 8 if sensor.baseline_mm > 60 else 32
    return np.where(shadowed, np.nan, sensor.focal * sensor.baseline_mm * steps / np.round(disparity * steps))

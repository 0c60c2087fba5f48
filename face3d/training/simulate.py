"""Simulated scans and recordings, with their true landmarks."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.landmarks import Landmarks
from face3d.core.names import ANATOMICAL, MODEL_POINTS
from face3d.core.scan import Scan
from face3d.core.transform import apply
from face3d.dense.head_model import HeadModel
from face3d.io.files import check_new_folder
from face3d.io.scans import write_ply
from face3d.models import SHIPPED
from face3d.streams.sources.folder import write_recording
from face3d.training.data import read_training_data
from face3d.training.simulator.depth_cameras import SENSORS, capture, facing_camera
from face3d.training.simulator.meshes import random_pose
from face3d.training.simulator.people import Person, Traits, checked_choice, draw_person
from face3d.training.simulator.scanners import range_scan, view_rotation
from face3d.training.simulator.scenes import Props, bare, dressed

__all__ = ["Simulator", "Traits"]

_FRAMES_PER_SECOND = 30


class Simulator:
    """Draws people and scans them.

    Parameters
    ----------
    data : path, optional
        The training data, which adds ancestries, hair, hats, glasses, bodies and hands, and the skins of
        the photographed people who were not trained on. Without it, heads are bare and come from the small
        shipped model, whose one skin is a blend of many.
    seed : int
    """

    def __init__(self, data: str | PathLike[str] | None = None, seed: int = 0) -> None:
        self.rng = np.random.default_rng(seed)
        if data is None:
            self.model, self.props = HeadModel.load(SHIPPED / "head.npz"), Props()
        else:
            held_out = read_training_data(Path(data)).split(held_out=True)
            self.model, self.props = held_out.model, held_out.props

    def person(self, traits: Traits | None = None) -> Person:
        """Draw an upright person, with the nose tip near the origin."""
        return draw_person(self.model, self.rng, traits)

    def scan(self, person: Person, yaw: float | None = None, faults: bool = True) -> tuple[Scan, Landmarks]:
        """Return a coloured mesh in millimetres, and its true landmarks.

        With `faults`, a scanner takes it from two sides, or from `yaw` degrees alone, and it lies in any
        pose. Without, it is the bare head's own upright mesh.
        """
        if not faults:
            return bare(self.model, person).as_scan(), Landmarks.from_points(MODEL_POINTS, person.landmarks)
        views = [view_rotation(angle, -8) for angle in ((-30, 30) if yaw is None else (yaw,))]
        scan = range_scan(
            dressed(self.model, self.props, person, self.rng), views, self.rng, color=True, step=1.3
        )
        pose = random_pose(self.rng, self.rng.normal(0, 100, 3))
        scan = scan.subset(np.isin(np.arange(len(scan.vertices)), scan.triangles)).transformed(pose)
        return scan, Landmarks.from_points(MODEL_POINTS, apply(pose, person.landmarks))

    def film(
        self,
        person: Person,
        poses: Iterable[np.ndarray],
        camera: str = "kinect2",
        shape: tuple[int, int] = (180, 220),
    ) -> Iterator[tuple[Frame, Landmarks]]:
        """Yield a frame of this shape, and the true landmarks, for each (4, 4) pose in the camera."""
        sensor = SENSORS[checked_choice(camera, SENSORS, "camera")]
        scene = dressed(self.model, self.props, person, self.rng)
        for number, pose in enumerate(poses):
            frame = replace(
                capture(scene, pose, sensor, shape, self.rng, color=True), time_s=number / _FRAMES_PER_SECOND
            )
            yield frame, Landmarks.from_points(MODEL_POINTS, apply(pose, person.landmarks))

    def write_scans(self, folder: Path, count: int, traits: Traits, yaw: float | None, faults: bool) -> None:
        """Write PLY files, each beside a `.truth.json`, into a new or empty folder."""
        if yaw is not None and not abs(yaw) <= 180:
            raise InputError(f"Expected a yaw from -180 to 180 degrees, received {yaw}.")
        if not faults and yaw is not None:
            raise InputError(
                "Received a yaw for a scan without faults, which shows the whole head. Leave one out."
            )
        check_new_folder(folder)
        folder.mkdir(parents=True, exist_ok=True)
        for number in range(count):
            scan, truth = self.scan(self.person(traits), yaw, faults)
            write_ply(folder / f"scan_{number:04d}.ply", scan)
            _write_truth(folder / f"scan_{number:04d}.truth.json", landmarks=_by_name(truth))

    def write_recording(self, folder: Path, count: int, camera: str, traits: Traits) -> None:
        """Write a recording of a turning head, with a `truth.json`, into a new or empty folder."""
        distance = 2 * SENSORS[checked_choice(camera, SENSORS, "camera")].focal
        truths = []

        def frames() -> Iterator[Frame]:
            for frame, truth in self.film(self.person(traits), looking_about(count, distance), camera):
                truths.append(_by_name(truth))
                yield frame

        write_recording(frames(), folder)
        _write_truth(folder / "truth.json", frames=truths)


def looking_about(count: int, distance_mm: float, yaw: float = 40.0) -> Iterator[np.ndarray]:
    """Yield (4, 4) poses, head to camera, of a head that sways, nods and turns by up to `yaw` degrees."""
    for t in np.arange(count) / _FRAMES_PER_SECOND:
        view = view_rotation(yaw * np.sin(1.6 * t), 12 * np.sin(2.3 * t), 8 * np.sin(1.1 * t))
        yield facing_camera(view, (40 * np.sin(1.3 * t), 15 * np.sin(0.9 * t), distance_mm + 50 * np.sin(t)))


def _by_name(truth: Landmarks) -> dict[str, list[float]]:
    return {name: truth[name].round(2).tolist() for name in ANATOMICAL}


def _write_truth(path: Path, **content: object) -> None:
    header = {"format": "face3d-truth", "version": 1, "placed_by": "the simulator", "mm_per_unit": 1}
    path.write_text(json.dumps(header | content) + "\n")

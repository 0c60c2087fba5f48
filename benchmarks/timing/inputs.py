"""Simulated inputs at any size. Scans are of one person, upright and in millimetres."""

import shutil
from dataclasses import replace
from functools import cached_property
from itertools import cycle, islice
from pathlib import Path

import cv2
import nibabel
import numpy as np
import trimesh

import face3d
from face3d.core.grid import mesh_of_grid
from face3d.dense.registration import scan_to_template
from face3d.dense.template import load_template
from face3d.io import landmarks
from face3d.io.scans import write_ply
from face3d.models import Models
from face3d.render.color_map import color_map
from face3d.render.height_map import Surface, height_map
from face3d.render.window import Window
from face3d.training.simulate import Simulator, Traits, looking_about
from face3d.training.simulator.depth_cameras import SENSORS, capture
from face3d.training.simulator.meshes import Mesh
from face3d.training.simulator.scanners import range_scan, view_rotation
from face3d.training.simulator.scenes import Props, bare, clutter
from face3d.training.simulator.volumes import head_volume

SAMPLES = sorted((Path(__file__).parents[2] / "sample_scans").glob("*.ply"))
TRIANGLES, TEXTURE_SIDE, FRAMES = 100_000, 2048, 100
SHAPES = {"head": (180, 220), "turning": (180, 220), "room": (480, 640), "empty_room": (480, 640)}
_TURNING_FRAMES = 20
_VOLUME_BOX = np.array([[-96.0, -104, -236], [96, 152, 20]])
_PAINTED = Window(512, 512, 0.5, 128.0)


def size_of(name, times, scans):
    """Describe an input at each of its sizes."""
    if name == "nothing":
        return ""
    if name in SHAPES:
        return " / ".join("{1} \N{MULTIPLICATION SIGN} {0}".format(*_shape(name, n)) for n in times)
    if name == "volume.nii":
        return " / ".join(f"{np.ptp(_VOLUME_BOX, axis=0).prod() * n / 1e6:.0f}" for n in times) + " M voxels"
    if name == "recording":
        return " / ".join(f"{FRAMES * n:,}" for n in times) + " frames"
    if name in ("study", "results", "raters"):
        return " / ".join(f"{scans * n:,}" for n in times) + " scans"
    return " / ".join(f"{TRIANGLES * n / 1e6:g}" for n in times) + " M triangles"


class Inputs:
    """Makes each input in a folder, when it is first asked for."""

    def __init__(self, folder, scans):
        self.folder, self.scans = folder, scans

    def path(self, name, times):
        """Return the input whose method is the stem of `name`, at so many times the usual size."""
        path = self.folder / str(times) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not path.exists():
            getattr(self, f"_{path.stem}")(path, times)
        return path

    @cached_property
    def _person(self):
        simulator = Simulator(seed=5)
        traits = Traits("adult", "neutral", "open", "none", beard=False, darkness=0.3)
        return bare(simulator.model, simulator.person(traits))

    @cached_property
    def _scanned(self):
        views = [view_rotation(yaw, -8) for yaw in (-30, 30)]
        scan = range_scan(self._person, views, np.random.default_rng(0), color=True, step=0.9)
        return scan.subset(np.isin(np.arange(len(scan.vertices)), scan.triangles))

    def _mesh(self, times):
        rows, faces = np.c_[self._scanned.vertices, self._scanned.colors], self._scanned.triangles
        while (wanted := (TRIANGLES * times - len(faces)) // 3) > 0:
            rows, faces = trimesh.remesh.subdivide(rows, faces, np.arange(min(wanted, len(faces))))
        return face3d.Scan(rows[:, :3], faces, rows[:, 3:].round().astype(np.uint8))

    def _bare(self, path, times):
        if path.suffix == ".ply":
            write_ply(path, replace(self._mesh(times), colors=None))
        else:
            trimesh.load(self.path("bare.ply", times), process=False).export(path)

    def _colored(self, path, times):
        write_ply(path, self._mesh(times))

    def _nothing(self, path, times):
        path.touch()

    def _posed(self, path, times):
        """Write the coloured scan, and beside it the template with the transform into its frame."""
        shutil.copyfile(self.path("colored.ply", times), path)
        template, pose = load_template(), scan_to_template(face3d.landmark(path))
        mesh = {"vertices": template.vertices, "triangles": template.topology.triangles}
        np.savez(path.with_name("template.npz"), **mesh, scan_to_template=pose)

    def _arrays(self, path, times):
        """Write an evenly sampled mesh, the distance between its vertices, and the average face."""
        step = 0.75 / times**0.5
        side = round(200 / step)
        window = Window(side, side, step, 90.0)
        points = np.dstack([window.xy, height_map(Surface(self._scanned), np.eye(4), window)])
        scan = face3d.Scan(*mesh_of_grid(points, step))
        scan = scan.subset(np.isin(np.arange(len(scan.vertices)), scan.triangles))
        average = Models().arrays("average")["surface"].astype(float)
        np.savez(path, vertices=scan.vertices, triangles=scan.triangles, spacing=step, average=average)

    def _textured(self, path, times):
        """Write an OBJ with a JPEG that is projected from the front, and as grainy as a photograph."""
        side, scan = round(TEXTURE_SIDE * times**0.5), self._mesh(times)
        colors = np.nan_to_num(color_map(Surface(self._scanned), np.eye(4), _PAINTED), nan=90)
        image = cv2.resize(colors[..., ::-1].astype(np.uint8), (side, side))
        image = cv2.add(image, np.random.default_rng(0).integers(0, 10, image.shape, np.uint8))
        cv2.imwrite(path.with_suffix(".jpg"), image, (cv2.IMWRITE_JPEG_QUALITY, 90))
        path.with_suffix(".mtl").write_text(f"newmtl skin\nmap_Kd {path.stem}.jpg\n")
        with path.open("w") as file:
            file.write(f"mtllib {path.stem}.mtl\nusemtl skin\n")
            np.savetxt(file, scan.vertices, "v %.5f %.5f %.5f")
            np.savetxt(file, scan.vertices[:, :2] / (2 * _PAINTED.top_mm) + 0.5, "vt %.6f %.6f")
            np.savetxt(file, np.repeat(scan.triangles + 1, 2, axis=1), "f %d/%d %d/%d %d/%d")

    def _volume(self, path, times):
        """Write a T1 of the head, at the usual 1 mm or with `times` as many voxels."""
        volume = head_volume(self._person, "t1", _VOLUME_BOX, times ** (-1 / 3), np.random.default_rng(0))
        nibabel.save(nibabel.Nifti1Image(*volume), path)

    def _film(self, path, times, scene, sensor, count=1):
        """Record the same view with `times` as many pixels."""
        sensor, rng = replace(sensor, focal=sensor.focal * times**0.5), np.random.default_rng(0)
        frames = (
            replace(capture(scene, pose, sensor, _shape(path.name, times), rng, color=True), time_s=n / 30)
            for n, pose in enumerate(looking_about(count, 730))
        )
        face3d.write_recording(frames, path)

    def _head(self, path, times):
        self._film(path, times, self._person, SENSORS["kinect2"])

    def _turning(self, path, times):
        self._film(path, times, self._person, SENSORS["kinect2"], _TURNING_FRAMES)

    def _room(self, path, times):
        self._film(path, times, Mesh.joined([self._person, _furniture()]), SENSORS["kinect1"])

    def _empty_room(self, path, times):
        self._film(path, times, _furniture(), SENSORS["kinect1"])

    def _recording(self, path, times):
        with face3d.open_stream(self.path("turning", 1)) as stream:
            frames = list(stream)
        played = islice(cycle(frames + frames[-2:0:-1]), FRAMES * times)
        face3d.write_recording((replace(frame, time_s=n / 30) for n, frame in enumerate(played)), path)

    def _study(self, path, times):
        path.mkdir()
        for number, sample in zip(range(self.scans * times), cycle(SAMPLES)):
            shutil.copyfile(sample, path / f"{number:05}.ply")

    def _results(self, path, times):
        """Landmark each sample once, and repeat its result with the points moved, so that none are alike."""
        once, rng = path.with_name("once"), np.random.default_rng(0)
        face3d.landmark_study(SAMPLES, once, jobs=1, progress=False)
        originals = [landmarks.load(once / f"{sample.stem}.json") for sample in SAMPLES]
        for number, saved in zip(range(self.scans * times), cycle(originals)):
            marks = saved.result.landmarks
            points = marks.points + rng.normal(0, 0.5 / saved.result.unit.mm_per_unit, marks.points.shape)
            result = replace(saved.result, landmarks=replace(marks, points=points))
            landmarks.save(path / f"{number:05}.json", replace(saved, result=result))

    def _raters(self, path, times):
        """Write two raters' tables for each result, half a millimetre apart."""
        rng = np.random.default_rng(0)
        for result in self.path("results", times).glob("0*.json"):
            marks = landmarks.load(result).result.shown
            for rater in (path / "a", path / "b"):
                rater.mkdir(parents=True, exist_ok=True)
                rows = zip(marks.names, rng.normal(marks.points, 0.5), strict=True)
                lines = [f"{name},{x},{y},{z}\n" for name, (x, y, z) in rows]
                (rater / f"{result.stem}.csv").write_text("".join(["name,x,y,z\n", *lines]))


def _shape(name, times):
    return tuple(round(side * times**0.5) for side in SHAPES[name])


def _furniture():
    return clutter(Props(), np.random.default_rng(0), 700.0, keep_clear=180.0)

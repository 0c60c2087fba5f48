import shutil
from contextlib import nullcontext

import joblib
import numpy as np
import pytest
import trimesh
from PIL import Image

import face3d
from face3d.core.transform import compose
from face3d.io.scans import read_scan
from face3d.study import batch
from face3d.study.workers import Workers

from .pages import ROOT, blocks_of


@pytest.fixture(scope="session")
def _named_files(tmp_path_factory, sample_scan, sample_face):
    """The files that the examples name as the reader's own."""
    folder = tmp_path_factory.mktemp("reader")
    shutil.copytree(ROOT / "sample_scans", folder / "sample_scans")
    for name in ("scans", "more/visit2", "visit1"):
        (folder / name).mkdir(parents=True)
    infant = read_scan(ROOT / "sample_scans/infant.ply")
    obj = trimesh.Trimesh(infant.vertices, infant.triangles, process=False).export(file_type="obj")
    for name in ("scan.obj", "visit1/scan.obj", "scans/a.obj", "more/visit2/b.obj"):
        (folder / name).write_text(obj)
    for name in ("scan.ply", "before.ply", "after.ply"):
        shutil.copy(ROOT / "sample_scans/adult.ply", folder / name)
    (folder / "people.csv").write_text("file,subject\na.obj,s01\nb.obj,s02\n")
    (folder / "norms.csv").write_text(next(b.text for b in blocks_of("norms") if "mean,sd" in b.text))
    sample_face.save(folder / "rater.pp")
    sample_face.save(folder / "study.tps", scheme="m7")
    _photograph(sample_scan, sample_face, folder)
    return folder


def _photograph(scan, face, folder):
    """Draw the vertices as dots, the nearest last, for the camera that texture.md names."""
    head_to_camera = compose(np.diag([1.0, -1, -1]), (0, 0, 900 / face.mm_per_unit))
    scan_to_camera = head_to_camera @ np.linalg.inv(face.pose)
    points = scan.transformed(scan_to_camera).vertices
    order = np.argsort(-points[:, 2])
    pixels = face3d.Camera(1500, 1500, 640, 480).project(points[order]).round().astype(int)
    dots = pixels[:, None] + np.indices((5, 5)).reshape(2, -1).T - 2
    image = np.zeros((960, 1280, 3), np.uint8)
    image[dots[..., 1], dots[..., 0]] = scan.colors[order, None]
    Image.fromarray(image).save(folder / "photo.jpg")
    np.savetxt(folder / "scan_to_camera.txt", scan_to_camera)


@pytest.fixture
def readers_folder(_named_files, tmp_path, monkeypatch):
    """Work in a copy of those files, and in this process, since starting workers would take the longest."""
    shutil.copytree(_named_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setattr(batch, "local_workers", lambda count: nullcontext(Workers(count, MemoryError)))
    with joblib.parallel_config("threading"):
        yield

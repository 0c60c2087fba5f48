import shutil
from pathlib import Path

import numpy as np
import pytest

import face3d
from face3d.io.scans import ply_bytes

SAMPLES = Path(__file__).parents[2] / "sample_scans"


@pytest.fixture(scope="session")
def samples():
    return SAMPLES


@pytest.fixture(scope="session")
def twins(sample_scan, sample_face):
    """Two upright faces, of which the batch will not choose one, and the clicks that name the second."""
    to_head = np.linalg.inv(sample_face.pose)
    one, shift = sample_scan.transformed(to_head), np.array([110.0, 0, 0])
    both = face3d.Scan(
        np.vstack([one.vertices - shift, one.vertices + shift]),
        np.vstack([one.triangles, one.triangles + len(one.vertices)]),
    )
    clicks = np.array([sample_face[name] for name in ("exocanthion_r", "exocanthion_l", "pronasale")])
    return both, clicks @ to_head[:3, :3].T + to_head[:3, 3] + shift


@pytest.fixture(scope="session")
def _study(tmp_path_factory, twins):
    folder = tmp_path_factory.mktemp("study")
    (folder / "scans").mkdir()
    for name in ("adult.ply", "infant.ply"):
        shutil.copy(SAMPLES / name, folder / "scans")
    (folder / "scans/twins.ply").write_bytes(ply_bytes(twins[0]))
    (folder / "people.csv").write_text("file,group\nadult,old\ninfant,young\ntwins,both\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        face3d.landmark_study("scans", "out", manifest="people.csv", jobs=1, formats=["csv"])
    return folder


@pytest.fixture
def study(_study, tmp_path, monkeypatch):
    """The working folder: a moved copy of a study with two results and one failure."""
    shutil.copytree(_study, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    return tmp_path

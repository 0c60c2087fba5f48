"""The command and the batch with the real pipeline."""

import shutil
from pathlib import Path

import numpy as np

import face3d

SAMPLES = Path(__file__).parents[2] / "sample_scans"


def test_the_command_a_batch_and_the_function_agree(tmp_path, command):
    for name in ["adult.ply", "cleft.ply"]:
        shutil.copy(SAMPLES / name, tmp_path)
    (tmp_path / "cut.ply").write_bytes((SAMPLES / "adult.ply").read_bytes()[:5000])
    expected = face3d.landmark(SAMPLES / "adult.ply")

    status, output, _ = command(SAMPLES / "adult.ply", "-o", tmp_path / "one")
    assert status == 0 and "pronasale" in output
    study = face3d.landmark_study(tmp_path, tmp_path / "all", jobs=2)
    assert [row.status for row in study.rows] == ["failed", "ok", "ok"]
    for folder in ["one", "all"]:
        np.testing.assert_allclose(
            face3d.load_face(tmp_path / folder / "adult.json").points, expected.points, atol=1e-3
        )
    assert face3d.landmark_study(tmp_path, tmp_path / "all", jobs=2).reused == 2

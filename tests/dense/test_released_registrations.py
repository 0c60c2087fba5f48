"""Registrations that earlier releases wrote. They must never be made again."""

import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import face3d
from face3d.dense.template import template_of

RELEASED = Path(__file__).parents[1] / "results/released"


def released(version):
    return face3d.load_registration(RELEASED / version / "adult.registration.npz")


def test_a_registration_opens_whole(tmp_path):
    registration = released("8a1cf9a")
    assert registration["gonion_l"] == pytest.approx([206.37619, -72.04165, -58.63668], abs=1e-4)
    # Zygion is not stored. It is the most lateral point in today's head frame, which has turned a little.
    assert registration["zygion_r"] == pytest.approx([147.34868, 21.66413, 23.60153], abs=0.05)
    assert registration.covered.sum() == 4575 and registration.face.result.landmarks.corrected.sum() == 1
    registration.save(tmp_path / "again.npz")
    with np.load(RELEASED / "8a1cf9a/adult.registration.npz") as old, np.load(tmp_path / "again.npz") as new:
        assert all(np.array_equal(old[key], new[key]) for key in ("vertices", "covered", "triangles"))
    again = face3d.load_registration(tmp_path / "again.npz").face.result.landmarks
    assert np.array_equal(again.points, registration.face.result.landmarks.points) and len(again) == 85


def test_those_of_two_releases_compare():
    first, second = released("0.1.0"), released("8a1cf9a")
    assert face3d.change(first, second).rms_mm < 0.6
    assert len(face3d.cohort([first, second]).scores) == 2


def test_a_file_with_other_points_and_another_mesh_opens_and_compares(tmp_path):
    whole = released("8a1cf9a")
    triangles = whole.triangles[(whole.template.vertices[whole.triangles, 1] > -60).all(axis=1)]
    kept, triangles = np.unique(triangles, return_inverse=True)
    smaller = template_of(whole.template.head_vertices[kept[::-1]], len(kept) - 1 - triangles)
    marks = whole.face.result.landmarks
    fewer = face3d.Face(replace(whole.face.result, landmarks=marks.picked(marks.names[:60])))
    replace(whole.on_template(smaller), face=fewer).save(tmp_path / "a.npz")
    loaded = pickle.loads(pickle.dumps(face3d.load_registration(tmp_path / "a.npz")))
    assert len(loaded.vertices) == len(kept) and len(loaded.face.result.landmarks) == 60
    found = face3d.change(whole, loaded)
    assert len(found.distance_mm) == len(kept) and found.rms_mm < 1e-6
    assert face3d.asymmetry(loaded).score_mm == pytest.approx(face3d.asymmetry(whole).score_mm, abs=0.1)

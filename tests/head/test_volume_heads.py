import json

import numpy as np
import pytest

import face3d
from face3d.core.names import INDEX
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose
from face3d.core.units import Unit
from face3d.preprocess.caps import without_caps
from face3d.preprocess.skin import skin_of
from face3d.training.simulate import Simulator, Traits
from face3d.training.simulator.scenes import bare
from face3d.training.simulator.volumes import HEAD_TO_RAS, head_volume

BOX = np.array([[-110.0, -110, -245], [110, 165, 20]])
STEP = 2.5


@pytest.fixture(scope="module")
def imaged():
    simulator = Simulator()
    simulator.rng = np.random.default_rng(0)
    person = simulator.person(Traits("adult", "neutral", "closed", "none", beard=False))
    head = bare(simulator.model, person)
    volumes = {kind: head_volume(head, kind, BOX, STEP, simulator.rng) for kind in ("t2", "ct")}
    return apply(HEAD_TO_RAS, person.landmarks), volumes


def errors(face, truth, *names):
    return [np.linalg.norm(face[name] - truth[INDEX[name]]) for name in names]


def rows_between(volume, low, high):
    voxels, to_ras = volume
    first, end = (int((y - BOX[0, 1]) / STEP) for y in (low, high))
    return voxels[:, first:end], to_ras @ compose(np.eye(3), (0, first, 0))


def test_a_dicom_series_gives_lps_points_and_nothing_of_the_patient(imaged, tmp_path):
    pytest.importorskip("pydicom")
    import volume_files as write

    truth, volumes = imaged
    face = face3d.landmark(write.write_dicom(tmp_path / "series", *volumes["t2"]))
    assert (face.coordinates, face.unit.name) == ("LPS", "mm")
    assert max(errors(face, truth * (-1, -1, 1), "sellion", "pronasale", "cheilion_l", "endocanthion_r")) < 4
    in_ras = face3d.landmark(write.write_nifti(tmp_path / "t2.nii", *volumes["t2"]))
    assert np.abs([face.angles_deg, in_ras.angles_deg]).max() < 12  # the head lies straight in the scanner
    face.save(tmp_path / "a.json")
    face.save(tmp_path / "a.mrk.json")
    assert json.loads((tmp_path / "a.mrk.json").read_text())["markups"][0]["coordinateSystem"] == "LPS"
    assert face3d.load_face(tmp_path / "a.json").coordinates == "LPS"
    assert not any(word in (tmp_path / "a.json").read_text() for word in ("Zyxwv", write.BORN))


def test_the_table_and_inner_surfaces_are_left_out():
    x, y, z = np.indices((90, 70, 60)) * 2.0 - np.array([90, 70, 60])[:, None, None, None]
    radius = np.sqrt(x * x + y * y + z * z)
    voxels = -1000 * np.clip((radius - 40) / 3 + 0.5, 0, 1)
    voxels[radius < 15] = -1000  # a sinus
    voxels[(y < -38) & (y > -44)] = 200  # a table, on which the head lies
    vertices, _ = skin_of(voxels, compose(np.eye(3), (-90, -70, -60), 2))
    apart = np.linalg.norm(vertices, axis=1) - 40
    assert np.abs(apart[vertices[:, 1] > -25]).max() < 0.5
    assert np.abs(vertices).max() < 46


def test_a_brain_mri_that_ends_at_the_nose_is_found_open_or_capped(imaged):
    truth, volumes = imaged
    voxels, to_ras = rows_between(volumes["t2"], -5, 165)
    padded = np.pad(voxels, ((0, 0), (12, 0), (0, 0))), to_ras @ compose(np.eye(3), (0, -12, 0))
    capped = Scan(*skin_of(*padded), unit=Unit.given("mm"))
    assert len(without_caps(capped).triangles) < 0.95 * len(capped.triangles)
    for scan in (Scan(*skin_of(voxels, to_ras)), capped):
        face = face3d.landmark(scan)
        assert max(errors(face, truth, "sellion", "endocanthion_l", "exocanthion_r")) < 4
        assert face.visible["sellion"] and not face.visible["pogonion"]


def test_a_dental_ct_that_ends_below_the_eyes_is_found(imaged):
    truth, volumes = imaged
    face = face3d.landmark(Scan(*skin_of(*rows_between(volumes["ct"], -110, 20))))
    assert max(errors(face, truth, "pronasale", "subnasale", "cheilion_r")) < 4
    assert face.visible["pronasale"] and not face.visible["glabella"]


def test_a_defaced_head_is_refused(imaged):
    voxels, to_ras = imaged[1]["t2"]
    _, y, z = np.indices(voxels.shape) * STEP + BOX[0][:, None, None, None]
    scan = Scan(*skin_of(np.where(z > -75 + 0.55 * y, 0, voxels), to_ras), unit=Unit.given("mm"))
    assert face3d.landmark_all(scan) == []


def test_a_scan_without_caps_is_left_alone(sample_scan):
    assert without_caps(sample_scan) is sample_scan

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

import face3d
from face3d import Scan
from face3d.core.closest import closest_points
from face3d.core.names import ANATOMICAL, INDEX, opposite
from face3d.core.transform import apply, compose
from face3d.training.simulate import Traits
from face3d.training.simulator.deformities import drooped
from face3d.training.simulator.meshes import Mesh, draw_object, random_pose
from face3d.training.simulator.scenes import bare

SAMPLES = Path(__file__).parents[2] / "sample_scans"


def distances(a, b):
    return np.linalg.norm(a[:33] - b[:33], axis=1)


@pytest.mark.parametrize("name", ["adult", "infant", "cleft"])
def test_the_samples_match_their_truth(name):
    truth = json.loads((SAMPLES / f"{name}.truth.json").read_text())["landmarks"]
    face = face3d.landmark(SAMPLES / f"{name}.ply")
    errors = distances(face.points, np.array([truth[point] for point in face.names]))
    assert np.median(errors) < 1.3
    assert errors.max() < (9 if name == "cleft" else 4)  # one point lies deep in the cleft
    assert np.mean(errors < list(face.radius95_mm.values())) > 0.75
    assert str(face.unit) == "mm (recognised)"


def test_seen_points_lie_on_the_surface(sample_scan, sample_face):
    seen = sample_face.points[list(sample_face.visible.values())]
    assert len(seen) >= 30
    assert np.abs(closest_points(sample_scan.vertices, sample_scan.triangles, seen, 1) - seen).max() < 1e-3


@pytest.mark.parametrize(
    ("scale", "unit"), [(1, "mm"), (0.1, "cm"), (1e-3, "m"), (1 / 25.4, "in"), (0.004, None), (370, None)]
)
def test_moving_and_scaling_the_scan_moves_the_points(sample_scan, sample_face, scale, unit):
    rng = np.random.default_rng(round(scale * 1000))
    moved = compose(np.eye(3), scale=scale) @ random_pose(rng, rng.normal(0, 1e5, 3))
    face = face3d.landmark(sample_scan.transformed(moved))
    assert distances(apply(np.linalg.inv(moved), face.points), sample_face.points).mean() < 0.15
    assert (face.unit.name, face.unit.basis) == (unit, "recognised" if unit else "estimated")
    assert face.mm_per_unit == pytest.approx(1 / scale, rel=0.12)
    assert np.allclose(face.pose[:3, :3], moved[:3, :3] / scale @ sample_face.pose[:3, :3], atol=0.01)


def test_mirroring_swaps_the_sides(sample_scan, sample_face):
    face = face3d.landmark(sample_scan.transformed(np.diag([-1.0, 1, 1, 1])))
    mirrored = np.array([face[opposite(name)] for name in ANATOMICAL]) * (-1, 1, 1)
    assert distances(mirrored, sample_face.points).mean() < 0.8


def test_sides_are_the_subjects(simulator, plain_adult):
    face = face3d.landmark(simulator.scan(plain_adult, faults=False)[0])
    assert face["exocanthion_l"][0] > 30 > -30 > face["exocanthion_r"][0]
    assert np.abs(face.angles_deg).max() < 6


def test_winding_debris_and_broken_elements_change_nothing(sample_scan, sample_face):
    count = len(sample_scan.vertices)
    vertices = np.vstack(
        [sample_scan.vertices, [np.nan] * 3, [np.inf, 0, 0], [1e9, 0, 0], [1e9, 1, 0], [1e9, 0, 1]]
    )
    extra = [[0, 0, 1], [5, 5, 5], [0, 1, count], [2, count + 1, 3], [count + 2, count + 3, count + 4]]
    colors = np.pad(sample_scan.colors, ((0, 5), (0, 0)))
    face = face3d.landmark(Scan(vertices, np.vstack([sample_scan.triangles[:, ::-1], extra]), colors))
    assert distances(face.points, sample_face.points).mean() < 0.1


def test_a_cloud_gives_nearly_the_meshs_points(sample_scan):
    mesh = face3d.landmark(sample_scan, texture=False)
    assert np.median(distances(face3d.landmark(sample_scan.vertices).points, mesh.points)) < 0.6


@pytest.mark.parametrize("yaw", [-90, -45, 60, 90])
def test_half_a_face_is_found_and_its_far_side_is_inferred(simulator, plain_adult, yaw):
    scan, truth = simulator.scan(plain_adult, yaw)
    face, (near, far) = face3d.landmark(scan, texture=False), "rl" if yaw > 0 else "lr"
    assert np.median(distances(face.points, truth.points)) < 2.5
    gaps = {name: np.linalg.norm(scan.vertices - truth[name], axis=1).min() for name in face.names}
    assert np.mean([face.visible[name] for name, gap in gaps.items() if gap < 1 and "brow" not in name]) > 0.7
    assert not any(face.visible[name] for name, gap in gaps.items() if gap > 8)
    if abs(yaw) == 90:
        assert not face.visible[f"exocanthion_{far}"]
        assert face.sigma_mm[f"exocanthion_{far}"] > 1.3 * face.sigma_mm[f"exocanthion_{near}"]


@pytest.mark.parametrize(("name", "radius"), [("pogonion", 4), ("cheilion_l", 14)])
def test_a_point_on_a_hole_is_not_seen(sample_scan, sample_face, name, radius):
    face = face3d.landmark(
        sample_scan.subset(np.linalg.norm(sample_scan.vertices - sample_face[name], axis=1) > radius)
    )
    assert sample_face.visible[name]
    assert not face.visible[name]
    assert np.linalg.norm(face[name] - sample_face[name]) < 4


def test_an_open_mouth_has_no_stomion(simulator):
    person = simulator.person(Traits("adult", "open", "open", "none", beard=False))
    face = face3d.landmark(simulator.scan(person, faults=False)[0])
    assert not face.visible["stomion"]
    assert np.linalg.norm(face["labiale_inferius"] - person.landmarks[INDEX["labiale_inferius"]]) < 2.5


def test_a_drooping_mouth_is_not_pulled_straight(simulator, plain_adult):
    palsied = replace(plain_adult, vertices=drooped(plain_adult.vertices, plain_adult.landmarks, "l", 4))
    before, after = (face3d.landmark(simulator.scan(one, faults=False)[0]) for one in (plain_adult, palsied))
    assert (before["cheilion_l"] - after["cheilion_l"])[1] == pytest.approx(4, abs=1)
    assert np.linalg.norm(before["cheilion_r"] - after["cheilion_r"]) < 0.6


def test_an_infant_on_a_lap_needs_a_choice(simulator, plain_adult):
    infant = bare(simulator.model, simulator.person(Traits(age="infant", condition="none")))
    scan = Mesh.joined(
        [bare(simulator.model, plain_adult), infant.moved(compose(np.eye(3), (60, -260, 90)))]
    ).as_scan()
    with pytest.raises(
        face3d.SeveralFacesError, match=r"found 2 \(0: nose tip at.*; 1: nose tip at"
    ) as error:
        face3d.landmark(scan)
    assert sorted(round(face["pronasale"][1] / 260) for face in error.value.faces) == [-1, 0]
    assert np.array_equal(face3d.landmark(scan, face=1).points, face3d.landmark_all(scan)[1].points)
    with pytest.raises(face3d.InputError, match=r"number of a face.*received 2"):
        face3d.landmark(scan, face=2)


@pytest.mark.parametrize("seed", range(4))
def test_objects_are_refused(seed):
    assert face3d.landmark_all(draw_object(np.random.default_rng(seed), 80).as_scan()) == []


@pytest.mark.parametrize(
    "thing",
    [
        trimesh.creation.icosphere(3, 90),
        trimesh.creation.box((200, 1, 90)),
        np.zeros((1, 3)),
        np.eye(3),
        Scan(np.full((9, 3), np.nan)),
    ],
)
def test_no_face_is_an_error(thing):
    with pytest.raises(face3d.NoFaceError, match="expected a face, but found none"):
        face3d.landmark(thing)


def test_the_back_of_a_head_is_refused(simulator, plain_adult):
    assert face3d.landmark_all(simulator.scan(plain_adult, 180)[0]) == []


def test_a_stated_unit_is_taken_or_refused(sample_scan):
    assert str(face3d.landmark(sample_scan, unit=1.1).unit) == "1.1 mm (given)"
    with pytest.raises(face3d.InputError, match=r"human size.*suggests mm"):
        face3d.landmark(sample_scan, unit="cm")
    with pytest.raises(face3d.InputError, match="Expected a unit among"):
        face3d.landmark(sample_scan, unit="feet")


def test_a_model_folder_must_be_whole(sample_scan, tmp_path):
    with pytest.raises(face3d.InputError, match=r"lacks average\.npz"):
        face3d.landmark(sample_scan, model=tmp_path)


def test_threads_agree(sample_scan, sample_face):
    with ThreadPoolExecutor(3) as pool:
        assert all(
            np.array_equal(face.points, sample_face.points)
            for face in pool.map(face3d.landmark, [sample_scan] * 3)
        )

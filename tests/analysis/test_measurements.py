import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import trimesh

import face3d
from face3d import Definition, InputError
from face3d.core.names import INDEX
from face3d.core.units import Unit
from face3d.measure.calipers import NO_HEAD
from face3d.measure.geodesic import Skin

from .made_up import made_face, written

PLACES = {"nasion": (0, 30, -10), "subnasale": (3, -10, 2), "glabella": (3, 20, 2), "pogonion": (3, -10, 12)}


@pytest.mark.parametrize(
    ("kind", "of", "expected"),
    [
        ("distance", ("nasion", "subnasale"), np.sqrt(9 + 1600 + 144)),
        ("distance", ("glabella+subnasale", "glabella"), 15),
        ("width", ("nasion", "subnasale"), 3),
        ("height", ("nasion", "subnasale"), 40),
        ("depth", ("nasion", "subnasale"), 12),
        ("angle", ("glabella", "subnasale", "pogonion"), 90),
        ("convexity", ("glabella", "pogonion", "subnasale"), np.degrees(np.arctan2(30, 10))),
        (
            "convexity",
            ("glabella", "nasion", "subnasale"),
            360 - np.degrees(np.arctan(40 / 12) - np.arctan(10 / 12)),
        ),
        ("slant", ("subnasale", "nasion"), np.degrees(np.arctan2(40, 3))),
        ("offset", ("pogonion", "glabella", "subnasale"), 10),
        ("offset", ("nasion", "subnasale", "glabella"), -12),
    ],
)
def test_each_kind_gives_its_exact_value_in_any_pose_and_unit(kind, of, expected):
    face = made_face(seed=1, unit=Unit.given("m"), **PLACES)
    assert face.measurements([Definition("mine", kind, of)])["mine"] == pytest.approx(expected)


def test_the_standard_set_is_ordinary_on_the_average_face():
    taken = made_face().measurements()
    assert len(taken) >= 40
    assert 80 < taken["biocular_width"] < 100 and 155 < taken["facial_convexity"] < 180
    assert taken["nasal_index"] == pytest.approx(taken["nose_width"] / taken["nose_height"])
    assert taken["eye_slant_r"] == pytest.approx(taken["eye_slant_l"], abs=0.5)
    assert json.loads(json.dumps(taken)) == taken
    assert pickle.loads(pickle.dumps(taken))["nose_width"].sigma == taken["nose_width"].sigma


def test_a_jutting_chin_takes_the_convexity_past_180_degrees():
    chin = made_face()["pogonion"]
    angles = [
        made_face(pogonion=chin + np.array([0, 0, mm])).measurements()["facial_convexity"]
        for mm in (0, 15, 30)
    ]
    assert angles[0] < angles[1] < angles[2] and angles[2] > 185


def test_uncertainties_match_the_scatter_of_noisy_points():
    face, rng = made_face(), np.random.default_rng(0)
    marks, names = face.result.landmarks, ("nose_width", "facial_convexity", "lower_face_index")

    def noisy():
        points = marks.points + rng.normal(0, 0.8 / np.sqrt(2), marks.points.shape)
        taken = face3d.Face(replace(face.result, landmarks=replace(marks, points=points))).measurements()
        return [taken[name] for name in names]

    scatter = np.std([noisy() for _ in range(120)], axis=0)
    assert scatter == pytest.approx([face.measurements()[name].sigma for name in names], rel=0.2)


def test_a_point_that_a_person_placed_still_gives_an_uncertainty():
    face = made_face()
    face.result.landmarks.sigma_mm[[INDEX["alare_r"], INDEX["alare_l"]]] = np.nan
    assert face.measurements()["nose_width"].sigma == pytest.approx(1, abs=0.01)


def test_an_unseen_point_flags_all_that_rests_on_it():
    taken = made_face(unseen=["alare_l"]).measurements()
    assert {name for name in taken if taken[name].unseen} == {"nose_width", "nasal_index", "nose_mouth_index"}
    assert "unseen: alare_l" in repr(taken["nasal_index"])


def test_an_estimated_scale_gives_no_millimetres_until_the_unit_is_stated():
    face = made_face(unit=Unit(None, 4.0, "estimated"))
    assert {value.unit for value in face.measurements().values()} == {"deg", ""}
    with pytest.raises(KeyError, match="state the unit"):
        face.measurements()["nose_width"]
    stated, usual = face.measurements(unit=5)["nose_width"], made_face().measurements()["nose_width"]
    assert (stated, stated.sigma) == pytest.approx((1.25 * usual, 1.25 * usual.sigma), rel=1e-4)


def test_something_else_in_place_of_definitions_is_refused():
    with pytest.raises(InputError, match=r"list of Definition.*registration="):
        made_face().measurements(made_face())


def test_an_undefined_ratio_is_withheld():
    taken = made_face(stomion=(0, -30, -9), labiale_inferius=(0, -30, -9)).measurements()
    assert taken.withheld["vermilion_index"] == "it is undefined on this face"
    with pytest.raises(KeyError, match="Expected a measurement among"):
        taken["nonsense"]


def test_definitions_come_from_a_spreadsheet(tmp_path):
    text = "Ours\nName;Kind;A;B\nlips;Distance;labiale_superius;labiale_inferius\nfull;ratio;lips;mouth_width"
    taken = made_face().measurements(written(tmp_path / "ours.csv", text))
    assert taken["full"] == pytest.approx(taken["lips"] / taken["mouth_width"])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x,area,nasion,stomion", "line 2: Expected a kind among"),
        (",distance,nasion,stomion", "Expected a name"),
        ("x,angle,nasion,stomion", "Expected 3 different names"),
        ("x,distance,nasion,nasion", "Expected 2 different names"),
        ("x,distance,nasion,stomoin", "Did you mean stomion"),
        ("x,ratio,x,nose_width", "an earlier measurement"),
        ("nose_width,distance,nasion,stomion", "one definition of nose_width"),
        ("x,distance,nasion,stomion,,2", "format_version 1"),
        ('"x,distance', "unbalanced"),
        ("", "no rows"),
        pytest.param("x,distance,nasion,stomion\n" * 2001, "at most 2000", id="many"),
    ],
)
def test_a_bad_definition_is_refused(tmp_path, row, message):
    with pytest.raises(InputError, match=message):
        made_face().measurements(written(tmp_path / "ours.csv", f"name,kind,a,b,c,format_version\n{row}\n"))


def test_the_tape_follows_great_circles():
    ball, rng = trimesh.creation.icosphere(4, radius=80), np.random.default_rng(0)
    skin = Skin(np.array(ball.vertices), np.array(ball.faces), np.ones(len(ball.vertices), bool))
    for a, b in trimesh.unitize(rng.normal(size=(8, 3))).reshape(4, 2, 3):
        assert skin.geodesic(80 * np.array([a, b])) == (pytest.approx(80 * np.arccos(a @ b), rel=0.003), True)
    assert not replace(skin, covered=np.abs(skin.vertices[:, 0]) > 15).geodesic(np.diag([80.0, 80, 80])[:2])[
        1
    ]


def test_a_registration_adds_the_sides_and_the_arcs(sample_scan, sample_face):
    registration = face3d.register(sample_scan, face=sample_face)
    assert "registered surface" in sample_face.measurements().withheld["facial_index"]
    taken = sample_face.measurements(registration=registration)
    assert set(taken.withheld.values()) == {NO_HEAD} and 115 < taken["face_width"] < 160
    assert taken["nose_bridge_length"] < taken["nose_bridge_arc"] < 1.1 * taken["nose_bridge_length"]
    assert "surface" not in taken["nose_bridge_arc"].unseen
    bare = sample_face.measurements(registration=replace(registration, covered=registration.covered & False))
    assert bare["nose_bridge_arc"].unseen == ("surface",) and "zygion_l" in bare["facial_index"].unseen
    with pytest.raises(InputError, match="received another's"):
        made_face().measurements(registration=registration)

"""Faces with only some of the points, as published methods give them."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from analysis.made_up import made_face, run, write_points

import face3d
from face3d import InputError
from face3d.core.names import ANATOMICAL
from face3d.core.units import Unit
from face3d.io.landmarks.formats import WRITTEN
from face3d.methods.gaps import defined_by, whole_face
from face3d.pictures.views import face_view
from face3d.report import write_report

from .examples import by_method, edit_markups

ONE, FEW, LOST = "closest_point", "segundo", "endocanthion_r"


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def few(seed=1, lost=(LOST,), **traits):
    return by_method(made_face(seed, **traits), FEW, lost)


def test_a_face_has_just_the_points_that_were_found():
    whole = made_face(1)
    face = by_method(whole, ONE)
    assert face.method == ONE and whole.method is None
    assert face.names == tuple(face) == tuple(face.sigma_mm) == tuple(face.evidence) == ("pronasale",)
    assert face.points.tolist() == [whole["pronasale"].tolist()] and "nasion" not in face
    assert face.quality == pytest.approx(whole.quality) and f"by {ONE}: 1 of 1 points seen" in repr(face)
    with pytest.raises(KeyError, match=f"method {ONE} placed: pronasale; received 'nasion'"):
        face["nasion"]


def test_points_keep_their_names_in_any_order_and_an_unknown_error_is_no_good_one():
    whole = made_face(1, unseen=["nasion"])
    marks = whole.result.landmarks.picked(whole.result.landmarks.names[::-1])
    face = face3d.Face(replace(whole.result, landmarks=marks, method="classic"))
    assert face.names == ANATOMICAL and (face.points == whole.points).all() and face.visible == whole.visible
    assert (
        face3d.Face(replace(face.result, landmarks=replace(marks, sigma_mm=marks.sigma_mm * np.nan))).quality
        == 0
    )


def test_a_scheme_names_what_it_lacks():
    face = by_method(made_face(), ONE)
    for action in (lambda: face.scheme("m7"), lambda: face.save("a.csv", scheme="m7")):
        with pytest.raises(InputError, match=f"m7 needs .* method {ONE} does not give: exocanthion_r, endo"):
            action()
    with pytest.raises(InputError, match=r"anatomical needs .* glabella, .* and 24 more"):
        face.scheme("anatomical")


def test_what_can_be_measured_is_and_the_rest_says_why_not():
    expected, taken = made_face(1).measurements(), few().measurements()
    assert "nose_width" in taken and taken == pytest.approx({name: expected[name] for name in taken})
    assert taken.withheld["intercanthal_width"] == f"the method {FEW} lacks its points: {LOST}"
    assert FEW in taken.withheld["canthal_index"]
    assert {*taken, *taken.withheld} == {*expected, *expected.withheld}
    assert by_method(made_face(unit=Unit.given("m")), ONE).measurements(unit="m") == {}
    with pytest.raises(InputError, match="human size"):
        few().measurements(unit="cm")


@pytest.mark.parametrize("method", [ONE, FEW])
def test_json_gives_back_everything(tmp_path, method):
    face = by_method(made_face(1), method, [LOST])
    face.save("a.json")
    np.testing.assert_equal(asdict(face3d.load_face("a.json").result), asdict(face.result))
    document = json.loads((tmp_path / "a.json").read_text())
    assert (document["version"], document["method"]) == (3, method)
    for change, message in [
        ({"method": "os", "version": 2}, "method, 'os', is unknown"),
        ({"names": []}, "each once"),
    ]:
        (tmp_path / "b.json").write_text(json.dumps(document | change))
        with pytest.raises(InputError, match=message):
            face3d.load_face("b.json")


@pytest.mark.parametrize("suffix", [entry.suffix for entry in WRITTEN.values()])
def test_files_keep_the_place_of_a_point_that_was_not_found(suffix):
    for face in (few(lost=()), few()):
        if suffix == ".pts" and LOST not in face:
            with pytest.raises(InputError, match=f"{FEW} did not find"):
                face.save("a.pts", include_inferred=True)
        else:
            face.save(f"a{suffix}")
            expected = [(face[name] if name in face.names else [np.nan] * 3) for name in defined_by(FEW)]
            np.testing.assert_allclose(face3d.read_landmarks(f"a{suffix}").points, expected)


def test_a_person_places_a_point_that_was_not_found_or_moves_the_only_one_far(tmp_path):
    place = made_face(1)[LOST]
    few().save("a.mrk.json")
    assert few().corrected("a.mrk.json").names == few().names
    edit_markups(tmp_path / "a.mrk.json", **{LOST: place})
    few().corrected("a.mrk.json").save("a.json")
    face = face3d.load_face("a.json")
    assert face[LOST] == pytest.approx(place) and face.result.landmarks.corrected.sum() == 1
    on_the_chin, tip = by_method(made_face(pronasale=(0, -70, -15)), ONE), made_face()["pronasale"]
    mended = on_the_chin.corrected(write_points(tmp_path / "b.csv", {"pronasale": tip, "nasion": tip}))
    assert mended.points.tolist() == [tip.tolist()]
    with pytest.raises(InputError, match="belongs to this scan"):
        on_the_chin.corrected(write_points(tmp_path / "c.csv", {"pronasale": tip + 200}))


def test_a_picture_frames_the_face_and_not_the_points(sample_scan, sample_face):
    small = face3d.Face(replace(made_face(1, Unit.given(1.5)).result, unit=Unit.given("mm")))
    framed = whole_face(by_method(small, FEW).result).points
    assert np.abs(framed - small.result.landmarks.points).max() < 6
    face = by_method(sample_face, ONE)
    ours, usual = (face_view(one.result).scan_to_view[:3, :3] for one in (face, sample_face))
    assert ours == pytest.approx(usual, abs=0.15)
    with_surface, bare = face.picture(rows=200), by_method(made_face(), ONE).picture(rows=200)
    assert np.asarray(with_surface).mean() > np.asarray(bare).mean() + 20


def test_registering_and_adapting_are_refused(sample_scan, sample_face, tmp_path):
    with pytest.raises(InputError, match=r"all 33 .* lack 32.* without a method"):
        face3d.register(sample_scan, face=by_method(sample_face, ONE))
    few().save("a.json")
    with pytest.raises(InputError, match=r"its result lacks .* without a method"):
        face3d.adapt("a.json")
    scheme = Path(__file__).parent / "released/0.1.0/scheme.json"
    for action in (lambda: few().scheme(scheme), lambda: face3d.evaluate("a.ply", scheme=scheme, method=FEW)):
        with pytest.raises(InputError, match=f"needs points that the method {FEW} does not give"):
            action()


def test_a_method_is_scored_on_its_points_and_misses_those_it_did_not_find(tmp_path):
    for seed, name in enumerate("abc"):
        whole = made_face(seed, source=f"{name}.ply")
        write_points(tmp_path / f"truth/{name}.csv", {n: whole[n] + whole.pose[:3, 1] for n in ANATOMICAL})
        if name != "c":
            by_method(whole, FEW, [LOST] * seed).save(f"results/{name}.json")
    scores, defined = face3d.evaluate("results", "truth"), set(defined_by(FEW)) & set(ANATOMICAL)
    assert scores.method == FEW and set(scores.landmarks) == defined
    assert scores.overall[:4] == pytest.approx((3 * len(defined), len(defined) + 1, 0, 1))
    assert scores.overall.mean_share == pytest.approx(1 / whole.measurements()["interocular_distance"])
    assert scores.warnings == (f"Only {len(defined)} of the references' 33 points are defined by {FEW}.",)
    with pytest.raises(InputError, match=f"reference for some point of the method {FEW}"):
        face3d.evaluate("results/a.json", write_points(tmp_path / "a.csv", {"gnathion": (0, 0, 0)}))
    with pytest.raises(InputError, match=r"--method.* no effect"):
        run("evaluate", "results", "-r", "truth", "--method", FEW)


def test_tables_and_reports_name_the_method_and_never_mix_two(tmp_path):
    few(source="a.ply").save("results/a.json")
    said = run("measure", "results", "-o", "m.csv").output
    assert "nose_width" in said and said.count(f"the method {FEW} lacks its points") == 1
    assert f",1,{FEW}," in (tmp_path / "m.csv").read_text()
    assert f"method {FEW}." in write_report("results").path.read_text()
    made_face(source="b.ply").save("results/b.json")
    for action in (face3d.measure_study, write_report, lambda path: face3d.evaluate(path, "truth")):
        with pytest.raises(InputError, match=f"one method, received .* by {FEW} and .* by the default"):
            action("results")

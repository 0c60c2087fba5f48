import json
import re
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import face3d
from face3d.core.closest import closest_points
from face3d.core.curves import COURSES, Lines
from face3d.core.names import HEAD, TABLE
from face3d.io.landmarks.formats import WRITTEN
from face3d.study import exports
from face3d.study.settings import Settings

SCHEMA = Path(__file__).parents[3] / "shared/formats/data/markups-schema-v1.0.3.json"


def test_splines_of_two_circles_stay_on_them_and_are_spaced_evenly():
    angles = np.r_[np.linspace(0, 2, 9) ** 1.5, np.linspace(0, 3, 12)]
    radii, counts = np.repeat([10.0, 30.0], [9, 12]), np.array([7, 15])
    knots = Lines(radii[:, None] * np.c_[np.cos(angles), np.sin(angles), 0 * angles], np.array([9, 12]))
    lines = knots.splines(10 * counts).evenly_spaced(counts)
    assert np.allclose(np.linalg.norm(lines.points, axis=1), np.repeat([10, 30], counts), rtol=0.02)
    assert np.allclose(lines.points[lines.ends], knots.points[knots.ends])
    for line in np.split(lines.points, counts[:1]):
        steps = np.linalg.norm(np.diff(line, axis=0), axis=1)
        assert np.ptp(steps) < 1e-3 * steps.mean()


def test_every_point_that_the_table_puts_on_a_curve_of_the_head_is_passed():
    passed = {name for course in COURSES.values() for name in course.through}
    assert {name for name, row in TABLE.items() if row.group == "head_outline"} <= passed <= set(TABLE)


def test_curves_lie_on_the_surface_evenly_from_end_to_end(scanned, head):
    scan = scanned[0]
    for name, curve in head.curves.items():
        count, through = COURSES[name]
        steps, seen = np.linalg.norm(np.diff(curve, axis=0), axis=1), head.curves_visible[name]
        assert curve.shape == (count, 3) and steps.std() < 0.1 * steps.mean(), name
        assert np.allclose(curve[[0, -1]], [head[through[0]], head[through[-1]]])
        nearest = closest_points(scan.vertices, scan.triangles, curve, 5)
        assert np.allclose(nearest[seen], curve[seen], atol=0.05), name
    assert all(head.curves_visible[name].all() for name in ("helix_r", "jaw_line", "lower_vermilion"))


@pytest.mark.parametrize("suffix", [entry.suffix for entry in WRITTEN.values()])
def test_every_format_writes_the_head_points(head, tmp_path, suffix):
    head.save(tmp_path / f"a{suffix}", include_inferred=True)
    marks = face3d.read_landmarks(tmp_path / f"a{suffix}", scheme="head")
    assert marks.names == HEAD and np.allclose(marks.points, head.points)


def test_a_saved_head_keeps_its_curves_and_measurements(head, tmp_path):
    head.save(tmp_path / "a.json")
    again = face3d.load_face(tmp_path / "a.json")
    assert again.names == HEAD and np.array_equal(again.frankfort, head.frankfort)
    assert np.array_equal(again.curves["helix_l"], head.curves["helix_l"])
    assert again.measurements() == head.measurements()


def test_corrections_move_the_plane_the_volume_and_the_curves(head, tmp_path):
    rows = {name: head[name] + (0, 4, 0) for name in ("tragion_r", "tragion_l", "cheilion_l")}
    (tmp_path / "a.csv").write_text(
        "name,x,y,z\n" + "".join(f"{n},{x},{y},{z}\n" for n, (x, y, z) in rows.items())
    )
    moved = head.corrected(tmp_path / "a.csv")
    assert np.allclose(moved.frankfort[:3, 3], head.frankfort[:3, 3] + (0, 4, 0))
    assert 50 < head.measurements()["cranial_volume"] - moved.measurements()["cranial_volume"] < 120
    assert np.allclose(moved.curves["upper_vermilion"][[0, -1]], [head["cheilion_r"], rows["cheilion_l"]])


def test_the_sliders_number_the_points_of_the_tps_file(head, tmp_path):
    head.save(tmp_path / "a.tps", include_inferred=True)
    text = (tmp_path / "a.tps").read_text()
    points = np.array([line.split() for line in text.splitlines() if "=" not in line], float)
    assert f"CURVES={len(COURSES)}" in text
    assert len(points) == len(HEAD) + sum(map(int, re.findall(r"POINTS=(\d+)", text)))
    assert np.linalg.norm(points[len(HEAD) :, None] - head.points, axis=2).min() > 0.2
    sliders = np.loadtxt(tmp_path / "a.sliders.csv", int, delimiter=",", skiprows=1) - 1
    expected = [curve[k : k + 3] for curve in head.curves.values() for k in range(len(curve) - 2)]
    apart = np.linalg.norm(points[sliders] - expected, axis=2)
    assert apart.max() < 2 and np.mean(apart < 1e-9) > 0.9


def test_slicer_gets_each_seen_curve(head, tmp_path):
    head.save(tmp_path / "a.mrk.json")
    document = json.loads((tmp_path / "a.curves.mrk.json").read_text())
    helix = next(markup for markup in document["markups"] if markup["name"] == "helix_r")
    assert helix["type"] == "Curve"
    assert np.allclose([point["position"] for point in helix["controlPoints"]], head.curves["helix_r"])
    if SCHEMA.exists():
        pytest.importorskip("jsonschema").validate(document, json.loads(SCHEMA.read_text()))


def test_adapt_ties_a_label_on_the_ear_to_the_ear(heads, tmp_path):
    from face3d.training.simulate import Traits

    heads.rng = np.random.default_rng(2)
    heads.write_heads(tmp_path / "scans", 3, Traits("adult"), "usual", faults=False)
    for path in (tmp_path / "scans").glob("*.json"):
        truth = json.loads(path.read_text())
        points = truth["landmarks"]
        truth["landmarks"] = {"nose": points["pronasale"], "lobe_left": points["subaurale_l"]}
        path.write_text(json.dumps(truth))
    adaptation = face3d.adapt(tmp_path / "scans", jobs=1)
    assert np.mean(adaptation.left_out_mm["lobe_left"]) < 3
    adaptation.save(tmp_path / "lab.json")
    face = face3d.landmark(
        path.with_name(path.name.replace("truth.json", "ply")), scheme=tmp_path / "lab.json"
    )
    assert np.linalg.norm(face.scheme(tmp_path / "lab.json")["lobe_left"] - points["subaurale_l"]) < 3


def test_curves_that_slicer_saved_again_are_kept_and_fail_no_scan(head, tmp_path):
    export = partial(exports.export, tmp_path / "a.json", head._saved, Settings(formats="slicer"), {}, True)
    assert not export()
    (tmp_path / "a.curves.mrk.json").write_text("{}")
    (warning,) = export()
    assert "a.curves.mrk.json was not overwritten" in warning
    assert (tmp_path / "a.curves.mrk.json").read_text() == "{}"

import csv
import json
import re
import shutil
from dataclasses import replace

import pytest

import face3d
from face3d import InputError, Norms
from face3d.core.units import Unit
from face3d.measure.measurements import Measurement, Measurements
from face3d.pictures import save_screenshot

from .made_up import made_face, run, write_points, written

TAKEN = Measurements([("nose_width", Measurement(36, 1, "mm", ["alare_l"]))])
NORMS = """measurement,sex,age,age_from,age_to,mean,sd
nose_width,,,,,30,6
nose_width,male,,18,40,34,2
nose_width,male,,40,,35,2
nose_width,female,4,,,26,1
nose_width,female,8,,,30,3
"""


@pytest.mark.parametrize(
    ("age", "sex", "z"), [(None, "", 1), (25, "M", 1), (40, "male", 0.5), (6, "F", 4), (9, "F", 1)]
)
def test_the_most_particular_norm_is_taken(tmp_path, age, sex, z):
    score = Norms(written(tmp_path / "n.csv", NORMS)).z_scores(TAKEN, age, sex)["nose_width"]
    assert (score, score.unseen) == (pytest.approx(z), ("alare_l",))


@pytest.mark.parametrize("age", [None, 3, 41])
def test_norms_are_not_stretched_to_other_ages(tmp_path, age):
    norms = Norms(written(tmp_path / "n.csv", "measurement;age_from;age_to;mean;sd\nnose_width;18;40;34,5;2"))
    assert "no row for this age" in norms.z_scores(TAKEN, age).withheld["nose_width"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("measurement,mean\nnose_width,3", "headings measurement, mean, sd"),
        ("measurement,mean,sd\nnose_width,30,0", "positive sd"),
        ("measurement,mean,sd\nnose_width,wide,1", "line 2, mean: expected a number"),
        ("measurement,mean,sd,sd\nnose_width,30,1,1", "each heading once"),
        ("measurement,mean,sd,Age (months)\nnose_width,30,1,6", "expected age in y"),
        ("measurement,mean,sd,unit\nnose_width,3,1,cm", "in mm, received cm"),
        ("measurement,mean,sd,age_from,age_to\nnose_width,30,1,9,5", "no more than age_to"),
        ("measurement,mean,sd\nnose_width,30,1\nnose_width,31,1", "says otherwise"),
    ],
)
def test_bad_norms_are_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        Norms(written(tmp_path / "n.csv", text)).z_scores(TAKEN)


def test_norms_in_percent_or_centimetres_give_no_scores(tmp_path):
    text = "measurement,mean,sd\nnasal_index,66,7\nnose_width,3.4,0.3\neye_height_l,10,1"
    taken = TAKEN | {"nasal_index": Measurement(0.6), "eye_height_l": Measurement(0.2, 1, "mm")}
    scores = Norms(written(tmp_path / "n.csv", text)).z_scores(taken)
    assert list(scores) == ["eye_height_l"]
    assert "percentage" in scores.withheld["nasal_index"] and "centimetres" in scores.withheld["nose_width"]


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made_face(1, unseen=["alare_l"], source="a.ply").save("results/a.json")
    made_face(2, source="b.ply").save("results/b.json")
    made_face(3, Unit(None, 4.0, "estimated"), source="c.ply").save("results/c.json")
    made_face(4, Unit("cm", 10.0, "recognised"), source="d.ply").save("results/d.json")
    return tmp_path / "results"


def test_every_output_flags_unseen_points_and_holds_back_doubtful_millimetres(results, tmp_path):
    written(tmp_path / "m.csv", "file,age,sex,status\na.ply,25,m,=1+1\nb.ply,old,f,\nc.ply,,,\nd.ply,,,")
    norms = written(tmp_path / "n.csv", NORMS + "nose_widht,,,,,1,1")
    said = run("measure", results, "--manifest", "m.csv", "--norms", norms).output
    assert "no measurement named 'nose_widht'" in said and "b.ply has no z-scores" in said
    a, b, c, d = csv.DictReader((tmp_path / "measurements.csv").read_text().splitlines())
    assert (a["nose_width_unseen"], b["nose_width_unseen"], a["manifest_status"]) == ("alare_l", "", "'=1+1")
    assert float(a["nose_width_z"]) == pytest.approx((float(a["nose_width_mm"]) - 34) / 2, abs=0.01)
    assert c["nose_width_mm"] == d["nose_width_mm"] == "" and c["nasal_index_ratio"] == a["nasal_index_ratio"]
    assert "Its unit, cm" in d["reason"]

    said = run("measure", results / "a.json", "-o", "a.json", "--norms", norms, "--age", 25).output
    assert next(line for line in said.splitlines() if line.startswith("nasal_index")).endswith("alare_l")
    (saved,) = json.loads((tmp_path / "a.json").read_text())["scans"]
    assert saved["measurements"]["nose_width"]["unseen"] == ["alare_l"]
    assert "z" in saved["measurements"]["nose_width"]


def test_a_rejected_result_is_not_measured_and_counts_as_a_miss(results, tmp_path):
    face = face3d.load_face(results / "b.json")
    face3d.Face(replace(face.result, rejected=True)).save(results / "b.json")
    rejected = face3d.measure_study(results).scans[1]
    assert rejected.row.status == "rejected" and not rejected.measurements
    reference = write_points(tmp_path / "b.csv", {"nasion": face["nasion"]})
    assert "rejected" in face3d.evaluate(results / "b.json", reference).cases[0].miss


def test_stating_the_unit_brings_the_millimetres(results):
    assert "nose_width " not in run("measure", results / "c.json").output
    assert "nose_width " in run("measure", results / "c.json", "--unit", 4).output


def test_what_was_left_out_is_named_with_its_reason(results):
    said = run("measure", results / "c.json").output
    assert re.search(r"Left out .*head_circumference.*: they need .*--scheme head", said)
    assert re.search(r"Left out .*nose_width.*: .*--unit", said)


def test_a_face_in_the_wrong_place_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Expected face\.measurements"):
        Norms(written(tmp_path / "n.csv", NORMS)).z_scores(made_face())
    with pytest.raises(InputError, match="received a Face"):
        face3d.measure_study(made_face())
    with pytest.raises(InputError, match="list of faces"):
        save_screenshot(None, made_face(), tmp_path / "a.png")


def test_a_unit_that_no_face_could_have_is_refused():
    with pytest.raises(InputError, match=r"human size.*10 times"):
        made_face().measurements(unit="cm")


def test_a_runs_failures_and_labels_come_with_its_results(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("p0", "p1"):
        shutil.copy(lab / f"{name}.ply", tmp_path)
    manifest = written(tmp_path / "m.csv", "file,group\np0,a\np1,b")
    face3d.landmark_study("*.ply", "out", jobs=1)
    written(tmp_path / "p1.ply", "ply")  # Its result is now stale.
    face3d.landmark_study("*.ply", "out", manifest=manifest, jobs=1)
    rows = [one.row for one in face3d.measure_study("out").scans]
    assert [(row.status == "failed", row.labels["group"]) for row in rows] == [(False, "a"), (True, "b")]
    groups = face3d.evaluate("out", lab / "p[01].csv", by="group").groups("group")
    assert [bool(part.cases[0].miss) for part in groups.values()] == [False, True]


def test_a_result_but_not_its_scan_is_measured_with_the_corrections_made_in_the_viewer(
    lab, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(lab / "p0.ply", "a.ply")
    with face3d.open_review("a.ply") as review:
        case = review.open(0)
        case.move("alare_l", case.face["alare_l"] + (3, 0, 0))
    study = face3d.measure_study("landmarks")
    width = case.face.measurements()["nose_width"]
    assert study.scans[0].measurements["nose_width"] == pytest.approx(width, abs=0.01)
    anew = face3d.measure_study("a.ply")
    assert anew.scans[0].measurements["nose_width"] < width - 2 and "were not used" in anew.warnings[0]
    assert "a person's corrections" in " ".join(face3d.evaluate("landmarks", lab / "p0.csv").warnings)
    with pytest.raises(InputError, match="both the result and its reference"):
        face3d.evaluate("landmarks", "landmarks")


def test_mistyped_paths_and_abbreviated_points_are_pointed_out(results):
    for paths in (("nope", results), (results, "nope")):
        with pytest.raises(InputError, match=r"^nope: .*Check the path"):
            face3d.evaluate(*paths)
    with pytest.raises(InputError, match="Did you mean nasion"):
        made_face().measurements([face3d.Definition("x", "distance", ("n", "prn"))])


def test_corrections_drive_the_measurements_and_a_broken_scan_stops_nothing(lab, tmp_path):
    scan = shutil.copy(lab / "p0.ply", tmp_path)
    run("landmark", scan, "-o", tmp_path / "out")
    face = face3d.load_face(tmp_path / "out/p0.json")
    moved = write_points(tmp_path / "moved.csv", {"alare_l": face["alare_l"] + (3, 0, 0)})
    run("landmark", scan, "-o", tmp_path / "out", "--corrections", moved)
    written(tmp_path / "broken.ply", "ply")
    broken, good = face3d.measure_study(tmp_path, dense=True).scans
    assert broken.row.status == "failed" and "mandible_width" in good.measurements
    assert good.measurements["nose_width"] == pytest.approx(face.measurements()["nose_width"] + 3, abs=0.1)
    face3d.register(face3d.load_face(tmp_path / "out/p0.json")).save(tmp_path / "dense/p0.registration.npz")
    (tmp_path / "p0.ply").unlink()
    for named in ("dense", "dense/p0.registration.npz"):  # A saved registration needs no scan.
        assert face3d.measure_study(tmp_path / named).scans[0].measurements == pytest.approx(
            good.measurements
        )
    said = run("measure", tmp_path / "out/p0.json", "--dense")
    assert said.exit_code == 1 and "that is gone" in said.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "out.xlsx"], "ends in .csv or .json"),
        (["-o", "mine.csv"], "not overwritten"),
        (["--norms", "mine.csv"], "expected measurements such as"),
        (["--no-texture"], "is a saved result"),
        (["-j", 0], "at least 1 job"),
        (["nothing*"], "found none there"),
    ],
)
def test_bad_options_are_refused(results, tmp_path, arguments, message):
    written(tmp_path / "mine.csv", "measurement,mean,sd\nheight,1,1")
    with pytest.raises(InputError, match=message):
        run("measure", results, *arguments)

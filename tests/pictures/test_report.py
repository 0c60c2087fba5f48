import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import face3d
from face3d import InputError
from face3d.cli import app
from face3d.core.units import Unit
from face3d.io import landmarks
from face3d.measure.definitions import standard
from face3d.report import thumbnails, write_report
from face3d.report.glossary import in_words, problem_of
from face3d.report.page import pictures_in
from face3d.report.sharing import summaries
from pictures.conftest import MARKUP_LABEL, MARKUP_NAME, SAMPLES
from pictures.looking import (
    clay_share,
    covered,
    data_in,
    picture_in,
    scans_in,
    skin_share,
    views_in,
    with_point,
)


def change_result(path, **changes):
    saved = landmarks.load(path)
    landmarks.save(path, replace(saved, result=replace(saved.result, **changes)))


def values_of(path, name):
    columns = [column["name"] for column in data_in(path)["measurements"]]
    return dict(zip(columns, scans_in(path)[name]["values"], strict=True))


@pytest.fixture
def drawn_scans(monkeypatch):
    names, draw = [], thumbnails._draw
    monkeypatch.setattr(
        thumbnails, "_draw", lambda job: names.append(job.scan and job.scan.stem) or draw(job)
    )
    return names


def test_the_report_has_every_scan_with_its_pictures_labels_and_measurements(finished_study):
    page = finished_study / "report.html"
    scans = scans_in(page)
    assert [scan["status"] for scan in scans.values()] == ["failed", "failed", "ok", "ok", "ok"]
    assert "expected a PLY file" in scans["<i>broken"]["reason"]
    assert "found none" in scans["board"]["reason"]
    assert scans[MARKUP_NAME]["labels"] == {"subject": MARKUP_LABEL, "age": "9"}
    front, side = np.array_split(np.array(picture_in(page, "secret_adult")), 2, axis=1)
    assert skin_share(front) > 0.3 and 0.1 < skin_share(side) < skin_share(front)
    assert clay_share(picture_in(page, "board")) > 0.1, "a scan without a face is drawn too"
    assert [view["title"] for view in views_in(page, "board")] == ["From +x", "From +y", "From +z"]
    face = face3d.load_face(finished_study / "secret_adult.json")
    width = face.measurements()["nose_width"]
    assert values_of(page, "secret_adult")["nose_width"] == pytest.approx([width, width.sigma, 0], abs=1e-3)
    assert scans["secret_adult"]["quality"] == pytest.approx(face.quality, abs=1e-3)


@pytest.mark.parametrize("rows", [False, True])
def test_the_page_for_sharing_has_nothing_from_the_users_files(results, rows):
    change_result(results / "infant.json", notes=("secret_texture.jpg is missing.",))
    page = write_report(results, pictures=False, rows=rows).path
    text = page.read_text("utf-8")
    assert page.name == "report-no-pictures.html"
    assert not re.search(r"secret|infant|broken|\bboard\b|onerror|\.ply|bold", text)
    assert str(results.parent) not in text and not pictures_in(text)
    problems = data_in(page)["scans" if rows else "problems"]
    reasons = {scan["reason"] for scan in problems if scan["status"] == "failed"}
    assert reasons == {"No face was found.", "It could not be read or processed."}


def test_measurements_of_single_scans_are_shared_only_when_asked_for(results):
    own = [scan["values"] for scan in scans_in(results / "report.html").values()]
    report = write_report(results, pictures=False)
    assert data_in(report.path)["scans"] == data_in(report.path)["groups"] == []
    assert "No group has 5 different people" in report.warnings[0]
    assert str(own[-1][0][0]) not in report.path.read_text("utf-8")
    scans = scans_in(write_report(results, pictures=False, rows=True).path)
    assert list(scans) == [f"Scan {number}" for number in range(1, 6)]
    assert [scan["values"] for scan in scans.values()] == own


def people(group, widths, subject=None, status="ok", unseen=0):
    return [
        {"status": status, "labels": {"Group": group, "subject": subject or f"{group}{width}"}}
        | {"values": [[width, 1.0, unseen], [2 * width, 1.0, 0]]}
        for width in widths
    ]


def shared(scans, by="Group", labels=("Group", "subject")):
    return {group["name"]: group["spreads"] for group in summaries(scans, labels, by)["groups"]}


def test_a_summary_counts_each_person_once_and_no_doubtful_scan():
    scans = (
        people("a", [30, 32, 34, 36])
        + people("a", [37, 38, 39], "same")
        + people("a", [99], None, "doubtful")
    )
    assert shared(scans)["a"][0] == {"n": 5, "mean": 34.0, "sd": 3.2}


def test_no_figure_of_fewer_than_five_people_is_shared_or_can_be_worked_out():
    large = people("a", [30, 32, 34, 36, 38])
    assert shared(large + people("rare", [50])) == shared(large) and list(shared(large)) == ["a"]
    assert list(shared(large + people("b", [40, 42]) + people("c", [44, 46, 48]))) == ["a", "smaller groups"]
    assert shared(people("a", range(30, 50, 2), "one person")) == {}
    partly_seen = shared(large[:4] + people("a", [38], unseen=1))["a"]
    assert partly_seen[0] is None and partly_seen[1]["n"] == 5


def test_repeated_scans_of_one_face_are_no_group_even_without_a_manifest():
    assert shared(people("", [30, 30.2, 30.3, 29.8, 30.1, 29.9]), None, ()) == {}
    assert shared(people("", [30, 32, 33, 28, 31, 29]), None, ())["all"][0]["n"] == 6


def test_a_face_that_a_method_missed_is_no_unreadable_file():
    missed = "a.ply: expected a face, but the method asm found none."
    assert problem_of("failed", missed).reason == "No face was found."


def test_codes_are_spelled_out():
    words = {one.name: in_words(one) for one in standard()}
    assert words["subalar_width"] == "right to left subalare (sbal-sbal)"
    assert words["nasal_index"] == "nose width over nose height"
    assert all(
        not re.search(r"\w-(n|sn|sto|ex|pg|prn)\b", re.sub(r"\(.*?\)", "", one)) for one in words.values()
    )


def test_a_second_report_draws_only_what_changed(results, drawn_scans):
    face = face3d.load_face(results / "infant.json")
    moved = with_point(face, "pronasale", points=face["pronasale"] + 3, corrected=True, visible=True)
    change_result(results / "infant.json", landmarks=moved.result.landmarks)
    before = picture_in(results / "report.html", "secret_adult")
    page = write_report(results).path
    assert sorted(drawn_scans) == ["<i>broken", "board", "infant"]
    assert picture_in(page, "secret_adult") == before
    assert scans_in(page)["infant"]["corrected"] == ["pronasale"]
    assert clay_share(picture_in(write_report(results, texture=False).path, "secret_adult")) > 0.2


def test_a_scan_that_is_gone_or_changed_is_not_shown(results):
    (results.parent / "scans/infant.ply").unlink()
    shutil.copy(SAMPLES / "cleft.ply", results.parent / "scans/secret_adult.ply")
    report = write_report(results)
    infant, adult = (scans_in(report.path)[name] for name in ("infant", "secret_adult"))
    assert "no longer where it was" in infant["notes"][0] and "infant.ply" in " ".join(report.warnings)
    picture = picture_in(report.path, "infant")
    assert skin_share(picture) < 0.01 < covered(picture).mean()
    assert adult["status"] == "failed" and "has changed" in adult["reason"] and not adult["values"]


def test_results_saved_from_python_are_drawn_only_on_their_own_scan(sample_face, tmp_path):
    sample_face.save(tmp_path / "own.json")
    face3d.Face(replace(sample_face.result, source=str(SAMPLES / "cleft.ply"))).save(
        tmp_path / "a/other.json"
    )
    (tmp_path / "settings.json").write_text("{}")
    page = write_report(tmp_path).path
    assert set(scans_in(page)) == {"own", "a/other"}
    assert skin_share(picture_in(page, "own")) > 0.2
    assert "do not lie on the scan" in scans_in(page)["a/other"]["notes"][0]
    assert list(scans_in(write_report(tmp_path / "own.json").path)) == ["own"]


def test_no_millimetres_are_shown_that_cannot_be_trusted(results):
    change_result(results / "infant.json", unit=Unit("cm", 10.0, "recognised"))
    page = write_report(results).path
    assert "disagrees with the study's" in scans_in(page)["infant"]["reason"]
    assert values_of(page, "infant")["nose_width"] is None
    assert values_of(page, "infant")["nasal_index"]
    change_result(results / "infant.json", rejected=True)
    infant = scans_in(write_report(results).path)["infant"]
    assert (infant["status"], infant["values"]) == ("rejected", [])


def test_a_damaged_result_is_one_more_failure(results):
    path = results / "infant.json"
    path.write_text(path.read_text()[:500])
    infant = scans_in(write_report(results).path)["infant"]
    assert infant["status"] == "failed" and "cannot be read" in infant["reason"]


def test_failures_are_found_in_a_folder_of_studies_or_said_to_be_missing(results):
    page = write_report(results.parent, pictures=False, rows=True).path
    assert sum(scan["status"] == "failed" for scan in scans_in(page).values()) == 2
    assert "may be missing" not in data_in(page)["summary"]
    (results / "study.index").unlink()
    report = write_report(results, pictures=False)
    assert "failures and labels are left out" in report.warnings[0]
    assert "may be missing" in data_in(report.path)["summary"]


def test_workers_draw_the_same_page(results, monkeypatch):
    monkeypatch.setattr(thumbnails, "_SCANS_PER_WORKER", 1)
    page = write_report(results, results / "again.html", jobs=1).path
    assert page.read_bytes() == (results / "report.html").read_bytes()


def test_the_command(results, tmp_path):
    (results.parent / "scans/infant.ply").unlink()
    outcome = CliRunner().invoke(app, ["report", str(results)])
    assert outcome.exit_code == 0
    assert f"Report of 5 scans: {results / 'report.html'}" in outcome.output
    assert "infant.ply: Only the outlines are drawn" in outcome.output
    sharing = ["--no-pictures", "--rows", "--by", "age", "-o", str(tmp_path / "shared.html")]
    CliRunner().invoke(app, ["report", str(results), *sharing])
    assert list(scans_in(tmp_path / "shared.html")["Scan 5"]["labels"]) == ["age"]


def test_reports_refuse_what_they_cannot_do(results):
    with pytest.raises(InputError, match="expected a folder of results, but there is none"):
        write_report(results / "typo")
    with pytest.raises(InputError, match="Give the folder that face3d landmark wrote"):
        write_report(results.parent / "scans")
    with pytest.raises(InputError, match=r"ends in \.html"):
        write_report(results, results / "study.csv")
    with pytest.raises(InputError, match="Add --no-pictures"):
        write_report(results, rows=True)
    with pytest.raises(InputError, match=r"a column of the manifest \(subject, age\), received 'sex'"):
        write_report(results, pictures=False, by="sex")
    with pytest.raises(InputError, match="at least 1 job, received 0"):
        write_report(results, jobs=0)
    (results / "report.html").write_text("my notes")
    with pytest.raises(InputError, match="changed since face3d wrote it"):
        write_report(results)
    assert (results / "report.html").read_text() == "my notes"

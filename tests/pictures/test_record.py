"""One person's record, from a study in which the chin was advanced by 5 mm between two visits."""

import re
import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from typer.testing import CliRunner

import face3d
from face3d import InputError
from face3d.cli import app
from face3d.io.scans import ply_bytes
from face3d.report import write_record
from pictures import browsers
from pictures.conftest import MARKUP_LABEL, SAMPLES, landmark_in_threads
from pictures.looking import skin_share

# The later visit stands first, and another person between the two.
PEOPLE = f"""file,subject,visit,age,sex,note
after,P/1,post,30,f,"{MARKUP_LABEL.replace('"', '""')}"
infant,stranger,pre,0.5,m,
before,P/1,pre,29,f,
"""


@pytest.fixture(scope="module")
def clinic(tmp_path_factory, sample_scan, sample_face):
    folder = tmp_path_factory.mktemp("clinic")
    (folder / "scans").mkdir()
    height = (sample_scan.vertices - sample_face["stomion"]) @ sample_face.pose[:3, 1]
    moved = sample_scan.vertices + np.outer(5 * np.clip(-height / 12, 0, 1), sample_face.pose[:3, 2])
    (folder / "scans/after.ply").write_bytes(ply_bytes(replace(sample_scan, vertices=moved)))
    shutil.copy(SAMPLES / "adult.ply", folder / "scans/before.ply")
    shutil.copy(SAMPLES / "infant.ply", folder / "scans")
    (folder / "people.csv").write_text(PEOPLE)
    landmark_in_threads(folder, "out")
    return folder


@pytest.fixture(scope="module")
def page(clinic):
    (clinic / "norms.csv").write_text("measurement,sex,mean,sd\nnose_width,f,25,2\nnose_width,m,99,2\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(clinic)
        outcome = CliRunner().invoke(app, ["record", "out", "--subject", "P/1", "--norms", "norms.csv"])
    assert outcome.exit_code == 0 and outcome.output == "Record: P_1-post-record.html\n"
    return clinic / "P_1-post-record.html"


def tables_in(path):
    """Return each table's rows by its first heading, then by the first cell's words."""
    tables = {}
    for table in map(ElementTree.fromstring, re.findall("<table>.*?</table>", path.read_text("utf-8"))):
        head, *rows = (["".join(cell.itertext()).strip() for cell in row] for row in table.iter("tr"))
        tables.setdefault((head[0], head[-1]), {}).update({row[0]: row[1:] for row in rows})
    return tables


def test_the_change_runs_from_the_earlier_visit_to_the_later(page):
    tables = tables_in(page)
    assert float(tables["movement, mm", "forward"]["pogonion"][2]) == pytest.approx(5, abs=0.6)
    assert float(tables["movement, mm", "forward"]["glabella"][2]) == pytest.approx(0, abs=0.3)
    gained, lost, *_ = map(float, tables["region", "most, mm"]["chin"])
    assert gained > 3 and lost < 0.3
    assert float(tables["measurement", "change"]["facial convexity g-sn-pg"][2]) > 3


def test_measurements_stand_against_the_norms_of_that_sex(page, clinic):
    width = face3d.load_face(clinic / "out/after.json").measurements()["nose_width"]
    value, norm, z, _ = tables_in(page)["measurement", "the band is ± 2 SD"]["nose width al-al"]
    assert (value, norm, z) == (f"{width:.1f}", "25.0 ± 2.0", f"{(width - 25) / 2:+.1f}")


def test_it_prints_on_four_sheets_that_each_name_the_person_and_nobody_else(page, tmp_path):
    with browsers.chromium(tmp_path) as browser:
        browser.open(page.as_uri())
        assert not browser.texts("script, #bold") and MARKUP_LABEL in browser.texts("dd")
        text, pictures = browser.printed(tmp_path / "pdf")
        assert not browser.mishaps()
    assert re.findall(r"P/1 · after\.ply Facial record · face3d \S+ · (\d) of 4", text) == list("1234")
    assert (tmp_path / "pdf/page.pdf").read_bytes().count(b"/Type /Page\n") == 4
    for words in ("subalare (sbal)", "nasolabial", "off the midline", "mouth width", "Method", "20 mm"):
        assert words in text
    assert "stranger" not in page.read_text("utf-8") and skin_share(pictures[0]) > 0.3


def test_a_result_finds_its_earlier_visit_and_what_cannot_be_shown_is_said(clinic, tmp_path):
    record = write_record(clinic / "out/after.json", tmp_path / "a.html", stable="chin and lips", age=90)
    change, norms = record.warnings
    assert "No norm applies" in norms and "age 90" in norms and "Expected a region among" in change
    assert "before.ply" in (text := record.path.read_text("utf-8")) and text.count("Not shown.") == 2


def test_a_smile_is_not_taken_for_the_operation(clinic, page, tmp_path):
    saved = face3d.load_face(clinic / "out/after.json")._saved
    smiling = replace(saved.result, smiling=True, source=str(clinic / "scans/after.ply"))
    face3d.Face(smiling).save(tmp_path / "smile.json")
    record = write_record(tmp_path / "smile.json", tmp_path / "a.html", previous=clinic / "out/before.json")
    assert "The visits differ in expression (smiling)" in record.warnings[0]
    rows, text = tables_in(record.path)["measurement", "change"], record.path.read_text("utf-8")
    assert [cell[-1] for cell in rows["mouth width ch-ch"][::2]] == ["†", "†"]
    assert "†" not in "".join(rows["intercanthal width en-en"]) and "†</b>" not in text
    assert "after.ply: smiling" in text and "†" not in page.read_text("utf-8")


def test_scans_that_may_be_two_peoples_are_flagged_wherever_they_are_compared(clinic, tmp_path):
    record = write_record(clinic / "out/after.json", tmp_path / "a.html", stable="cheeks", tolerance_mm=1e-9)
    first, _, measurements, change = record.path.read_text("utf-8").split("<section>")[1:]
    assert all("may show two people" in sheet for sheet in (first, measurements, change))
    assert "--tolerance" in record.warnings[0] and "--tolerance" not in change


def test_many_norms_get_a_sheet_of_their_own(clinic, tmp_path):
    values = face3d.load_face(clinic / "out/before.json").measurements()
    (tmp_path / "all.csv").write_text(
        "measurement,mean,sd\n" + "".join(f"{n},{v},1\n" for n, v in values.items())
    )
    record = write_record(clinic / "out/before.json", tmp_path / "a.html", norms=tmp_path / "all.csv")
    sheets = record.path.read_text("utf-8").split("<section>")[1:]
    assert [re.findall("<h2>(.*?)<", one) for one in sheets[2:]] == [
        ["Against the norms"],
        ["Measurements", "Method"],
    ]
    assert {row[2] for row in tables_in(record.path)["measurement", "the band is ± 2 SD"].values()} <= {
        "+0.0",
        "+0.0*",
    }


def test_a_scan_of_unknown_scale_gets_no_millimetres(sample_scan, tmp_path):
    (tmp_path / "odd.ply").write_bytes(ply_bytes(replace(sample_scan, vertices=sample_scan.vertices * 3.3)))
    record = write_record(tmp_path / "odd.ply", tmp_path / "odd.html")
    ((_, values),) = tables_in(record.path).items()
    assert "nasal index" in values and not any(name.startswith("nose width") for name in values)
    assert "only estimated" in record.warnings[0] and "20 mm" not in record.path.read_text("utf-8")


def test_scans_of_one_name_keep_their_own_records(clinic, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("face3d.report.record_page.RecordPage._part", lambda *_: ["", ""])  # for speed
    for person in ("before", "infant"):
        (tmp_path / person).mkdir()
        shutil.copy(clinic / f"scans/{person}.ply", f"{person}/scan.ply")
    names = [write_record(f"{person}/scan.ply").path.name for person in ("before", "infant", "infant")]
    assert names == ["scan-record.html", "scan-record-2.html", "scan-record-2.html"]


def test_records_refuse_what_is_not_one_persons(clinic, tmp_path):
    for source, options, message in (
        ("out", {}, "expected a --subject among P/1, stranger; received none"),
        ("out", {"subject": "P/1", "visit": "3"}, "a visit of P/1 among post, pre; received 3"),
        ("scans", {}, "expected one scan, or a manifest that names subjects"),
        ("out/after.json", {"previous": clinic / "out/infant.json"}, "one person, received P/1 and stranger"),
    ):
        with pytest.raises(InputError, match=message):
            write_record(clinic / source, tmp_path / "a.html", **options)
    (tmp_path / "a.html").write_text("my notes")
    with pytest.raises(InputError, match="did not write it"):
        write_record(clinic / "out/after.json", tmp_path / "a.html")
    with pytest.raises(InputError, match=r"ends in \.html"):
        write_record(clinic / "out/after.json", tmp_path / "a.pdf")

from pathlib import Path

import pytest

from face3d import InputError, landmark_study
from face3d.study.manifest import read_manifest

from .standin import read_table, warnings_of, write_scan

pytestmark = pytest.mark.usefixtures("lab")
SCANS = [Path("scans/v1/a.obj"), Path("scans/v2/a.obj"), Path("scans/Zoe\u0308.ply")]


def read(text):
    Path("people.csv").write_bytes(text.encode())
    return read_manifest(Path("people.csv"), SCANS)


def test_labels_join_every_table():
    for name in ["a", "two", "vase", "unlisted"]:
        write_scan(f"scans/{name}.xyz")
    Path("scans/people.csv").write_text(
        "file,subject,visit,age,sex,group,status,face\n"
        "a,007,1,0.5,F,cleft lip,=x,\ntwo,8,1,30,M,control,,1\nvase,9,,,,,,\ngone,10,,,,,,\n"
    )
    study = landmark_study("scans", manifest="scans/people.csv", formats="csv,morphologika", jobs=2)
    rows = {Path(row["scan"]).stem: row for row in read_table()}
    assert {name: row["subject"] for name, row in rows.items()} == {
        "a": "007",
        "two": "8",
        "vase": "9",
        "unlisted": "",
    }
    assert (rows["a"]["manifest_status"], rows["a"]["status"], rows["two"]["status"]) == ("'=x", "ok", "ok")
    for name, text in [
        ("a.csv", "007,1,0.5,F,cleft lip"),
        ("study.tps", "subject: 007"),
        ("study.txt", "007 1 0.5 F"),
    ]:
        assert text in Path("landmarks", name).read_text()
    assert "line 5: no scan" in warnings_of(study)[0] and "unlisted.xyz" in warnings_of(study)[1]


@pytest.mark.parametrize(
    "text",
    [
        "file,age\nscans/v1/a.obj,1.5\nscans/v2/a.obj,2\nZoë.ply,3\n",
        "\ufeffClinic;;\r\n\r\nFile name; AGE ;\r\nV1\\a.OBJ;1,5;\r\n;;\r\nv2/a;2;\r\nzoë;3;\r\n",
        'age\tpath\n3\t"Zoë.ply"\n1.5\t./scans/v1/a.obj\n2\tv2/a.obj\n2\tv2/a.obj',
    ],
)
def test_manifests_as_people_save_them(text):
    manifest = read(text)
    assert [manifest.entries[scan].labels for scan in SCANS] == [{"age": age} for age in ("1.5", "2", "3")]
    assert not manifest.warnings


def test_labels_keep_their_unit_and_lose_odd_spaces():
    manifest = read("file,Age (months),Group\nZoë,3,cleft\N{NO-BREAK SPACE}lip")
    assert manifest.entries[SCANS[2]].labels == {"Age (months)": "3", "group": "cleft lip"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("subject,age\n1,2", "headings file, subject.*no such line"),
        ("file,age,Age\nZoë,1,2", "'age' twice"),
        ("file,age\nZoë,1,5", "line 2 has 3 cells"),
        ("file,age\na.obj,1", "line 2: a.obj may be"),
        ("file,age\nZoë,1\nZoë.ply,2", "line 3: an earlier row"),
        ("file,age\nb.obj,1", "none does"),
        ("file,unit\nZoë,ft", "line 2: Expected a unit"),
        ("file,face\nZoë,left", "line 2: expected a face's number"),
    ],
)
def test_unclear_manifests_are_refused(text, message):
    with pytest.raises(InputError, match=f"people.csv.*{message}"):
        read(text)


def test_a_number_that_lost_its_zeros_finds_its_scan():
    scans = [Path(f"{name}.ply") for name in ("007", "08", "8", "009")]
    Path("people.csv").write_text("file,age\n7,1\n8,2\n009,3\n9,4\n")
    manifest = read_manifest(Path("people.csv"), scans)
    assert {scan.stem: row.labels["age"] for scan, row in manifest.entries.items()} == {
        "007": "1",
        "8": "2",
        "009": "3",
    }
    with pytest.raises(InputError, match=r"7 may be 007\.ply or 07\.ply"):
        read_manifest(Path("people.csv"), [*scans, Path("07.ply")])


def test_a_remembered_manifest_serves_new_scans_and_its_edits_count():
    def labels(**options):
        return {case.name: dict(case.labels) for case in landmark_study("scans", jobs=1, **options)}

    Path("people.csv").write_text("file,age,Units\nb,2,cm\na,1,\n")
    write_scan("scans/a.xyz")
    labels(manifest="people.csv")
    write_scan("scans/b.xyz", seed=1)
    assert list(labels().items()) == [("b", {"age": "2"}), ("a", {"age": "1"})]
    assert {row["unit"] for row in read_table()} == {"cm", "mm"}
    Path("people.csv").write_text("file,sex\na,f\nb,m\n")
    assert labels() == {"a": {"sex": "f"}, "b": {"sex": "m"}}
    Path("more.csv").write_text("file,group\na,x\n")
    assert labels(manifest="more.csv") == {"a": {"sex": "f", "group": "x"}, "b": {"sex": "m", "group": ""}}


def test_labels_that_look_like_one_are_named():
    warnings = read("file,subject,group\nv1/a,P1,Control\nv2/a,P1,control.\nZoë,P2,cleft\n").warnings
    assert len(warnings) == 1 and "'Control' and 'control.' count as two groups" in warnings[0]

# ruff: noqa: E501 (a sample file reads best on one line)
import json
from dataclasses import replace
from pathlib import Path

import jsonschema
import numpy as np
import pytest

from face3d import Face, InputError, load_face, read_landmarks, read_specimens
from face3d.core.schemes import SCHEMES
from face3d.core.units import Unit
from face3d.io import sheets
from face3d.io.landmarks import morphologika, tps
from face3d.io.landmarks.formats import WRITTEN
from face3d.io.landmarks.specimen import Specimen

from .examples import edit_markups, example_face, example_points

SHARED = Path(__file__).parents[3] / "shared"
SLICER_SCHEMA = SHARED / "formats/data/markups-schema-v1.0.3.json"
SUFFIXES = [entry.suffix for entry in WRITTEN.values()]
NAN = [np.nan] * 3
FCSV = "# Markups fiducial file version = 4.10\n# CoordinateSystem = {}\n"

#: Files as other tools save them, with the names and points in each.
FOREIGN = {
    "excel.csv": ("\ufeffMy study\r\n\r\nLabel;X (mm);Y (mm);Z (mm)\r\na;1,5;2;3\r\n;;;\r\nb;NA;NA;NA\r\n", "ab", [[1.5, 2, 3], NAN]),
    "tabs.CSV": ("z\ty\tx\tseen\n3\t2\t\N{MINUS SIGN}1\t1.0\n", "0", [[-1, 2, 3]]),
    "old.fcsv": (FCSV.format(0) + 'n,1,2,3,0,0,0,1,1,1,0,"a,b",,\n', ["a,b"], [[-1, -2, 3]]),
    "new.fcsv": (FCSV.format("LPS") + "n,1,2,3,0,0,0,1,1,1,0,a,,,2,0\nm,1,2,3,0,0,0,1,1,1,0,b,,,3,0\n", "ab", [[1, 2, 3], NAN]),
    "returns.fcsv": (FCSV.format("LPS") + "n,1,2,3,0,0,0,1,1,1,0,a,,\r,2,0\nm,0,0,0,0,0,0,1,1,1,0,b,,\r,0,0\r\n", "ab", [[1, 2, 3], NAN]),
    "slicer3.fcsv": ("# columns = label,x,y,z,sel,vis\na,1,2,3,1,1\n", "a", [[-1, -2, 3]]),
    "unversioned.fcsv": ("# CoordinateSystem = LPS\nn,1,2,3,0,0,0,1,1,1,0,a,,\n", "a", [[1, 2, 3]]),
    "markups.json": ('{"markups": [{"type": "Fiducial", "controlPoints": [{"label": "a", "position": [1, 2, 3]}]}]}', "a", [[1, 2, 3]]),
    "ras.mrk.json": (
        '{"markups": [{"type": "Line"}, {"type": "Fiducial", "coordinateSystem": "RAS", "controlPoints": ['
        '{"label": "a", "position": [1, 2, 3]}, {"label": "b", "position": [0, 0, 0], "positionStatus": "missing"}]}]}',
        "ab",
        [[-1, -2, 3], NAN],
    ),
    "picked.pp": (
        '<!DOCTYPE PickedPoints>\n<PickedPoints><DocumentData><User name="u"/></DocumentData>'
        '<point name="a" z="3" y="2" x="1e0"/><point x="0" y="0" z="0" active="0" name="b"/></PickedPoints>',
        "ab",
        [[1, 2, 3], NAN],
    ),
    "dig.tps": ("lm=2\r\n 1,5 2 3\r\nNA NA NA\r\nCURVES=1\r\nPOINTS=1\r\n9 9 9\r\nSCALE=2\r\n", "01", [[3, 4, 6], NAN]),
    "morph.txt": ("[Individuals]\n1\n[landmarks]\n1\n[dimensions]\n3\n[rawpoints]\n'#1\n1\t2\t3\n[wireframe]\n1 1\n", "0", [[1, 2, 3]]),
    "one.ljson": ('{"version": 1, "groups": [{"landmarks": [{"point": [1, 2, 3]}]}]}', "0", [[1, 2, 3]]),
    "image.ljson": ('{"version": 2, "labels": [], "landmarks": {"points": [[10, 20]]}}', "0", [[20, 10]]),
    "image.pts": ("version: 1\nn_points:  1\n{\n\n10 20\n}\n", "0", [[9, 19]]),
    "editor.pts": ("Version 1.0\n2\nS0000 1 2 3\nS0001 9999 9999 9999\n", ["S0000", "S0001"], [[1, 2, 3], NAN]),
    "plain.lm3": ("# 3D landmarks\r\n\r\n1 landmarks:\r\nNose tip\r\n1 2 3\r\n", ["Nose tip"], [[1, 2, 3]]),
    "noted.lm3": ("# 3D landmarks\n* Notes\n2 of them\n\n1 landmarks:\nNose tip\n1 2 3\n", ["Nose tip"], [[1, 2, 3]]),
    "face.bnd": ("17\t\t1\t\t2\t\t3\r\n", "0", [[1, 2, 3]]),
}  # fmt: skip


@pytest.mark.parametrize("scheme", [name for name in SCHEMES if name != "head"])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_gives_back_the_exact_points(tmp_path, suffix, scheme):
    face = example_face(example_points() / 1e7, unit=Unit(None, 1e7, "estimated"))
    face.save(tmp_path / f"a{suffix}", scheme=scheme, include_inferred=True)
    read = read_landmarks(tmp_path / f"a{suffix}", scheme=scheme)
    assert read.names == face.scheme(scheme).names
    np.testing.assert_array_equal(read.points, face.scheme(scheme).points)


@pytest.mark.parametrize("suffix", [suffix for suffix in SUFFIXES if suffix != ".pts"])
def test_unseen_points_are_marked_as_missing(tmp_path, suffix):
    face = example_face()
    face.save(tmp_path / f"a{suffix}")
    read = read_landmarks(tmp_path / f"a{suffix}")
    assert read.visible.tolist() == np.isfinite(read.points[:, 0]).tolist() == list(face.visible.values())


@pytest.mark.parametrize("suffix", [".csv", ".mrk.json", ".fcsv"])
def test_included_points_are_still_told_from_seen_ones(tmp_path, suffix):
    face = example_face()
    face.save(tmp_path / f"a{suffix}", include_inferred=True)
    assert read_landmarks(tmp_path / f"a{suffix}").visible.tolist() == list(face.visible.values())


@pytest.mark.parametrize("include_inferred", [False, True])
def test_a_point_that_a_person_placed_or_moved_is_seen(tmp_path, include_inferred):
    example_face().save(path := tmp_path / "a.mrk.json", include_inferred=include_inferred)
    edit_markups(path, gnathion=[0.01, 0, 0])
    read = read_landmarks(path)
    assert [name for name, seen in zip(read.names, read.visible, strict=True) if not seen] == ["brow_inner_r"]


@pytest.mark.parametrize(("version", "shown", "seen"), [(4.13, 1, False), (4.13, 0, True), (5.8, 1, True)])
def test_an_earlier_releases_estimates_are_such_until_the_file_is_edited(tmp_path, version, shown, seen):
    row = f"1,1,2,3,0,0,0,1,{shown},1,0,a,inferred,,2,0"
    (tmp_path / "a.fcsv").write_text(f"# Markups fiducial file version = {version}\n{row}\n")
    point = {"label": "a", "description": "inferred", "position": [1, 2, 3]} | (
        {"orientation": []} if seen else {}
    )
    (tmp_path / "a.json").write_text(
        json.dumps({"markups": [{"type": "Fiducial", "controlPoints": [point]}]})
    )
    assert [read_landmarks(tmp_path / name).visible[0] for name in ("a.fcsv", "a.json")] == [seen] * 2


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("sides", ["lr", "rl"])
def test_ljson_labels_give_the_ibug_order_whoever_left_they_mean(tmp_path, sample_face, version, sides):
    points, (a, b) = sample_face.scheme("ibug68").points, sides
    parts = {"mouth": (48, 68), f"{b}eye": (42, 48), "chin": (0, 17), f"{a}eye": (36, 42), "nose": (27, 36)}
    parts |= {f"{b}_eyebrow": (22, 27), f"{a}_eyebrow": (17, 22)}
    order = [row for span in parts.values() for row in range(*span)]
    document = {
        "version": version,
        "groups": [{"label": k, "landmarks": [{"point": p} for p in points[slice(*v)].tolist()]} for k, v in parts.items()],
        "labels": [{"label": k, "mask": [order.index(row) for row in range(*v)]} for k, v in parts.items()],
        "landmarks": {"points": points[order].tolist()},
    }  # fmt: skip
    (tmp_path / "a.ljson").write_text(json.dumps(document))
    np.testing.assert_array_equal(read_landmarks(tmp_path / "a.ljson", scheme="ibug68").points, points)


def test_npy_is_a_plain_array(tmp_path):
    face = example_face()
    face.save(tmp_path / "a.npy", scheme="m7")
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), face.scheme("m7").points)
    np.save(tmp_path / "b.npy", np.arange(6).reshape(3, 2).T)
    assert read_landmarks(tmp_path / "b.npy").points.tolist() == [[0, 2, 4], [1, 3, 5]]
    np.save(tmp_path / "c.npy", np.array([[None] * 3]))
    with pytest.raises(InputError, match="holds object of shape"):
        read_landmarks(tmp_path / "c.npy")


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the samples")
def test_real_files_of_slicer_and_menpo():
    data = SHARED / "formats/data"
    placed = read_landmarks(data / "placed_in_slicer.mrk.json")
    assert (
        placed.visible[placed.names.index("gnathion")]
        and not placed.visible[placed.names.index("brow_inner_r")]
    )
    assert read_landmarks(data / "stray_returns.fcsv").names == tuple(map(str, range(1, 56)))
    assert read_landmarks(data / "slicer_markups.json").points[0].tolist() == [-111.987, -312.757, -148.078]
    grouped = read_landmarks(data / "grouped.ljson", scheme="ibug68")
    truth = read_landmarks(SHARED / "real/scans/studio/textured/scan.obj.truth.json")
    for number, name in [(8, "gnathion"), (17, "brow_outer_r"), (36, "exocanthion_r"), (45, "exocanthion_l")]:
        np.testing.assert_allclose(grouped[number], truth[name], atol=1e-3)


def test_pts_needs_leave_to_write_unseen_points(tmp_path):
    with pytest.raises(InputError, match=r"cannot mark points .*\(2 of 33\).*--include-inferred"):
        example_face().save(tmp_path / "a.pts")
    assert not (tmp_path / "a.pts").exists()
    example_face().save(tmp_path / "a.pts", scheme="m7")
    assert len(read_landmarks(tmp_path / "a.pts")) == 7


@pytest.mark.skipif(not SLICER_SCHEMA.exists(), reason="needs Slicer's schema")
@pytest.mark.parametrize("include_inferred", [False, True])
def test_slicer_output_meets_slicers_schema(tmp_path, include_inferred):
    example_face().save(tmp_path / "a.mrk.json", include_inferred=include_inferred)
    document, schema = (json.loads(path.read_text()) for path in (tmp_path / "a.mrk.json", SLICER_SCHEMA))
    jsonschema.validate(document, schema)
    document["markups"][0]["controlPoints"][0]["positionStatus"] = "missing"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


@pytest.mark.parametrize(
    ("header", "system", "scale"),
    [("# made", "LPS", 1), ("# SPACE=RAS", "RAS", 1), ("# Scale: 1 unit = 1000.000000 mm", "LPS", 1000)],
)
def test_slicer_points_land_on_the_mesh_even_when_it_is_out_of_reach(tmp_path, header, system, scale):
    scan = tmp_path / "a.obj"
    scan.write_text(f"{header}\nv 0 0 0\n")
    face = example_face(source=str(scan))
    face.save(tmp_path / "a.json")
    scan = scan.rename(tmp_path / "moved.obj")
    load_face(tmp_path / "a.json").save(tmp_path / "a.mrk.json")
    (markup,) = json.loads((tmp_path / "a.mrk.json").read_text())["markups"]
    assert markup["coordinateSystem"] == system
    np.testing.assert_allclose(markup["controlPoints"][0]["position"], scale * face["glabella"])
    np.testing.assert_allclose(
        read_landmarks(tmp_path / "a.mrk.json", scan=scan)["glabella"], face["glabella"]
    )


@pytest.mark.parametrize(
    ("writer", "suffix", "keywords"),
    [(tps, ".tps", ["SCALE", "ID=", "LM", "'"]), (morphologika, ".txt", ["landmarks", "names", "group s"])],
)
def test_specimen_names_hide_the_words_that_geomorph_searches_for(tmp_path, writer, suffix, keywords):
    name, landmarks = "\n50%41 ".join(keywords), example_face().scheme("m7")
    plain, awkward = (writer.encode(*[Specimen(landmarks, text)] * 2) for text in ("a", name))
    assert [awkward.count(word) for word in keywords] == [plain.count(word) for word in keywords]
    (tmp_path / f"a{suffix}").write_text(awkward)
    assert [specimen.name for specimen in read_specimens(tmp_path / f"a{suffix}")] == [name] * 2


@pytest.mark.parametrize("name", FOREIGN)
def test_files_from_other_tools(tmp_path, name):
    text, names, points = FOREIGN[name]
    (tmp_path / name).write_bytes(text.encode())
    read = read_landmarks(tmp_path / name)
    assert read.names == tuple(names)
    np.testing.assert_array_equal(read.points, points)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.doc", "", r"ends in \.json, \.csv"),
        ("a.csv", "\xff", "UTF-8"),
        ("a.csv", "1,2,3", "headings x, y and z"),
        ("a.csv", "x,y,z", "no points"),
        ("a.csv", "x,y,z,x\n1,2,3,4", "exactly one column"),
        ("a.csv", "x,y,z\n1,5,2,3", "line 2 has 4 cells"),
        ("a.csv", 'x,y,z\n"1,2,3', "quotation marks"),
        ("a.csv", "x;y;z\n1,234;2.5;3", "mix decimal points and commas"),
        ("a.csv", "x,y,z\n1,inf,3", "line 2, 'inf' is not a number"),
        ("a.csv", "x,y,z\n1,2", "only some of x, y and z"),
        ("a.csv", "x,y,z,seen\n1,2,3,maybe", "seen is 'maybe'"),
        ("a.csv", "x,y,z,format_version\n1,2,3,2", "newer face3d"),
        ("a.fcsv", "a,1,2", "3 comma-separated fields"),
        ("a.npy", "\x93NUMPY\1\0\3\0{((", "header"),
        ("a.fcsv", FCSV.format(0) + "a,1,2,3", "4 comma-separated fields"),
        ("a.fcsv", FCSV.format(2) + "n,1,2,3,0,0,0,1,1,1,0,a,,", "not LPS or RAS"),
        ("a.pp", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entities"),
        ("a.mrk.json", FOREIGN["ras.mrk.json"][0].replace("missing", "Set"), "positionStatus is 'Set'"),
        ("a.pp", "<a/>", "root is 'a'"),
        ("a.tps", "", "no points"),
        ("a.tps", "LM3=99999999999\n1 2 3", "announces '99999999999' points and holds 1"),
        ("a.tps", "LM3=2\n1 2 3\n1 2", "three coordinates"),
        ("a.tps", "LM3=1\n1 2 3\nSCALE=0", "SCALE"),
        ("a.tps", "LM3=1\n1 2 3\nLM3=1\n1 2 3", "received 2. Use read_specimens"),
        ("a.txt", "[individuals]\nmany", "not a count"),
        ("a.txt", "[individuals]\n99999999999\n[landmarks]\n1\n[rawpoints]\n1 2 3", "announces 99999999999"),
        ("a.ljson", '{"version": 4}', "not 1, 2 or 3"),
        ("a.pts", "n_points: 1\n{\n1 2 3", "closing brace"),
        ("a.pts", "1\n1 2 3 4", "version and a count"),
        ("a.lm3", "#\n\n1\nNose tip", "pairs of lines"),
        ("a.bnd", "1 2 3", "vertex index"),
    ],
)
def test_bad_files_are_refused_by_name_and_cause(tmp_path, name, text, message):
    (tmp_path / name).write_bytes(text.encode("latin-1"))
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        read_landmarks(tmp_path / name)


def test_bad_requests_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "a.tps"
    with pytest.raises(InputError, match="there is none"):
        read_landmarks(path)
    with pytest.raises(InputError, match="ends in"):
        example_face().save(tmp_path / "a.lm3")
    example_face().save(path)
    with pytest.raises(InputError, match=r"the 7 points of m7.*received 33"):
        read_landmarks(path, scheme="m7")
    with pytest.raises(InputError, match="scan that the landmarks belong to"):
        read_landmarks(path, scan=tmp_path / "a.obj")
    monkeypatch.setattr(sheets, "MAX_TEXT_BYTES", 10)
    with pytest.raises(InputError, match="at most"):
        read_landmarks(path)


def test_9999_marks_a_missing_point_and_unnamed_points_are_numbered(tmp_path):
    (tmp_path / "a.tps").write_text("LM3=2\n9999 9999 9999\n9999 2 3\n")
    (tmp_path / "a.csv").write_text("name,x,y,z\n,9999,9999,9999\n,9999,2,3\n")
    for marks in map(read_landmarks, (tmp_path / "a.tps", tmp_path / "a.csv")):
        assert marks.names == ("0", "1") and marks.visible.tolist() == [False, True]


def test_slicer_points_of_a_zipped_volume_are_in_its_world(tmp_path):
    Face(replace(example_face().result, source="t1.zip", coordinates="RAS")).save(tmp_path / "a.mrk.json")
    assert json.loads((tmp_path / "a.mrk.json").read_text())["markups"][0]["coordinateSystem"] == "RAS"


@pytest.mark.parametrize("extra", ["Total,5,7,9,2", "mean:,2.5,3.5,4.5,", ",(mm),(mm),(mm),", ",-,-,-,-"])
def test_a_row_of_units_or_sums_is_no_point_but_a_missing_point_is(tmp_path, extra):
    (tmp_path / "a.csv").write_text(f"name,x,y,z,seen\na,1,2,3,1\n{extra}\nb,4,5,6,1\nc,-,-,-,0")
    marks = read_landmarks(tmp_path / "a.csv")
    assert marks.names == ("a", "b", "c")
    assert marks.points[:2].tolist() == [[1, 2, 3], [4, 5, 6]]

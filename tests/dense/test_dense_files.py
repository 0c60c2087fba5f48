import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import trimesh

import face3d
from face3d import InputError
from face3d.io.scans import read_scan, write_ply
from face3d.study.visits import in_visit_order


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def test_a_saved_registration_comes_back_whole(head, tmp_path):
    saved = head.registration
    for suffix in (".npz", ".ply", ".csv"):
        saved.save(tmp_path / f"a{suffix}")
    loaded, mesh = face3d.load_registration(tmp_path / "a.npz"), read_scan(tmp_path / "a.ply")
    assert np.array_equal(loaded.vertices, saved.vertices) and np.array_equal(loaded.covered, saved.covered)
    assert loaded.landmarks.points == pytest.approx(saved.landmarks.points, abs=1e-3)
    assert mesh.vertices == pytest.approx(saved.vertices, abs=1e-4)
    assert np.array_equal(mesh.triangles, saved.triangles)
    assert np.array_equal(mesh.colors[:, 0] > 128, saved.covered)
    assert [row["covered"] == "1" for row in rows(tmp_path / "a.csv")] == saved.covered.tolist()


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"version": 3}, "a newer face3d"),
        ({"triangles": np.zeros((4, 3), int)}, "another template"),
        ({"vertices": np.full((6116, 3), np.nan)}, "not finite"),
        ({"face": np.frombuffer(b"{}", np.uint8)}, "cannot be read"),
        ({"covered": np.array([{}])}, "cannot be read"),
        ({"extra": np.zeros(40 * 2**20, np.uint8)}, "more than 32 MB"),
    ],
)
def test_an_altered_file_is_refused(head, tmp_path, changed, message):
    head.registration.save(tmp_path / "a.npz")
    np.savez(tmp_path / "b.npz", **dict(np.load(tmp_path / "a.npz")) | changed)
    with pytest.raises(InputError, match=message):
        face3d.load_registration(tmp_path / "b.npz")


def test_other_files_are_neither_read_nor_replaced(head, tmp_path):
    (tmp_path / "mine.npz").write_text("mine")
    np.savez(tmp_path / "other.npz", a=1)
    for name, message in (
        ("mine.npz", "cannot be read"),
        ("other.npz", "lacks"),
        ("none.npz", "no such file"),
    ):
        with pytest.raises(InputError, match=message):
            face3d.load_registration(tmp_path / name)
    with pytest.raises(InputError, match="not overwritten"):
        head.registration.save(tmp_path / "mine.npz")
    with pytest.raises(InputError, match=r"ends in \.glb, \.npz, \.obj, \.ply or \.csv"):
        head.registration.save(tmp_path / "a.stl")
    with pytest.raises(InputError, match="positive distance"):
        face3d.asymmetry(head.registration).save(tmp_path / "a.ply", range_mm=0)


def test_a_study_is_registered_and_compared(command, head):
    for visit, scan in (("before", head.scan), ("after", head.swollen(3))):
        Path("scans", visit).mkdir(parents=True)
        write_ply(f"scans/{visit}/a.ply", scan)
    Path("scans/broken.ply").write_text("ply")
    status, output, errors = command("register", "scans", "--points", "--face", 0)
    assert (
        status == 1
        and "Registered 2 of 3" in output
        and "failed: scans/broken.ply" in errors.replace("\\", "/")
    )
    assert face3d.read_landmarks("registered/before/a.points.csv")["gonion_l"] == pytest.approx(
        head.registration["gonion_l"], abs=0.3
    )
    assert len(read_scan("registered/after/a.cleaned.ply").vertices) < len(head.scan.vertices)

    assert command("compare", "change", "registered/before", "registered/after")[::2] == (0, "")
    assert Path("comparison/before_a-to-after_a.change.pdf").read_bytes().startswith(b"%PDF")
    distances = [float(row["distance_mm"] or 0) for row in rows("comparison/before_a-to-after_a.change.csv")]
    assert max(distances) == pytest.approx(3, abs=0.3)
    red, _, blue = read_scan("comparison/before_a-to-after_a.change.ply").colors[np.argmax(distances)]
    assert red > 150 > blue

    assert command("compare", "asymmetry", "registered")[0] == 0
    scores = {row["scan"]: float(row["score_mm"]) for row in rows("comparison/asymmetry.csv")}
    assert scores["before/a"] == pytest.approx(face3d.asymmetry(head.registration).score_mm, abs=0.05)
    assert command("compare", "cohort", "registered", "scans/after")[0] == 0
    assert len(rows("comparison/scores.csv")) == 2 and len(rows("comparison/mean.csv")) == len(head.truth)

    assert "expected one face, but found 2" in command("compare", "change", "registered", "registered")[2]
    assert "no effect" in command("compare", "cohort", "registered", "--no-texture")[2]
    assert "it is a file" in command("register", "scans", "-o", "scans/broken.ply")[2]


def test_a_saved_results_corrections_reach_the_registration(command, head):
    write_ply("a.ply", head.scan)
    x, y, z = head.registration.face["cheilion_l"] + (3, 0, -1)
    Path("edit.pp").write_text(
        f'<PickedPoints><point name="cheilion_l" x="{x}" y="{y}" z="{z}"/></PickedPoints>'
    )
    assert command("landmark", "a.ply", "--face", 0, "--corrections", "edit.pp")[0] == 0
    assert command("register", "landmarks", "--no-cleaned")[0] == 0
    assert face3d.load_registration("registered/a.registration.npz")["cheilion_l"] == pytest.approx(
        [x, y, z], abs=1e-3
    )
    assert not Path("registered/a.cleaned.ply").exists()

    face = face3d.load_face("landmarks/a.json")
    face3d.Face(replace(face.result, rejected=True)).save("rejected.json")
    assert "were rejected" in command("register", "rejected.json")[2]

    Path("later").mkdir()
    write_ply("later/a.ply", head.scan)
    status, _, errors = command("register", "later/a.ply")
    assert status == 1 and "was not overwritten: it is from a.ply" in errors


def test_comparisons_say_when_they_cannot_be_trusted(command, head, template):
    guessed = replace(head.registration.face.unit, name=None, basis="estimated")
    head.shaped(head.truth, unit=guessed).save("a.registration.npz")
    noise = np.random.default_rng(0).normal(0, 1, head.truth.shape)
    head.shaped(head.truth + noise).save("b.registration.npz")
    assert "needs --unit" in command("compare", "asymmetry", "a.registration.npz")[1]
    pair = ("compare", "change", "a.registration.npz", "b.registration.npz")
    assert "only estimated" in command(*pair)[2]
    status, _, errors = command(*pair, "--unit", "mm")
    assert status == 1 and "forehead to agree within 0.5 mm" in errors


def test_one_persons_change_does_not_replace_anothers(command, head):
    for name in ("a/pre", "a/post", "b/pre", "b/post"):
        head.registration.save(f"{name}.registration.npz")
    a, b = ([f"{who}/pre.registration.npz", f"{who}/post.registration.npz", "--figure=none"] for who in "ab")
    assert command("compare", "change", *a)[0] == command("compare", "change", *a)[0] == 0
    status, _, errors = command("compare", "change", *b)
    assert status == 1 and "not overwritten: they are from ../a/pre" in errors
    assert float(rows("comparison/pre-to-post.summary.csv")[0]["volume_ml"]) == pytest.approx(0, abs=0.01)


def test_another_reader_finds_the_same_mesh_in_an_obj(head, tmp_path):
    head.registration.save(tmp_path / "a.obj")
    mesh = trimesh.load_mesh(tmp_path / "a.obj", process=False)
    assert mesh.vertices == pytest.approx(head.registration.vertices, abs=1e-9)
    assert np.array_equal(mesh.faces, head.registration.triangles)


def test_a_folder_that_cannot_be_made_is_named_once(command):
    for name in ("a.ply", "b.ply"):
        Path(name).write_text("ply")
    status, _, errors = command("register", "a.ply", "b.ply", "-o", "a.ply/out")
    assert status == 1 and errors.count("\n") == 1 and str(Path("a.ply/out")) in errors


def test_the_manifest_pairs_each_subjects_visits_in_order(command, head):
    visits = {
        "a": ("p", "T10", 6),
        "b": ("p", "T0", 0),
        "c": ("p", "T2", 2),
        "d": ("q", "1", 0),
        "e": ("q", "1", 1),
    }
    for name, (_, _, mm) in visits.items():
        moved = head.average(lambda points, mm=mm: np.outer(points[:, 1] < -30, (0, 0, mm)))
        face = face3d.Face(replace(moved.face.result, source=f"{name}.ply"))
        replace(moved, face=face).save(f"registered/{name}.registration.npz")
    lines = [f"{name}.ply,{subject},{visit},=x" for name, (subject, visit, _) in visits.items()]
    Path("people.csv").write_text("\n".join(["file,subject,visit,group", *lines]))
    study = ("compare", "change", "registered", "--manifest", "people.csv", "-j", 1)

    def chins():
        found = [row for row in rows("comparison/change.csv") if row["region"] == "chin"]
        assert {(row["subject"], row["group"]) for row in found} == {("p", "'=x")}
        return [(row["since_visit"], row["visit"], round(float(row["forward_mm"]))) for row in found]

    status, _, errors = command(*study)
    assert status == 1 and "2 have the visit '1'" in errors
    assert chins() == [("T0", "T2", 2), ("T0", "T10", 6)]
    command(*study, "--consecutive", "--stable", "forehead,nose")
    assert chins() == [("T0", "T2", 2), ("T2", "T10", 4)]
    moved = {row["landmark"]: float(row["forward_mm"]) for row in rows("comparison/movements.csv")}
    assert moved["pogonion"] == pytest.approx(4, abs=0.05)
    assert "--manifest with the columns" in command("compare", "change", "registered")[2]


@pytest.mark.parametrize(
    "visits",
    [
        ("2024-12-01", "2025-01-15", "2025-02-02"),
        ("-1", "0.5", "3"),
        ("Pre-op", "week 2", "week 12"),
    ],
)
def test_visits_sort_by_their_meaning(visits):
    cases = [face3d.Case(Path(f"{n}.ply"), labels={"visit": visit}) for n, visit in enumerate(visits)]
    assert in_visit_order(cases[::-1]) == cases


def test_visits_that_cannot_be_sorted_keep_the_manifests_order():
    for visits in (("6 months", "1 year"), ("28/12/2024", "03/01/2025")):
        cases = [face3d.Case(Path("a.ply"), labels={"visit": visit}) for visit in visits]
        assert in_visit_order(cases) == cases


def test_two_scans_without_the_word_change_lead_to_it(command):
    for name in ("a.ply", "b.ply"):
        Path(name).write_text("ply")
    status, _, errors = command("compare", "a.ply", "b.ply")
    assert status == 1 and "use face3d compare change" in errors

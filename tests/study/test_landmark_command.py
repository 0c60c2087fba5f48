import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from results.examples import edit_markups

from face3d import load_face, read_landmarks

from .standin import read_table, write_scan

pytestmark = pytest.mark.usefixtures("lab")


def test_one_scan_is_printed_and_saved(command):
    status, output, errors = command(write_scan("a.xyz", scale=1e-3), "-f", "slicer", "-f", "pp")
    lines = {line.split()[0]: line.split()[1:] for line in output.splitlines()}
    assert (status, errors) == (0, "")
    assert list(map(float, lines["nasion"][:3])) == pytest.approx(
        load_face("landmarks/a.json")["nasion"], abs=1e-5
    )
    assert (lines["nasion"][-1], lines["gnathion"][-1]) == ("seen", "inferred")
    assert "Unit: m, recognised" in output
    assert sorted(path.name for path in Path("landmarks").glob("[!.]*")) == ["a.json", "a.mrk.json", "a.pp"]


def test_options_reach_the_files(command):
    options = ["--unit", "cm", "--scheme", "ibug68", "--format", "pts"]
    assert "--include-inferred" in command(write_scan("a.xyz"), *options)[2]
    status, output, _ = command("a.xyz", *options, "--include-inferred", "-o", "out")
    assert status == 0 and "Unit: cm, as given" in output
    assert len(read_landmarks("out/a.pts")) == 68


def test_one_file_of_corrections(command):
    Path("edit.pp").write_text('<PickedPoints><point name="nasion" active="0"/></PickedPoints>')
    assert command(write_scan("a.xyz"), "--corrections", "edit.pp")[0] == 0
    assert not load_face("landmarks/a.json").visible["nasion"]


def test_one_scan_of_a_study_keeps_its_options_and_updates_the_tables(command):
    write_scan("scans/a.xyz"), write_scan("scans/b.xyz")
    Path("people.csv").write_text("file,subject,unit\na,s01,cm\nb,s02,cm\n")
    command("scans", "-f", "slicer", "-f", "csv", "--no-texture", "--manifest", "people.csv", "-j", 1)
    edit_markups(Path("landmarks/a.mrk.json"), glabella=[1, 0, 0])
    for options in [("--corrections", "landmarks/a.mrk.json"), ("--texture",)]:
        nasion = load_face("landmarks/a.json")["nasion"] - 0.5 * ("--texture" in options)
        status, output, _ = command("scans/a.xyz", *options)
        face, (a, b) = load_face("landmarks/a.json"), sorted(read_table(), key=lambda row: row["scan"])
        assert status == 0 and "study.tps" in output and face["nasion"] == pytest.approx(nasion)
        assert (a["points_corrected"], a["subject"], a["unit"], b["subject"]) == ("1", "s01", "cm", "s02")
        for name in ["glabella", "nasion"]:
            assert float(a[f"{name}_x_mm"]) == pytest.approx(10 * face[name][0], abs=1e-3)
            assert read_landmarks("landmarks/a.csv")[name] == pytest.approx(face[name])
    assert command(write_scan("c.xyz", seed=1))[0] == 0 and len(read_table()) == 3


@pytest.mark.parametrize("path", ["take", "take/depth/0.png", "take.mkv"])
def test_a_recording_is_sent_to_track(command, path):
    Path("take/depth").mkdir(parents=True)
    Path("take/depth/0.png").touch(), Path("take.mkv").touch()
    assert "face3d track" in command(path)[2]


def test_a_study_names_textures_out_of_reach_and_formats_that_it_cannot_read(command):
    vertices = "".join(f"v {line}\n" for line in write_scan("scans/a.xyz").read_text().splitlines())
    Path("scans/b.obj").write_text(f"mtllib b.mtl\n{vertices}vt 0 0\nusemtl skin\nf 1/1 2/1 3/1\n")
    Path("scans/b.mtl").write_text("newmtl skin\nmap_Kd ../textures/b.png\n")
    Path("scans/b.fbx").write_text("x"), Path("scans/c.U3D").write_text("x"), Path("scans/d.scn3").touch()
    status, output, errors = command("scans", "-j", 1, "--include-inferred")
    texture, unknown, unread = errors.splitlines()
    assert "d.scn3" in unknown and "passed over" in unknown and "b.fbx" not in unknown
    assert status == 1 and "2 ok, 0 doubtful, 1 failed" in output
    assert "b.obj: The texture" in texture and "Move it beside the scan" in texture
    assert "c.U3D" in unread and "Export it as OBJ" in unread


def test_several_faces_are_listed_and_chosen(command):
    status, output, errors = command(write_scan("two.xyz"))
    assert status == 1 and "2 faces. Choose one with --face" in errors
    assert [line.split()[0] for line in output.splitlines()] == ["--face", "0", "1"]
    assert command("two.xyz", "--face", 1)[0] == 0
    assert load_face("landmarks/two.json").points.min() > 200


@pytest.mark.parametrize("arguments", [["missing\n\x1b[2J.obj"], ["vase.xyz"], ["a.xyz", "-o", "a.xyz/out"]])
def test_an_error_is_one_plain_line(command, arguments):
    write_scan("vase.xyz"), write_scan("a.xyz")
    status, output, errors = command(*arguments)
    assert (status, output) == (1, "")
    assert errors.startswith("face3d: ") and errors[:-1].isprintable()


def test_a_study_ends_by_naming_each_failed_file_in_full(command):
    failed = write_scan(f"scans/{'long ' * 30}folder/vase.xyz")
    write_scan("scans/a.xyz")
    status, output, errors = command("scans", "-j", 2, "--include-inferred")
    assert status == 1 and "1 ok, 0 doubtful, 1 failed" in output
    assert errors == f"face3d: failed: {failed.absolute()}: no face was found.\n"
    failed.unlink()
    assert command("scans", "-j", 2)[0] == 0


def test_a_terminal_gets_a_progress_bar(command, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    assert "/2" in command(write_scan("a.xyz"), write_scan("b.xyz"), "-j", 2)[2]


def test_help_imports_nothing_heavy():
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "face3d", "landmark", "--help"],
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0 and "scheduler" in ran.stdout
    assert "typer" in ran.stderr and "numpy" not in ran.stderr


def test_one_scan_imports_nothing_that_only_studies_and_pictures_need():
    script = "import sys, face3d.study.batch, face3d.cli.face_table; print(*sys.modules)"
    modules = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout
    assert "face3d.face" in modules.split()
    assert not {"joblib", "matplotlib", "trimesh", "rich", "face3d.pictures"} & set(modules.split())


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_killed_run_leaves_no_worker_and_resumes_to_the_same_tables(command):
    for seed, name in enumerate([*"abcdefg", "held", *"ijklmnop"]):
        write_scan(f"scans/{name}.xyz", seed)
    Path("scans/.hold").touch()
    script = "from study.standin import installed; from face3d.cli import main; installed().start(); main()"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    with subprocess.Popen(
        [sys.executable, "-c", script, "landmark", "scans", "-j", "1"], env=environment
    ) as run:
        try:
            wait_until(Path("landmarks/g.json").exists)
            workers = psutil.Process(run.pid).children()
        finally:
            run.kill()
    assert workers
    wait_until(lambda: all(map(is_gone, workers)))
    Path("scans/.hold").unlink()
    assert "16 ok, 0 doubtful, 0 failed. 7 already up to date" in command("scans", "-j", 2)[1]
    command("scans", "-o", "unbroken", "-j", 2)
    for name in ["study.csv", "study.tps"]:
        assert Path("landmarks", name).read_bytes() == Path("unbroken", name).read_bytes()


def test_a_path_that_the_shell_split_is_named_whole(lab, command):
    write_scan("Zoé B/pré op.xyz")
    status, _, errors = command("Zoé", "B/pré", "op.xyz")
    assert status == 1 and 'op.xyz" in quotes' in errors and not Path("landmarks").exists()

"""Everything in examples/ runs as from the repository's root, and gives what it promises."""

import csv
import json
import re
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

import face3d

from .pages import ROOT

EXAMPLES = ROOT / "examples"


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_root(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "sample_scans", tmp_path / "sample_scans")
    monkeypatch.chdir(tmp_path)


def check_before_and_after(said):
    forward_mm = {name: float(mm) for name, mm in re.findall(r"(\w+): (\S+) mm forward", said)}
    assert forward_mm["chin"] == pytest.approx(5, abs=0.6)
    assert forward_mm["forehead"] == pytest.approx(0, abs=0.3)
    assert "face_width: z = " in said
    assert Path("before-and-after/change.pdf").read_bytes().startswith(b"%PDF")
    record = Path("before-and-after/record.html").read_text("utf-8")
    assert "Change since the last visit" in record and "Not shown" not in record


def check_study_to_r(said):
    """R is not run, so check what its script counts on."""
    folder = Path("study-for-r")
    script = (folder / "analysis.R").read_text()
    assert script.split("\n\n", 1)[1] in (ROOT / "docs/studies.md").read_text("utf-8")
    assert all((folder / name).is_file() for name in re.findall(r'"(study\.[\w.]+)"', script))
    with (folder / "study.csv").open(encoding="utf-8-sig") as file:
        groups = {row["result"]: row["group"] for row in csv.DictReader(file) if row["status"] == "ok"}
    tps = (folder / "study.tps").read_text()
    ids = re.findall(r"(?m)^ID=(.*)", tps)
    assert [groups[f"{name}.json"] for name in ids] == ["control", "control", "cleft"]
    counts = np.array(re.findall(r"(?m)^(?:LM3|POINTS)=(\d+)", tps), int).reshape(len(ids), -1)
    assert (counts == counts[0]).all()
    sliders = np.loadtxt(folder / "study.sliders.csv", int, delimiter=",", skiprows=1)
    assert len(sliders) > 50 and sliders[:, 1].min() > counts[0, 0] and sliders.max() == counts[0].sum()


def check_mri_fiducials(said):
    nasion, left, right = np.array(re.findall(r": (\S+) (\S+) (\S+), seen", said), float)
    across, forward, up = right - left, *(nasion - (left + right) / 2)[1:]
    assert across == pytest.approx([145, 0, 0], abs=15)
    assert 70 < forward < 110 and 10 < up < 50
    assert 520 < float(re.search(r"head_circumference: (\d+)", said)[1]) < 600


def check_avatar_from_recording(said):
    """Play the take on the GLB as a glTF player would, and find the true points on it."""
    content = Path("avatar/face.glb").read_bytes()
    end = 20 + int.from_bytes(content[12:16], "little")
    tree, take = json.loads(content[20:end]), json.loads(Path("avatar/take.json").read_text())
    (mesh,) = tree["meshes"]
    assert take["targets"] == mesh["extras"]["targetNames"]
    assert max(mesh["extras"]["expression"].values()) < 0.6

    def positions(attributes):
        accessor = tree["accessors"][attributes["POSITION"]]
        start = end + 8 + tree["bufferViews"][accessor["bufferView"]]["byteOffset"]
        return np.frombuffer(content, "<f4", 3 * accessor["count"], start).reshape(-1, 3)

    (primitive,) = mesh["primitives"]
    rest, targets = positions(primitive["attributes"]), [positions(one) for one in primitive["targets"]]
    truths = json.loads(Path("sample_scans/recording/truth.json").read_text())["frames"]
    # The sensor fills in the mouth's corners. The smile moves them by about 17 mm.
    bounds_mm = {"pronasale": 4, "exocanthion_r": 4, "exocanthion_l": 4, "cheilion_r": 9, "cheilion_l": 9}
    for key, truth in zip(take["frames"], truths, strict=True):
        shape = rest + np.tensordot(key["weights"], targets, 1)
        posed = Rotation.from_quat(key["rotation"]).apply(shape) + key["translation"]
        for name, most_mm in bounds_mm.items():
            assert np.linalg.norm(posed * (1e3, -1e3, -1e3) - truth[name], axis=1).min() < most_mm


CHECKS = {
    "avatar_from_recording": check_avatar_from_recording,
    "before_and_after": check_before_and_after,
    "mri_fiducials": check_mri_fiducials,
    "study_to_r": check_study_to_r,
}
NEEDS = {"avatar_from_recording": "open3d", "mri_fiducials": "nibabel"}


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_a_script_gives_its_outputs(name, monkeypatch, capsys):
    if name in NEEDS:
        pytest.importorskip(NEEDS[name])
    files = set(Path().rglob("*"))
    run_script(name, monkeypatch)
    said, written = capsys.readouterr().out, set(Path().rglob("*")) - files
    assert said or written
    assert not [path for path in written if "sample_scans" in path.parts]
    if name in CHECKS:
        CHECKS[name](said)


def run_script(name, monkeypatch, *arguments):
    script = str(EXAMPLES / f"{name}.py")
    monkeypatch.setattr("sys.argv", [script, *arguments])
    runpy.run_path(script, run_name="__main__")


@pytest.mark.parametrize("name", ["before_and_after", "study_to_r"])
def test_half_of_the_arguments_give_the_usage_and_write_nothing(name, monkeypatch):
    with pytest.raises(SystemExit, match=f"python examples/{name}.py"):
        run_script(name, monkeypatch, "sample_scans")
    assert [path.name for path in Path().iterdir()] == ["sample_scans"]


def test_fiducials_are_refused_for_a_volume_that_is_not_conformed(monkeypatch):
    nibabel = pytest.importorskip("nibabel")
    nibabel.MGHImage(np.zeros((8, 8, 8), np.uint8), np.eye(4)).to_filename("rawavg.mgz")
    with pytest.raises(SystemExit, match="not conformed"):
        run_script("mri_fiducials", monkeypatch, "rawavg.mgz")


def test_the_notebook_runs_in_its_own_folder_and_stores_no_outputs(monkeypatch):
    Path("examples").mkdir()
    monkeypatch.chdir("examples")
    cells, variables = json.loads((EXAMPLES / "tour.ipynb").read_text("utf-8"))["cells"], {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        assert not cell["outputs"] and cell["execution_count"] is None
        exec("".join(cell["source"]), variables)
    saved = face3d.read_landmarks("adult.mrk.json")
    assert saved["pronasale"] == pytest.approx(variables["face"]["pronasale"], abs=0.01)
    with Image.open("asymmetry.png") as picture:
        assert np.asarray(picture).std() > 10

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from analysis.made_up import run, write_points

import face3d
from face3d.evaluation import compare, error_table
from face3d.io.scans import write_ply
from face3d.methods import closest_point
from face3d.models import SHIPPED
from face3d.training.factors import BASE, variants
from face3d.training.occlusion import occluded, occlusion_of
from face3d.training.simulate import Traits
from face3d.training.simulator.scenes import Props, bare

SAMPLES = Path(__file__).parents[2] / "sample_scans"
NOSE = {"pronasale": [1, 2]}


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(error_table, "png_of", lambda figure: b"")  # Drawing is tested with the statistics.


@pytest.fixture(scope="module")
def factors(tmp_path_factory):
    folder = tmp_path_factory.mktemp("factors")
    made = run("simulate", "--factors", "-n", 1, "-o", folder)
    assert "Wrote 19 scans" in made.stdout and "need --data" in made.stderr
    return folder


def copied(factors, *changes):
    Path("set").mkdir()
    for change in changes:
        for file in factors.glob(f"person_000_{change}.*"):
            shutil.copy(file, "set")


def truth_of(factors, change):
    return json.loads((factors / f"person_000_{change}.truth.json").read_text())


def test_each_simulated_scan_departs_from_the_base_in_one_factor(factors):
    for file in factors.glob("*.truth.json"):
        truth = json.loads(file.read_text())
        changed = [name for name, level in BASE.items() if truth["conditions"][name] != level]
        assert changed == [truth["varied"]] * ("base" not in file.name)
    base, turned = (truth_of(factors, change)["landmarks"] for change in ("base", "yaw_90"))
    for name, (x, y, z) in base.items():  # The same person, with the nose to the scanner's right.
        assert turned[name] == pytest.approx([z, y, -x], abs=0.02)
    assert truth_of(factors, "noise_2")["landmarks"] == truth_of(factors, "lighting_dim")["landmarks"] == base


def test_noise_and_lighting_have_their_stated_strength(simulator):
    made = {
        (v.varied, v.conditions.get(v.varied)): v.scan
        for v in variants(simulator.model, Props(), Traits(), 0)
    }
    base = made[None, None]
    assert np.std(made["noise", 2].vertices[:, 2] - base.vertices[:, 2]) == pytest.approx(2, rel=0.03)
    assert made["lighting", "dim"].colors.mean() < 0.25 * base.colors.mean()


def test_occluders_are_put_before_the_face_and_named(simulator, plain_adult):
    def plate(top, bottom, z):
        corners = [(x, y, z) for x in (-40.0, 40.0) for y in (top, bottom)]
        return [(np.array(corners), np.array([[0, 1, 2], [1, 2, 3]]))]

    props = Props(hair=plate(99, 80, 9) + plate(99, 20, 9), glasses=plate(45, 25, 9), hands=plate(60, -60, 0))
    model, rng = simulator.model, simulator.rng
    scenes = [occluded(model, props, plain_adult, by, rng) for by in ("hair", "hair", "glasses", "hand")]
    found = [occlusion_of(scene, plain_adult) for scene in (*scenes, bare(model, plain_adult))]
    assert found == ["hair", "hair", "glasses", "object", "none"]


def test_ordinary_simulations_record_their_conditions():
    run("simulate", "-o", "scans", "-n", 1, "--yaw", 20, "--expression", "kiss", "--age", "child")
    conditions = json.loads(Path("scans/scan_0000.truth.json").read_text())["conditions"]
    assert conditions == BASE | {"yaw": 20, "expression": "kiss", "noise": "scanner"}
    with pytest.raises(face3d.InputError, match="which sets these itself"):
        run("simulate", "--factors", "--yaw", 0)


def test_a_set_is_compared_and_broken_down_despite_a_bad_scan(factors):
    copied(factors, "base", "yaw_60", "noise_1")
    Path("set/person_000_noise_1.ply").write_text("ply\nbroken")
    ran = run("compare", "set", "--method", "default,closest_point")
    assert ran.exit_code == 1 and "failed: set/person_000_noise_1.ply" in ran.stderr
    rows = csv.DictReader(Path("comparison/conditions.csv").read_text().splitlines())
    rates = {(row["method"], row["level"]): float(row["detection_rate"]) for row in rows}
    assert (rates["closest_point", "0"], rates["closest_point", "60"]) == (1, 0)
    assert rates["default", "60"] > 0.9

    ran = run("compare", "methods", "set/person_000_base.ply", "--method", "default")
    assert ran.exit_code == 0 and not Path("comparison/conditions.csv").exists()


@pytest.mark.parametrize("method", ["default", "closest_point", "segundo"])
@pytest.mark.parametrize("left_out", ["nothing", "exocanthion"])
def test_evaluate_and_compare_give_a_scan_the_same_bias_and_normalised_error(method, left_out):
    truth = json.loads((SAMPLES / "adult.truth.json").read_text())["landmarks"]
    reference = write_points(Path("adult.csv"), {n: p for n, p in truth.items() if left_out not in n})
    compared = face3d.compare_methods(SAMPLES / "adult.ply", method, reference=reference).score(method).own
    evaluated = face3d.evaluate(SAMPLES / "adult.ply", reference, method=method).overall
    assert np.isfinite(compared.bias_mm).all() and compared.mean_share > 0
    assert np.hstack(compared) == pytest.approx(np.hstack(evaluated), nan_ok=True)


def test_both_give_the_bias_along_the_heads_axes_however_the_scan_lies(sample_face):
    up = sample_face.pose[:3, 1]
    assert abs(up[1]) < 0.9  # The scan's own y is another direction.
    reference = write_points(Path("adult.csv"), {name: sample_face[name] - 2 * up for name in sample_face})
    compared = face3d.compare_methods(SAMPLES / "adult.ply", "default", reference=reference)
    for summary in (compared.score("default").own, face3d.evaluate(SAMPLES / "adult.ply", reference).overall):
        assert summary.bias_mm == pytest.approx([0, 2, 0], abs=0.1)


def test_a_labs_files_serve_and_a_truth_file_comes_first(sample_scan, sample_face, monkeypatch):
    monkeypatch.setattr(closest_point, "NEEDS_COLOR", True)
    for name in "ab":
        write_ply(Path(f"{name}.ply"), face3d.Scan(sample_scan.vertices, sample_scan.triangles))
        write_points(Path(f"{name}.csv"), {"prn": sample_face["pronasale"], "mole": (0, 0, 0)})
    shutil.copy(SAMPLES / "adult.truth.json", "b.ply.truth.json")
    Path("study.txt").write_text("file,Site\na.ply,north\nb.ply,south\n")
    whole = face3d.compare_methods(".", "closest_point", manifest="study.txt", by="site")
    assert {site: part.score("default").landmarks for site, part in whole.groups("Site").items()} == {
        "north": 1,
        "south": 33,
    }
    assert whole.remarks() == ["Not run on the 2 of 2 cases without colour: closest_point."]
    assert "left out: mole" in whole.warnings[0]
    assert [case.interocular_from for case in whole.cases] == ["result", "reference"]


def test_the_scheme_head_scores_the_points_beyond_the_face(sample_scan):
    head = face3d.landmark(sample_scan, scheme="head")
    reference = write_points(Path("adult.csv"), {name: head[name] for name in ("zygion_r", "rhinion")})
    with pytest.raises(face3d.InputError, match=r"there is none\. Use --scheme head"):
        face3d.compare_methods(SAMPLES / "adult.ply", "default", reference=reference)
    whole = face3d.compare_methods(SAMPLES / "adult.ply", "closest_point", reference=reference, scheme="head")
    assert whole.names == ["rhinion", "zygion_r"] and whole.score("default").own.mean_mm < 0.01
    assert whole.remarks() == ["The set labels none of the points of: closest_point."]


def test_one_methods_error_is_its_own_miss_and_detection_counts_in_its_time(monkeypatch):
    clock = iter(range(100))
    monkeypatch.setattr(compare, "_timed", lambda work: (work(), 10 ** next(clock)))
    monkeypatch.setattr(compare, "_warm", {("default", None), ("closest_point", None)})
    monkeypatch.setattr(closest_point, "locate", lambda view, model: np.linalg.inv(np.zeros((2, 2))))
    whole = face3d.compare_methods(SAMPLES / "adult.ply", ["closest_point"])
    assert [(score.misses, score.seconds) for score in whole.scores.values()] == [(0, 11), (1, 1100)]
    assert "unexpected LinAlgError" in whole.remarks()[0]


def test_a_recording_is_scored_in_space_or_in_pixels_up_to_a_broken_frame():
    folder = Path(shutil.copytree(SAMPLES / "recording", "sets/one"))
    (folder / "depth/000015.png").write_bytes(b"")
    in_space = face3d.compare_methods("sets", "default", every=9)
    assert [case.scan.stem for case in in_space.cases] == ["000000", "000009"]
    assert "000018.png: The stream broke off after 15 frames" in in_space.failures[0]
    assert in_space.score("default").own.mean_mm < 4

    with face3d.open_stream(folder) as stream:
        camera = next(stream).camera
    truth = json.loads((folder / "truth.json").read_text())["frames"][9]
    pixels = {name: camera.project(np.array(point)).tolist() for name, point in truth.items()}
    (folder / "truth.json").write_text(json.dumps({"pixels": {"000009": pixels}}))
    across = face3d.compare_methods(folder, "default").cases[0].runs["default"].errors
    for name in ("pronasale", "cheilion_l"):
        in_3d = in_space.cases[1].runs["default"].errors[name]
        assert across[name].offset[:2] == pytest.approx(in_3d.offset[:2], abs=0.02)


@pytest.mark.parametrize(
    ("truth", "message"),
    [
        (None, "its labels in truth.json"),
        ({}, 'under "frames" or "pixels"'),
        ({"version": 2}, "format version 1, received 2"),
        ({"frames": []}, "each of the 1 depth images, received 0"),
        ({"frames": [NOSE]}, "3 numbers or null for pronasale"),
        ({"pixels": {"7": NOSE}}, "a depth image named 7"),
        ({"pixels": {"0": {"mole": [1, 2]}}}, "names such as pronasale, received mole"),
        ({"pixels": {"0": NOSE}}, "expected camera.json"),
    ],
)
def test_unusable_recordings_are_refused(truth, message):
    Path("depth").mkdir()
    Path("depth/0.png").touch()
    if truth is not None:
        Path("truth.json").write_text(json.dumps(truth))
    with pytest.raises(face3d.InputError, match=message):
        face3d.compare_methods(".", "default")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"methods": "default,stasm"}, "a method among default, closest_point"),
        ({"paths": ["asymetry", SAMPLES]}, "asymetry: expected labelled scans"),
        ({"by": "site"}, "a column of the manifest"),
        ({"every": 0}, "at least 1"),
        ({"scheme": "lab.json"}, "fitted to the default alone"),
        ({"model": "."}, "with a model of default, but it has none"),
        ({"paths": SAMPLES / "recording", "reference": "."}, "A recording's labels are its truth.json"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(face3d.InputError, match=message):
        face3d.compare_methods(**{"paths": SAMPLES / "adult.ply", "methods": "default"} | options)


def test_all_methods_enter_and_a_folder_supplies_those_that_it_has(tmp_path):
    Path("methods").mkdir()
    for name in ("detector", *face3d.METHODS[1:]):
        shutil.copy(SHIPPED / "methods/closest_point.npz", f"methods/{name}.npz")
    models, notes = compare._models_of(None, ".")
    assert list(models.items()) == [
        ("default", None),
        ("closest_point", None),
        *((name, tmp_path) for name in face3d.METHODS[1:]),
    ]
    assert "has no model of default, closest_point:" in notes[0]

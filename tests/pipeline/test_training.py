import json
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import face3d
from face3d.cli import app
from face3d.models import SHIPPED, Models
from face3d.render.window import COARSE
from face3d.shape.parts import EYE, MOUTH
from face3d.training.classifiers import fit_perceptron
from face3d.training.data import TrainingData, read_training_data
from face3d.training.examples.faces import face_examples
from face3d.training.examples.frames import frame_examples, frontal_photos
from face3d.training.examples.parts import acted_examples
from face3d.training.examples.rooms import mistaken_examples, spot_examples
from face3d.training.examples.searches import nose_examples, pose_examples
from face3d.training.examples.verdicts import verdict_examples
from face3d.training.frame_batches import FrameBatch, FrameSource
from face3d.training.part_batches import PairSource, points_of
from face3d.training.recipe import train
from face3d.training.run import TrainingRun

SHARED = Path(__file__).parents[3] / "shared/training"


def run(*words):
    return CliRunner().invoke(app, [str(word) for word in words])


@pytest.fixture
def data(simulator):
    return TrainingData(simulator.model, simulator.props, [])


def test_simulated_scans_repeat_with_their_seed_and_match_their_truth(tmp_path):
    for folder in "ab":
        assert run("simulate", "-o", tmp_path / folder, "-n", 1, "--seed", 7, "--age", "child").exit_code == 0
    assert (tmp_path / "a/scan_0000.ply").read_bytes() == (tmp_path / "b/scan_0000.ply").read_bytes()
    truth = json.loads((tmp_path / "a/scan_0000.truth.json").read_text())["landmarks"]
    assert (
        np.linalg.norm(face3d.landmark(tmp_path / "a/scan_0000.ply")["pronasale"] - truth["pronasale"]) < 2.5
    )


def test_a_simulated_recording_plays(tmp_path):
    assert run("simulate", "-o", tmp_path, "-n", 3, "--camera", "azure").exit_code == 0
    with face3d.open_stream(tmp_path) as stream:
        assert len(list(stream)) == len(json.loads((tmp_path / "truth.json").read_text())["frames"]) == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--age", "teen"], "age to be one of infant"),
        (["--camera", "webcam"], "camera to be one of kinect1"),
        (["--yaw", "400"], "-180 to 180"),
        (["--yaw", "10", "--no-faults"], "Leave one out"),
        (["--data", "nowhere"], "expected the training data"),
        ([], "new or empty folder"),
    ],
)
def test_simulate_refuses(tmp_path, options, message):
    (tmp_path / "mine.txt").write_text("keep")
    assert message in str(run("simulate", "-o", tmp_path, *options).exception)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_training_refuses_bad_settings_and_other_peoples_folders(tmp_path):
    with pytest.raises(face3d.InputError, match="positive effort"):
        train(tmp_path, tmp_path / "out", effort=0)
    TrainingRun(tmp_path, tmp_path / "out", 0, 1.0).open()
    TrainingRun(tmp_path, tmp_path / "out", 0, 1.0).open()
    for run in (TrainingRun(tmp_path, tmp_path / "out", 1, 1.0), TrainingRun(tmp_path, tmp_path, 0, 1.0)):
        with pytest.raises(face3d.InputError, match="same seed and effort"):
            run.open()


def test_the_examples_labels_lie_on_their_maps(data):
    examples = face_examples(data, np.random.default_rng(0), 4)
    columns, rows = COARSE.pixels(examples["coarse_points"][:, 3]).round().astype(int).T
    gaps = examples["coarse"][np.arange(len(rows)), rows, columns] - examples["coarse_points"][:, 3, 2]
    assert np.nanmedian(np.abs(gaps)) < 2


def test_the_searches_examples_hold_both_kinds(data):
    rng = np.random.default_rng(0)
    assert set(nose_examples(data, rng, 5)["is_nose"]) == {False, True}
    assert {"coarse", "not_face"} <= set(pose_examples(data, rng, 5, Models(), hard=True))
    assert verdict_examples(data, rng, 5, Models())["is_face"].any()


def test_the_errors_are_calibrated_without_an_earlier_calibration(data, tmp_path):
    shutil.copytree(SHIPPED, tmp_path / "models", ignore=shutil.ignore_patterns("accept.npz", "methods"))
    assert verdict_examples(data, np.random.default_rng(1), 4, Models(tmp_path / "models"))["seen"].any()


def test_the_shipped_head_detector_agrees_with_fresh_examples_at_any_roll_and_in_a_mirror(data):
    spots = {
        name: np.float32(rows) for name, rows in spot_examples(data, np.random.default_rng(0), 8).items()
    }
    assert np.mean(Models().logits("head_detector", spots["face_patch"]) > 0) > 0.8
    assert np.mean(Models().logits("head_detector", spots["other_patch"]) > 0) < 0.1
    assert np.median(np.abs(Models().outputs("head_pose", spots["face_patch"]) - spots["face_pose"])) < 0.12


def test_the_shipped_head_detector_passes_over_most_of_the_likeliest_furniture(data):
    patches = np.float32(mistaken_examples(data, np.random.default_rng(0), 12, Models())["other_patch"])
    assert len(patches) > 300
    assert np.mean(Models().logits("head_detector", patches) > 0) < 0.03


def test_an_exported_classifier_separates_what_it_was_fitted_to(tmp_path):
    features = np.random.default_rng(0).normal(50, 10, (2000, 2))
    labels = (features[:, 0] > 50) ^ (features[:, 1] > 50)
    np.savez(tmp_path / "nose.npz", **fit_perceptron(features, labels, (32,), 60, 1e-4))
    assert np.mean((Models(tmp_path).logits("nose", features) > 0) == labels) > 0.9


def test_a_network_learns_resumes_and_exports(data, tmp_path):
    pytest.importorskip("torch").manual_seed(0)
    from face3d.training.batches import locator_batch
    from face3d.training.losses import point_loss
    from face3d.training.network import PointNetwork
    from face3d.training.trainer import export, fit, load_weights

    examples = face_examples(data, np.random.default_rng(0), 1)
    examples["not_face"] = np.zeros((1, *COARSE.shape), np.float16)
    batches = partial(locator_batch, examples, faces=3, others=1)
    for name in ("trained", "resumed"):
        network = PointNetwork(COARSE, 5, (4, 8, 8, 8), data.model.mean_landmarks, 22)
        fit(network, point_loss, batches if name == "trained" else None, 80, 0, tmp_path / "checkpoint.pt")
        export(network, tmp_path / f"{name}.onnx")
    network = PointNetwork(COARSE, 5, (4, 8, 8, 8), data.model.mean_landmarks, 22)
    load_weights(network, tmp_path / "trained.onnx")
    export(network, tmp_path / "reloaded.onnx")
    images = batches(np.random.default_rng(1)).images
    trained, resumed = (Models(tmp_path).network(name) for name in ("trained", "resumed"))
    assert np.array_equal(trained(images[0])[0], resumed(images[0])[0])
    assert np.array_equal(trained(images[0])[0], Models(tmp_path).network("reloaded")(images[0])[0])
    assert trained(images[0])[1][0] > trained(images[-1])[1][0] + 1


@pytest.mark.skipif(not SHARED.exists(), reason="needs the training data")
def test_the_training_data_gives_the_shipped_average_and_splits_by_person():
    whole = read_training_data(SHARED)
    trained, held_out = whole.split(False), whole.split(True)
    assert np.allclose(trained.model.mean_landmarks, Models().arrays("average")["landmarks"], atol=0.01)
    assert held_out.portraits
    assert not set(trained.portraits) & set(held_out.portraits)


def test_the_models_fit_in_twenty_five_megabytes():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.suffix in (".npz", ".onnx")) < 25e6


@pytest.mark.parametrize("part", [EYE, MOUTH])
def test_the_shipped_part_networks_agree_with_fresh_warped_and_mirrored_pairs(data, simulator, part):
    acted = acted_examples(data, simulator.rng, 2)
    pairs = PairSource(part, acted, acted).draw(simulator.rng)
    assert points_of(part) == tuple(Models().arrays("parts")[part.name])
    batches = pairs.images.reshape(-1, 2 if part == EYE else 1, *pairs.images.shape[1:])
    found = np.concatenate([Models().network(part.name)(batch)[0] for batch in batches])[..., :2]
    moved, true = (points[::2] - points[1::2] for points in (found, pairs.points[..., :2]))
    assert np.median(np.abs(moved - true)) < 0.45 * np.median(np.abs(true))


def test_the_shipped_frame_expert_answers_for_depth_and_colour_apart(data, simulator):
    examples = frame_examples(data, simulator.rng, 8)
    acted = acted_examples(data, simulator.rng, 1)
    batch = FrameSource(examples, frontal_photos(acted, Models())).draw(simulator.rng)
    answers = np.array([Models().network("frame")(np.ascontiguousarray(image))[0] for image in batch.images])
    by_depth, by_color = (half[:, :33, :2] for half in np.split(answers, 2, axis=1))
    of_depth, of_color = batch.points[:, :33, :2], batch.color_points[:, :33]

    def apart(a, b):
        return np.nanmedian(np.linalg.norm(a - b, axis=2))

    assert apart(by_depth, of_depth) < 0.6 * apart(by_depth, of_color)
    assert apart(by_color, of_color) < 0.5 * apart(by_color, of_depth)


def test_the_frame_network_learns_from_partly_known_labels(data, simulator, tmp_path):
    pytest.importorskip("torch").manual_seed(0)
    from face3d.training.losses import frame_loss
    from face3d.training.network import FrameNetwork
    from face3d.training.trainer import export, fit

    photos = frontal_photos(acted_examples(data, simulator.rng, 1), Models())
    photos["points"][:, 40:] = np.nan
    batch = FrameSource(frame_examples(data, simulator.rng, 2), photos).draw(simulator.rng)
    batch, network = FrameBatch(*(part[:6] for part in batch)), FrameNetwork(data.model.mean_landmarks)
    before = frame_loss(network, batch)[1]
    fit(network, frame_loss, lambda _: batch, 30, 0, tmp_path / "checkpoint.pt", rate=4)
    assert frame_loss(network, batch)[1] < 0.7 * before
    export(network, tmp_path / "frame.onnx")
    assert Models(tmp_path).network("frame")(np.ascontiguousarray(batch.images[0]))[0].shape == (170, 5)

import numpy as np
import pytest

import face3d
from face3d import InputError
from face3d.models import SHIPPED, Models

from .made_up import run

torch = pytest.importorskip("torch")
pytest.importorskip("onnx")


@pytest.mark.parametrize("name", ["shape", "texture"])
def test_a_loaded_network_answers_as_its_file_does(name):
    from face3d.training.network import point_network
    from face3d.training.trainer import load_weights

    network = point_network(name, Models().arrays("average")["landmarks"]).eval()
    load_weights(network, SHIPPED / f"{name}.onnx")
    image = np.random.default_rng(0).normal(0, 0.3, network.image_shape).astype(np.float32)
    with torch.no_grad():
        points = network(torch.from_numpy(image[None]))[0][0]
    assert points.numpy() == pytest.approx(Models().network(name)(image)[0][:, :-1], abs=0.01)


def test_fine_tuning_moves_the_labelled_points_and_keeps_the_others(lab, tmp_path):
    tuning = face3d.fine_tune(lab, tmp_path / "tuned", effort=0.012)
    made = tuning.adaptation
    assert (tuning.held_out, tuning.experts) == (2, ("shape", "texture"))
    assert np.mean(tuning.tuned_mm["ch_L"]) < np.mean(made.unadapted_mm["ch_L"]) - 0.3
    before, after = (face3d.landmark(lab / "p0.ply", model=one) for one in (None, tmp_path / "tuned"))
    assert np.linalg.norm(after["endocanthion_r"] - before["endocanthion_r"]) < 1.5
    assert not (tmp_path / "tuned/frame.onnx").exists()  # it would place the points as before
    assert len(after.scheme(tmp_path / "tuned/scheme.json")) == 5
    with pytest.raises(InputError, match="new or empty folder"):
        run("train", "--data", lab, "-o", tmp_path / "tuned")


def test_too_few_subjects_are_sent_to_adapt(lab, tmp_path):
    with pytest.raises(InputError, match="`face3d adapt` learns from fewer"):
        face3d.fine_tune(lab / "p[01].ply", tmp_path / "tuned")
    with pytest.raises(InputError, match="positive effort"):
        face3d.fine_tune(lab, tmp_path / "tuned", effort=0)
    assert not any(tmp_path.iterdir())

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from face3d import InputError
from face3d.align import icp, rough_poses
from face3d.core.names import INDEX, indices
from face3d.core.transform import apply, compose, procrustes
from face3d.core.units import Unit
from face3d.detect import nose_candidates
from face3d.detect.scale import unit_of
from face3d.models import Models
from face3d.preprocess import resample
from face3d.shape import fit_points


def test_procrustes_recovers_a_similarity():
    points = np.random.default_rng(0).normal(size=(9, 3))
    moved = compose(Rotation.random(random_state=0).as_matrix(), (1, 2, 3), 0.4)
    assert np.allclose(procrustes(points, apply(moved, points)), moved)
    assert np.linalg.det(procrustes(points, -points)) > 0


def test_icp_recovers_pose_and_scale_despite_clutter():
    rng, surface = np.random.default_rng(0), Models().arrays("average")["surface"][:, :3]
    face = surface[np.linalg.norm(surface, axis=1) < 70][::9]
    moved = compose(Rotation.from_rotvec([0.1, -0.15, 0.12]).as_matrix(), (4, -3, 5), 0.93)
    points = np.vstack([apply(moved, face), rng.uniform(-60, 60, (len(face) // 5, 3))])
    (pose,), (fit,) = icp(points, [np.eye(4)], 40)
    assert np.abs(apply(pose @ moved, face) - face).max() < 1.0
    assert 0.75 < fit < 0.92


def test_the_nose_ranks_first_and_gives_the_pose(sample_scan, sample_face):
    samples = resample(sample_scan, 4.0)
    found = nose_candidates(samples)
    assert np.linalg.norm(found.tips[0] - sample_face["pronasale"]) < 8
    pose = rough_poses(samples, found.tips[0], found.axes[0])[0]
    assert np.abs(apply(pose, sample_face.points) - Models().arrays("average")["landmarks"][:33]).mean() < 5


def test_the_point_model_fills_in_a_hidden_side(plain_adult):
    hidden = [index for name, index in INDEX.items() if name.endswith("_l")]
    points, variance = plain_adult.landmarks.copy(), np.full(len(INDEX), 0.01)
    points[hidden], variance[hidden] = 0, np.inf
    errors = np.linalg.norm(fit_points(points, variance).points - plain_adult.landmarks, axis=1)
    assert errors[hidden].mean() < 2.5
    assert np.delete(errors, hidden).max() < 0.1


def test_the_point_model_leaves_a_sure_but_unusual_point_alone(plain_adult):
    points, odd = plain_adult.landmarks.copy(), indices("cheilion_l")
    points[odd, 1] -= 9
    assert np.abs(fit_points(points, np.full(len(INDEX), 0.01)).points - points)[odd].max() < 0.15


@pytest.mark.parametrize(
    ("head_per_unit", "size_by_shape", "name"),
    [
        (1.05, 1.0, "mm"),
        (9.3, 1.0, "cm"),
        (1500, 0.7, "m"),
        (26, 1.0, "in"),
        (1.6, 1.0, None),
        (4.0, 1.0, None),
    ],
)
def test_a_unit_is_recognised_only_if_the_size_suits_the_shape(head_per_unit, size_by_shape, name):
    unit = unit_of(head_per_unit, size_by_shape, None, "scan")
    assert (unit.name, unit.basis) == (name, "recognised" if name else "estimated")


def test_an_impossible_stated_unit_is_refused():
    with pytest.raises(InputError, match=r"1e\+03 times that.*suggests mm"):
        unit_of(1.0, 1.0, Unit.given("m"), "scan")

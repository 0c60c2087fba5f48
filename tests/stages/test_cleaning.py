import numpy as np
import pytest

from face3d import InputError, Scan
from face3d.core.grid import mesh_of_grid
from face3d.preprocess import fill_holes, remove_spikes, resample, smooth

Y, X = np.mgrid[:41, :41].astype(float) - 20
SLOPE = 0.3 * X + 0.1 * Y
GROOVE = np.where(X == 0, -9.0, 0.0)
FUNNEL = np.where(np.hypot(X, Y) < 3, np.nan, np.minimum(1.5 * np.hypot(X, Y), 12))


def as_mesh(height):
    return Scan(*mesh_of_grid(np.dstack([X, Y, height]), np.inf))


def with_hole(height, radius):
    return np.where(np.hypot(X, Y) < radius, np.nan, height)


def test_a_spike_is_removed_and_nothing_else():
    spiked = SLOPE + 8 * ((X == 3) & (Y == 4))
    assert np.argwhere(np.isnan(remove_spikes(spiked))).tolist() == [[24, 23]]
    cleaned = remove_spikes(as_mesh(spiked)).vertices
    assert len(cleaned) == X.size - 1
    assert np.allclose(cleaned[:, 2], cleaned[:, :2] @ (0.3, 0.1))


def test_a_groove_one_point_wide_is_neither_a_spike_nor_noise():
    assert np.array_equal(smooth(remove_spikes(GROOVE)), GROOVE)
    assert np.abs(smooth(remove_spikes(as_mesh(GROOVE))).vertices[:, 2] - GROOVE.ravel()).max() < 0.2


def test_a_hole_in_a_plane_is_filled_with_the_plane():
    assert np.abs(fill_holes(with_hole(SLOPE, 5)) - SLOPE).max() < 0.02
    holed = as_mesh(with_hole(SLOPE, 5))
    filled = fill_holes(holed)
    corners = filled.vertices[filled.triangles]
    turned = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])[:, 2]
    assert abs(turned.sum()) / 2 == pytest.approx(40 * 40)
    assert np.abs(filled.vertices[-1]).max() < 0.3


@pytest.mark.parametrize("height", [FUNNEL, with_hole(SLOPE, 14)], ids=["cleft", "large"])
def test_some_holes_stay_open(height):
    assert np.isnan(fill_holes(height)[20, 20])
    assert len(fill_holes(as_mesh(height)).triangles) == len(as_mesh(height).triangles)


def test_smoothing_lowers_noise():
    noisy = SLOPE + np.random.default_rng(0).normal(0, 0.1, X.shape)
    assert (smooth(noisy) - SLOPE).std() < 0.07
    moved = smooth(as_mesh(noisy)).vertices
    assert (moved[:, 2] - moved[:, :2] @ (0.3, 0.1)).std() < 0.07


def test_resampling_covers_large_triangles_evenly():
    square = Scan([[0, 0, 1], [40, 0, 1], [0, 40, 1], [40, 40, 1]], [[0, 1, 2], [1, 3, 2]])
    cubes = {tuple(cube) for cube in (resample(square, 4.0)[:, :2] // 4).astype(int).tolist()}
    assert cubes >= {(i, j) for i in range(10) for j in range(10)}


@pytest.mark.parametrize("stage", [remove_spikes, fill_holes, smooth, resample])
def test_lengths_must_be_positive(stage):
    with pytest.raises(InputError, match="positive length"):
        stage(as_mesh(SLOPE), 0)


@pytest.mark.parametrize("wrong", ["scan.ply", np.zeros((100, 3)), np.zeros((9, 9, 3))])
def test_other_things_are_not_range_images(wrong):
    with pytest.raises(InputError, match=r"range image, received.*as_scan"):
        smooth(wrong)

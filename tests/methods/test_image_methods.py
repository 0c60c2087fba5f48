from functools import cache, partial

import numpy as np
import pytest

from face3d.core.names import INDEX, opposite
from face3d.core.transform import apply
from face3d.methods.aam import shape_free_warp
from face3d.methods.boehnen_russ import not_skin
from face3d.methods.exemplars import consensus
from face3d.methods.experts.classifiers import Experts, factor_analysers, svm
from face3d.methods.experts.descriptors import gabor_jets, gradient_histograms, patches, zonal_dct
from face3d.methods.experts.images import TrainingSet, image_of, lifted, training_set
from face3d.methods.experts.responses import Response
from face3d.methods.forest_voting import train_forests, votes
from face3d.methods.learners.factor_analysers import fit_analysers, log_density
from face3d.methods.learners.ridge import fit_ridge, regressed
from face3d.methods.learners.svm import fit_svm, svm_scores
from face3d.methods.solvers.graph import completed, support_set, train_graph
from face3d.methods.solvers.shape_model import mean_shift, train_shape_model
from face3d.methods.store import code_of, read_model
from face3d.methods.tree_parts import best_parts, train_trees
from face3d.methods.views import ALIGNED, Sample, View, aligned_by_icp, view_of
from face3d.models import method_file
from face3d.render.height_map import Surface
from face3d.shape.face_map import FaceMap
from face3d.shape.pose import to_head
from face3d.training.simulate import Simulator, Traits

METHODS = (
    *("boehnen_russ", "salah_akarun", "akakin_sankur", "asm", "clm_z", "aam", "supervised_descent"),
    *("forest_voting", "tree_parts", "exemplars", "classic"),
)
COLUMNS, ROWS = np.meshgrid(np.arange(ALIGNED.columns), np.arange(ALIGNED.rows))
FIGURE = np.array([[30.0, 30], [90, 30], [60, 60], [40, 90], [80, 90]])


@cache
def person(seed, *traits):
    """A face set a little aside, so that the average face's points are no answer."""
    simulator = Simulator(seed=seed)
    scan, truth = simulator.scan(simulator.person(Traits(*traits, "none", beard=False)), faults=False)
    pose = aligned_by_icp(Surface(scan), to_head(truth.points, simulator.model.mean_landmarks))
    pose[0, 3] += 3
    return Sample(view_of(Surface(scan), pose, ALIGNED, True), apply(pose, truth.points))


def people():
    return [
        person(0, "adult", "parted", "open"),
        person(1, "child", "smile", "closed"),
        person(2, "old", "neutral", "open"),
    ]


def mirrored(view):
    range_image = FaceMap(
        ALIGNED, view.range_image.height[:, ::-1].copy(), view.range_image.measured[:, ::-1].copy()
    )
    return View(range_image, view.color[:, ::-1].copy())


def errors_mm(points, names, sample):
    return np.linalg.norm(points - sample.points[[INDEX[name] for name in names]], axis=1)


def bump(at, pixels=1.5):
    return np.exp(-((COLUMNS - at[0]) ** 2 + (ROWS - at[1]) ** 2) / (2 * pixels**2)).astype(np.float32)


def figures(rng, count=200):
    sizes, shifts = rng.normal(1, 0.03, (count, 1, 1)), rng.normal(0, 2, (count, 1, 2))
    return 60 + (FIGURE - 60) * sizes + shifts + rng.normal(0, 0.7, (count, *FIGURE.shape))


def responses_at(points):
    return [Response(12 * bump(point) - 8, np.zeros(2, int)) for point in points]


@pytest.mark.parametrize("method", METHODS)
def test_a_method_places_its_landmarks_and_swaps_sides_in_a_mirror(method):
    code, model = code_of(method), read_model(method_file(method))
    errors = np.array([errors_mm(code.locate(one.view, model), code.NAMES, one) for one in people()])
    assert np.mean(errors < 6.5) >= 0.9
    assert np.median(errors) < 2.5
    in_mirror = code.locate(mirrored(people()[0].view), model) * (-1, 1, 1)
    assert np.mean(errors_mm(in_mirror, map(opposite, code.NAMES), people()[0]) < 6.5) >= 0.8


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_method_runs_without_colour(method):
    code, sample = code_of(method), people()[2]
    points = code.locate(View(sample.view.range_image, None), read_model(method_file(method)))
    assert not code.NEEDS_COLOR
    assert np.median(errors_mm(points, code.NAMES, sample)) < 2.8


@pytest.mark.parametrize("method", ["boehnen_russ", "asm", "aam", "salah_akarun"])
def test_a_method_learns_from_three_people(method):
    code, sample = code_of(method), people()[0]
    model = code.train(people(), np.random.default_rng(0))
    assert np.median(errors_mm(code.locate(sample.view, model), code.NAMES, sample)) < 3


@pytest.mark.parametrize(("method", "most_mm"), [("supervised_descent", 5), ("classic", 6)])
def test_the_cascades_follow_an_open_mouth(method, most_mm):
    code, sample = code_of(method), person(3, "adult", "open", "open")
    errors = errors_mm(code.locate(sample.view, read_model(method_file(method))), code.NAMES, sample)
    assert errors[code.NAMES.index("labiale_inferius")] < most_mm


def test_a_model_that_has_seen_no_colour_does_not_read_it():
    code, (view, _) = code_of("asm"), people()[0]
    bare = [Sample(View(one.view.range_image, None), one.points) for one in people()[:1]]
    model = code.train(bare, np.random.default_rng(0))
    np.testing.assert_array_equal(code.locate(view, model), code.locate(bare[0].view, model))


def test_classic_is_not_led_astray_by_colour_that_is_out_of_register():
    code, sample = code_of("classic"), people()[2]
    slipped = View(sample.view.range_image, np.roll(sample.view.color, 5, axis=1))
    assert (
        np.median(errors_mm(code.locate(slipped, read_model(method_file("classic"))), code.NAMES, sample)) < 2
    )


def test_boehnen_russ_misses_a_face_without_any_contrast():
    view = View(people()[0].view.range_image, np.full((*ALIGNED.shape, 3), np.nan, np.float32))
    assert code_of("boehnen_russ").locate(view, read_model(method_file("boehnen_russ"))) is None


def test_training_images_keep_the_subjects_left_on_the_right_of_the_image():
    sample = people()[0]
    examples = training_set([sample], ("cheilion_r", "cheilion_l", "pronasale"), 2, np.random.default_rng(0))
    assert (examples.shapes[:, 0, 0] < examples.shapes[:, 1, 0]).all()
    assert examples.shapes[:, 2, 0].sum() == pytest.approx(ALIGNED.columns - 1)
    assert lifted(sample.view, examples.shapes[0])[2] == pytest.approx(
        sample.points[INDEX["pronasale"]], abs=0.5
    )


def test_the_image_does_not_depend_on_exposure():
    view, model = people()[0].view, {"color_seen": np.array(True)}
    np.testing.assert_allclose(
        image_of(View(view.range_image, view.color / 4), model), image_of(view, model), atol=0.01
    )


@pytest.mark.parametrize("skin", [(230, 180, 160), (70, 45, 35)])
def test_lips_are_not_skin_on_any_skin_under_uneven_light(skin):
    lips = bump((60, 100), 3)[..., None] > 0.5
    color = np.where(lips, np.multiply(skin, (1, 0.7, 0.8)), skin) * (0.5 + COLUMNS[..., None] / 256)
    unlike = not_skin(color.astype(np.float32), np.ones(ALIGNED.shape, bool))
    assert unlike[100, 60] > 0.7
    assert unlike[:70].max() < 0.2


def test_a_ramp_fills_one_bin_of_the_histograms():
    histogram = gradient_histograms(ROWS[None].astype(np.float32), cells=1, step=4)(np.array([60, 60]))
    assert histogram.argmax() == 2
    assert histogram[2] == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize(
    "experts",
    [
        Experts(partial(patches, side=5, step=2), svm()),
        Experts(zonal_dct, svm(centres=16)),
        Experts(gabor_jets, factor_analysers(2, 3), (0,)),
    ],
)
def test_an_expert_finds_the_spot_that_it_was_shown(experts):
    rng = np.random.default_rng(0)
    places = rng.normal(60, 3, (25, 1, 2))
    images = np.array([[3 * bump(at[0], 2)] * 2 for at in places])
    images += 0.1 * rng.standard_normal(images.shape, np.float32)
    model = experts.train(TrainingSet(images[1:], places[1:]), rng)
    assert experts.respond(images[0], model)[0].peaks(1) == pytest.approx(places[0], abs=1.2)


def test_a_forest_votes_for_the_spot_that_it_was_shown():
    rng = np.random.default_rng(0)
    places = rng.normal(60, 3, (30, 1, 2))
    images = np.array([[3 * bump(at[0], 4)] * 2 for at in places])
    forests = train_forests(TrainingSet(images[1:], places[1:]), rng)
    assert votes(images[0], forests)[0].peaks(1) == pytest.approx(places[0], abs=1.2)


def test_only_the_rbf_machine_separates_a_ring():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600, 2))
    inside = np.hypot(*points.T) < 1.2
    linear, rbf = (
        np.mean((svm_scores(fit_svm(points, inside, rng, n), points) > 0) == inside) for n in (0, 16)
    )
    assert linear < 0.7 < 0.95 < rbf


def test_factor_analysers_recover_the_density_of_two_streaks():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(2000, 4)) * (1, 3, 1, 1) + rng.choice([-6, 6], (2000, 1)) * (1, 0, 0, 0)
    entropy = 2 * np.log(2 * np.pi * np.e) + np.log(3) + np.log(2)
    assert log_density(fit_analysers(points, 3, 1, rng), points).mean() == pytest.approx(-entropy, abs=0.1)


def test_ridge_recovers_a_linear_map_of_low_rank():
    rng = np.random.default_rng(0)
    features = rng.normal(3, 1, (300, 8)).astype(np.float32)
    targets = features @ rng.normal(size=(8, 2)) @ rng.normal(size=(2, 5)) + 7
    np.testing.assert_allclose(regressed(fit_ridge(features, targets, 1e-5, 2), features), targets, atol=0.2)


def test_the_warp_is_exact_for_an_affine_change():
    warp, matrix = shape_free_warp(FIGURE, 4.0), np.array([[1.1, 0.2], [-0.1, 0.9]])
    np.testing.assert_allclose(warp @ (FIGURE @ matrix + 5), warp @ FIGURE @ matrix + 5)
    assert np.ptp(warp @ FIGURE, axis=0).min() > 60


@pytest.mark.parametrize(
    "solve",
    [
        lambda responses, shapes: mean_shift(responses, train_shape_model(shapes)),
        lambda responses, shapes: best_parts(responses, train_trees(shapes, 2, np.random.default_rng(0))),
        lambda responses, shapes: completed(
            support_set(responses, train_graph(shapes)), responses, train_shape_model(shapes)
        ),
        consensus,
    ],
    ids=["mean_shift", "tree", "graph", "consensus"],
)
def test_a_solver_passes_over_a_stronger_peak_in_the_wrong_place(solve):
    true = FIGURE + np.array([3, -2])
    responses = responses_at(true)
    responses[2].log_odds[...] += 15 * bump(true[2] + (16, 12))
    np.testing.assert_allclose(solve(responses, figures(np.random.default_rng(0))), true, atol=0.6)


def test_the_graph_leaves_out_a_hidden_point_and_predicts_it():
    shapes, true = figures(np.random.default_rng(0)), FIGURE + 3
    responses = responses_at(true)
    responses[1] = responses_at([(5, 130)])[0]
    support = support_set(responses, train_graph(shapes))
    assert np.isnan(support[:, 0]).tolist() == [False, True, False, False, False]
    np.testing.assert_allclose(completed(support, responses, train_shape_model(shapes)), true, atol=1)

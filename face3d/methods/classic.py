"""face3d's own pipeline, with no neural network.

The detector that all methods share supplies curvature, spin images, the nose tip and ICP. Two sources then
place the points, one from the relief and one from the colour. Each is the cascade of `supervised_descent`,
settled by the Gabor experts of `salah_akarun`: the two best image methods on simulated faces. Each source
foretells its own errors and is weighed by that confidence. The 3D point distribution model then corrects
doubtful points and gives depth where the surface is steep or missing. Without colour, the relief decides.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
from face3d_fusion import Guess, reconcile

from face3d.core.names import ANATOMICAL, MODEL_POINTS
from face3d.methods.experts.classifiers import Experts, factor_analysers
from face3d.methods.experts.descriptors import gabor_jets, gradient_histograms
from face3d.methods.experts.images import BOTH, BRIGHTNESS, RELIEF, color_seen, has_color, image_of
from face3d.methods.experts.lessons import lessons_from
from face3d.methods.experts.sources import Source
from face3d.methods.learners.arrays import nested, part
from face3d.methods.solvers.cascade import Cascade
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View
from face3d.shape.evidence import with_mirrored
from face3d.shape.point_model import fit_points

NAMES = ANATOMICAL
VIEW = "aligned"
NEEDS_COLOR = False

_STAGES = [partial(gradient_histograms, cells=3, step=step, bins=6) for step in (9, 6, 4, 3)]
_JETS = factor_analysers(components=3, factors=8)
_SHAPE = Source(Cascade(_STAGES, BOTH, rank=30), Experts(gabor_jets, _JETS, RELIEF))
_TEXTURE = Source(Cascade(_STAGES, BRIGHTNESS, rank=30), Experts(gabor_jets, _JETS, BRIGHTNESS))
_MODEL_DEPTH_MM = 2.0  # how well the model knows a point's depth from the other points
_MOST_DEVIATIONS = 1.5  # how far the model may move a point
_AROUND = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])[:, None]


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn the relief's source, and the colour's if any sample has colour."""
    bare = [Sample(View(view.relief, None), points) for view, points in samples]
    model = color_seen(samples) | nested(shape=_trained(_SHAPE, bare, rng))
    if colored := [sample for sample in samples if sample.view.color is not None]:
        model |= nested(texture=_trained(_TEXTURE, colored, rng))
    return model


def locate(view: View, model: Arrays) -> np.ndarray:
    """Fuse the sources by their confidence, and fit the 3D point distribution model."""
    guess = _both_ways(_SHAPE, image_of(View(view.relief, None), model), part(model, "shape"))
    if has_color(view, model):
        guess = _fused(
            guess, reconcile(_both_ways(_TEXTURE, image_of(view, model), part(model, "texture")), guess)
        )
    depth, depth_variance = _depths(view, guess)
    modelled = _fitted(np.c_[guess.xy, depth], guess.variance + depth_variance)[:, 2]
    depth += (modelled - depth) / (1 + _MODEL_DEPTH_MM**2 / depth_variance)
    seen = np.c_[guess.xy, depth]
    # A point that was seen clearly stays, however unusual the face. Between open lips, nothing is seen.
    most = _MOST_DEVIATIONS * np.sqrt(np.c_[guess.variance, guess.variance, guess.variance + depth_variance])
    most[NAMES.index("stomion"), 2] = np.inf
    return seen + np.clip(_fitted(seen, guess.variance) - seen, -most, most)


def _trained(source: Source, samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    others = max(len(samples) // 10, 1)
    lessons = lessons_from(samples[others:] or samples, NAMES, 1600, rng)
    return source.train(lessons, lessons_from(samples[:others], NAMES, 120, rng), rng)


def _both_ways(source: Source, image: np.ndarray, model: Arrays) -> Guess:
    """Average the guesses on an image and on its mirror image."""
    return with_mirrored(source.guess(image, model), source.guess(image[..., ::-1].copy(), model))


def _fused(first: Guess, second: Guess) -> Guess:
    share = first.variance / (first.variance + second.variance)
    # The sources' errors are not independent, so together they are no surer than the better one.
    return Guess(
        first.xy + share[:, None] * (second.xy - first.xy), np.minimum(first.variance, second.variance)
    )


def _depths(view: View, guess: Guess) -> tuple[np.ndarray, np.ndarray]:
    """Return the surface's (K,) depth at the points, and its variance: large on slopes, infinite on holes."""
    places = guess.xy + _AROUND * np.sqrt(guess.variance + 0.5)[:, None]
    depths = view.lifted(places.reshape(-1, 2))[:, 2].reshape(len(_AROUND), -1)
    spread = np.nan_to_num((depths - depths[0]) ** 2, nan=100.0).mean(axis=0) + 1e-3
    return np.nan_to_num(depths[0]), np.where(np.isnan(depths[0]), np.inf, spread)


def _fitted(points: np.ndarray, variance: np.ndarray) -> np.ndarray:
    unknown = len(MODEL_POINTS) - len(NAMES)
    padded = np.pad(points, ((0, unknown), (0, 0))), np.pad(variance, (0, unknown), constant_values=np.inf)
    return fit_points(*padded).points[: len(NAMES)]

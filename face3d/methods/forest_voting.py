"""Regression-forest voting.

T. Cootes, M. Ionita, C. Lindner and P. Sauer, "Robust and accurate shape model fitting using random forest
regression voting", ECCV 2012.

Patches around each landmark vote for its place through a forest on Haar-like features, and a point
distribution model is fitted to the votes.

Departures: half of the features read the relief. Thresholds are drawn at random, as in extremely randomised
trees. There is one resolution, and the fit is the mean-shift of `clm_z`.
Without colour, the shaded relief stands in for the image, as it did in a share of the training.
"""

from collections.abc import Sequence

import numpy as np

from face3d.methods.experts.forests import train_forests, votes
from face3d.methods.experts.images import color_seen, image_of, lifted
from face3d.methods.experts.lessons import lessons_from
from face3d.methods.experts.points import FEATURES
from face3d.methods.learners.arrays import nested, part
from face3d.methods.solvers.mean_shift import mean_shift
from face3d.methods.solvers.shape_model import train_shape_model
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View

NAMES = FEATURES
VIEW = "aligned"
NEEDS_COLOR = False


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn a forest for each landmark, and the shape model."""
    lessons = lessons_from(samples, NAMES, 1200, rng)
    return color_seen(samples) | nested(
        voters=train_forests(lessons, rng), shape=train_shape_model(lessons.shapes)
    )


def locate(view: View, model: Arrays) -> np.ndarray:
    """Fit the shape model to the forests' votes."""
    return lifted(view, mean_shift(votes(image_of(view, model), part(model, "voters")), part(model, "shape")))

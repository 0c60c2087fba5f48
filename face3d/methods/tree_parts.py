"""A tree-structured part model.

X. Zhu and D. Ramanan, "Face detection, pose estimation, and landmark localization in the wild", CVPR 2012.

Parts are linear templates on histograms of oriented gradients, joined by quadratic springs. A mixture of
Chow-Liu trees shares the parts, and dynamic programming finds the best configuration of each.

Departures: the view is frontal, so the trees stand for expressions and not for poses, and the model does not
detect the face. Templates and springs are learnt apart, by an SVM and by maximum likelihood, and not in one
structured SVM. It reads brightness only, and the range image then gives the depth.
Without colour, the shaded relief stands in for the image, as it did in a share of the training.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from face3d.methods.experts.classifiers import Experts, svm
from face3d.methods.experts.descriptors import gradient_histograms
from face3d.methods.experts.images import BRIGHTNESS, color_seen, image_of, lifted
from face3d.methods.experts.lessons import lessons_from
from face3d.methods.experts.points import FEATURES
from face3d.methods.learners.arrays import nested, part
from face3d.methods.solvers.trees import best_parts, train_trees
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View

NAMES = FEATURES
VIEW = "aligned"
NEEDS_COLOR = False

_PARTS = Experts(partial(gradient_histograms, cells=5, step=4), svm(), BRIGHTNESS)
_TREES = 4


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn a template for each part, and a tree for each kind of expression."""
    lessons = lessons_from(samples, NAMES, 1000, rng)
    return color_seen(samples) | nested(
        parts=_PARTS.train(lessons, rng), trees=train_trees(lessons.shapes, _TREES, rng)
    )


def locate(view: View, model: Arrays) -> np.ndarray:
    """Return the best configuration of the best tree."""
    return lifted(
        view, best_parts(_PARTS.respond(image_of(view, model), part(model, "parts")), part(model, "trees"))
    )

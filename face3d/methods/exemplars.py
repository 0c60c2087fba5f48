"""Consensus of exemplars.

P. Belhumeur, D. Jacobs, D. Kriegman and N. Kumar, "Localizing parts of faces using a consensus of
exemplars", CVPR 2011.

An SVM on SIFT features detects each landmark. RANSAC lays labelled shapes on the detectors' peaks by
similarity transforms, and the best of them, times the detector's response, give each landmark's place.

Departures: the descriptor has 3 by 3 cells and one scale, and the kernel rests on a fixed number of centres.
All landmarks have the same round spread about an exemplar. The random draws are seeded, so a scan always
gives the same answer. It reads brightness only, and the range image then gives the depth.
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
from face3d.methods.solvers.consensus import consensus
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View

NAMES = FEATURES
VIEW = "aligned"
NEEDS_COLOR = False

_DETECTORS = Experts(partial(gradient_histograms, cells=3, step=7), svm(centres=56), BRIGHTNESS)


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn a detector for each landmark, and keep the labelled shapes."""
    lessons = lessons_from(samples, NAMES, 1200, rng)
    return (
        color_seen(samples)
        | nested(detectors=_DETECTORS.train(lessons, rng))
        | {"exemplars": lessons.shapes.astype(np.float16)}
    )


def locate(view: View, model: Arrays) -> np.ndarray:
    """Return the places on which the detectors and the best-fitting exemplars agree."""
    return lifted(
        view,
        consensus(_DETECTORS.respond(image_of(view, model), part(model, "detectors")), model["exemplars"]),
    )

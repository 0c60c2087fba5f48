"""An active appearance model on depth and intensity.

T. Cootes, G. Edwards and C. Taylor, "Active appearance models", ECCV 1998 and IEEE TPAMI 23(6), 2001.

The face is warped to the mean shape, triangle by triangle, and compared with a linear model of texture. A
regression, learnt from displaced shapes, turns the residual into a change of shape; a step is kept if the
residual shrinks.

Departures: the texture holds relief as well as brightness, at two resolutions. Shape and texture have
separate modes, and the texture's are projected out, as in the independent model of I. Matthews and S. Baker,
IJCV 60(2), 2004. The mesh covers the brows, eyes, nose and mouth, but not the jaw.
Without colour, the shaded relief stands in for the image, as it did in a share of the training.
"""

from collections.abc import Sequence

import numpy as np

from face3d.methods.experts.images import color_seen, image_of, lifted
from face3d.methods.experts.lessons import lessons_from
from face3d.methods.experts.points import FEATURES
from face3d.methods.learners.arrays import nested, part
from face3d.methods.solvers.appearance import fit_appearance, train_appearance
from face3d.methods.solvers.shape_model import shape_of, train_shape_model
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View

NAMES = FEATURES
VIEW = "aligned"
NEEDS_COLOR = False

# Pixels between the texture's samples, and the error, in deviations of the shape, that is learnt.
_LEVELS = {"coarse": (4.0, 1.2), "fine": (2.5, 0.5)}
_SHAPE_MODES = 20


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn the shape model, and an appearance model at each resolution."""
    lessons = lessons_from(samples, NAMES, 1200, rng)
    shape = train_shape_model(lessons.shapes, _SHAPE_MODES)
    levels = {name: train_appearance(lessons, shape, *level, rng) for name, level in _LEVELS.items()}
    return color_seen(samples) | nested(shape=shape, **levels)


def locate(view: View, model: Arrays) -> np.ndarray:
    """Start from the mean face, and change its shape until the model's texture matches the view."""
    image, shape_model = image_of(view, model), part(model, "shape")
    weights = np.zeros(len(shape_model["modes"]))
    for name, (step, _) in _LEVELS.items():
        weights = fit_appearance(image, weights, shape_model, step, part(model, name))
    return lifted(view, shape_of(shape_model, weights))

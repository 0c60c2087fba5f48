"""An active shape model.

T. Cootes, C. Taylor, D. Cooper and J. Graham, "Active shape models: their training and application", CVIU
61(1), 1995; the resolutions are those of Cootes, Taylor and Lanitis, BMVC 1994.

Each point moves to where its normalised gradient profile has the least Mahalanobis distance, and the point
distribution model then takes a plausible shape near those places.

Departures: there are few points on each outline, so a second profile runs along it and the search is in 2D.
Profiles hold relief as well as brightness. Near ties are averaged, and an unclear match counts for less. The
modes' weights have a Gaussian prior, not hard limits.
Without colour, the shaded relief stands in for the image, as it did in a share of the training.
"""

from collections.abc import Sequence

import numpy as np

from face3d.core.names import both_sides
from face3d.methods.experts.images import at_level, color_seen, image_of, lifted
from face3d.methods.experts.lessons import lessons_from
from face3d.methods.experts.points import FEATURES
from face3d.methods.experts.profiles import best_places, train_profiles
from face3d.methods.learners.arrays import each, nested, part, stacked
from face3d.methods.solvers.shape_model import likeliest_shape, train_shape_model
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View

NAMES = FEATURES
VIEW = "aligned"
NEEDS_COLOR = False

_LEVELS_PIXELS, _STEPS = (3.0, 2.0, 1.3), 4


def _neighbours() -> np.ndarray:
    """Return, for each point, the two between which its outline runs."""
    between = {
        "sellion": both_sides("endocanthion"),
        **dict.fromkeys(("pronasale", "subnasale"), both_sides("alare")),
        **dict.fromkeys(("labiale_superius", "labiale_inferius"), both_sides("cheilion")),
    }
    for side in "rl":
        brow_inner, brow_mid, brow_outer = (f"brow_{stem}_{side}" for stem in ("inner", "mid", "outer"))
        corners = f"endocanthion_{side}", f"exocanthion_{side}"
        between |= {
            brow_inner: (brow_inner, brow_mid),
            brow_mid: (brow_inner, brow_outer),
            brow_outer: (brow_mid, brow_outer),
            **dict.fromkeys(
                (*corners, f"palpebrale_superius_{side}", f"palpebrale_inferius_{side}"), corners
            ),
            **dict.fromkeys((f"alare_{side}", f"subalare_{side}"), ("subnasale", f"alare_{side}")),
            f"cheilion_{side}": both_sides("cheilion"),
        }
    return np.array([[NAMES.index(end) for end in between[name]] for name in NAMES])


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn the shape model, and each point's profiles at each resolution."""
    lessons = lessons_from(samples, NAMES, 1200, rng)
    profiles = stacked([train_profiles(lessons, _neighbours(), step) for step in _LEVELS_PIXELS])
    return color_seen(samples) | nested(profiles=profiles, shape=train_shape_model(lessons.shapes))


def locate(view: View, model: Arrays) -> np.ndarray:
    """Move each point to its best profile and take the likeliest shape near them, from coarse to fine."""
    image, shape_model, neighbours = image_of(view, model), part(model, "shape"), _neighbours()
    shape = shape_model["mean"]
    for step, profiles in zip(_LEVELS_PIXELS, each(part(model, "profiles")), strict=True):
        level = at_level(image, step)
        for _ in range(_STEPS):
            shape = likeliest_shape(shape_model, *best_places(level, shape, neighbours, step, profiles))
    return lifted(view, shape)

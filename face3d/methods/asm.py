"""Doc."""

from collections.abc import Sequence

import numpy as np

from face3d.core.names import both_sides
from face3d.methods.experts.images import color_seen, image_of, lessons_from, lifted
from face3d.methods.experts.points import FEATURES
from face3d.methods.experts.profiles import at_level, best_matches, train_profiles
from face3d.methods.learners.arrays import each, nested, part, stacked
from face3d.methods.solvers.shape_model import shape_of, train_shape_model, weights_of
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View

NAMES = FEATURES
VIEW = "aligned"
NEEDS_COLOR = False

_LEVELS = ((3.0, 8), (2.0, 16), (1.0, 24))  # pixels between samples, and modes
_STEPS, _MOST_DEVIATIONS = 5, 3.0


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
    profiles = stacked([train_profiles(lessons, _neighbours(), step) for step, _ in _LEVELS])
    return color_seen(samples) | nested(profiles=profiles, shape=train_shape_model(lessons.shapes))


def locate(view: View, model: Arrays) -> np.ndarray:
    """Move each point to its best profile and take the nearest allowed shape, from coarse to fine."""
    image, shape_model, neighbours = image_of(view, model), part(model, "shape"), _neighbours()
    shape = shape_model["mean"]
    for (step, modes), profiles in zip(_LEVELS, each(part(model, "profiles")), strict=True):
        level = at_level(image, step)
        for _ in range(_STEPS):
            weights = weights_of(shape_model, best_matches(level, shape, neighbours, step, profiles))
            shape = shape_of(shape_model, np.clip(weights[:modes], -_MOST_DEVIATIONS, _MOST_DEVIATIONS))
    return lifted(view, shape)

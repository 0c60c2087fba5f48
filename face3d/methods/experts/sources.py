"""One source of evidence for `classic`: where it puts each landmark, and how sure it is."""

from dataclasses import dataclass

import numpy as np
from face3d_fusion import Guess

from face3d.methods.experts.classifiers import Experts
from face3d.methods.experts.images import places_of
from face3d.methods.experts.lessons import Lessons
from face3d.methods.learners.arrays import nested, part
from face3d.methods.solvers.cascade import Cascade
from face3d.methods.store import Arrays
from face3d.methods.views import ALIGNED

_STARTS = np.array([[0, 0], [0, 3], [0, -3], [2, 1], [-2, 1], [2, -1], [-2, -1]])[:, None]
_WINDOW_PIXELS = 1.5


@dataclass(frozen=True)
class Source:
    """A cascade that finds the whole shape, and local experts that settle each point."""

    cascade: Cascade
    experts: Experts

    def train(self, lessons: Lessons, trials: Lessons, rng: np.random.Generator) -> Arrays:
        """Learn from the lessons; on the trials, of other people, learn what foretells a large error."""
        from sklearn.linear_model import GammaRegressor

        few = Lessons(*(array[: (len(array) + 1) // 2] for array in lessons))
        model = nested(cascade=self.cascade.train(lessons, rng), experts=self.experts.train(few, rng))
        shapes, signs = map(
            np.array, zip(*(self._read(image, model) for image in trials.images), strict=True)
        )
        squared = ((shapes - trials.shapes) ** 2).mean(axis=2) * ALIGNED.step_mm**2 + 0.05
        identity = np.tile(3 * np.eye(squared.shape[1]), (len(squared), 1))
        doubt = GammaRegressor(alpha=0.01, solver="newton-cholesky").fit(
            np.c_[np.concatenate(signs), identity], squared.ravel()
        )
        gains, own = np.split(doubt.coef_, [signs.shape[-1]])
        return model | {"doubt_gains": gains, "doubt_biases": 3 * own + doubt.intercept_}

    def guess(self, image: np.ndarray, model: Arrays) -> Guess:
        """Return the points' x and y in the view, and their variances, from a (2, rows, columns) image."""
        shape, signs = self._read(image, model)
        return Guess(places_of(shape), np.exp(signs @ model["doubt_gains"] + model["doubt_biases"]))

    def _read(self, image: np.ndarray, model: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """Return the (K, 2) shape, and (K, S) signs of trouble: starts that end apart, weak responses."""
        ends = self.cascade.descend(image, part(model, "cascade"), model["cascade.mean"] + _STARTS)
        shape, spread = ends.mean(axis=0), np.log(ends.var(axis=0).sum(axis=1) + 0.02)
        responses = self.experts.respond(image, part(model, "experts"), around=shape)
        settled = np.array(
            [one.near(at, _WINDOW_PIXELS)[0] for one, at in zip(responses, shape, strict=True)]
        )
        strength = np.clip([one.at(at) for one, at in zip(responses, settled, strict=True)], -6, 6) / 3
        signs = np.c_[spread, strength, np.linalg.norm(settled - shape, axis=1)]
        return (shape + settled) / 2, np.c_[signs, np.broadcast_to(signs.mean(axis=0), signs.shape)]

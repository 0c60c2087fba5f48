"""Means and standard deviations that follow age, by local linear regression on a lab's controls."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

#: Fewer controls than this give no norm.
LEAST_CONTROLS = 10

_AGES = np.r_[np.arange(12) / 12, np.arange(1, 3, 0.25), np.arange(3, 20), np.arange(20, 125, 5)].round(3)
# The age at which growth slows, how far along `_growth` it is still a straight line, and the fewest
# controls that a window takes in if there are so many.
_GROWN, _STRAIGHT, _NEEDED = 18.0, 0.8, 30
# An age has a norm if so many controls lie within this factor of it, counting from a year before birth.
_LEAST_NEAR, _NEAR = 3, 1.35


class Window(NamedTuple):
    """The controls that stand for one sex at one age.

    Attributes
    ----------
    sex : str
    age : float
        In years; NaN if the controls have no ages.
    rows : (M,) int array
        Their numbers; none at an age between the controls' that too few are near.
    weights, growth : (M,) arrays
        How much each counts, and how much further it has grown.
    """

    sex: str
    age: float
    rows: np.ndarray
    weights: np.ndarray
    growth: np.ndarray

    def fit(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the (D,) mean, sd and count from these controls' (M, D) values, which have NaN for gaps.

        Mean and sd are NaN where the count is below `LEAST_CONTROLS`.
        """
        known, values = np.isfinite(values), np.nan_to_num(values)
        count, weights = known.sum(axis=0), self.weights[:, None] * known
        with np.errstate(divide="ignore", invalid="ignore"):
            weights /= weights.sum(axis=0)
            centre, level = self.growth @ weights, np.sum(weights * values, axis=0)
            growth = self.growth[:, None] - centre
            spread = np.sum(weights * growth**2, axis=0)
            spread[spread < 1e-9] = np.inf  # Controls of one age show no slope.
            slope = np.sum(weights * growth * values, axis=0) / spread
            # The share of the variance that the line itself takes up: Bessel's correction, with weights.
            fitted = np.sum(weights**2 * (1 + growth**2 / spread), axis=0)
            sd = np.sqrt(np.sum(weights * (values - level - slope * growth) ** 2, axis=0) / (1 - fitted))
        lacking = np.where(count < LEAST_CONTROLS, np.nan, 0)
        return level - slope * centre + lacking, sd + lacking, count


def windows(ages: Sequence[float], sexes: Sequence[str]) -> Iterator[Window]:
    """Yield the windows of each sex that has enough controls, from its youngest age to its oldest."""
    for sex in sorted(set(sexes)):
        rows = np.flatnonzero(np.array(sexes) == sex)
        own = np.array(ages, float)[rows]
        if len(rows) < LEAST_CONTROLS:
            continue
        if np.isnan(own).all():
            yield Window(sex, math.nan, rows, np.ones(len(rows)), np.zeros(len(rows)))
            continue
        # An age in whole years lasts until the next birthday.
        first, last = own.min(), own.max() + (own % 1 == 0).all()
        for age in np.unique([first, *_AGES[(first < _AGES) & (last > _AGES)], last]).tolist():
            growth = _growth(own) - _growth(age)
            weights = _nearest(np.abs(growth))
            near = np.sum(np.abs(np.log((own + 1) / (age + 1))) <= math.log(_NEAR)) >= _LEAST_NEAR
            used = (weights > 0) & near
            yield Window(sex, age, rows[used], weights[used], growth[used])


def _growth(age: np.ndarray | float) -> np.ndarray:
    """Return age on a scale along which faces change about evenly: fast in infants, and slowly in adults."""
    return np.log(np.minimum(age, _GROWN) + 0.1) + 0.25 * np.log(np.maximum(age, _GROWN) / _GROWN)


def _nearest(distances: np.ndarray) -> np.ndarray:
    """Return tricube weights for the nearest controls, or equal weights if all of them are needed."""
    if len(distances) <= _NEEDED:
        return np.ones(len(distances))
    ranked = np.sort(distances)
    # More controls steady the norm, as long as growth is still a straight line among them.
    wanted = ranked[min(round(1.5 * len(ranked) ** 0.7), len(ranked) - 1)]
    reach = 1.25 * max(min(wanted, _STRAIGHT), ranked[_NEEDED], 0.05)
    return np.maximum(1 - (distances / reach) ** 3, 0) ** 3

"""Local experts: how much a point's descriptors favour a landmark over the surface around it."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from face3d.core.names import INDEX
from face3d.methods.relief.surface import Relief
from face3d.methods.relief.turning import turned
from face3d.methods.store import Arrays
from face3d.methods.views import Sample

#: From a sample, its surface and (M,) indices of that surface's points to their (M, D) descriptors.
Describe = Callable[[Sample, Relief, np.ndarray], np.ndarray]
#: (N, D) descriptors, and whether each is that of the landmark.
Lesson = tuple[np.ndarray, np.ndarray]

_ON_MM, _OFF_MM = 2.2, 4.0
_ON_COUNT, _OFF_COUNT = 4, 20


def kind(name: str) -> str:
    """Return a landmark's name without its side: the two sides share an expert."""
    return name.removesuffix("_r").removesuffix("_l")


def some(
    samples: Sequence[Sample], count: int, rng: np.random.Generator, turn: bool = False
) -> list[tuple[Sample, Relief]]:
    """Draw up to `count` samples that show a surface, each with it; with `turn`, in new poses."""
    drawn = [samples[index] for index in rng.permutation(len(samples))[:count]]
    if turn:
        drawn = [turned(drawn[k % len(drawn)], rng) for k in range(min(count, 4 * len(drawn)))]
    return [(sample, relief) for sample in drawn if not (relief := Relief(sample.view)).is_blank]


def lessons(
    faces: Iterable[tuple[Sample, Relief]],
    names: Sequence[str],
    describe: Describe,
    rng: np.random.Generator,
    reach: float = 30.0,
) -> dict[str, Lesson]:
    """Describe points on each kind of landmark, and others up to `reach` millimetres from it."""
    descriptors, kinds, labels = [], [], []
    for sample, relief in faces:
        picks = [_on_and_off(relief.points, sample.points[INDEX[name]], reach, rng) for name in names]
        descriptors.append(
            describe(sample, relief, np.concatenate([part for pick in picks for part in pick]))
        )
        for name, (on, off) in zip(names, picks, strict=True):
            kinds += [kind(name)] * (len(on) + len(off))
            labels += [True] * len(on) + [False] * len(off)
    rows, of, is_on = np.concatenate(descriptors), np.array(kinds), np.array(labels)
    return {one: (rows[of == one], is_on[of == one]) for one in dict.fromkeys(map(kind, names))}


def _on_and_off(
    points: np.ndarray, target: np.ndarray, reach: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    distances = np.sqrt(np.vecdot(points - target, points - target))
    on, off = np.flatnonzero(distances < _ON_MM), np.flatnonzero((distances > _OFF_MM) & (distances < reach))
    # Near misses are the hardest to tell, so each distance is drawn equally often.
    order = np.argsort(rng.exponential(size=len(off)) * distances[off])
    return rng.permutation(on)[:_ON_COUNT], off[order[:_OFF_COUNT]]


def with_products(descriptors: np.ndarray) -> np.ndarray:
    """Append all products of two columns, so that a linear expert can prefer a value to both its sides."""
    first, second = np.triu_indices(descriptors.shape[1])
    return np.c_[descriptors, descriptors[:, first] * descriptors[:, second]]


def fit_experts(taught: dict[str, Lesson], ridge: float = 0.3) -> Arrays:
    """Fit a logistic regression to each lesson. Its two classes weigh the same."""
    return {one: _logistic(*lesson, ridge) for one, lesson in taught.items()}


def log_odds(model: Arrays, name: str, descriptors: np.ndarray) -> np.ndarray:
    """Return the (N,) log likelihood ratios of a landmark for (N, D) descriptors."""
    weights = model[kind(name)]
    return descriptors @ weights[:-1] + weights[-1]


def _logistic(descriptors: np.ndarray, labels: np.ndarray, ridge: float) -> np.ndarray:
    design = np.c_[descriptors, np.ones(len(labels))].astype(np.float32)
    weights, penalty = np.zeros(design.shape[1], np.float32), ridge * np.eye(design.shape[1])
    for _ in range(8):  # Newton's steps
        chance = (1 + np.tanh(design @ weights / 2)) / 2
        scaled = design * np.sqrt(chance * (1 - chance))[:, None]
        weights += np.linalg.solve(
            scaled.T @ scaled + penalty, design.T @ (labels - chance) - ridge * weights
        )
    weights[-1] -= np.log((labels.sum() + 1) / ((~labels).sum() + 1))
    return weights

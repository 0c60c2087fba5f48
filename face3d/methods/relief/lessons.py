"""What local experts learn from: points on a landmark, and others around it."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from face3d.core.names import INDEX
from face3d.methods.relief.surface import Relief
from face3d.methods.relief.turning import turned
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


def near_misses(distances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draw the indices of up to `count` of a surface's points, by their (N,) distances from a landmark.

    Near misses are the hardest to tell, so each distance is drawn equally often.
    """
    return np.argsort(rng.exponential(size=len(distances)) * distances)[:count]


def _on_and_off(
    points: np.ndarray, target: np.ndarray, reach: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    distances = np.sqrt(np.vecdot(points - target, points - target))
    on, off = np.flatnonzero(distances < _ON_MM), np.flatnonzero((distances > _OFF_MM) & (distances < reach))
    off = off[near_misses(distances[off], _OFF_COUNT, rng)]
    return rng.permutation(on)[:_ON_COUNT], off

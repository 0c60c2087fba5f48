"""Named points, with what is known about each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from face3d.core.spellings import find, suggestion

#: 95% of errors are smaller than this many times `sigma_mm`.
RADIUS95_PER_SIGMA = 1.8
#: The error assumed for a point that a person placed, which carries none of its own.
PLACED_SIGMA_MM = 1.0


@dataclass(frozen=True, eq=False)
class Landmarks:
    """A plain record of K named points.

    ``landmarks[name]`` is a (3,) point, and iterating gives the names. Numbered points also take an int.

    Attributes
    ----------
    names : tuple of str
    points : (K, 3) float array
        In the input's own coordinates and unit.
    sigma_mm : (K,) float array
        Expected error: the root mean square distance from the true point. NaN where it is not known.
    visible : (K,) bool array
        False where a point was inferred and not seen.
    texture_share : (K,) float array
        How much of the evidence for each point came from the image, from 0 to 1.
    detector_share : (K,) float array
        The same for 2D points that the user passed. The rest came from shape.
    corrected : (K,) bool array
        True where a person moved the point.
    """

    names: tuple[str, ...]
    points: np.ndarray
    sigma_mm: np.ndarray
    visible: np.ndarray
    texture_share: np.ndarray
    detector_share: np.ndarray
    corrected: np.ndarray

    @classmethod
    def from_points(cls, names: Sequence[str], points: np.ndarray, visible: np.ndarray | None = None) -> Self:
        """Make a record of (K, 3) points from elsewhere, whose errors are not known; `visible` is (K,)."""
        count = len(names)
        seen = np.ones(count, bool) if visible is None else np.asarray(visible, bool)
        unknown, none = np.full(count, np.nan), np.zeros(count)
        return cls(tuple(names), np.asarray(points, float), unknown, seen, none, none, none.astype(bool))

    def __len__(self) -> int:
        return len(self.names)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __getitem__(self, name: str | int) -> np.ndarray:
        if (found := find(name, self.names)) is None:
            advice = suggestion(name, self.names) or " For rows, index .points."
            raise KeyError(f"Expected one of {', '.join(self.names)}; received {name!r}.{advice}")
        return self.points[self.names.index(found)]

    def joined(self, *others: "Landmarks") -> Self:
        """Return these points, followed by those of other records."""
        sets: list[Landmarks] = [self, *others]
        arrays = (np.concatenate([getattr(marks, f.name) for marks in sets]) for f in fields(self)[1:])
        return type(self)(tuple(name for marks in sets for name in marks.names), *arrays)

    def picked(self, names: Sequence[str]) -> Self:
        """Return the named points. One that the record lacks is NaN, and not visible."""
        row_of = {name: row for row, name in enumerate(self.names)}
        rows = [row_of.get(name, -1) for name in names]
        padded = self.joined(self.from_points([""], np.full((1, 3), np.nan), np.zeros(1, bool)))
        return type(self)(tuple(names), *(getattr(padded, f.name)[rows] for f in fields(self)[1:]))

    def combined(self, recipe: dict[str, tuple[str, ...]]) -> Self:
        """Return new points, each the mean of the points that `recipe` lists under its name."""
        mix = np.array([[name in parts for name in self.names] for parts in recipe.values()])

        def mean(values: np.ndarray) -> np.ndarray:
            return np.array([values[row].mean(axis=0) for row in mix])

        return type(self)(
            tuple(recipe),
            mean(self.points),
            mean(self.sigma_mm),
            mean(self.visible) == 1,
            mean(self.texture_share),
            mean(self.detector_share),
            mean(self.corrected) > 0,
        )

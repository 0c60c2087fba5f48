"""What one source says about some points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

#: The variance along a direction that a source says nothing about.
UNKNOWN = 1e6


@dataclass(frozen=True, eq=False)
class Estimate:
    """K named points from one view, image, detector or stage, in millimetres in the head's frame.

    Attributes
    ----------
    names : tuple of str
    points : (K, 3) array
    covariance : (K, 3, 3) array
    visible : (K,) bool array
        False where the source only inferred a point.
    """

    names: tuple[str, ...]
    points: np.ndarray
    covariance: np.ndarray
    visible: np.ndarray

    @classmethod
    def on_surface(
        cls, names: tuple[str, ...], points: np.ndarray, variance: np.ndarray, normals: np.ndarray
    ) -> Self:
        """Make points that are unsure by (K,) variances along a surface, but far less along its normals.

        A point whose (3,) unit normal is given as zero is equally unsure in every direction.
        """
        shape = np.eye(3) - 0.9 * normals[:, :, None] * normals[:, None]
        return cls(names, points, variance[:, None, None] * shape, np.ones(len(names), bool))

    @classmethod
    def frontal(cls, names: tuple[str, ...], xy: np.ndarray, variance: np.ndarray) -> Self:
        """Make points that were seen from the front, at (K, 2) places and any depth."""
        covariance = np.zeros((len(names), 3, 3))
        covariance[:, 0, 0] = covariance[:, 1, 1] = np.minimum(variance, UNKNOWN)
        covariance[:, 2, 2] = UNKNOWN
        return cls(names, np.c_[xy, np.zeros(len(xy))], covariance, np.ones(len(names), bool))

    @cached_property
    def variance(self) -> np.ndarray:
        """The (K,) variance along the surface or across the view, in each of the two directions."""
        frontal = self.covariance[:, 2, 2] >= UNKNOWN
        return np.where(frontal, self.covariance[:, 0, 0], np.einsum("kii->k", self.covariance) / 2.1)

    def rows_of(self, names: Sequence[str]) -> list[int] | slice:
        """Return where these points are among this estimate's."""
        if names == self.names:
            return slice(None)
        row = {name: number for number, name in enumerate(self.names)}
        return [row[name] for name in names]

    def widened(self, factor: np.ndarray | float) -> Self:
        """Return the estimate with each point's covariance multiplied."""
        return replace(self, covariance=self.covariance * np.reshape(factor, (-1, 1, 1)))

    def with_mirrored(self, other: Self, order: Sequence[int]) -> Self:
        """Average it with what the source made of the mirror image; `order` gives each point's opposite."""
        flip = np.array([-1, 1, 1])
        points, covariance = other.points[order] * flip, other.covariance[order] * np.outer(flip, flip)
        return replace(self, points=(self.points + points) / 2, covariance=(self.covariance + covariance) / 2)

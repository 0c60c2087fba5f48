"""The parts of the head's frame that face maps show."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

#: Face maps leave out what is farther behind or before the nose tip than this, in millimetres.
CLIP_MM = (-125.0, 25.0)


@dataclass(frozen=True)
class Window:
    """A grid of pixels on the head's x-y plane, centred on the midline and seen from the front.

    Lengths are millimetres on a face that has been scaled to the average size.

    Attributes
    ----------
    rows, columns : int
    step_mm : float
        The size of a pixel.
    top_mm : float
        The y of the top edge.
    """

    rows: int
    columns: int
    step_mm: float
    top_mm: float

    @property
    def shape(self) -> tuple[int, int]:
        """Rows and columns."""
        return self.rows, self.columns

    @cached_property
    def head_to_screen(self) -> np.ndarray:
        """The (4, 4) matrix to column, row and height."""
        matrix = np.diag([1 / self.step_mm, -1 / self.step_mm, 1.0, 1.0])
        matrix[:2, 3] = (self.columns - 1) / 2, self.top_mm / self.step_mm - 0.5
        return matrix

    @cached_property
    def xy(self) -> np.ndarray:
        """The (rows, columns, 2) position of each pixel's centre."""
        pixels = np.stack(np.meshgrid(np.arange(self.columns), np.arange(self.rows)), axis=-1)
        return (pixels - self.head_to_screen[:2, 3]) * (self.step_mm, -self.step_mm)

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Return the (..., 2) column and row of points in the head's frame."""
        return points[..., :2] / (self.step_mm, -self.step_mm) + self.head_to_screen[:2, 3]

    @cache  # noqa: B019 (there are few windows, and each keeps its pixels' places)
    def finer(self, factor: float) -> Self:
        """Return the same area with `factor` times as many pixels each way."""
        rows, columns = round(self.rows * factor), round(self.columns * factor)
        return type(self)(rows, columns, self.step_mm / factor, self.top_mm)


#: For the locator, which starts from a rough pose.
COARSE = Window(64, 64, 3.0, 80.0)
#: For the shape expert.
FINE = Window(144, 112, 1.25, 72.0)
#: For the texture expert.
COLOR = Window(96, 96, 1.5, 64.0)
#: For the frame expert, whose sensors are coarser than scanners.
FRAME = Window(96, 80, 1.875, 72.0)
#: For the cover network.
COVER = FINE.finer(0.5)
#: For the local network: centred on a point, and seen along its normal.
PATCH = Window(48, 48, 0.5, 12.0)

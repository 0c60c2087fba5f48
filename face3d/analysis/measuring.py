"""From a result to its measurements."""

from dataclasses import replace

import numpy as np

from face3d.analysis.definitions import Definitions, with_standard
from face3d.analysis.measurements import Calipers, Measurements
from face3d.core.names import MODEL_POINTS, both_sides
from face3d.core.result import Result
from face3d.core.transform import apply
from face3d.core.units import Unit

#: Only a registration supplies these.
DENSE_POINTS = both_sides("tragion", "zygion", "gonion")


def measure(result: Result, definitions: Definitions = (), unit: str | float | None = None) -> Measurements:
    """Measure a result. The parameters are those of `Face.measurements`."""
    taken = result.unit if unit is None else Unit.given(unit)
    marks = result.landmarks
    in_head = replace(
        marks,
        points=apply(np.linalg.inv(result.pose), marks.points) * taken.mm_per_unit,
        sigma_mm=marks.sigma_mm * (taken.mm_per_unit / result.unit.mm_per_unit),
    )
    table = with_standard(definitions, MODEL_POINTS + DENSE_POINTS)
    return Calipers(in_head).measure(table, scale_is_known=taken.basis != "estimated")

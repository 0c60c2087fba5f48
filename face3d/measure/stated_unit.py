"""A result in the unit that a user states after it was landmarked."""

from dataclasses import replace

import numpy as np

from face3d.core.landmarks import Landmarks
from face3d.core.result import Result
from face3d.core.units import Unit
from face3d.detect.scale import unit_of
from face3d.methods.gaps import whole_face
from face3d.models import load_models


def in_unit(result: Result, unit: str | float | None) -> Result:
    """Return the result with the unit that a user states, if any. One that no face could have is refused."""
    if unit is None:
        return result
    average = load_models(None).arrays("average")["landmarks"]
    head_per_unit = float(np.sqrt(average.var(axis=0).sum() / whole_face(result).points.var(axis=0).sum()))
    given = unit_of(head_per_unit, result.unit.mm_per_unit / head_per_unit, Unit.given(unit), result.source)
    factor = given.mm_per_unit / result.unit.mm_per_unit
    own = result.own and replace(result.own, landmarks=with_sigma_times(result.own.landmarks, factor))
    return replace(result, unit=given, landmarks=with_sigma_times(result.landmarks, factor), own=own)


def with_sigma_times(marks: Landmarks, factor: float) -> Landmarks:
    """Return the points with their expected errors scaled."""
    return replace(marks, sigma_mm=marks.sigma_mm * factor)

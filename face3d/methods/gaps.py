"""A published method gives only some points. How files list them, and what stands in for the others."""

import numpy as np

from face3d.core.landmarks import Landmarks
from face3d.core.names import ANATOMICAL, INDEX, MODEL_POINTS
from face3d.core.result import Result
from face3d.core.schemes import Recipe, Scheme, check_scheme_of_method, parts_of, recipe_of, result_in_scheme
from face3d.core.transform import apply
from face3d.models import Models

# The belief that a face has the average size counts as much as one point this far from the nose tip.
_BELIEF_MM = 30.0
_SIZES = (0.5, 1.35)


def defined_by(method: str | None) -> tuple[str, ...]:
    """Return the points that a published method looks for, or with None, all of face3d's own."""
    if method is None:
        return MODEL_POINTS
    from face3d.methods.store import code_of

    return tuple(code_of(method).NAMES)


def listed_recipe(scheme: Scheme, method: str | None) -> Recipe:
    """Return the points that files in a scheme list, which are the same for every face.

    With a method that does not define all of the anatomical points, that scheme stands for its own.
    """
    if method:
        names = defined_by(method)
        if scheme == "anatomical" and not set(ANATOMICAL) <= set(names):
            return {name: (name,) for name in names}
        check_scheme_of_method(scheme, method, names)
    return recipe_of(scheme)


def listed_points(result: Result, scheme: Scheme) -> Landmarks:
    """Return the points of `listed_recipe`. One that a method did not find is NaN, and not visible."""
    if result.method is None:
        return result_in_scheme(result, scheme)
    recipe = listed_recipe(scheme, result.method)
    return result.landmarks.picked(parts_of(recipe)).combined(recipe)


def whole_face(result: Result) -> Landmarks:
    """Return all of the model's points, to frame a face or judge its size by, but never to report.

    For a published method they are the average face's, at the result's pose and its points' size.
    """
    if result.method is None:
        return result.landmarks
    average, marks = Models().arrays("average")["landmarks"].astype(float), result.landmarks
    usual = average[[INDEX[name] for name in marks.names]]
    found_mm = apply(np.linalg.inv(result.pose), marks.points) * result.unit.mm_per_unit
    size = np.clip((np.sum(found_mm * usual) + _BELIEF_MM**2) / (np.sum(usual**2) + _BELIEF_MM**2), *_SIZES)
    points = apply(result.pose, average * size / result.unit.mm_per_unit)
    return Landmarks.from_points(MODEL_POINTS, points, np.zeros(len(points), bool))

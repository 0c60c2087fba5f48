"""Landmarks on a face that the search missed, from three places that a person points out."""

from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face3d.core.checks import checked_numbers
from face3d.core.errors import InputError, NoFaceError
from face3d.core.frame import Frame
from face3d.core.schemes import Scheme, needs_head
from face3d.core.transform import apply, procrustes
from face3d.core.units import Unit
from face3d.face import Face
from face3d.io.scans import as_scan
from face3d.models import Models, load_models
from face3d.pipeline import DefaultLandmarker, locate_face, unit_by_size
from face3d.preprocess.subjects import Subject, subject_of
from face3d.shape import confidence, locate
from face3d.shape.landmarker import Images
from face3d.shape.search import Found, read_face, settle

_CLICKED = ("exocanthion_r", "exocanthion_l", "pronasale")
# On a face of average size: how far the clicks may be from any face's shape, and how far a fit may stray from
# them when the locator sees no face and when it sees one.
_MISFIT_MM, _STRAY_MM, _SURE_STRAY_MM = 22.0, 20.0, 60.0
_LEAST_SURFACE = 0.05
_NOTE = "The fit was started from three clicks."


def landmark_from_clicks(
    source: Any,
    clicks: ArrayLike,
    *,
    texture: bool = True,
    unit: str | float | None = None,
    model: str | PathLike[str] | None = None,
    scheme: Scheme = "anatomical",
) -> Face:
    """Place the landmarks of the face at three given points, without the search and without refusing it.

    Parameters
    ----------
    source, texture, unit, model, scheme
        As for `landmark`.
    clicks : (3, 3) array
        The two outer eye corners in either order, then the nose tip, in the source's own coordinates. Each
        may be several millimetres off.

    Returns
    -------
    Face
        Its `confidence` is still face3d's own opinion, and may be low.

    Raises
    ------
    InputError
        If the points are not placed as on a face.
    NoFaceError
        If there is no surface at them.
    """
    passed, source = source, source if isinstance(source, Frame) else as_scan(source)
    models = load_models(model)
    found = _found_at(subject_of(source), _checked(clicks, models), models)
    taken = unit_by_size([found], source, None if unit is None else Unit.given(unit), texture)
    result = locate_face(DefaultLandmarker(models), found, source, taken, Images(texture), needs_head(scheme))
    assert result is not None
    result = replace(result, notes=(_NOTE, *result.notes))
    return Face(result, None if isinstance(passed, str | PathLike) else source)


def _average_clicks(models: Models) -> np.ndarray:
    return models.arrays("average")["landmarks"][models.names.rows_of(_CLICKED)]


def _checked(clicks: ArrayLike, models: Models) -> np.ndarray:
    clicks = checked_numbers(clicks, (3, 3), "three finite points")
    average = _average_clicks(models)
    if not np.ptp(clicks, axis=0).any() or (
        np.linalg.norm(apply(procrustes(clicks, average), clicks) - average, axis=1).max() > _MISFIT_MM
    ):
        raise InputError(
            "Expected two outer eye corners and then a nose tip, but no face has them so. Try again."
        )
    return clicks


def _found_at(subject: Subject, clicks: np.ndarray, models: Models) -> Found:
    average = _average_clicks(models)
    tries = []
    # With the eyes the wrong way round, the face is seen from behind, which the locator tells.
    for places in (clicks, clicks[[1, 0, 2]]):
        if surface := subject.surface(start := procrustes(places, average)):
            tries.append((locate(surface, start, models), surface, places))
    if tries:
        first, surface, places = max(tries, key=lambda one: one[0].log_odds)
        rough = locate(surface, first.aligned, models)
        fine = settle(surface, rough.aligned, models)
        stray_mm = np.linalg.norm(
            fine.points[models.names.rows_of(_CLICKED)] - apply(fine.scan_to_head, places), axis=1
        ).max()
        # On a face that the networks do not know, the person's word counts for more than theirs.
        if not stray_mm < (_SURE_STRAY_MM if rough.log_odds > 0 else _STRAY_MM):
            rough, fine = first, read_face(surface, first.scan_to_head, models)
        if fine.seen.measured.mean() > _LEAST_SURFACE:
            return Found(surface, fine, confidence(rough, fine, models))
    raise NoFaceError("Expected a surface at the three points, but found next to none. Check them.")

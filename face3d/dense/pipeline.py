"""The stages of dense registration, in order."""

from numbers import Integral
from os import PathLike
from pathlib import Path
from typing import Any, Literal, overload

import numpy as np

from face3d.core.errors import InputError, NoFaceError, checked_type
from face3d.core.frame import Frame
from face3d.core.names import HEAD_POINTS
from face3d.core.scan import Scan
from face3d.core.transform import apply
from face3d.dense.anchors import anchors_of
from face3d.dense.archive import SUFFIX
from face3d.dense.deform import deform
from face3d.dense.model_fit import fit_model
from face3d.dense.registration import Registration, load_registration, scan_to_template
from face3d.dense.target import target_of
from face3d.dense.template import TEMPLATES, load_template
from face3d.dense.wrap import OwnTemplate, Wrap, read_own_mesh
from face3d.face import Face
from face3d.io.scans import as_scan
from face3d.measure.stated_unit import in_unit
from face3d.models import load_models
from face3d.pictures.source import lies_on
from face3d.pipeline import landmark
from face3d.preprocess.depth import frame_points
from face3d.preprocess.resample import face_surface
from face3d.preprocess.subjects import subject_of
from face3d.shape.cover import skin_of

_LEAST_COVERED = 0.05
# A beard or an advanced jaw looks somewhat like a mask, and must stay in the surface.
_SURE_OF_COVER = 0.97


@overload
def register(source: Any, *, template: Literal["face", "head"] = ..., **options: Any) -> Registration: ...
@overload
def register(source: Any, *, template: Any, **options: Any) -> Registration | Wrap: ...
def register(  # type: ignore[misc]
    source: Any,
    *,
    face: Face | int | None = None,
    template: Any = "face",
    texture: bool = True,
    unit: str | float | None = None,
    model: str | PathLike[str] | None = None,
) -> Registration | Wrap:
    """Fit the dense head model to a face, then deform it onto the surface.

    Parameters
    ----------
    source : anything that `landmark` takes, or a Face
        For a Face, the mesh, array or frame that it was found in, or else its file.
    face : Face or int, optional
        The source's landmarks, perhaps corrected; or which of several faces to take.
    template : {"face", "head"}, or a mesh or its file
        The mesh to give it. "head" adds the ears, cranium and neck. Your own head mesh keeps its vertex
        order and texture coordinates, and may have any pose and unit.
    texture, unit, model
        As for `landmark`, which places the landmarks unless they are given. `unit` holds either way.

    Returns
    -------
    Registration, or a Wrap of your own mesh
        In the source's own coordinates and unit.

    Raises
    ------
    InputError, NoFaceError, SeveralFacesError
    """
    checked_type(face, Face | Integral | None, "face", "a Face or a whole number")
    own = None if isinstance(template, str) and template in TEMPLATES else own_template(template, model)
    if isinstance(source, Face):
        source, face = _source_of(source), source
    source = source if isinstance(source, Frame) else as_scan(source)
    drawn = source if isinstance(source, Frame) else source.decoded_once()
    if isinstance(face, Face):
        face = _checked_face(face, source, unit)
    else:
        scheme = "head" if own or template == "head" else "anatomical"
        face = landmark(drawn, texture=texture, unit=unit, model=model, face=face, scheme=scheme)
        face.found_in = source  # without the decoded images, which are large
    mesh, to_template = load_template("head" if own else template), scan_to_template(face)
    target = target_of(_skin(drawn, face, to_template, model), to_template, mesh)
    if target is None:
        raise _other_scan(face)
    held = face if mesh.on_face.all() else _with_ears(face, source, model)
    fitted = fit_model(mesh, target, anchors_of(held, to_template, mesh))
    vertices, covered = deform(mesh, target, fitted)
    if covered[mesh.on_face].mean() < _LEAST_COVERED:
        raise _other_scan(face)
    found_in = None if Path(face.source).is_file() else source
    registration = Registration(apply(np.linalg.inv(to_template), vertices), covered, face, mesh, found_in)
    return own.wrapped(registration, target) if own else registration


def _checked_face(face: Face, source: Scan | Frame, unit: str | float | None) -> Face:
    """Return a user's face in the unit that they state, if it lies on the source."""
    face = face if unit is None else Face(in_unit(face.result, unit))
    if not lies_on(face.result, source):
        raise _other_scan(face)
    return face


def _skin(
    source: Scan | Frame, face: Face, to_template: np.ndarray, model: str | PathLike[str] | None
) -> Scan:
    """Return the surface without what surely covers the face, such as a mask."""
    scan, around = surface_of(source), subject_of(source).surface(to_template)
    if around is None:
        return scan
    return skin_of(scan, around, face.result, source.photo, load_models(model), _SURE_OF_COVER)


def _with_ears(face: Face, source: Scan | Frame, model: str | PathLike[str] | None) -> Face:
    """Place the ears' points if the face has none: a fit that nothing holds there can slide past an ear."""
    from face3d.shape.head.stage import with_head

    models, names = load_models(model), set(face.result.landmarks.names)
    if names & set(HEAD_POINTS) or not names >= set(models.names):
        return face
    surface = (
        source if isinstance(source, Frame) else face_surface(source, face.pose[:3, 3], face.mm_per_unit)
    )
    return Face(with_head(face.result, surface, False, models))


def own_template(template: Any, model: str | PathLike[str] | None = None) -> OwnTemplate:
    """Find the face on a user's head mesh, and tie the mesh to the head model."""
    if isinstance(template, OwnTemplate):
        return template
    mesh = read_own_mesh(template)
    try:
        return OwnTemplate(mesh, register(mesh, template="head", texture=False, model=model))
    except NoFaceError as error:
        raise InputError(f"{mesh.name}: expected a template that shows a face, but found none.") from error


def surface_of(source: Any) -> Scan:
    """Return a scan, or a frame's points, in the coordinates of its landmarks."""
    return Scan(frame_points(source), name="frame") if isinstance(source, Frame) else as_scan(source)


def _source_of(face: Face) -> Any:
    if face.found_in:
        return face.found_in
    if not Path(face.source).is_file():
        raise InputError(
            f"Expected the face's scan at {face.source}, but there is no such file. "
            "Pass the scan too: register(scan, face=face)."
        )
    return Path(face.source)


def _other_scan(face: Face) -> InputError:
    return InputError(
        f"{face.source}: expected a surface under the landmarks, but found little or none. "
        "Check that they belong to this scan, unmoved and in the same unit."
    )


def as_registration(source: Any, **options: Any) -> Registration:
    """Return a Registration as it is, load a saved one, and register anything else."""
    if isinstance(source, str | PathLike) and Path(source).name.lower().endswith(SUFFIX):
        return load_registration(source)
    found = source if isinstance(source, Registration | Wrap) else register(source, **options)
    return found.registration if isinstance(found, Wrap) else found

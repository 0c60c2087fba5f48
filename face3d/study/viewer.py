"""The one way to the viewer, which needs Open3D and a display."""

import sys
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import Any

from face3d.core.errors import InputError, MissingExtraError
from face3d.core.extras import require
from face3d.core.frame import Frame
from face3d.face import Face
from face3d.io.scans import as_scan
from face3d.pictures.source import lies_on, source_at_hand
from face3d.study.case import Case
from face3d.study.decisions import unused_name
from face3d.study.paths import stem_of
from face3d.study.references import References
from face3d.study.review import Review, open_review
from face3d.study.settings import Settings


def viewer() -> ModuleType:
    """Return `face3d_viewer`, or raise an error that says what this machine lacks and what works without."""
    try:
        require("open3d", "viewer")
    except MissingExtraError as error:
        raise MissingExtraError(
            f"{error}. `face3d view --screenshot FILE` and `face3d report` work without it."
        ) from error
    import face3d_viewer

    face3d_viewer.check_display()
    return face3d_viewer


def show(face: Face, source: Any = None, reference: str | PathLike | None = None) -> Face:
    """Open a face in the viewer, and return it with any corrections. See `Face.show`."""
    windows, references = viewer(), None if reference is None else References(reference)
    if face._file and source is None:
        review = open_review(face._file)
    else:
        review = _review_of(face, _surface(face, source), Path("landmarks"))
    with review:
        windows.show_review(review, references)
        case = review.open(0)
    for line in review.warnings or [f"Saved: {path}" for path in review.saved]:
        print(f"face3d: {line}", file=sys.stderr)
    shown = case.face or face
    shown._file, shown.found_in = face._file, face.found_in
    return shown


def _review_of(face: Face, source: Any, output: Path) -> Review:
    """Return a review of a face that has no file. Its changes go to a new one."""
    name = unused_name(output, f"{stem_of(Path(face.source))}-corrected")
    settings = Settings(unit=face.mm_per_unit if face.unit.basis == "given" else None)
    saved = replace(face._saved, origin=None)
    review = Review(
        [Case(Path(face.source), output / f"{name}.json", settings, name=name, saved=saved)], output
    )
    review.cases[0].open_on(source)
    return review


def _surface(face: Face, source: Any) -> Any:
    if source is None:
        source = source_at_hand(face.result, face.found_in)
    elif not lies_on(face.result, source := source if isinstance(source, Frame) else as_scan(source)):
        raise InputError("Expected the scan or frame that the landmarks lie on, received another.")
    if source is None:
        raise InputError(
            f"The face's source, {face.source}, is no longer at hand. Pass it: face.show(source)."
        )
    return source

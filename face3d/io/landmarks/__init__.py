"""Landmark files: face3d's own JSON and the formats of other tools, one module for each."""

import csv
from collections.abc import Callable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar
from xml.etree.ElementTree import ParseError

import numpy as np

from face3d.core.errors import InputError, parsing
from face3d.core.landmarks import Landmarks
from face3d.core.schemes import SCHEMES, Scheme, in_scheme, parts_of, recipe_of
from face3d.io import files
from face3d.io.landmarks import native
from face3d.io.landmarks.formats import WRITTEN, format_of
from face3d.io.landmarks.saved import Saved
from face3d.io.landmarks.slicer_space import SlicerSpace
from face3d.io.landmarks.specimen import POINT_NAMES, Specimen
from face3d.io.scans.folder import read_file
from face3d.io.sheets import read_text
from face3d.methods.gaps import listed_points

T = TypeVar("T")


def _decoded(path: Path, title: str, decode: Callable[[Any], T], binary: bool = False) -> T:
    content = read_file(path) if binary else read_text(path)
    with parsing(f"{path}: expected {title} landmarks", "Mend it or export it again.", csv.Error, ParseError):
        return decode(content)


def load(path: Path) -> Saved:
    """Read face3d's own JSON."""
    return _decoded(path, "face3d's", native.decode)


def read_in_space(path: Path, space: SlicerSpace) -> list[Specimen]:
    """Return a file's specimens in the coordinates of a scan that Slicer places in `space`."""
    entry = format_of(path)
    if entry is None:
        result = load(path).result
        return [Specimen(result.landmarks, result.source)]

    def on_scan(specimen: Specimen) -> Specimen:
        points = space.to_scan(specimen.landmarks.points, str(specimen.system))
        return replace(specimen, landmarks=replace(specimen.landmarks, points=points))

    def decode(content: str | bytes) -> list[Specimen]:
        if not (specimens := entry.decode(content)):
            raise ValueError("it holds no points")
        return list(map(on_scan, specimens)) if entry.in_slicer_space else specimens

    return _decoded(path, entry.title, decode, entry.binary)


def read_specimens(
    path: str | PathLike, *, scheme: Scheme | None = None, scan: str | PathLike | None = None
) -> list[Specimen]:
    """Read every specimen in a landmark file, such as a study's TPS table.

    Takes what `read_landmarks` takes. Each `Specimen` has a `name` and `landmarks`.
    """
    if scan is not None and not Path(scan).is_file():
        raise InputError(
            f"{scan}: expected the scan that the landmarks belong to, but there is no such file."
        )
    if scheme is not None and format_of(Path(path)) is None:
        result = load(Path(path)).result
        return [Specimen(listed_points(result, scheme), result.source)]
    specimens = read_in_space(Path(path), SlicerSpace() if scan is None else SlicerSpace.of(Path(scan)))
    if scheme is None:
        return specimens
    return [replace(one, landmarks=_named(one, scheme, Path(path))) for one in specimens]


def _named(specimen: Specimen, scheme: Scheme, path: Path) -> Landmarks:
    landmarks, recipe = specimen.landmarks, recipe_of(scheme)
    if POINT_NAMES in specimen.labels and not recipe.keys().isdisjoint(landmarks.names):
        return landmarks.picked(list(recipe))
    if scheme in SCHEMES and set(parts_of(recipe)) <= set(landmarks.names):
        return in_scheme(landmarks, scheme)
    if set(recipe) <= set(landmarks.names):
        return landmarks.combined({name: (name,) for name in recipe})
    if landmarks.names != tuple(map(str, range(len(recipe)))):
        raise InputError(
            f"{path}: expected the {len(recipe)} points of {scheme}, by name or in order; received "
            f"{len(landmarks)} others. Pass another scheme, or none."
        )
    return replace(landmarks, names=tuple(recipe))


def read_landmarks(
    path: str | PathLike, *, scheme: Scheme | None = None, scan: str | PathLike | None = None
) -> Landmarks:
    """Read one face's points from a landmark file of any format.

    Parameters
    ----------
    path : path
        Its suffix tells the format.
    scheme : str, optional
        Return this scheme's points. It names the points of a format that has no names, which are otherwise
        numbered from "0".
    scan : path, optional
        The mesh that the points belong to. 3D Slicer files need it if the mesh is tagged as RAS.

    Returns
    -------
    Landmarks
        (K, 3) points in the mesh's own coordinates, NaN where the file marks one as missing. A 2D file gives
        (K, 2) points, x before y, with pixels counted from 0.
    """
    specimens = read_specimens(path, scheme=scheme, scan=scan)
    if len(specimens) > 1:
        raise InputError(f"{path}: expected one specimen, received {len(specimens)}. Use read_specimens.")
    return specimens[0].landmarks


def seen_only(landmarks: Landmarks) -> Landmarks:
    """Return the record with NaN for the points that were not seen."""
    return replace(landmarks, points=np.where(landmarks.visible[:, None], landmarks.points, np.nan))


def save(
    path: Path,
    saved: Saved,
    scheme: Scheme = "anatomical",
    include_inferred: bool = False,
    labels: Mapping[str, str] | None = None,
    alone: bool = False,
) -> None:
    """Write a result in the format that the name of `path` calls for. `alone` is as for `files.write`."""
    entry = format_of(path, WRITTEN)
    if entry is None or entry.encode is None:
        return files.write(path, native.encode(saved, scheme))
    result = saved.result
    landmarks = listed_points(result, scheme)
    if not entry.marks_unseen and np.isnan(landmarks.points).any():
        raise InputError(
            f"{path}: {entry.suffix} cannot mark the points that {result.method} did not find. "
            "Choose another format."
        )
    if not (include_inferred or entry.marks_unseen or landmarks.visible.all()):
        raise InputError(
            f"{path}: {entry.suffix} cannot mark points that were not seen "
            f"({np.sum(~landmarks.visible)} of {len(landmarks)}). "
            "Pass --include-inferred (include_inferred=True) to write the model's estimates, or choose "
            "another format."
        )

    def as_written(marks: Landmarks) -> Landmarks:
        marks = replace(marks, points=marks.points * (saved.space.scale if entry.in_slicer_space else 1))
        return marks if include_inferred else seen_only(marks)

    lines = result.semilandmarks if scheme in ("anatomical", "head") else {}
    name, unit = path.name[: -len(entry.suffix)], result.unit.label()
    curves = {curve: as_written(marks) for curve, marks in lines.items()}
    specimen = Specimen(as_written(landmarks), name, unit, saved.space.system, labels or {}, curves)
    files.write(path, entry.encode(specimen), alone)
    if curves and entry.for_curves:
        ending, encode = entry.for_curves
        files.write(path.with_name(name + ending), encode(specimen), alone)
    return None

"""What every landmark format reads and writes, and the pieces that they share."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from face3d.core.landmarks import Landmarks

#: The label that names the points, in a format without names, if a table leaves out some of its scheme's.
POINT_NAMES = "point_names"
MISSING = (math.nan,) * 3

_LARGEST = 1e30
_MISSING_CODE = 9999  # in every coordinate, as Landmark Editor and NTSYS write it
_NO_VALUE = {"", "na", "nan", "n/a", "#n/a", "null", "none", "?", "-"}


@dataclass(frozen=True, eq=False)
class Specimen:
    """One face's points in a landmark file.

    Attributes
    ----------
    landmarks : Landmarks
        A point that the file leaves out is NaN and not visible.
    name : str
        The specimen's, in the formats that hold one.
    unit : str
        Of the points, where it is known.
    system : str
        "LPS" or "RAS" in 3D Slicer's formats.
    labels : mapping of str to str
        Such as subject, age and group.
    curves : mapping of str to Landmarks
        The semilandmarks of each curve, for the formats that write them.
    """

    landmarks: Landmarks
    name: str = ""
    unit: str = ""
    system: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    curves: Mapping[str, Landmarks] = field(default_factory=dict)

    def entries(self) -> list[tuple[str, list[float] | None, bool]]:
        """Return each point's name, its position or None, and whether it was seen."""
        marks = self.landmarks
        positions = [None if np.isnan(point).any() else point.tolist() for point in marks.points]
        return list(zip(marks.names, positions, marks.visible.tolist(), strict=True))


def landmarks_from(
    rows: Sequence[Sequence[float]], names: Sequence[str] | None = None, seen: Sequence[bool] | None = None
) -> Landmarks:
    """Check the points read from a file. Without `names` they are numbered from 0."""
    if not rows:
        raise ValueError("it holds no points")
    if {len(row) for row in rows} not in ({2}, {3}):
        raise ValueError("its points do not all have three coordinates, or all two")
    points = np.array(rows, float)
    placed = ~np.isnan(points).any(axis=1) & (points != _MISSING_CODE).any(axis=1)
    points[~placed] = np.nan
    names = [str(number) for number in range(len(rows))] if names is None else names
    return Landmarks.from_points(names, points, placed if seen is None else placed & np.array(seen))


def named_by_label(specimen: Specimen, label: str) -> Specimen:
    """Return the specimen with the names in its `POINT_NAMES` label, if those fit."""
    if len(names := tuple(label.split(" | "))) != len(specimen.landmarks) or not label:
        return specimen
    return replace(specimen, landmarks=replace(specimen.landmarks, names=names), labels={POINT_NAMES: label})


def number(value: Any) -> float:
    """Return a coordinate, NaN for the usual spellings of a missing one."""
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if text.casefold() in _NO_VALUE:
        return math.nan
    try:
        result = float(text)
    except ValueError:
        result = math.inf
    if abs(result) > _LARGEST:
        raise ValueError(f"{text[:40]!r} is not a number")
    return result


def numbers(line: str) -> list[float]:
    """Return the coordinates on a line. Spaces or tabs part them, so a comma is a decimal comma."""
    return [number(word if word.endswith(",") else word.replace(",", ".")) for word in line.split()]


def counted(rows: list, count: str) -> list:
    """Return `rows`, which must be as many as the file announced."""
    if not count.strip().isdecimal() or int(count) != len(rows):
        raise ValueError(f"it announces {count.strip()[:20]!r} points and holds {len(rows)}")
    return rows


def filled_lines(text: str) -> list[str]:
    """Return the lines that are not blank, stripped."""
    return [line.strip() for line in text.split("\n") if line.strip()]


def decimal(value: float) -> str:
    """Return a number in full with no exponent, which some readers damage, and NaN as R's NA."""
    return "NA" if math.isnan(value) else np.format_float_positional(value, trim="0")


def coordinate_lines(points: np.ndarray) -> list[str]:
    """Return one "x y z" line for each point."""
    return [" ".join(map(decimal, point)) for point in points.tolist()]


def escaped(text: str, keywords: str) -> str:
    """Hide a format's keywords from readers that look for them anywhere in a line.

    The first character of each match of the pattern, and any control character, becomes %XX as in a URL.
    """
    return re.sub(rf"(?s)(?={keywords}|[%\x00-\x1f]).", lambda found: f"%{ord(found[0]):02X}", text)

"""CSV with one row for each point."""

import math
import re

from face3d.core.units import MM_PER_UNIT
from face3d.io.landmarks.specimen import Specimen, decimal, landmarks_from, number
from face3d.io.sheets import csv_text, heading, parse_table

VERSION = 1

_NAME_HEADINGS = ("name", "label", "landmark", "point")
_SUMMARIES = ("total", "sum", "mean", "average")
_SEEN = {"1": True, "true": True, "yes": True, "": True, "0": False, "false": False, "no": False}


def encode(specimen: Specimen) -> str:
    """Return the table, with empty coordinates for a point without a position."""
    marks = specimen.landmarks
    header = ["name", "x", "y", "z", "unit", "seen", "sigma_mm", "corrected"]
    rows: list[list[object]] = [[*header, *specimen.labels, "format_version"]]
    for (name, position, seen), sigma_mm, corrected in zip(
        specimen.entries(), marks.sigma_mm, marks.corrected, strict=True
    ):
        place = map(decimal, position) if position else [""] * 3
        facts = [specimen.unit, int(seen), "" if math.isnan(sigma_mm) else f"{sigma_mm:.2f}", int(corrected)]
        rows.append([name, *place, *facts, *specimen.labels.values(), VERSION])
    return csv_text(rows)


def decode(text: str) -> list[Specimen]:
    """Return the points under the headings x, y and z, with name and seen if there are such columns."""
    table = parse_table(text, lambda headings: {"x", "y", "z"} <= set(headings))
    if table is None:
        raise ValueError("no line has the headings x, y and z")
    headings = [heading(cell) for cell in table.header]
    if any(headings.count(axis) != 1 for axis in "xyz"):
        raise ValueError("it does not have exactly one column each for x, y and z")
    rows = {line: dict(zip(headings, row, strict=True)) for line, row in table.rows.items()}
    named_by = next((name for name in _NAME_HEADINGS if name in headings), "")
    has_names = bool(named_by) and any(row[named_by] for row in rows.values())
    rows = {line: row for line, row in rows.items() if _is_point(row, row[named_by] if has_names else None)}
    if any(number(row.get("format_version", "").replace(",", ".")) > VERSION for row in rows.values()):
        raise ValueError("a newer face3d wrote it")
    names = [row[named_by] for row in rows.values()] if has_names else None
    seen = [_seen(row.get("seen", "")) for row in rows.values()]
    return [Specimen(landmarks_from(_positions(rows), names, seen))]


def _is_point(row: dict[str, str], name: str | None) -> bool:
    """Tell a point's row from a spreadsheet's summary, or its row of units."""
    cells = {row[axis].strip("()[]").casefold() for axis in "xyz"}
    is_units = cells <= MM_PER_UNIT.keys() or (name == "" and cells <= {"", "-"})
    return not is_units and (name or "").casefold().rstrip(":") not in _SUMMARIES


def _seen(cell: str) -> bool:
    word = re.sub(r"[.,]0+$", "", cell.casefold())
    if word not in _SEEN:
        raise ValueError(f"seen is {cell[:20]!r}, not 1 or 0")
    return _SEEN[word]


def _positions(rows: dict[int, dict[str, str]]) -> list[list[float]]:
    cells = "".join(row[axis] for row in rows.values() for axis in "xyz")
    if "," in cells and "." in cells:
        raise ValueError("its coordinates mix decimal points and commas")
    positions = []
    for line, row in rows.items():
        try:
            position = [number(row[axis].replace(",", ".")) for axis in "xyz"]
        except ValueError as error:
            raise ValueError(f"on line {line}, {error}") from error
        if 0 < sum(map(math.isnan, position)) < 3:
            raise ValueError(f"line {line} has only some of x, y and z")
        positions.append(position)
    return positions

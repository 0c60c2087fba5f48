"""Point clouds as text tables: XYZ, CSV and their kin."""

import csv
import io
import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face3d.core.errors import InputError
from face3d.core.scan import Scan
from face3d.io.scans.folder import Folder
from face3d.io.scans.limits import check_limit, malformed
from face3d.io.scans.meshes import as_colors

_HEAD = 1 << 18  # bytes that the layout is read from
_LONGEST_PREAMBLE = 200  # lines
_FEWEST_POINTS = 500  # in a file found in a folder; landmark files have fewer
_NUMBER = re.compile(r"[-+]?(\d++(\.\d*+|,\d++)?|[.,]\d++)(e[-+]?\d++)?|[-+]?(nan|inf)", re.IGNORECASE)
_EMPTY_ROW = re.compile(rb'^[ \t,;|"]*+(?:(?:#|//).*)?\n', re.MULTILINE)
_ORNAMENT = re.compile(
    r"[(\[].*|points?|pos(ition)?|coord(inate)?|vertex|colou?r|(?<![a-z])([cm]?m|in)$|[\W_]"
)
_SPELLINGS = {"x": "0", "y": "1", "z": "2", "r": "red rf rgb0", "g": "green gf rgb1", "b": "blue bf rgb2"}
_SYNONYMS = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}


class _Layout(NamedTuple):
    skipped: int  # lines before the first point
    delimiter: str | None
    names: list[str]  # one for each column, if there is a header
    numeric: list[int]  # the columns that hold numbers


def read(data: bytes, folder: Folder) -> Scan:
    """Read points and colours, from the columns that a header names or else from their order."""
    data = _unix_lines(data)
    layout = _layout(data[:_HEAD])
    check_limit(data.count(b"\n") - layout.skipped, "vertices")
    if layout.names:
        wanted = "xyzrgb" if {*"rgb"} <= {*layout.names} else "xyz"
        rows = _rows(data, layout, [layout.names.index(name) for name in wanted])
        colored = len(wanted) == 6 and np.isfinite(rows[:, 3:]).any(axis=0).all()
        return Scan(rows[:, :3], colors=as_colors(rows[:, 3:]) if colored else None)
    rows = _rows(data, layout, layout.numeric[:12])
    if layout.delimiter == "," and rows.shape[1] >= 6 and (rows % 1 == 0).all():
        raise InputError(
            "expected decimal points, but every value is whole, so the commas may be decimal marks. "
            "Separate the columns with semicolons, or add a header such as x,y,z,r,g,b."
        )
    if rows.shape[1] > 3 and (rows[:, 0] % 1 == 0).all() and (np.diff(rows[:, 0]) > 0).all():
        rows = rows[:, 1:]  # the points are numbered
    return Scan(rows[:, :3], colors=_unnamed_colors(rows[:, 3:]))


def holds_scan(path: Path) -> bool:
    """Return whether a text file starts as a long table of points, not of landmarks, subjects or results."""
    try:
        with path.open("rb") as file:
            head = _unix_lines(file.read(_HEAD).removeprefix(b"\xef\xbb\xbf"))
        layout = _layout(head)
    except InputError:
        return False
    except OSError:
        return True  # so that reading it reports the cause
    first_rows = head.decode(errors="replace").split("\n", layout.skipped + 1)[: layout.skipped + 1]
    cells = _cells(first_rows[-1], layout.delimiter)
    only_numbers = len(layout.numeric) == sum(map(bool, cells))
    has_other_header = not layout.names and any(
        len(_cells(line, layout.delimiter)) == len(cells) and not line.startswith(("#", "//"))
        for line in first_rows[-2:-1]
    )
    return only_numbers and not has_other_header and head.count(b"\n") >= _FEWEST_POINTS


def _unix_lines(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def _cells(line: str, delimiter: str | None) -> list[str]:
    cells = line.split() if delimiter is None else next(csv.reader([line[:10_000]], delimiter=delimiter), [])
    return [cell.strip(' \t"') for cell in cells]


def _layout(head: bytes) -> _Layout:
    """Take the commonest shape of line for that of a point, so that a title with numbers does not mislead."""
    lines = head.decode(errors="replace").split("\n")[:_LONGEST_PREAMBLE]
    shapes = [_shape(line) for line in lines]
    commonest = Counter(filter(None, reversed(shapes))).most_common(1)
    if not commonest:
        raise malformed("rows of x, y and z", head)
    delimiter, numeric = shape = commonest[0][0]
    first = shapes.index(shape)
    cells = _cells(lines[first], delimiter)
    while (
        first and _is_row(_cells(lines[first - 1], delimiter), len(cells)) and lines[first - 1][0] not in "#/"
    ):
        first -= 1  # a point with a bad or missing value is not a title
    headings = [cell for cell in _cells(lines[first], delimiter) if cell]
    if headings == [str(n) for n in range(len(headings))] and b"." in head:
        first += 1  # pandas heads unnamed columns 0, 1, 2
    return _Layout(first, delimiter, _names(lines[:first], delimiter, cells), list(numeric))


def _is_row(cells: list[str], width: int) -> bool:
    return len(cells) == width and 2 * sum(_NUMBER.fullmatch(cell) is not None for cell in cells) > width


def _shape(line: str) -> tuple[str | None, tuple[int, ...]] | None:
    """Return the first delimiter that gives a line three numbers or more, and their columns."""
    if line.lstrip().startswith(("#", "//")):
        return None
    for delimiter in (";", "|", "\t", None, ","):
        if delimiter is None or delimiter in line:
            cells = _cells(line, delimiter)
            numeric = tuple(column for column, cell in enumerate(cells) if _NUMBER.fullmatch(cell))
            if len(numeric) >= 3:
                return delimiter, numeric
    return None


def _names(preamble: list[str], delimiter: str | None, first_row: list[str]) -> list[str]:
    """Return the column names in the nearest line above the points that has x, y and z."""
    for line in reversed(preamble):
        bare = [_ORNAMENT.sub("", cell.lower()) for cell in _cells(_uncommented(line, delimiter), delimiter)]
        names = [_SYNONYMS.get(name, name) for name in bare]
        if {*"xyz"} <= {*names}:
            if any(first_row[len(names) :]):
                raise InputError(
                    f"expected {len(names)} values in a row, as in the header, received {len(first_row)}. "
                    "Name every column; with decimal commas, separate the columns with semicolons."
                )
            return names
    return []


def _uncommented(header: str, delimiter: str | None) -> str:
    header = header.lstrip(" #/")
    return header if delimiter else re.sub(r"\s[\[(]\w+[\])]", "", header)


def _rows(data: bytes, layout: _Layout, columns: list[int]) -> np.ndarray:
    """Return the (N, C) values. The empty cells of pandas and the NA of R become NaN."""
    body = _EMPTY_ROW.sub(b"", data.split(b"\n", layout.skipped)[-1] + b"\n")
    body = re.sub(rb"NA\b", b"nan", body)
    if layout.delimiter != ",":
        body = body.replace(b",", b".")
    elif b'"' in body:
        body = re.sub(rb'"([-+]?\d*+),(\d++(?:[eE][-+]?\d++)?)"', rb"\1.\2", body)
    if layout.delimiter:
        gap = layout.delimiter.encode()
        body = b"\n" + body
        for before, after in ((gap, gap), (gap, gap), (b"\n", gap), (gap, b"\n")):
            body = body.replace(before + after, before + b"nan" + after)
    try:
        text = io.TextIOWrapper(io.BytesIO(body), "utf-8", errors="replace")
        return np.loadtxt(text, delimiter=layout.delimiter, usecols=columns, quotechar='"', ndmin=2)
    except ValueError as error:
        raise InputError(
            f"expected numbers in every row of points, but: {str(error)[:120].rstrip('.')}. "
            "Correct that row, or copy the file again if it is truncated."
        ) from error


def _unnamed_colors(extra: np.ndarray) -> np.ndarray | None:
    """Return the three columns that look like RGB, among normals, intensity and alpha."""
    extra = np.nan_to_num(extra)
    while extra.shape[1] >= 3:
        lengths = np.linalg.norm(extra[:, :3], axis=1)
        if lengths.any() and np.median(np.abs(lengths[lengths > 0] - 1)) < 0.01:
            extra = extra[:, 3:]
        elif extra.shape[1] % 3 == 1 and np.ptp(extra[:, 3]) > 0 and extra[:, 1:4].min() >= 0:
            extra = extra[:, 1:]  # intensity comes before colour; alpha, which is constant, after
        else:
            return as_colors(extra) if extra[:, :3].min() >= 0 and extra[:, :3].any() else None
    return None

"""Point clouds as text tables: XYZ, CSV and their kin."""

import csv
import io
import re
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
_NUMBER = re.compile(r"[-+]?(\d++[.,]?\d*+|[.,]\d++)(e[-+]?\d++)?|[-+]?(nan|inf)", re.IGNORECASE)
_EMPTY_ROW = re.compile(rb'^[ \t,;"]*+(?:(?:#|//).*)?\n', re.MULTILINE)
_NAME = re.compile(
    r"\W*(?:(?:points?|pos|position|coord|vertex)[\W_]*)?([a-z]+|[012])(?:[\W_]+(?:[cm]?m|in)\W*)?\W*"
)
_SYNONYMS = {
    "red": "r",
    "green": "g",
    "blue": "b",
    "rf": "r",
    "gf": "g",
    "bf": "b",
    "0": "x",
    "1": "y",
    "2": "z",
}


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
        return Scan(rows[:, :3], colors=as_colors(rows[:, 3:]) if len(wanted) == 6 else None)
    rows = _rows(data, layout, layout.numeric[:12])
    if (
        layout.delimiter == ","
        and rows.shape[1] >= 6
        and b"." not in data[:_HEAD].split(b"\n", layout.skipped)[-1]
    ):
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
    """Find the first line with three numbers, under the first delimiter that gives it as many."""
    lines = head.decode(errors="replace").split("\n")[:_LONGEST_PREAMBLE]
    for index, line in enumerate(lines):
        if line.lstrip().startswith(("#", "//")):
            continue
        for delimiter in (";", "\t", None, ","):
            cells = _cells(line, delimiter)
            numeric = [column for column, cell in enumerate(cells) if _is_number(cell)]
            if len(numeric) >= 3 and not _is_title(cells, numeric, lines[index + 1 : index + 2], delimiter):
                return _Layout(index, delimiter, _names(lines[:index], delimiter, cells), numeric)
    raise malformed("rows of x, y and z", head)


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None and not cell.endswith(",")


def _is_title(cells: list[str], numeric: list[int], following: list[str], delimiter: str | None) -> bool:
    """Whether a line only happens to hold numbers: a dated title, or the 0, 1, 2 that pandas heads a table with."""
    if [cells[column] for column in numeric] == [str(n) for n in range(len(numeric))]:
        return any("." in line for line in following)
    words = len(numeric) < sum(map(bool, cells))
    return words and any(len(_cells(line, delimiter)) != len(cells) for line in following if line.strip())


def _names(preamble: list[str], delimiter: str | None, first_row: list[str]) -> list[str]:
    """Return the column names in the nearest line above the points that has x, y and z."""
    for line in reversed(preamble):
        matches = [
            _NAME.fullmatch(cell.lower()[:40]) for cell in _cells(_uncommented(line, delimiter), delimiter)
        ]
        names = [_SYNONYMS.get(match[1], match[1]) if match else "" for match in matches]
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
    """Return the (N, C) values. Empty cells, which is how pandas writes NaN, become NaN."""
    body = _EMPTY_ROW.sub(b"", data.split(b"\n", layout.skipped)[-1] + b"\n")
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
        return np.loadtxt(
            io.BytesIO(body),
            delimiter=layout.delimiter,
            usecols=columns,
            quotechar='"',
            ndmin=2,
            encoding="latin-1",
        )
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

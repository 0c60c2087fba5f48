"""Text files that people edit, and tables that pass through spreadsheets."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from face3d.core.errors import InputError
from face3d.io import files

MAX_TEXT_BYTES = 256 * 2**20

_HEADER_WITHIN_LINES = 30
# Spreadsheets in many countries start a new cell at a semicolon, whatever the quoting.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=[ \"]*[=+\-@])")
_NUMBER = re.compile(r"-?\d+(\.\d+)?([eE][+-]?\d+)?")


class Table(NamedTuple):
    """A header, the rows below it by line number, and the separator between cells."""

    header: list[str]
    rows: dict[int, list[str]]
    separator: str


def read_text(path: Path) -> str:
    """Return a UTF-8 file's text, or raise InputError."""
    if not path.is_file():
        raise InputError(f"{path}: expected a file, but there is none. Check the path.")
    if (size := path.stat().st_size) > MAX_TEXT_BYTES:
        raise InputError(f"{path}: expected at most {MAX_TEXT_BYTES >> 20} MB, received {size >> 20} MB.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(
            f"{path}: expected UTF-8 text, but byte {error.start} is not. Save it as UTF-8 "
            '(in a spreadsheet, "CSV UTF-8").'
        ) from error


def heading(cell: str) -> str:
    """Return a column's name without its case, spacing or a bracketed unit: "Age (y)" gives "age"."""
    return "_".join(re.findall(r"[^\W_]+", re.split(r"[(\[]", cell)[0].casefold()))


def parse_table(text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    """Split a table at the first line whose `heading`s pass the test, or return None if none does.

    Titles above the header, empty rows and repeats of the header are left out. Short rows are filled.
    Raises ValueError if a row has more cells than the header, or a quotation does not end.
    """
    lines = io.StringIO(text).readlines()
    for start, line in enumerate(lines[:_HEADER_WITHIN_LINES]):
        for separator in ",;\t|":
            header = [cell.strip().strip('"') for cell in line.split(separator)]
            if is_header([heading(cell) for cell in header]):
                return _table_from(lines, start, separator)
    return None


def _table_from(lines: list[str], start: int, separator: str) -> Table:
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = dict([(start + reader.line_num, [cell.strip() for cell in row]) for row in reader])
    except csv.Error as error:
        raise ValueError(f"line {start + reader.line_num} has unbalanced quotation marks") from error
    header = rows.pop(min(rows))
    for number, row in rows.items():
        if any(row[len(header) :]):
            raise ValueError(f"line {number} has {len(row)} cells under {len(header)} headings")
    filled = {n: (row + [""] * len(header))[: len(header)] for n, row in rows.items()}
    return Table(header, {n: row for n, row in filled.items() if any(row) and row != header}, separator)


def as_text(cell: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run as a formula."""
    return cell if _NUMBER.fullmatch(cell) else _FORMULA.sub(r"\1'", cell)


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    """Return rows as CSV in which text stays text."""
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows([as_text(str(cell)) for cell in row] for row in rows)
    text = buffer.getvalue()
    # Excel needs the byte-order mark to read anything but ASCII; other readers are happier without it.
    return text if text.isascii() else "\ufeff" + text


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 through `files.write`. Bytes of a file's name that are not text are spelled out."""
    files.write(path, text.encode("utf-8", "backslashreplace"))

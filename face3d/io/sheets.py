"""Text files that people edit, and tables that pass through spreadsheets."""

import csv
import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from face3d.core.errors import InputError
from face3d.core.extras import require

MAX_TEXT_BYTES = 256 * 2**20
#: Of the tables that users write.
VERSION = 1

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


def read_table(path: Path, is_header: Callable[[list[str]], bool], headings: str) -> Table:
    """Return the table in a CSV file, or in the first sheet of an Excel workbook that has one.

    `is_header` is as for `parse_table`, and `headings` says in words what it wants.
    """
    expected = f"{path}: expected a table with the headings {headings}"
    is_workbook = path.suffix.lower() in (".xlsx", ".xlsm") and path.is_file()
    for text in _sheets(path) if is_workbook else [read_text(path)]:
        try:
            if table := parse_table(text, is_header):
                return table
        except ValueError as error:
            raise InputError(f"{expected}, but {error}. Save it again as CSV.") from error
    raise InputError(f"{expected}, but it has no such line.")


def read_rows(
    path: Path,
    needed: Collection[str],
    units: Mapping[str, Sequence[str]] = {},
    synonyms: Mapping[str, str] = {},
) -> dict[str, dict[str, str]]:
    """Return a table's rows, each under its place ("file, line 3") and with its cells by `heading`.

    A heading among `units` may have only one of its units in brackets. `synonyms` renames headings.
    """
    wanted = ", ".join(needed)
    table = read_table(path, lambda names: set(needed) <= {synonyms.get(n, n) for n in names}, wanted)
    if not table.rows:
        raise InputError(f"{path}: expected rows under the headings {wanted}, but it has no rows.")
    names = [synonyms.get(name, name) for name in map(heading, table.header)]
    for name, cell in zip(names, table.header, strict=True):
        unit = re.search(r"[(\[]\s*(\w*)", cell)
        if name in units and unit and unit[1].lower() not in units[name]:
            raise InputError(f"{path}: expected {name} in {units[name][0]}, received {cell!r}. Convert it.")
    rows = named_rows(path, table, names)
    for where, row in rows.items():
        if row.get("format_version", "").replace(",", ".").rstrip("0").rstrip(".") not in ("", str(VERSION)):
            raise InputError(f"{where}: expected format_version {VERSION}. A newer face3d may read it.")
    return rows


def named_rows(path: Path, table: Table, names: list[str]) -> dict[str, dict[str, str]]:
    """Return each row under its place, with its cells by the columns' `names`, which must differ."""
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path}: expected each heading once, received {repeated[0]!r} twice. Rename one.")
    return {
        f"{path}, line {line}": {name: cell for name, cell in zip(names, row, strict=True) if name}
        for line, row in table.rows.items()
    }


def _sheets(path: Path) -> list[str]:
    """Return each visible sheet of a workbook as CSV, with its formulas' last values."""
    openpyxl = require("openpyxl", "formats")
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_TEXT_BYTES:
                raise ValueError(f"it holds over {MAX_TEXT_BYTES >> 20} MB")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # of styles that it drops
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return [_sheet_text(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"]
    except (ValueError, TypeError, LookupError, SyntaxError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path}: expected an Excel workbook ({error}). Save it again, or as CSV."
        ) from error


def _sheet_text(sheet: Any) -> str:
    def shown(cell: Any) -> str:
        if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format or ""):
            return f"{cell.value:0{len(cell.number_format)}}"
        text = f"{cell.value:.15g}" if isinstance(cell.value, float) else str(cell.value)
        return "" if cell.value is None else " ".join(text.removesuffix(" 00:00:00").splitlines())

    sheet.reset_dimensions()  # Some programs state a wrong size.
    buffer = io.StringIO()
    csv.writer(buffer, lineterminator="\n").writerows(map(shown, row) for row in sheet.iter_rows())
    return buffer.getvalue()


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

"""The scans of a study, read back from its folder of results."""

import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from face3d.core.errors import InputError
from face3d.face import Face
from face3d.io import landmarks
from face3d.io.landmarks import Saved, native
from face3d.io.sheets import parse_table, read_text
from face3d.study import tables
from face3d.study.naming import TABLE_NAME
from face3d.study.rows import Row, judged

Line = dict[str, str]

_NEEDED = {"scan", "status", "quality", "reason", "result"}
# `sheets.as_text` puts this before what a spreadsheet would run.
_GUARD = re.compile(r"(^|[;\t\r\n])'(?=[ \"]*[=+\-@])")
_STALE = "is from an earlier run."


class Entry(NamedTuple):
    """A scan's row, its saved result unless it failed, and where its file should be."""

    row: Row
    saved: Saved | None
    scan: Path


def read_entries(results: Path) -> list[Entry]:
    """Return a folder's results and its table's failures, the worst first; or the one result in a file.

    Every result counts, also one that an earlier run left. The table adds labels and failures.
    """
    if not results.exists():
        raise InputError(f"{results}: expected a folder of results, but there is none. Check the path.")
    folder = results if results.is_dir() else results.parent
    whole = results.is_dir() or results.name == f"{TABLE_NAME}.csv"
    lines = _table_lines(folder / f"{TABLE_NAME}.csv")
    labels = {line["result"]: _labels(line) for line in lines}
    if whole:
        found = [_entry(path, folder, labels) for path in _result_files(folder, set(labels))]
        entries = _with_failures(found, [line for line in lines if line["status"] == "failed"])
    else:
        entries = [_entry_of(landmarks.load(results), results, folder, labels)]
    if not entries:
        raise InputError(
            f"{results}: expected face3d's results, but found none. Give the folder that face3d landmark wrote."
        )
    # Judging reorders and replaces the rows, so each carries its place in its name meanwhile.
    rows = judged([replace(entry.row, name=str(index)) for index, entry in enumerate(entries)])
    ordered = [entries[int(row.name)] for row in rows]
    return [
        entry._replace(row=replace(row, name=entry.row.name))
        for entry, row in zip(ordered, rows, strict=True)
    ]


def _table_lines(path: Path) -> list[Line]:
    if not path.exists():
        return []
    expected, text = f"{path}: expected the table that face3d landmark wrote", read_text(path)
    try:
        table = parse_table(text, _NEEDED.issubset)
    except ValueError as error:
        raise InputError(f"{expected}, but {error}. Move it away and run the study again.") from error
    if table is None:
        raise InputError(f"{expected}, but it lacks its headings. Move it away and run the study again.")
    # A manifest's own `Status` or `Result` is a label, so only a missing heading is sought in other cases.
    header = [cell.lower() if cell.lower() in _NEEDED - set(table.header) else cell for cell in table.header]
    lines = [
        dict(zip(header, (_GUARD.sub(r"\1", cell) for cell in row), strict=True))
        for row in table.rows.values()
    ]
    if any(
        line.get("format_version", "").isdecimal() and int(line["format_version"]) > tables.VERSION
        for line in lines
    ):
        raise InputError(f"{path}: expected format_version {tables.VERSION}. A newer face3d may read it.")
    return [line | {"status": line["status"].lower()} for line in lines]


def _labels(line: Line) -> Line:
    """Return the manifest's cells, which the table keeps between its verdict and its facts."""
    names = list(line)
    return {name: line[name] for name in names[names.index("reason") + 1 : names.index("result")]}


def _result_files(folder: Path, listed: set[str]) -> Iterator[Path]:
    paths = {path for path in folder.rglob("*.json") if path.is_file()}
    for path in sorted(paths):
        hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
        if not hidden and path.relative_to(folder).as_posix() not in listed and _is_result(path):
            yield path
    yield from (folder / name for name in sorted(listed - {""}))


def _is_result(path: Path) -> bool:
    with path.open("rb") as file:
        return f'"{native.FORMAT}"'.encode() in file.read(256)


def _entry(path: Path, folder: Path, labels: dict[str, Line]) -> Entry:
    try:
        return _entry_of(landmarks.load(path), path, folder, labels)
    except InputError as error:
        name = path.relative_to(folder).as_posix()
        return Entry(
            Row(path, "failed", str(error), labels.get(name, {}), name.removesuffix(".json")), None, path
        )


def _entry_of(saved: Saved, path: Path, folder: Path, labels: dict[str, Line]) -> Entry:
    name = path.relative_to(folder).as_posix()
    row = Row.of(Face(saved.result), name.removesuffix(".json"), labels.get(name, {}), "anatomical")
    beside = Path(os.path.normpath(path.parent.resolve() / saved.origin.scan_path)) if saved.origin else None
    return Entry(row, saved, beside if beside and beside.is_file() else row.scan)


def _with_failures(found: list[Entry], failures: list[Line]) -> list[Entry]:
    """Add the failed scans. One whose result is older than the failure loses it; a newer result stands."""
    start = _working_folder(found)
    by_scan = {os.path.realpath(entry.scan): entry for entry in found}
    stale, failed = set(), []
    for line in failures:
        scan = start / line["scan"]
        result = by_scan.get(os.path.realpath(scan))
        if result is None or _STALE in line.get("notes", ""):
            failed.append(Entry(Row(Path(line["scan"]), "failed", line["reason"], _labels(line)), None, scan))
            stale.add(result and result.row.name)
    return [entry for entry in found if entry.row.name not in stale] + failed


def _working_folder(found: list[Entry]) -> Path:
    """Return the folder that the table's relative paths start from, as a result that knows both shows it."""
    for entry in found:
        typed = entry.row.scan.parts
        if (
            entry.scan.is_absolute()
            and not entry.row.scan.is_absolute()
            and entry.scan.parts[-len(typed) :] == typed
        ):
            return Path(*entry.scan.parts[: -len(typed)])
    return Path()

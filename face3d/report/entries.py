"""The scans of a study, read back from its folder of results."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from face3d.core.errors import InputError
from face3d.face import Face
from face3d.io import landmarks
from face3d.io.landmarks import Saved
from face3d.study.finding import result_files
from face3d.study.naming import TABLE_NAME
from face3d.study.record import Member, read_record
from face3d.study.rows import Row, judged, one_method


class Entry(NamedTuple):
    """A scan's row, its saved result unless it failed, and where its file should be, if that is known."""

    row: Row
    saved: Saved | None = None
    scan: Path | None = None


def read_entries(results: Path) -> tuple[list[Entry], list[str]]:
    """Return the scans in a folder of results, the worst first, or the one in a file; and any warnings.

    Every result counts, also one that an earlier run left. The latest run's record adds labels and failures.
    """
    if not results.exists():
        raise InputError(f"{results}: expected a folder of results, but there is none. Check the path.")
    folder = results if results.is_dir() else results.parent
    members, warnings = run_members(folder) if results.is_dir() else ({}, [])
    paths = sorted({*result_files(results), *members})
    if not paths:
        raise InputError(
            f"{results}: expected face3d's results, but found none. Give the folder that "
            "face3d landmark wrote."
        )
    entries = {}
    for path in paths:
        name = path.relative_to(folder).as_posix().removesuffix(".json")
        entries[name] = _entry(path, name, members.get(path))
    one_method((name, entry.row.method) for name, entry in entries.items() if entry.saved)
    rows = judged([entry.row for entry in entries.values()])
    return [entries[row.name]._replace(row=row) for row in rows], warnings


def run_members(folder: Path) -> tuple[dict[Path, Member], list[str]]:
    """Return the scans of each run into the folder or below it, by the paths of their results."""
    members: dict[Path, Member] = {}
    warnings = []
    for output in sorted({folder, *(table.parent for table in folder.rglob(f"{TABLE_NAME}.csv"))}):
        if record := read_record(output):
            members |= {member.store.path(): member for member in record.members}
        elif (output / f"{TABLE_NAME}.csv").is_file():
            warnings.append(
                f"{output} was copied without its hidden folder, so failures and labels are left out. "
                "Run the study again."
            )
    return members, warnings


def _entry(path: Path, name: str, member: Member | None) -> Entry:
    labels = member.store.labels if member else {}
    if member and member.failure:
        row = member.store.failed_row(member.failure)
        return Entry(replace(row, scan=member.typed or row.scan, name=name), scan=row.scan)
    try:
        saved = landmarks.load(path)
    except InputError as error:
        return Entry(Row(path, "failed", str(error), labels, name))
    row = Row.of(Face(saved.result), name, labels, "anatomical")
    # A result knows its scan from its own folder and as it was typed. Either may hold after a move.
    places = [*([path.parent / saved.origin.scan_path] if saved.origin else []), row.scan]
    return Entry(row, saved, next(filter(Path.is_file, places), None))

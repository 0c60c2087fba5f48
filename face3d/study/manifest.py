"""The manifest: a table that says who and what each scan is."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from face3d.core.errors import InputError
from face3d.core.units import Unit
from face3d.io import files
from face3d.io.sheets import heading, named_rows, read_table
from face3d.study.case import Case
from face3d.study.paths import stem_of
from face3d.study.settings import Settings

_SCAN_HEADINGS = ("file", "filename", "file_name", "path", "file_path", "scan")
_USUAL_LABELS = ("subject", "visit", "age", "sex", "group")
# Taken for a mere label, this would leave a scan in the wrong unit without a word.
_SYNONYMS = {"units": "unit", "mm_per_unit": "unit"}


class Entry(NamedTuple):
    """One scan's row: its place among the rows, its labels, and its options, which are None where blank."""

    rank: int
    labels: dict[str, str]
    options: dict[str, Any]


@dataclass(frozen=True)
class Manifest:
    """A manifest matched to a study's scans. Its `warnings` name rows without a scan, and the reverse."""

    path: Path
    checksum: str
    entries: Mapping[Path, Entry]
    warnings: list[str]

    def applied_to(
        self, case: Case, replacing: bool = False, start: int = 0, typed: Settings | None = None
    ) -> Case:
        """Return a case with its row's labels, over its own or `replacing` them, and its row's options.

        A blank option is the `typed` one, or else stays. Ranks count from `start`.
        """
        if (entry := self.entries.get(case.scan)) is None:
            return case
        usual = vars(typed or case.settings)
        options = {key: usual[key] if value is None else value for key, value in entry.options.items()}
        labels = entry.labels if replacing else dict(case.labels) | entry.labels
        return replace(
            case, settings=replace(case.settings, **options), labels=labels, rank=start + entry.rank
        )


def read_manifest(path: Path, scans: Sequence[Path], others: Sequence[Path] | None = None) -> Manifest:
    """Read a manifest and match its rows to the scans, one to one, or raise InputError.

    With `others`, the scans of earlier runs, their rows are passed over, and none need be left.
    """
    rows, taken = _rows(path), scans_by_name(others or ())
    index = _by_number(scans, {row["file"] for row in rows.values()}) | scans_by_name(scans)
    entries: dict[Path, Entry] = {}
    warnings = []
    for rank, (where, row) in enumerate(rows.items(), 1):
        named = row.pop("file")
        real, key = _real(path.parent, named), name_key(named)
        matches = index.get(real) or ([] if real in taken or key in taken else index.get(key, []))
        # A landmark file tells its scan's name, but not its suffix.
        matches = matches or [
            one for one in index.get(name_key(named.rpartition(".")[0]), []) if not one.suffix
        ]
        if len(matches) > 1:
            raise InputError(f"{where}: {named} may be {matches[0]} or {matches[1]}. Give more of its path.")
        if not matches:
            warnings.append(f"{where}: no scan of this run is named {named!r}.")
        elif entries.setdefault(matches[0], entry := _entry(rank, row, where))[1:] != entry[1:]:
            raise InputError(f"{where}: an earlier row says otherwise of {matches[0]}. Keep one of them.")
    if not entries and others is None:
        raise InputError(f"{path}: expected rows that name scans, such as {scans[0].name}, but none does.")
    warnings += [f"{path} has no row for {scan}." for scan in scans if scan not in entries]
    warnings += _spelling_warnings(path, list(entries.values()))
    return Manifest(path, files.checksum(path), entries, warnings)


def _spelling_warnings(path: Path, entries: Sequence[Entry]) -> Iterator[str]:
    """Name the labels that look like one, such as "Control" and "control", and would count as two."""
    for column in ("subject", "visit", "group"):
        first: dict[str, str] = {}
        for label in dict.fromkeys(entry.labels.get(column, "") for entry in entries):
            plain = unicodedata.normalize("NFKC", label).casefold().replace(" ", "").rstrip(".")
            if (other := first.setdefault(plain, label)) != label:
                yield f"{path}: {other!r} and {label!r} count as two {column}s. Spell each one way."


def named_scans(path: Path) -> list[Path]:
    """Return the scans that a manifest names, whether or not they exist."""
    return [Path(_real(path.parent, row["file"])) for row in _rows(path).values() if row["file"]]


def _rows(path: Path) -> dict[str, dict[str, str]]:
    table = read_table(
        path, lambda names: len(names) > 1 and not set(names).isdisjoint(_SCAN_HEADINGS), "file, subject, ..."
    )
    return named_rows(path, table, _column_names(table.header))


def _column_names(header: list[str]) -> list[str]:
    """Return the headings, with those that face3d knows in its own spelling."""
    plain = [heading(cell) for cell in header]
    scan_column = plain.index(next(name for name in _SCAN_HEADINGS if name in plain))
    plain = [name if _SYNONYMS.get(name) in plain else _SYNONYMS.get(name, name) for name in plain]
    # "Age (months)" keeps its unit, lest it be taken for years.
    known = [
        name if name in ("unit", "face", *_USUAL_LABELS) and not re.search(r"[(\[]", cell) else cell
        for name, cell in zip(plain, header, strict=True)
    ]
    known[scan_column] = "file"
    return known


def _entry(rank: int, row: dict[str, str], where: str) -> Entry:
    options: dict[str, Any] = {
        key: _with_decimal_point(row.pop(key).lower()) or None for key in ("unit", "face") if key in row
    }
    try:
        Unit.given(options.get("unit") or "mm")
    except InputError as error:
        raise InputError(f"{where}: {error}") from error
    if face := options.get("face"):
        if not re.fullmatch(r"[0-9]{1,3}(\.0+)?", face):
            raise InputError(f"{where}: expected a face's number, counted from 0; received {face!r}.")
        options["face"] = int(float(face))
    # A no-break space would split one group into two that look alike.
    labels = {key: " ".join(cell.split()) for key, cell in row.items()}
    ages = {key: _with_decimal_point(cell) for key, cell in labels.items() if heading(key) == "age"}
    visit = {"visit": re.sub(r"^(\d+)[.,]0+$", r"\1", labels["visit"])} if "visit" in labels else {}
    return Entry(rank, labels | ages | visit, options)


def _with_decimal_point(cell: str) -> str:
    # 1,234 may be a thousand and more, so it stays as it was typed.
    return cell.replace(",", ".") if re.fullmatch(r"0,\d+|\d+,(\d{1,2}|\d{4,})", cell) else cell


def scans_by_name(scans: Sequence[Path]) -> dict[str, list[Path]]:
    """List the scans under each way to name them: the real path, or any end of it, with or without suffix."""
    index = defaultdict(list)
    for scan in scans:
        folders = scan.absolute().parent.parts
        tails = (scan.name, stem_of(scan))
        ends = {
            name_key("/".join([*folders[start:], tail]))
            for start in range(1, len(folders) + 1)
            for tail in tails
        }
        for key in ends | {os.path.realpath(scan)}:
            index[key].append(scan)
    return index


def _by_number(scans: Sequence[Path], listed: set[str]) -> dict[str, list[Path]]:
    """List 007.ply under 7, which is what a spreadsheet makes of 007, unless it is `listed` in full."""
    index = defaultdict(list)
    for scan in scans:
        if (stem := stem_of(scan)).isdecimal() and listed.isdisjoint((stem, scan.name)):
            index[str(int(stem))].append(scan)
    return index


def _real(folder: Path, named: str) -> str:
    return os.path.realpath(folder / named.replace("\\", "/").replace("\0", ""))


def name_key(named: str) -> str:
    """Return a scan's name as `scans_by_name` lists it."""
    # macOS stores accents apart from their letters; spreadsheets do not.
    return unicodedata.normalize("NFC", named).replace("\\", "/").removeprefix("./").casefold()

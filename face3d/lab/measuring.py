"""The measurements of a whole study, and their table."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from face3d.analysis.definitions import Definition, Definitions
from face3d.analysis.measurements import Measurement, Measurements
from face3d.analysis.measuring import definitions_for
from face3d.analysis.norms import Norms, person_of
from face3d.core.errors import InputError
from face3d.core.schemes import recipe_of
from face3d.dense.registering import register
from face3d.io import files
from face3d.io.sheets import csv_text, write_text
from face3d.lab.inputs import AnyPath, Item, Paths, find_items, run_all, with_manifest, with_saved_edits
from face3d.study.rows import Row, judged
from face3d.study.settings import Settings
from face3d.study.workers import Failure

FORMAT, VERSION = "face3d-measurements", 1

_OURS = ("scan", "status", "quality", "reason", "format_version")


@dataclass(frozen=True)
class Measured:
    """One scan's measurements and z-scores, and its `row` with the status, the reason and the labels."""

    row: Row
    measurements: Measurements = field(default_factory=Measurements)
    z_scores: Measurements = field(default_factory=Measurements)


@dataclass(frozen=True)
class MeasuredStudy:
    """Each scan's `Measured`, in the order of their paths, and what the user should know."""

    scans: list[Measured]
    warnings: list[str]

    def save(self, path: AnyPath) -> None:
        """Write JSON, or CSV with a row for each scan, as the suffix says."""
        check_output(Path(path))
        if Path(path).suffix.lower() == ".csv":
            return write_text(Path(path), csv_text(_lines(self.scans)))
        document = {"format": FORMAT, "version": VERSION, "scans": list(map(_entry, self.scans))}
        return write_text(Path(path), json.dumps(document, indent=1, allow_nan=False) + "\n")


def check_output(path: Path) -> None:
    """Raise InputError unless measurements can be saved there."""
    if path.suffix.lower() not in (".csv", ".json"):
        raise InputError(f"{path}: expected a name that ends in .csv or .json.")
    files.check_replaceable(path)


def measure_study(
    paths: Paths,
    *,
    definitions: Definitions = (),
    dense: bool = False,
    norms: AnyPath | None = None,
    manifest: AnyPath | None = None,
    person: dict[str, str] | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> MeasuredStudy:
    """Measure many faces. One that fails does not raise: see its row.

    Parameters
    ----------
    paths : path or iterable of paths
        Scans or saved results, folders and glob patterns. A result's corrections count, and so do a scan's
        in the folder ``landmarks``.
    definitions : path or iterable of Definition
        Measurements to add.
    dense : bool
        Register each scan, for tragion, zygion, gonion and distances along the skin.
    norms : path, optional
        A table for `Norms`.
    manifest : path, optional
        Labels for each scan. Its age, sex and population choose among the norms.
    person : dict of str to str, optional
        Labels for the scans that the manifest gives no such label.
    jobs : int, optional
        How many processes to use.
    **settings
        `texture`, `unit`, `model`, `face` and `scheme`: see `Settings`.
    """
    shared, table = Settings(**settings), None if norms is None else Norms(norms)
    known = definitions_for(definitions, recipe_of(shared.scheme))
    tables = [manifest, norms, definitions if isinstance(definitions, str | PathLike) else None]
    items, warnings = with_manifest(find_items(paths, shared, tables), manifest)
    items, notices = with_saved_edits(items)
    warnings += notices
    items = [replace(item, labels=_filled(item, person or {})) for item in items]
    answers = run_all(partial(_measured, definitions=list(known.values()), dense=dense), items, jobs)
    scans = _judged_together(items, answers)
    if table:
        if not set(table.names) & set(known):
            raise InputError(
                f"{norms}: expected measurements such as nose_width, received {table.names[0]!r}."
            )
        warnings += [
            f"{norms}: there is no measurement named {name!r}." for name in table.names if name not in known
        ]
        scans = [_scored(one, table, warnings) for one in scans]
    return MeasuredStudy(scans, warnings)


def _filled(item: Item, person: dict[str, str]) -> dict[str, str]:
    return dict(item.labels) | {key: item.labels.get(key) or value for key, value in person.items()}


def _measured(item: Item, definitions: list[Definition], dense: bool) -> Measured:
    scan = item.read() if dense else None
    face = item.face(scan)
    row = replace(Row.of(face, "", item.labels, "m7"), scan=item.scan)
    if face.rejected:
        return Measured(row)
    registration = register(scan, face=face) if dense else None
    taken = face.measurements(definitions, registration=registration, scheme=item.settings.scheme)
    return Measured(row, taken)


def _judged_together(items: Sequence[Item], answers: Sequence[Measured | Failure]) -> list[Measured]:
    """Hold back the millimetres of a scan whose unit is not the study's."""
    scans = [
        Measured(Row(item.scan, "failed", one.reason, item.labels)) if isinstance(one, Failure) else one
        for item, one in zip(items, answers, strict=True)
    ]
    rows = judged([replace(one.row, name=str(number)) for number, one in enumerate(scans)])
    reason = "the study's other scans put its unit in doubt; state the unit"
    return [
        Measured(row, one.measurements if row.landmarks_mm else one.measurements.without_lengths(reason))
        for row, one in zip(sorted(rows, key=lambda row: int(row.name)), scans, strict=True)
    ]


def _scored(one: Measured, table: Norms, warnings: list[str]) -> Measured:
    try:
        person = person_of(one.row.labels)
    except InputError as error:
        warnings.append(f"{one.row.scan} has no z-scores. {error}")
        return one
    scores = table.z_scores(one.measurements, *person)
    if lacking := scores.withheld:
        name, reason = next(iter(lacking.items()))
        more = f" and {len(lacking) - 1} more" * (len(lacking) > 1)
        warnings.append(f"{one.row.scan} has no z-score for {name}{more}: {reason}.")
    return replace(one, z_scores=scores)


def _facts(row: Row) -> dict[str, Any]:
    return {
        "scan": str(row.scan),
        "status": row.status,
        "quality": round(row.quality, 3),
        "reason": row.reason,
    }


def _entry(one: Measured) -> dict[str, Any]:
    def described(name: str, value: Measurement) -> dict[str, Any]:
        facts = {"value": value, "sigma": value.sigma, "unit": value.unit, "unseen": value.unseen}
        return facts | ({"z": one.z_scores[name]} if name in one.z_scores else {})

    taken = {name: described(name, value) for name, value in one.measurements.items()}
    return _facts(one.row) | {
        "labels": one.row.labels,
        "measurements": taken,
        "withheld": one.measurements.withheld,
    }


def _lines(scans: Sequence[Measured]) -> Iterator[Sequence[object]]:
    rows = list(map(_cells, scans))
    taken = list(dict.fromkeys(key for row in sorted(rows, key=len, reverse=True) for key in row))
    labels = {key: f"manifest_{key}" if key in (*_OURS, *taken) else key for key in scans[0].row.labels}
    yield [*_OURS, *labels.values(), *taken]
    for one, cells in zip(scans, rows, strict=True):
        yield [
            *_facts(one.row).values(),
            VERSION,
            *map(one.row.labels.get, labels),
            *(cells.get(k, "") for k in taken),
        ]


def _cells(one: Measured) -> dict[str, str]:
    cells = {}
    for name, value in one.measurements.items():
        cells[f"{name}_{value.unit or 'ratio'}"] = value.rounded(value, more=1)
        cells[f"{name}_sigma"] = value.rounded(value.sigma, more=1)
        cells[f"{name}_unseen"] = " ".join(value.unseen)
        if (score := one.z_scores.get(name)) is not None:
            cells[f"{name}_z"] = score.rounded(score, more=1)
    return cells

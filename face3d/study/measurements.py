"""The measurements of a whole study, and their files."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from face3d.core.errors import InputError
from face3d.core.schemes import recipe_of
from face3d.io import files
from face3d.io.sheets import csv_text
from face3d.measure.definitions import Definition, Definitions, definitions_for
from face3d.measure.measurements import Measurement, Measurements
from face3d.measure.norms import Norms, person_of
from face3d.study.case import Case
from face3d.study.loader import open_study
from face3d.study.paths import AnyPath, Paths
from face3d.study.settings import Settings
from face3d.study.study import Study
from face3d.study.tables import own_columns
from face3d.study.workers import Failure, run_all

FORMAT, VERSION = "face3d-measurements", 1

_OURS = ("scan", "status", "quality", "reason", "format_version")


@dataclass(frozen=True)
class Measured:
    """One scan's measurements and z-scores, and its `row`: the case, with its status, reason and labels."""

    row: Case
    measurements: Measurements = field(default_factory=Measurements)
    z_scores: Measurements = field(default_factory=Measurements)


@dataclass(frozen=True)
class MeasuredStudy:
    """Each scan's `Measured`, in the study's order, and what the user should know.

    `method` is the published method that placed the points; None for face3d's own.
    """

    scans: list[Measured]
    warnings: list[str]
    method: str | None = None

    def save(self, path: AnyPath) -> None:
        """Write JSON, or CSV with a row for each scan, as the suffix says."""
        check_output(path := Path(path))
        if path.suffix.lower() == ".csv":
            return files.write(path, csv_text(_lines(self.scans)))
        document = {"format": FORMAT, "version": VERSION} | ({"method": self.method} if self.method else {})
        return files.write(path, json.dumps(document | {"scans": list(map(_entry, self.scans))}, indent=1))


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
    axes: str = "face",
    **settings: Any,
) -> MeasuredStudy:
    """Measure many faces. One that fails does not raise: see its row.

    Parameters
    ----------
    paths : path or iterable of paths
        Scans, landmark files, saved results or registrations; folders and glob patterns. A result's
        corrections count; a scan is landmarked anew.
    definitions : path or iterable of Definition
        Measurements to add.
    dense : bool
        Register each scan, for tragion, zygion, gonion and distances along the skin.
    norms : path, optional
        A table or folder for `Norms`, or "ansur2".
    manifest : path, optional
        Labels for each scan. Its age, sex and population choose among the norms.
    person : dict of str to str, optional
        Labels for the scans that the manifest gives no such label.
    jobs : int, optional
        How many processes to use.
    axes : {"face", "frankfort"}
        As for `Face.measurements`.
    **settings
        `texture`, `unit`, `model`, `face`, `method` and `scheme`: see `Settings`.
    """
    shared, table = Settings(**settings), None if norms is None else Norms(norms)
    known = definitions_for(definitions, recipe_of(shared.scheme))
    tables = [norms, definitions if isinstance(definitions, AnyPath) else None]
    study = open_study(
        paths, shared, manifest=manifest, leave_out=tables, registrations=True, landmark_files=True
    )
    cases = [replace(case, labels=_filled(case, person or {})) for case in study]
    answers = run_all(
        partial(_measured, definitions=list(known.values()), dense=dense, axes=axes), cases, jobs
    )
    scans, warnings = _judged_together(cases, answers), study.warnings
    if table:
        if not set(table.names) & set(known):
            raise InputError(
                f"{norms}: expected measurements such as nose_width, received {table.names[0]!r}."
            )
        warnings += [
            f"{norms}: there is no measurement named {name!r}." for name in table.names if name not in known
        ]
        scans = [_scored(one, table, warnings) for one in scans]
        warnings += [table.caveat] * bool(table.caveat)
    return MeasuredStudy(scans, warnings, study.method)


def _filled(case: Case, person: dict[str, str]) -> dict[str, str]:
    return dict(case.labels) | {key: case.labels.get(key) or value for key, value in person.items()}


def _measured(case: Case, definitions: list[Definition], dense: bool, axes: str) -> Measured:
    if case.rejected:
        return Measured(case)
    scan = case.read() if dense and not case.registration_file else None
    face = case.landmark(scan)
    case = replace(case, saved=face._saved)
    registration = case.register(scan) if scan or case.registration_file else None
    scheme = None if case.settings.scheme == "anatomical" else case.settings.scheme
    return Measured(case, face.measurements(definitions, registration=registration, scheme=scheme, axes=axes))


def _judged_together(cases: Sequence[Case], answers: Sequence[Measured | Failure]) -> list[Measured]:
    """Hold back the millimetres of a scan whose unit is not the study's."""
    scans = {
        case.name: Measured(replace(case, failure=one.reason)) if isinstance(one, Failure) else one
        for case, one in zip(cases, answers, strict=True)
    }
    reason = "the study's other scans put its unit in doubt; state the unit"
    taken = ((case, scans[case.name].measurements) for case in Study([one.row for one in scans.values()]))
    return [Measured(case, one if case.landmarks_mm else one.without_lengths(reason)) for case, one in taken]


def _scored(one: Measured, table: Norms, warnings: list[str]) -> Measured:
    try:
        person = person_of(one.row.labels)
    except InputError as error:
        warnings.append(f"{one.row.scan} has no z-scores. {error}")
        return one
    scores = table.z_scores(one.measurements, *person)
    for reason, count in Counter(scores.withheld.values()).items():
        name = next(name for name, why in scores.withheld.items() if why == reason)
        more = f" and {count - 1} more" * (count > 1)
        warnings.append(f"{one.row.scan} has no z-score for {name}{more}: {reason}.")
    return replace(one, z_scores=scores)


def _facts(case: Case) -> dict[str, Any]:
    return dict(zip(_OURS, (str(case.scan), case.status, round(case.quality, 3), case.reason), strict=False))


def _entry(one: Measured) -> dict[str, Any]:
    def described(name: str, value: Measurement) -> dict[str, Any]:
        facts = {"value": value, "sigma": value.sigma, "unit": value.unit, "unseen": value.unseen}
        facts["changed_by"] = value.changed_by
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
    labels = [own_columns(one.row, (*_OURS, *taken)) for one in scans]
    yield [*_OURS, *labels[0], *taken]
    for one, own, cells in zip(scans, labels, rows, strict=True):
        yield [
            *_facts(one.row).values(),
            VERSION,
            *map(own.get, labels[0]),
            *(cells.get(k, "") for k in taken),
        ]


def _cells(one: Measured) -> dict[str, str]:
    cells = {}
    for name, value in one.measurements.items():
        cells[f"{name}_{value.unit or 'ratio'}"] = value.rounded(value, more=1)
        cells[f"{name}_sigma"] = value.rounded(value.sigma, more=1)
        cells[f"{name}_unseen"] = " ".join(value.unseen)
        cells[f"{name}_changed_by"] = ", ".join(value.changed_by)
        if (score := one.z_scores.get(name)) is not None:
            cells[f"{name}_z"] = score.rounded(score, more=1)
    return cells

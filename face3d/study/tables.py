"""A study's tables: CSV with every scan, and TPS or Morphologika in millimetres or as shapes alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from face3d.io.landmarks import morphologika, seen_only, tps
from face3d.io.landmarks.formats import FORMATS
from face3d.io.landmarks.specimen import Specimen
from face3d.io.sheets import csv_text, write_text
from face3d.methods.gaps import listed_recipe
from face3d.study.naming import TABLE_NAME
from face3d.study.rows import Row, one_method
from face3d.study.settings import Settings

VERSION = 1

_VERDICT = ("scan", "status", "quality", "reason")
_FACTS = ("result", "unit", "unit_basis", "mm_per_unit", "yaw_deg", "pitch_deg", "roll_deg")
_COUNTS = ("points_seen", "points_corrected")


def table_paths(output: Path, settings: Settings) -> list[Path]:
    """Return the tables that a study writes, the CSV first."""
    suffixes = [".csv", ".tps", *([".txt"] if FORMATS["morphologika"] in settings.exports() else [])]
    return [output / f"{TABLE_NAME}{suffix}" for suffix in suffixes]


def write_tables(rows: Sequence[Row], output: Path, settings: Settings) -> list[str]:
    """Write every table, with the rows in the same order. Return a warning if sizes are left out."""
    one_method([("the study", settings.method), *((row.scan, row.method) for row in rows if row.unit)])
    rows = [replace(row, method=settings.method) for row in rows]
    as_csv, as_tps, *as_morphologika = table_paths(output, settings)
    write_text(as_csv, csv_text(_lines(rows, settings)))
    in_mm = [
        Specimen(row.landmarks_mm, row.name, "mm", labels=_labels(row)) for row in rows if row.landmarks_mm
    ]
    shapes = [_without_size(row) for row in rows if row.shape and np.isfinite(row.shape.points).any()]
    unscaled = len(in_mm) < len(shapes) / 2
    specimens = [
        one if settings.include_inferred else replace(one, landmarks=seen_only(one.landmarks))
        for one in (shapes if unscaled else in_mm)
    ]
    write_text(as_tps, tps.encode(*specimens))
    for path in as_morphologika:
        write_text(path, morphologika.encode(*specimens) if specimens else "")
    warning = f"Most scans have no true millimetres, so {as_tps} holds shapes alone, each of centroid size 1."
    return [warning] * unscaled


def _without_size(row: Row) -> Specimen:
    """Centre a scan's points and bring them to centroid size 1, which nobody can take for millimetres."""
    assert row.shape
    centred = row.shape.points - np.nanmean(row.shape.points, axis=0)
    marks = replace(row.shape, points=centred / (np.linalg.norm(np.nan_to_num(centred)) or 1))
    return Specimen(marks, row.name, "none", labels=_labels(row) | {"coordinates": "shape-only"})


def _labels(row: Row) -> dict[str, str]:
    """Return the manifest's labels under names that cannot be taken for face3d's own columns."""
    method = {"method": row.method} if row.method else {}
    ours = (*_VERDICT, *method, *_FACTS, *_COUNTS, "notes", "format_version")
    labels = {f"manifest_{key}" if key in ours else key: value for key, value in row.labels.items()}
    return labels | method | {"status": row.status, "quality": f"{row.quality:.3f}"}


def _lines(rows: Sequence[Row], settings: Settings) -> Iterator[list[object]]:
    columns = [
        *_VERDICT,
        *(key for key in _labels(rows[0]) if key not in _VERDICT),
        *_FACTS,
        *_COUNTS,
        "notes",
    ]
    parts = ("x_mm", "y_mm", "z_mm", "sigma_mm", "seen")
    point_columns = [
        f"{name}_{part}" for name in listed_recipe(settings.scheme, settings.method) for part in parts
    ]
    yield [*columns, "format_version", *point_columns]
    for row in rows:
        cells = _cells(row)
        points = _point_cells(row, settings.include_inferred) or [""] * len(point_columns)
        yield [*(cells.get(column, "") for column in columns), VERSION, *points]


def _cells(row: Row) -> dict[str, object]:
    cells: dict[str, object] = {"scan": row.scan, "reason": row.reason, "notes": " ".join(row.notes)}
    if row.unit and row.angles_deg:
        cells |= {"result": f"{row.name}.json", "unit": row.unit.name or "", "unit_basis": row.unit.basis}
        cells |= {f"{name}_deg": f"{angle:.1f}" for name, angle in row.angles_deg._asdict().items()}
    if row.unit and row.landmarks_mm:
        cells["mm_per_unit"] = f"{row.unit.mm_per_unit:.9g}"
    if marks := row.shape:
        cells |= {"points_seen": marks.visible.sum(), "points_corrected": marks.corrected.sum()}
    return cells | _labels(row)


def _point_cells(row: Row, include_inferred: bool) -> list[object]:
    if not (marks := row.landmarks_mm):
        return []
    values = np.column_stack([(marks if include_inferred else seen_only(marks)).points, marks.sigma_mm])
    return [
        cell
        for numbers, seen in zip(values.tolist(), marks.visible, strict=True)
        for cell in [*("" if math.isnan(value) else f"{value:.3f}" for value in numbers), int(seen)]
    ]

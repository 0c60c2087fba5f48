"""A study's tables: CSV with every scan, and TPS or Morphologika in millimetres or as shapes alone."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from face3d.core.landmarks import Landmarks
from face3d.io import files
from face3d.io.landmarks import curves, morphologika, seen_only, tps
from face3d.io.landmarks.formats import FORMATS
from face3d.io.landmarks.specimen import POINT_NAMES, Specimen
from face3d.io.sheets import csv_text
from face3d.methods.gaps import listed_recipe
from face3d.study.case import Case
from face3d.study.index import TABLE_NAME
from face3d.study.settings import Settings
from face3d.study.study import Study

VERSION = 1

_VERDICT = ("scan", "status", "quality", "reason")
_FACTS = ("result", "unit", "unit_basis", "mm_per_unit", "yaw_deg", "pitch_deg", "roll_deg")
_COUNTS = ("points_seen", "points_corrected")
# Imputing needs some whole specimens to learn from; geomorph's stops with only one.
_LEAST_SHOWN, _LEAST_COMPLETE, _FEWEST_COMPLETE = 0.5, 0.1, 2


def table_paths(output: Path, settings: Settings) -> list[Path]:
    """Return the tables that a study writes, the CSV first."""
    csv, as_tps, text = (output / f"{TABLE_NAME}{suffix}" for suffix in (".csv", ".tps", ".txt"))
    return [csv, as_tps, *[text] * (FORMATS["morphologika"] in settings.exports() or files.is_ours(text))]


def write_tables(study: Study, output: Path, settings: Settings) -> None:
    """Write every table that no other program holds, and note them and any warnings in the study."""
    found = (name for case in study if case.shape for name in case.shape.names)
    names = list(dict.fromkeys([*listed_recipe(settings.scheme, settings.method), *found]))
    paths = table_paths(output, settings)
    specimens = _specimens(study, names, settings, paths[1])
    texts = {paths[0]: csv_text(_lines(study, names, settings)), paths[1]: tps.encode(*specimens)}
    for path in paths[2:]:
        texts[path] = morphologika.encode(*specimens) if specimens else ""
    if specimens and specimens[0].curves:
        texts[output / f"{TABLE_NAME}.sliders.csv"] = curves.sliders(specimens[0])
    for path, text in texts.items():
        try:
            files.write(path, text)
            study.tables.append(path)
        except PermissionError as error:
            study.stale_tables.append(path)
            study.warnings.append(f"The results are saved, but {path} is out of date: {error.strerror}.")


def _specimens(study: Study, names: list[str], settings: Settings, path: Path) -> list[Specimen]:
    """Return the scans in the study's order, with the points that enough of them show."""
    cases = [case for case in study if case.shape and np.isfinite(case.shape.points).any()]
    in_mm = [case for case in cases if case.landmarks_mm]
    if unscaled := len(in_mm) < len(cases) / 2:
        study.warnings.append(
            f"Most scans have no true millimetres, so {path} holds shapes alone, each of centroid size 1."
        )
    whole = [_specimen(case, names, settings, unscaled) for case in (cases if unscaled else in_mm)]
    kept = _usable(list(map(_shown, whole)))
    lines = {name: line for one in whole for name, line in one.curves.items()}
    if whole and (left_out := [name for name in (*names, *lines) if name not in kept]):
        study.warnings.append(
            f"{path} leaves out points that too few scans show: {', '.join(left_out)}. "
            "--include-inferred writes the model's estimates of them."
        )
    points = [name for name in names if name in kept]
    return [
        replace(
            one,
            landmarks=one.landmarks.picked(points),
            labels=dict(one.labels) | ({POINT_NAMES: " | ".join(points)} if points != names else {}),
            curves={
                k: one.curves.get(k) or one.landmarks.picked(line.names)
                for k, line in lines.items()
                if k in kept
            },
        )
        for one in whole
        if points
    ]


def _specimen(case: Case, names: list[str], settings: Settings, unscaled: bool) -> Specimen:
    assert case.shape and case.face
    centre, size, labels = np.zeros(3), 1.0, _labels(case)
    if unscaled:  # Centroid size 1, which nobody can take for millimetres.
        centre, labels["coordinates"] = np.nanmean(case.shape.points, axis=0), "shape-only"
        size = float(np.linalg.norm(np.nan_to_num(case.shape.points - centre))) or 1

    def written(marks: Landmarks, mm_per_unit: float = 1) -> Landmarks:
        marks = replace(marks, points=(marks.points * mm_per_unit - centre) / size)
        return marks if settings.include_inferred else seen_only(marks)

    lines = case.face.result.semilandmarks if settings.scheme == "head" else {}
    lines = {name: written(line, case.face.mm_per_unit) for name, line in lines.items()}
    return Specimen(
        written(case.shape.picked(names)), case.name, "none" if unscaled else "mm", "", labels, lines
    )


def _shown(specimen: Specimen) -> set[str]:
    """Return the points that a specimen has, and the curves that it has whole."""
    whole = {name for name, line in specimen.curves.items() if np.isfinite(line.points).all()}
    return whole | {name for name, position, _ in specimen.entries() if position}


def _usable(shown: list[set[str]]) -> set[str]:
    """Drop what the fewest scans show, until most scans show each of the rest and some show all of it."""
    counts, kept = Counter(name for own in shown for name in own), set[str]()
    enough = min(len(shown), max(_FEWEST_COMPLETE, _LEAST_COMPLETE * len(shown)))
    for least in sorted(set(counts.values())):
        kept = {name for name, count in counts.items() if count >= least}
        if least >= _LEAST_SHOWN * len(shown) and sum(kept <= own for own in shown) >= enough:
            break
    return kept


def own_columns(case: Case, ours: Sequence[str]) -> dict[str, str]:
    """Return a case's labels under names that cannot be taken for face3d's own columns, and its method."""
    method = {"method": case.method} if case.method else {}
    return {
        f"manifest_{k}" if k in (*ours, *method) else k: value for k, value in case.labels.items()
    } | method


def _labels(case: Case) -> dict[str, str]:
    labels = own_columns(case, (*_VERDICT, *_FACTS, *_COUNTS, "notes", "format_version", POINT_NAMES))
    return labels | {"status": case.status, "quality": f"{case.quality:.3f}"}


def _lines(study: Study, names: list[str], settings: Settings) -> Iterator[list[object]]:
    labels = [key for case in study for key in _labels(case)]
    columns = [*dict.fromkeys([*_VERDICT, *labels]), *_FACTS, *_COUNTS, "notes"]
    points = [f"{name}_{part}" for name in names for part in ("x_mm", "y_mm", "z_mm", "sigma_mm", "seen")]
    yield [*columns, "format_version", *points]
    for case in study.rows:
        cells, marks = _cells(case), case.landmarks_mm
        numbers = (
            _point_cells(marks.picked(names), settings.include_inferred) if marks else [""] * len(points)
        )
        yield [*(cells.get(column, "") for column in columns), VERSION, *numbers]


def _cells(case: Case) -> dict[str, object]:
    cells: dict[str, object] = {"scan": case.typed, "reason": case.reason, "notes": " ".join(case.notes)}
    if face := case.face:
        cells |= {"result": f"{case.name}.json", "unit": face.unit.name or "", "unit_basis": face.unit.basis}
        cells |= {f"{name}_deg": f"{angle:.1f}" for name, angle in face.angles_deg._asdict().items()}
        cells["mm_per_unit"] = f"{face.mm_per_unit:.9g}" if case.landmarks_mm else ""
    if marks := case.shape:
        cells |= {"points_seen": marks.visible.sum(), "points_corrected": marks.corrected.sum()}
    return cells | _labels(case)


def _point_cells(marks: Landmarks, include_inferred: bool) -> list[object]:
    values = np.column_stack([(marks if include_inferred else seen_only(marks)).points, marks.sigma_mm])
    return [
        cell
        for numbers, seen in zip(values.tolist(), marks.visible, strict=True)
        for cell in [*("" if math.isnan(value) else f"{value:.3f}" for value in numbers), int(seen)]
    ]

"""The changes between a study's visits, and their files."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

from face3d.core.errors import InputError
from face3d.dense.changes import change as change_between
from face3d.dense.maps import save_rows
from face3d.io.files import check_replaceable, path_from
from face3d.io.sheets import as_text, read_rows
from face3d.study.case import Case
from face3d.study.study import Study
from face3d.study.visits import in_visit_order

AXES = ("left_mm", "up_mm", "forward_mm")

_TABLES = ("summary", "regions", "movements")
Row = dict[str, Any]


class Pair(NamedTuple):
    """Two scans of one person, and the stem of their files."""

    before: Case
    after: Case
    name: str


class ChangeTables(NamedTuple):
    """A change in figures: in all, by region and by landmark; and what to bear in mind."""

    summary: Row
    regions: list[Row]
    movements: list[Row]
    warnings: Sequence[str]


def visit_pairs(study: Study, consecutive: bool, warn: Callable[[str], None]) -> tuple[list[Pair], int]:
    """Return each subject's pairs of visits, and the number of subjects whose visits are not clear."""
    pairs, unclear = [], 0
    for (subject,), cases in study.groups("subject").items():
        try:
            first, *later = in_visit_order(cases) if len(cases) > 1 else cases
        except InputError as error:
            warn(f"failed: {error}")
            unclear += 1
            continue
        if not later:
            warn(f"left out: {subject} has one visit.")
        for one, other in pairwise([first, *later]) if consecutive else ((first, case) for case in later):
            pairs.append(Pair(one, other, f"{one.name}-to-{other.name}".replace("/", "_")))
    if not pairs:
        raise InputError(
            "Expected two scans, or a study in which a subject has two visits. Name BEFORE and AFTER, or "
            "give a --manifest with the columns file, subject and visit."
        )
    for case in (case for case in study if not case.labels["subject"]):
        warn(f"left out: {case.scan} has no subject.")
    return pairs, unclear


def save_study_tables(output: Path, found: Sequence[tuple[Pair, ChangeTables]]) -> None:
    """Write the regions and the movements of all pairs, with their labels."""
    save_rows(output / "change.csv", (_labels(pair) | row for pair, one in found for row in one.regions))
    save_rows(output / "movements.csv", (_labels(pair) | row for pair, one in found for row in one.movements))


def _labels(pair: Pair) -> Row:
    earlier = {
        "before": pair.before.name,
        "after": pair.after.name,
        "since_visit": pair.before.labels["visit"],
    }
    return dict(pair.after.labels) | earlier


def save_change(
    pair: Pair, output: Path, endings: list[str], range_mm: float | None, template: str, **how: Any
) -> ChangeTables:
    """Compare a pair as `face3d.change` does; write its tables, and its maps with these `endings`."""
    base = output / pair.name
    scans = {"before": path_from(output, pair.before.scan), "after": path_from(output, pair.after.scan)}
    for ending in [
        *(f".change{one}" for one in endings),
        *(f".{table}.csv" for table in _TABLES),
    ]:
        check_replaceable(Path(f"{base}{ending}"))
    _check_same_pair(Path(f"{base}.summary.csv"), scans)
    result = change_between(*(case.register(template=template) for case in pair[:2]), **how)
    title = pair.after.titled(pair.name.replace("-to-", " to "))
    for ending in endings:
        result.save(f"{base}.change{ending}", range_mm, title)
    totals = {name: getattr(result, name) for name in ("rms_mm", "stable_rms_mm", "volume_ml")}
    totals |= {f"excursion_{side}_mm": mm for side, mm in result.excursion_mm.items()}
    regions = [{"region": name} | one._asdict() for name, one in result.regions.items()]
    for row in regions:
        row |= zip(AXES, row.pop("shift_mm"), strict=True)
    movements = [
        {"landmark": name} | dict(zip(AXES, mm, strict=True)) for name, mm in result.movements.items()
    ]
    summary = scans | totals | {"stable": " ".join(result.stable_regions), "axes": result.axes}
    for table, rows in zip(_TABLES, ([summary], regions, movements), strict=True):
        save_rows(Path(f"{base}.{table}.csv"), rows)
    return ChangeTables(summary, regions, movements, result.warnings)


def _check_same_pair(summary: Path, scans: dict[str, str]) -> None:
    """Keep one person's change from replacing another's, whose scans have the same names."""
    for row in read_rows(summary, tuple(scans)).values() if summary.is_file() else ():
        if any(row[visit] != as_text(scan) for visit, scan in scans.items()):
            raise InputError(
                f"{summary} and its maps were not overwritten: they are from {row['before']} and "
                f"{row['after']}. Choose another output."
            )

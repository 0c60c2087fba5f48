"""`face3d compare change`."""

import math
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases
from face3d.cli.compare.arguments import FOLDER, Figure, Range, figure_endings
from face3d.cli.terminal import complain, print_table, printable
from face3d.core.errors import InputError
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.study.case import Case
    from face3d.study.settings import Settings

_AXES = ("left_mm", "up_mm", "forward_mm")

Row = dict[str, Any]


class _Pair(NamedTuple):
    before: "Case"
    after: "Case"
    name: str


class _Tables(NamedTuple):
    summary: Row
    regions: list[Row]
    movements: list[Row]


@options.landmarking
def change(
    paths: Annotated[
        list[Path],
        typer.Argument(
            help="BEFORE and AFTER: scans, results or registrations. Or a study with subjects and visits.",
            readable=False,
        ),
    ],
    output: options.Output = FOLDER,
    manifest: options.Manifest = None,
    consecutive: Annotated[
        bool, typer.Option("--consecutive", help="Compare each visit with the one before, not the first.")
    ] = False,
    stable: options.Stable = None,
    tolerance: options.Tolerance = 0.5,
    regions: options.Regions = None,
    template: options.Template = "face",
    axes: options.Axes = "face",
    figure: Figure = None,
    range_mm: Range = None,
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Align two scans of one person on the forehead, and measure what changed in each region."""
    from face3d.dense.maps import save_rows
    from face3d.study.settings import Settings
    from face3d.study.workers import Failure, run_all

    check_folder(output)
    named = _named_pair(paths, Settings(**settings), manifest)
    pairs, unpaired = (
        ([named], 0) if named else _visit_pairs(paths, Settings(**settings), manifest, consecutive)
    )
    how: Row = {
        "stable": options.region_names(stable),
        "regions": regions,
        "tolerance_mm": tolerance,
        "axes": axes,
    }
    endings = [".ply", ".csv", *figure_endings(figure, len(pairs))]
    compared = partial(_compared, output=output, endings=endings, range_mm=range_mm, template=template, **how)
    if named:
        _print_regions(compared(pair=named))
        return typer.echo(printable(f"Saved: {output / named.name}.*"))
    found = []
    for pair, answer in zip(pairs, run_all(compared, pairs, jobs), strict=True):
        if isinstance(answer, Failure):
            complain(f"failed: {pair.name}: {answer.reason}")
        else:
            found.append((pair, answer))
    if found:
        for name, table in (("change.csv", "regions"), ("movements.csv", "movements")):
            rows = (_labels(pair) | row for pair, tables in found for row in getattr(tables, table))
            save_rows(output / name, rows)
        shown = [[p.name, f"{t.summary['volume_ml']:+z.1f}", f"{t.summary['rms_mm']:.2f}"] for p, t in found]
        print_table([["pair", "volume, ml", "root mean square, mm"], *shown])
        typer.echo(printable(f"Compared {len(found)} of {len(pairs)} pairs. Saved in: {output}"))
    if unpaired or len(found) < len(pairs):
        raise typer.Exit(1)
    return None


def _named_pair(paths: list[Path], settings: "Settings", manifest: Path | None) -> _Pair | None:
    """Return the pair that two paths name, unless a manifest is to do the pairing."""
    from face3d.study.loader import unique_names

    if len(paths) != 2 or manifest:
        return None
    sides = [find_cases([path], settings, registrations=True) for path in paths]
    for path, cases in zip(paths, sides, strict=True):
        if len(cases) > 1:
            raise InputError(
                f"{path}: expected one face, but found {len(cases)} files. Name one, or give a --manifest."
            )
    (before,), (after,) = sides
    return _Pair(before, after, "-to-".join(name.replace("/", "_") for name in unique_names([before, after])))


def _visit_pairs(
    paths: list[Path], settings: "Settings", manifest: Path | None, consecutive: bool
) -> tuple[list[_Pair], int]:
    """Return each subject's pairs of visits, and the number of subjects whose visits are not clear."""
    from face3d.study.study import Study
    from face3d.study.visits import in_visit_order

    study = Study(find_cases(paths, settings, registrations=True, manifest=manifest))
    pairs, unclear = [], 0
    for (subject,), cases in study.groups("subject").items():
        try:
            first, *later = in_visit_order(cases) if len(cases) > 1 else cases
        except InputError as error:
            complain(f"failed: {error}")
            unclear += 1
            continue
        if not later:
            complain(f"left out: {subject} has one visit.")
        for one, other in pairwise([first, *later]) if consecutive else ((first, case) for case in later):
            pairs.append(_Pair(one, other, f"{one.name}-to-{other.name}".replace("/", "_")))
    if not pairs:
        raise InputError(
            "Expected two scans, or a study in which a subject has two visits. Name BEFORE and AFTER, or "
            "give a --manifest with the columns file, subject and visit."
        )
    for case in (case for case in study if not case.labels["subject"]):
        complain(f"left out: {case.scan} has no subject.")
    return pairs, unclear


def _labels(pair: _Pair) -> Row:
    earlier = {
        "before": pair.before.name,
        "after": pair.after.name,
        "since_visit": pair.before.labels["visit"],
    }
    return dict(pair.after.labels) | earlier


def _compared(
    pair: _Pair, output: Path, endings: list[str], range_mm: float | None, template: str, **how: Any
) -> _Tables:
    from face3d.dense.changes import change as change_between
    from face3d.dense.maps import save_rows
    from face3d.io.files import check_replaceable, path_from

    base = output / pair.name
    scans = {"before": path_from(output, pair.before.scan), "after": path_from(output, pair.after.scan)}
    for ending in [*(f".change{one}" for one in endings), *(f".{table}.csv" for table in _Tables._fields)]:
        check_replaceable(Path(f"{base}{ending}"))
    _check_same_pair(Path(f"{base}.summary.csv"), scans)
    result = change_between(*(case.register(template=template) for case in pair[:2]), **how)
    for warning in result.warnings:
        complain(f"{pair.name}: {warning}")
    title = pair.after.titled(pair.name.replace("-to-", " to "))
    for ending in endings:
        result.save(f"{base}.change{ending}", range_mm, title)
    totals = {name: getattr(result, name) for name in ("rms_mm", "stable_rms_mm", "volume_ml")}
    totals |= {f"excursion_{side}_mm": mm for side, mm in result.excursion_mm.items()}
    regions = [{"region": name} | one._asdict() for name, one in result.regions.items()]
    for row in regions:
        row |= zip(_AXES, row.pop("shift_mm"), strict=True)
    movements = [
        {"landmark": name} | dict(zip(_AXES, mm, strict=True)) for name, mm in result.movements.items()
    ]
    summary = scans | totals | {"stable": " ".join(result.stable_regions), "axes": result.axes}
    for table, rows in (("summary", [summary]), ("regions", regions), ("movements", movements)):
        save_rows(Path(f"{base}.{table}.csv"), rows)
    return _Tables(summary, regions, movements)


def _print_regions(tables: _Tables) -> None:
    columns = ("mean_mm", *_AXES)
    rows = [
        [row["region"], f"{row['volume_ml']:+z.2f}", *(f"{row[column]:+z.1f}" for column in columns)]
        for row in tables.regions
        if not math.isnan(row["volume_ml"])
    ]
    print_table([["region", "volume, ml", "out, mm", "left", "up", "forward"], *rows])
    summary = tables.summary
    aligned = f"Aligned on {summary['stable'].replace(' ', ', ')}, to {summary['stable_rms_mm']:.2f} mm."
    typer.echo(printable(f"In all: {summary['volume_ml']:+z.1f} ml. {aligned}"))


def _check_same_pair(summary: Path, scans: dict[str, str]) -> None:
    """Keep one person's change from replacing another's, whose scans have the same names."""
    from face3d.io.sheets import as_text, read_rows

    for row in read_rows(summary, tuple(scans)).values() if summary.is_file() else ():
        if any(row[visit] != as_text(scan) for visit, scan in scans.items()):
            raise InputError(
                f"{summary} and its maps were not overwritten: they are from {row['before']} and "
                f"{row['after']}. Choose another output."
            )

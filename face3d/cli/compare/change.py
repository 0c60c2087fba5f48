"""`face3d compare change`."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases
from face3d.cli.compare.arguments import FOLDER, Figure, Range, figure_endings
from face3d.cli.terminal import complain, print_table, printable
from face3d.core.errors import InputError
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.study.changes import ChangeTables, Pair
    from face3d.study.settings import Settings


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
    from face3d.study.changes import save_change, save_study_tables, visit_pairs
    from face3d.study.settings import Settings
    from face3d.study.study import Study
    from face3d.study.workers import Failure, run_all

    check_folder(output)
    shared = Settings(**settings)
    if named := _named_pair(paths, shared, manifest):
        pairs, unclear = [named], 0
    else:
        study = Study(find_cases(paths, shared, registrations=True, manifest=manifest))
        pairs, unclear = visit_pairs(study, consecutive, complain)
    how: dict[str, Any] = {
        "stable": options.region_names(stable),
        "regions": regions,
        "tolerance_mm": tolerance,
        "axes": axes,
    }
    endings = [".ply", ".csv", *figure_endings(figure, len(pairs))]
    compared = partial(
        save_change, output=output, endings=endings, range_mm=range_mm, template=template, **how
    )
    if named:
        _print_regions(tables := compared(pair=named))
        _print_warnings(named, tables)
        return typer.echo(printable(f"Saved: {output / named.name}.*"))
    found = []
    for pair, answer in zip(pairs, run_all(compared, pairs, jobs), strict=True):
        if isinstance(answer, Failure):
            complain(f"failed: {pair.name}: {answer.reason}")
        else:
            found.append((pair, answer))
            _print_warnings(pair, answer)
    if found:
        save_study_tables(output, found)
        shown = [[p.name, f"{t.summary['volume_ml']:+z.1f}", f"{t.summary['rms_mm']:.2f}"] for p, t in found]
        print_table([["pair", "volume, ml", "root mean square, mm"], *shown])
        typer.echo(printable(f"Compared {len(found)} of {len(pairs)} pairs. Saved in: {output}"))
    if unclear or len(found) < len(pairs):
        raise typer.Exit(1)
    return None


def _named_pair(paths: list[Path], settings: "Settings", manifest: Path | None) -> "Pair | None":
    """Return the pair that two paths name, unless a manifest is to do the pairing."""
    from face3d.study.changes import Pair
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
    return Pair(before, after, "-to-".join(name.replace("/", "_") for name in unique_names([before, after])))


def _print_warnings(pair: "Pair", tables: "ChangeTables") -> None:
    for warning in tables.warnings:
        complain(f"{pair.name}: {warning}")


def _print_regions(tables: "ChangeTables") -> None:
    from face3d.study.changes import AXES

    columns = ("mean_mm", *AXES)
    rows = [
        [row["region"], f"{row['volume_ml']:+z.2f}", *(f"{row[column]:+z.1f}" for column in columns)]
        for row in tables.regions
        if not math.isnan(row["volume_ml"])
    ]
    print_table([["region", "volume, ml", "out, mm", "left", "up", "forward"], *rows])
    summary = tables.summary
    aligned = f"Aligned on {summary['stable'].replace(' ', ', ')}, to {summary['stable_rms_mm']:.2f} mm."
    typer.echo(printable(f"In all: {summary['volume_ml']:+z.1f} ml. {aligned}"))

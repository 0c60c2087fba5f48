"""`face3d compare`: asymmetry, change, and a cohort's variation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from face3d.cli import options
from face3d.cli.register import check_folder, find_faces, output_names, read_and_register, succeeded
from face3d.cli.terminal import complain, print_table, printable
from face3d.core.errors import InputError

if TYPE_CHECKING:
    from face3d.dense.registration import Registration
    from face3d.lab.inputs import Item
    from face3d.study.settings import Settings

compare = typer.Typer(
    no_args_is_help=True, help="Map asymmetry, the change between two scans, or a cohort's variation."
)

_FACE = "A scan, a saved result or a saved registration."
_Faces = Annotated[
    list[Path], typer.Argument(help="Scans, saved results or registrations; folders.", readable=False)
]
_Output = Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")]
_Range = Annotated[float, typer.Option("--range", min=0.01, help="The millimetres of the strongest colour.")]
_FOLDER = Path("comparison")
# Two scans of one person agree more closely than this on their stable part.
_DOUBTFUL_MM = 0.6


@compare.command()
def asymmetry(
    paths: _Faces,
    output: _Output = _FOLDER,
    range_mm: _Range = 3.0,
    unit: options.Unit = None,
    texture: options.Texture = True,
    model: options.Model = None,
    face: options.FaceNumber = None,
    jobs: options.Jobs = None,
) -> None:
    """Find each face's plane of symmetry, and map and score what departs from it."""
    from face3d.dense.maps import VERSION, cell
    from face3d.io.sheets import csv_text, write_text
    from face3d.lab.inputs import run_all
    from face3d.study.settings import Settings

    check_folder(output)
    items = _find(paths, Settings(texture, unit, model, face))
    names = output_names([item.result or item.scan for item in items])
    tasks = [(item, output / name, range_mm) for item, name in zip(items, names, strict=True)]
    found = succeeded(items, run_all(_asymmetry_row, tasks, jobs))
    if found:
        plane = [f"{part}_{axis}" for part in ("point", "normal") for axis in "xyz"]
        header = ["scan", "score_mm", "score_percent", "paired_share", *plane, "format_version"]
        rows = [[names[index], *map(cell, row), VERSION] for index, row in found.items()]
        write_text(output / "asymmetry.csv", csv_text([header, *rows]))
        shown = [
            [names[index], f"{mm:.2f}" if cell(mm) else "needs --unit", f"{percent:.2f}", f"{paired:.0%}"]
            for index, (mm, percent, paired, *_) in found.items()
        ]
        print_table([["scan", "score, mm", "% of interocular", "paired"], *shown])
        typer.echo(printable(f"Saved in: {output}"))
    if len(found) < len(items):
        raise typer.Exit(1)


@compare.command()
def change(
    before: Annotated[Path, typer.Argument(help=_FACE, readable=False)],
    after: Annotated[Path, typer.Argument(help=_FACE, readable=False)],
    output: _Output = _FOLDER,
    range_mm: _Range = 3.0,
    unit: options.Unit = None,
    texture: options.Texture = True,
    model: options.Model = None,
    face: options.FaceNumber = None,
) -> None:
    """Align two scans of one person on the parts that did not change, and map the rest."""
    import numpy as np

    from face3d.dense.changes import change as change_between
    from face3d.dense.maps import VERSION, cell
    from face3d.io.files import path_from
    from face3d.io.sheets import as_text, csv_text, write_text
    from face3d.study.settings import Settings

    check_folder(output)
    items = [_one(path, Settings(texture, unit, model, face)) for path in (before, after)]
    names = output_names([item.result or item.scan for item in items])
    base = output / "-to-".join(name.replace("/", "_") for name in names)
    summary = Path(f"{base}.summary.csv")
    pair = [as_text(path_from(output, item.scan)) for item in items]
    _check_same_pair(summary, pair)
    result = change_between(*map(_registration, items))
    for ending in (".change.ply", ".change.csv"):
        result.save(f"{base}{ending}", range_mm)
    figures = {name: cell(getattr(result, name)) for name in ("rms_mm", "stable_rms_mm", "volume_ml")}
    header = ["before", "after", *figures, "format_version"]
    write_text(summary, csv_text([header, [*pair, *figures.values(), VERSION]]))
    print_table(
        [
            ["change", "value", "unit"],
            ["farthest out", f"{np.nanmax(result.distance_mm):+z.2f}", "mm"],
            ["farthest in", f"{np.nanmin(result.distance_mm):+z.2f}", "mm"],
            ["root mean square", f"{result.rms_mm:.2f}", "mm"],
            ["on the stable part", f"{result.stable_rms_mm:.2f}", "mm"],
            ["volume", f"{result.volume_ml:+z.1f}", "ml"],
        ]
    )
    typer.echo(printable(f"Saved: {base}.change.ply, {base}.change.csv, {summary}"))
    if result.stable_rms_mm > _DOUBTFUL_MM:
        complain("No part agrees closely: the face has grown, the scans are noisy, or these are two people.")


@compare.command()
def cohort(
    paths: _Faces,
    output: _Output = _FOLDER,
    components: Annotated[int, typer.Option(min=1, help="How many principal components to keep.")] = 10,
    keep_size: Annotated[bool, typer.Option("--keep-size", help="Let size count as variation.")] = False,
    unit: options.Unit = None,
    texture: options.Texture = True,
    model: options.Model = None,
    jobs: options.Jobs = None,
) -> None:
    """Find the mean face and the principal components of many faces."""
    from face3d.dense.cohorts import cohort as cohort_of
    from face3d.lab.inputs import run_all
    from face3d.study.settings import Settings

    check_folder(output)
    items = _find(paths, Settings(texture, unit, model))
    found = succeeded(items, run_all(_registration, items, jobs))
    result = cohort_of(found.values(), components=components, keep_size=keep_size)
    result.save(output)
    shares = [[f"pc{number + 1}", f"{share:.1%}"] for number, share in enumerate(result.explained)]
    print_table([["component", "variance"], *shares])
    typer.echo(printable(f"Used {len(found)} of {len(items)}. Saved in: {output}"))
    if len(found) < len(items):
        raise typer.Exit(1)


def _check_same_pair(summary: Path, pair: list[str]) -> None:
    """Keep one person's change from replacing another's, whose scans have the same names."""
    from face3d.analysis.tables import read_rows
    from face3d.io.files import check_replaceable

    check_replaceable(summary)
    for row in read_rows(summary, ("before", "after")).values() if summary.is_file() else ():
        if [row["before"], row["after"]] != pair:
            raise InputError(
                f"{summary} and its maps were not overwritten: they are from {row['before']} and "
                f"{row['after']}. Choose another output."
            )


def _find(paths: Sequence[Path], settings: "Settings") -> list["Item"]:
    """Return the saved registrations at each path, or else its results and scans; each face once."""
    from face3d.dense.archive import SUFFIX
    from face3d.dense.registration import load_registration
    from face3d.lab.inputs import Item, places_anew
    from face3d.study.finding import files_at

    saved = {path: [file for file in files_at(path) if file.name.endswith(SUFFIX)] for path in paths}
    others = [path for path, found in saved.items() if not found]
    unique = {file.resolve(): file for found in saved.values() for file in found}
    if unique and places_anew(settings):
        raise InputError(
            "--model, --no-texture and --face have no effect on a saved registration. Name the scans instead."
        )
    items = [Item(file, None, settings) for file in unique.values()]
    if not others:
        return items
    done = {Path(load_registration(item.scan).face.source).resolve() for item in items}
    return items + [item for item in find_faces(others, settings) if item.scan.resolve() not in done]


def _one(path: Path, settings: "Settings") -> "Item":
    items = _find([path], settings)
    if len(items) > 1:
        raise InputError(f"{path}: expected one face, but found {len(items)} files. Name one of them.")
    return items[0]


def _registration(item: "Item") -> "Registration":
    from face3d.analysis.measuring import in_unit
    from face3d.dense.archive import SUFFIX
    from face3d.dense.registration import load_registration
    from face3d.face import Face

    if item.scan.name.endswith(SUFFIX):
        saved = load_registration(item.scan)
        return replace(saved, face=Face(in_unit(saved.face.result, item.settings.unit)))
    return read_and_register(item)[1]


def _asymmetry_row(task: tuple["Item", Path, float]) -> list[float]:
    from face3d.dense.symmetry import asymmetry as asymmetry_of

    item, base, range_mm = task
    result = asymmetry_of(_registration(item))
    for ending in (".asymmetry.ply", ".asymmetry.csv"):
        result.save(f"{base}{ending}", range_mm)
    covered, mirror = result.registration.covered, result.registration.mirror
    score_mm = float("nan") if result.registration.face.unit.basis == "estimated" else result.score_mm
    return [score_mm, result.score_percent, (covered & covered[mirror]).mean(), *result.point, *result.normal]

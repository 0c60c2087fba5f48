"""`face3d compare asymmetry`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases, succeeded
from face3d.cli.compare.arguments import FOLDER, Faces, Figure, Range, figure_endings
from face3d.cli.terminal import print_table, printable
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.study.case import Case

_SHOWN = {"nose": "pronasale", "lips": "labiale_superius", "chin": "pogonion"}


@options.landmarking
def asymmetry(
    paths: Faces,
    output: options.Output = FOLDER,
    manifest: options.Manifest = None,
    regions: options.Regions = None,
    template: options.Template = "face",
    figure: Figure = None,
    range_mm: Range = None,
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Find each face's plane of symmetry, and measure what departs from it."""
    from face3d.dense.maps import save_rows
    from face3d.study.settings import Settings
    from face3d.study.workers import run_all

    check_folder(output)
    cases = find_cases(paths, Settings(**settings), registrations=True, manifest=manifest)
    endings = [".ply", ".csv", *figure_endings(figure, len(cases))]
    how: dict[str, Any] = {"endings": endings, "range_mm": range_mm, "template": template, "regions": regions}
    found = succeeded(cases, run_all(partial(_row, output=output, **how), cases, jobs))
    if found:
        save_rows(output / "asymmetry.csv", found.values())
        header = ["scan", "score, mm", "% of interocular", "paired", *(f"{part} off" for part in _SHOWN)]
        print_table([header, *map(_shown, found.values())])
        typer.echo(printable(f"Saved in: {output}"))
    if len(found) < len(cases):
        raise typer.Exit(1)


def _row(
    case: "Case",
    output: Path,
    endings: list[str],
    range_mm: float | None,
    template: str,
    regions: Path | None,
) -> dict[str, Any]:
    from face3d.dense.symmetry import asymmetry as asymmetry_of

    result = asymmetry_of(case.register(template=template), regions=regions)
    in_mm = result.registration.face.unit.basis != "estimated"
    for ending in endings if in_mm else endings[:2]:
        result.save(output / f"{case.name}.asymmetry{ending}", range_mm, case.titled(case.name))
    covered, mirror = result.registration.covered, result.registration.mirror
    row: dict[str, Any] = {"scan": case.name, "score_mm": result.score_mm if in_mm else ""}
    row |= {"score_percent": result.score_percent, "paired_share": (covered & covered[mirror]).mean()}
    for part in ("point", "normal"):
        row |= zip((f"{part}_{axis}" for axis in "xyz"), getattr(result, part), strict=True)
    row |= {name: label for name, label in case.labels.items() if name not in row}
    if in_mm:
        row |= {f"{name}_left_mm": mm for name, mm in result.deviations_mm.items()}
        for stem, difference in result.differences_mm.items():
            row |= zip(
                (f"{stem}_{axis}_mm" for axis in ("outward", "up", "forward")), difference, strict=True
            )
        for name, region in result.regions.items():
            row |= {f"{name}_{figure}": value for figure, value in region._asdict().items()}
    return row


def _shown(row: dict[str, Any]) -> list[str]:
    score = "needs --unit" if row["score_mm"] == "" else f"{row['score_mm']:.2f}"
    offsets = (row.get(f"{name}_left_mm") for name in _SHOWN.values())
    sides = ["" if mm is None else f"{abs(mm):.1f} {'left' if mm > 0 else 'right'}" for mm in offsets]
    return [row["scan"], score, f"{row['score_percent']:.2f}", f"{row['paired_share']:.0%}", *sides]

"""`face3d evaluate`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.terminal import about, complain, print_table, printable
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.evaluation.evaluate import Evaluation
    from face3d.evaluation.point_errors import Summary

_COLUMNS = ["points", "missed", "inferred", "mean mm", "median mm", "mean % IOD", "within 10%"]


@options.landmarking
def evaluate(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Results, scans or landmark files; folders, patterns.", readable=False),
    ],
    reference: options.Reference = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder for the tables and the plot.")
    ] = Path("evaluation"),
    manifest: options.Manifest = None,
    by: options.By = None,
    scheme: Annotated[str | None, typer.Option(help="The references' scheme, or a file from adapt.")] = None,
    mend_sides: options.MendSides = True,
    method: options.Method = None,
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Score results against reference landmarks."""
    from face3d.evaluation import evaluate as evaluating

    check_folder(output)
    evaluating.Evaluation.check_output(output)
    scores = evaluating.evaluate(
        paths,
        reference,
        manifest=manifest,
        by=by or (),
        scheme=scheme,
        mend_sides=mend_sides,
        jobs=jobs,
        method=method,
        **settings,
    )
    saved = scores.save(output)
    _print_tables(scores)
    typer.echo("Scans: {}, {} missed, {} with swapped sides.".format(*scores.counts.values()))
    typer.echo(printable(f"Saved: {', '.join(map(str, saved))}"))
    for warning in scores.warnings:
        complain(warning)
    for case in (case for case in scores.cases if case.miss):
        complain(f"missed: {about(case.scan, case.miss)}")


def _print_tables(scores: "Evaluation") -> None:
    if scores.method:
        typer.echo(f"Method: {scores.method}")
    rows = [
        [name, *_cells(summary), *(_number(value) for value in (*summary.bias_mm, summary.spread_mm))]
        for name, summary in scores.landmarks.items()
    ]
    heading = ["landmark", *_COLUMNS, "bias left", "up", "forward", "spread"]
    print_table([heading, *rows, ["all", *_cells(scores.overall), *[""] * 4]])
    for column in scores.by:
        typer.echo()
        groups = scores.groups(column).items()
        rows = [[value or "(empty)", str(len(part.cases)), *_cells(part.overall)] for value, part in groups]
        print_table([[column, "scans", *_COLUMNS], *rows])


def _number(value: float, form: str = "z.2f") -> str:
    return "" if math.isnan(value) else format(value, form)


def _cells(summary: "Summary") -> list[str]:
    lengths = map(_number, (summary.mean_mm, summary.median_mm))
    shares = (_number(share, ".1%") for share in (summary.mean_share, summary.detection_rate))
    return [*map(str, (summary.points, summary.missed, summary.inferred)), *lengths, *shares]

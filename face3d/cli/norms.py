"""`face3d norms`."""

import math
from pathlib import Path
from typing import Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.terminal import complain, print_table, printable


@options.landmarking
def norms(
    paths: Annotated[
        list[Path], typer.Argument(help="The controls' scans, results or registrations.", readable=False)
    ],
    manifest: options.Manifest = None,
    output: options.Output = Path("norms"),
    dense: Annotated[
        bool, typer.Option("--dense", help="Register too, for z-score maps and the face's sides.")
    ] = False,
    definitions: Annotated[Path | None, typer.Option(help="CSV of measurements to add.")] = None,
    scheme: Annotated[str, typer.Option(help="head, or a file from adapt.")] = "anatomical",
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Build norms by age and sex from a lab's own controls."""
    from face3d.study.controls import build_norms, check_output

    check_output(output)
    made = build_norms(
        paths,
        manifest=manifest,
        dense=dense,
        definitions=definitions or (),
        scheme=scheme,
        jobs=jobs,
        **settings,
    )
    made.save(output)
    rows = [["sex", "controls", "ages"]]
    for sex, ages in made.ages.items():
        span = "any" if math.isnan(ages[0]) else f"{min(ages):g} to {max(ages):g}"
        rows.append([sex or "any", str(len(ages)), span])
    print_table(rows)
    typer.echo(printable(f"Use them with `face3d measure --norms {output}`"))
    if dense:
        typer.echo(printable(f"and for a map, `face3d compare norms --norms {output}`"))
    for warning in made.warnings:
        complain(warning)

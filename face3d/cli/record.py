"""`face3d record`."""

from pathlib import Path
from typing import Annotated

import typer

from face3d.cli import options
from face3d.cli.terminal import complain, printable


def record(
    source: Annotated[
        Path, typer.Argument(help="A scan or its result; or with --subject, a study's folder.")
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page; else NAME-record.html.")
    ] = None,
    subject: Annotated[str | None, typer.Option(help="Whose record, as the manifest names them.")] = None,
    visit: Annotated[str | None, typer.Option(help="Which of their visits; else the last.")] = None,
    previous: Annotated[
        Path | None, typer.Option(help="The scan or result to compare with; else the visit before.")
    ] = None,
    age: Annotated[float | None, typer.Option(min=0, help="In years; else the manifest's.")] = None,
    sex: Annotated[str | None, typer.Option(help="f or m; else the manifest's.")] = None,
    norms: Annotated[str, typer.Option(help="A table, or a folder from face3d norms.")] = "ansur2",
    manifest: options.Manifest = None,
    stable: options.Stable = None,
    tolerance: options.Tolerance = 0.5,
    regions: options.Regions = None,
    unit: options.Unit = None,
    scheme: Annotated[str, typer.Option(help="head adds the ears and the cranium.")] = "anatomical",
    texture: Annotated[bool, typer.Option(help="Draw scans in their own colours; else shaded.")] = True,
) -> None:
    """Write one person's printable page: pictures, profile, asymmetry, norms and change."""
    from face3d.report import write_record

    written = write_record(
        source,
        output,
        subject=subject,
        visit=visit,
        previous=previous,
        age=age,
        sex=sex,
        norms=norms,
        manifest=manifest,
        unit=unit,
        scheme=scheme,
        texture=texture,
        stable=options.region_names(stable),
        tolerance_mm=tolerance,
        regions=regions,
    )
    typer.echo(printable(f"Record: {written.path}"))
    for warning in written.warnings:
        complain(warning)

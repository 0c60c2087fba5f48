"""`face3d report`."""

from pathlib import Path
from typing import Annotated

import typer

from face3d.cli.terminal import complain, counted, printable

_MOST_WARNINGS = 10


def report(
    results: Annotated[Path, typer.Argument(help="The folder that face3d landmark wrote, or one result.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The page; else report.html beside the results.")
    ] = None,
    pictures: Annotated[
        bool, typer.Option(help="Without, the page holds only summaries by group, for sharing.")
    ] = True,
    rows: Annotated[
        bool, typer.Option("--rows", help="Share each scan's measurements, which can identify a person.")
    ] = False,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The manifest's groups to share; else its `group`.")
    ] = None,
    texture: Annotated[bool, typer.Option(help="Draw scans in their own colours; else shaded.")] = True,
    jobs: Annotated[int | None, typer.Option("--jobs", "-j", help="Processes; else one a core.")] = None,
) -> None:
    """Write one HTML page for a study: pictures, quality, measurements and failures."""
    from face3d.report import write_report

    written = write_report(results, output, pictures=pictures, rows=rows, by=by, texture=texture, jobs=jobs)
    typer.echo(printable(f"Report of {counted(len(written.rows), 'scan')}: {written.path}"))
    for warning in written.warnings[:_MOST_WARNINGS]:
        complain(warning)
    if written.warnings[_MOST_WARNINGS:]:
        complain(f"The page has such notes on {len(written.warnings) - _MOST_WARNINGS} more scans.")

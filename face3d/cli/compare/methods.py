"""`face3d compare methods`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.compare.arguments import FOLDER
from face3d.cli.terminal import complain, print_table, printable
from face3d.io.files import check_folder


@options.landmarking
def methods(
    paths: Annotated[
        list[Path], typer.Argument(help="Labelled scans or recordings; folders, patterns.", readable=False)
    ],
    method: Annotated[
        list[str] | None,
        typer.Option("--method", help="Which to run beside the default; else all. Repeat it, or use commas."),
    ] = None,
    output: options.Output = FOLDER,
    reference: options.Reference = None,
    manifest: options.Manifest = None,
    by: options.By = None,
    scheme: Annotated[
        str | None,
        typer.Option(help="What unnamed points follow, such as ibug68; head scores the whole head."),
    ] = None,
    mend_sides: options.MendSides = True,
    every: Annotated[int, typer.Option(min=1, help="Take every so many frames of a recording.")] = 1,
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Score landmarking methods side by side on a labelled set."""
    from face3d.evaluation.compare import compare_methods
    from face3d.evaluation.comparison import Comparison

    check_folder(output)
    Comparison.check_output(output)
    comparison = compare_methods(
        paths,
        method or None,
        reference=reference,
        manifest=manifest,
        by=by or (),
        scheme=scheme,
        mend_sides=mend_sides,
        every=every,
        jobs=jobs,
        **settings,
    )
    for column in comparison.by:
        print_table(comparison.condition_table(column))
        typer.echo()
    print_table(comparison.overall_table())
    typer.echo('Rates are of points within 10% of the interocular distance; "default" is on the same points.')
    saved = comparison.save(output)
    typer.echo(printable(f"Saved in {output}: {', '.join(path.name for path in saved)}"))
    for line in (*comparison.remarks(), *comparison.warnings, *(f"failed: {f}" for f in comparison.failures)):
        complain(line)
    if comparison.failures:
        raise typer.Exit(1)

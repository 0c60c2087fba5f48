"""`face3d reliability`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.terminal import complain, print_table, printable
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.evaluation.reliability import Reliability


@options.landmarking
def reliability(
    raters: Annotated[
        list[Path],
        typer.Argument(help="For each rater or repeat, a folder of landmark files or one of many."),
    ],
    scans: Annotated[
        Path | None, typer.Option(help="The scans or their results, to make face3d one more rater.")
    ] = None,
    output: options.Output = Path("reliability"),
    scheme: Annotated[str | None, typer.Option(help="What unnamed points follow, such as ibug68.")] = None,
    definitions: Annotated[Path | None, typer.Option(help="CSV of measurements to add.")] = None,
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Find how well raters agree: ICC, technical error and Bland-Altman plots."""
    from face3d.evaluation.reliability import Reliability, reliability

    check_folder(output)
    Reliability.check_output(output)
    found = reliability(
        raters, scans=scans, scheme=scheme, definitions=definitions or (), jobs=jobs, **settings
    )
    _print_tables(found)
    saved = found.save(output)
    typer.echo(printable(f"Raters: {', '.join(found.methods)}. Scans: {len(found.cases)}."))
    typer.echo(printable(f"Saved in {output}: {', '.join(path.name for path in saved)}"))
    for warning in found.warnings:
        complain(warning)


def _print_tables(found: "Reliability") -> None:
    rows = [["landmark", "scans", "raters", "TEM mm", "left", "up", "forward", "ICC left", "up", "forward"]]
    for name, axes in found.landmarks.items():
        figures = [axes.tem_mm, *(axis.tem for axis in axes), *(axis.icc.value for axis in axes)]
        rows.append([name, str(axes.up.subjects), str(axes.up.raters), *(f"{f:z.2f}" for f in figures)])
    print_table(rows)
    rows = [["measurement", "scans", "raters", "mean", "TEM", "unit", "ICC", "95% interval"]]
    for name, one in found.measurements.items():
        sizes = (
            format(size, "z.3f" if found.units[name] == "ratio" else "z.2f") for size in (one.mean, one.tem)
        )
        icc = f"{one.icc.value:z.2f}", f"{one.icc.low:z.2f} to {one.icc.high:z.2f}"
        rows.append([name, str(one.subjects), str(one.raters), *sizes, found.units[name], *icc])
    if found.measurements:
        typer.echo()
        print_table(rows)

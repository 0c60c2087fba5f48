"""`face3d measure`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.terminal import about, complain, print_table, printable

if TYPE_CHECKING:
    from face3d.study.measurements import Measured

_NORMS = "Z-scores"


@options.landmarking
def measure(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Scans, results, landmark files or registrations; folders.", readable=False),
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .csv or .json file. Many scans: measurements.csv."),
    ] = None,
    dense: Annotated[
        bool, typer.Option("--dense", help="Register too, for the face's sides and distances along the skin.")
    ] = False,
    definitions: Annotated[Path | None, typer.Option(help="CSV of measurements to add.")] = None,
    scheme: Annotated[
        str, typer.Option(help="A file from adapt, to measure between a lab's points.")
    ] = "anatomical",
    axes: options.Axes = "face",
    manifest: options.Manifest = None,
    norms: Annotated[
        Path | None, typer.Option(help="ansur2, a folder from norms, or a table.", rich_help_panel=_NORMS)
    ] = None,
    age: Annotated[float | None, typer.Option(min=0, help="In years.", rich_help_panel=_NORMS)] = None,
    sex: Annotated[str | None, typer.Option(help="As in the norms.", rich_help_panel=_NORMS)] = None,
    population: Annotated[str | None, typer.Option(help="As in the norms.", rich_help_panel=_NORMS)] = None,
    method: options.Method = None,
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Take distances, angles and ratios, each with its uncertainty."""
    from face3d.study.measurements import check_output, measure_study
    from face3d.study.paths import names_many

    if output is None and (len(paths) > 1 or names_many(paths[0])):
        output = Path("measurements.csv")
    if output:
        check_output(output)
    person = {"age": age, "sex": sex, "population": population}
    study = measure_study(
        paths,
        definitions=definitions or (),
        dense=dense,
        norms=norms,
        manifest=manifest,
        person={key: str(value) for key, value in person.items() if value is not None},
        jobs=jobs,
        axes=axes,
        scheme=scheme,
        method=method,
        **settings,
    )
    failed = [one.row for one in study.scans if one.row.status == "failed"]
    if len(study.scans) == 1 and study.scans[0].row.shape:
        _print_measurements(study.scans[0])
    if output and len(failed) < len(study.scans):
        study.save(output)
        taken = sum(bool(one.measurements) for one in study.scans)
        typer.echo(printable(f"Measured {taken} of {len(study.scans)}. Saved: {output}"))
    for warning in study.warnings:
        complain(warning)
    for row in (one.row for one in study.scans if one.row.status != "ok"):
        complain(f"{row.status}: {about(row.scan, row.reason)}")
    if failed:
        raise typer.Exit(1)


def _print_measurements(one: "Measured") -> None:
    from face3d.measure.calipers import NO_HEAD, NO_SURFACE

    rows = [["measurement", "value", "+/-", "unit", "z", "rests on unseen", "changed by"]]
    for name, value in one.measurements.items():
        score = f"{one.z_scores[name]:+z.1f}" if name in one.z_scores else ""
        numbers = [value.rounded(value), value.rounded(value.sigma), value.unit, score]
        rows.append([name, *numbers, ", ".join(value.unseen), ", ".join(value.changed_by)])
    print_table(rows if one.z_scores else [row[:4] + row[5:] for row in rows])
    remedies = {NO_SURFACE: "--dense", NO_HEAD: "--scheme head"}
    left_out: dict[str, list[str]] = {}
    for name, reason in one.measurements.withheld.items():
        left_out.setdefault(reason.partition(":")[0], []).append(name)
    for reason, names in left_out.items():
        remedy = "--unit" if reason.endswith("unit") else remedies.get(reason)
        why = reason.replace("it needs", "they need") if names[1:] else reason
        typer.echo(printable(f"Left out {', '.join(names)}: {why}{f' ({remedy})' if remedy else ''}."))
    for note in one.row.notes:
        typer.echo(printable(f"Note: {note}"))

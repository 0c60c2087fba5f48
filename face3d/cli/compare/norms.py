"""`face3d compare norms`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases, succeeded
from face3d.cli.compare.arguments import FOLDER, Faces
from face3d.cli.terminal import print_table, printable
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.study.case import Case


@options.landmarking
def norms(
    paths: Faces,
    norms: Annotated[Path, typer.Option(help="A folder from face3d norms --dense.")],
    output: options.Output = FOLDER,
    manifest: options.Manifest = None,
    age: Annotated[float | None, typer.Option(min=0, help="In years, where the manifest has none.")] = None,
    sex: Annotated[str, typer.Option(help="Where the manifest has none.")] = "",
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Map each face's z-scores against a lab's controls of its age and sex."""
    from functools import partial

    from face3d.dense.maps import save_rows
    from face3d.dense.shape_norms import load_shape_norms
    from face3d.study.settings import Settings
    from face3d.study.tables import own_columns
    from face3d.study.workers import run_all

    check_folder(output)
    load_shape_norms(norms)  # A damaged file is refused now, not once for each scan.
    cases = find_cases(paths, Settings(**settings), registrations=True, manifest=manifest)
    work = partial(_mapped, norms=norms, output=output, age=age, sex=sex)
    if rows := succeeded(cases, run_all(work, cases, jobs)):
        labelled = (row | own_columns(cases[index], (*row, "format_version")) for index, row in rows.items())
        save_rows(output / "z-scores.csv", labelled)
        shown = [
            [r["scan"], f"{r['rms']:.2f}", f"{r['unusual_share']:.0%}", str(r["controls"])]
            for r in rows.values()
        ]
        print_table([["scan", "root mean square z", "area beyond 2", "controls"], *shown])
        typer.echo(printable(f"Saved in: {output}"))
    if len(rows) < len(cases):
        raise typer.Exit(1)


def _mapped(case: "Case", norms: Path, output: Path, age: float | None, sex: str) -> dict[str, Any]:
    from face3d.dense.shape_norms import load_shape_norms
    from face3d.measure.norms import person_of

    model, (own_age, own_sex, _) = load_shape_norms(norms), person_of(case.labels)
    found = model.z_map(case.register(**model.options), age if own_age is None else own_age, own_sex or sex)
    for suffix in (".png", ".ply", ".csv"):
        found.save(output / f"{case.name}.z{suffix}")
    return {
        "scan": case.name,
        "rms": found.rms,
        "unusual_share": found.unusual_share,
        "controls": found.controls,
    }

"""`face3d register`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases, succeeded
from face3d.cli.terminal import print_table, printable
from face3d.core.errors import InputError
from face3d.io.files import check_folder

_FORMATS = ("ply", "csv", "obj", "glb")


@options.landmarking
def register(
    paths: Annotated[
        list[Path], typer.Argument(help="Scans or saved results, folders or glob patterns.", readable=False)
    ],
    output: options.Output = Path("registered"),
    template: Annotated[
        str, typer.Option(help="face; head, with the ears and the cranium; or a head mesh of your own.")
    ] = "face",
    formats: Annotated[
        list[str] | None, typer.Option("--format", "-f", help="Also write obj or glb, with the texture.")
    ] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Also write the traced profile.")] = False,
    points: Annotated[
        bool, typer.Option("--points", help="Also write tragion, zygion and gonion, as CSV.")
    ] = False,
    cleaned: Annotated[bool, typer.Option(help="Also write the scan itself, cropped and upright.")] = True,
    axes: options.Axes = "face",
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Give every face the same vertices in the same order. A saved result's corrections drive the fit."""
    from face3d.dense.pipeline import own_template
    from face3d.dense.template import TEMPLATES
    from face3d.study.registrations import CLEANED, POINTS, PROFILE, save_registration
    from face3d.study.settings import Settings
    from face3d.study.workers import run_all

    check_folder(output)
    kinds = [kind.strip(". ").lower() for listed in formats or () for kind in listed.split(",")]
    if unknown := [kind for kind in kinds if kind not in _FORMATS]:
        raise InputError(f"Expected a format among {', '.join(_FORMATS)}; received {unknown[0]!r}.")
    own = None if template in TEMPLATES else own_template(template, settings.get("model"))
    kinds = list(dict.fromkeys(["obj", *kinds] if own else ["ply", "csv", *kinds]))
    extras = [POINTS] * points + [CLEANED] * cleaned + [*PROFILE] * profile
    cases = find_cases(paths, Settings(**settings))
    output.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made fails once, before any work.
    work = partial(
        save_registration, output=output, template=own or template, formats=kinds, extras=extras, axes=axes
    )
    done = succeeded(cases, run_all(work, cases, jobs))
    rows = [[cases[index].name, f"{share:.0%}", str(unit)] for index, (share, unit) in done.items()]
    if rows:
        print_table([["scan", "covered", "unit"], *rows])
        typer.echo(printable(f"Registered {len(rows)} of {len(cases)}. Saved in: {output}"))
    if len(rows) < len(cases):
        raise typer.Exit(1)

"""`face3d compare cohort`."""

from typing import Annotated

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases
from face3d.cli.compare.arguments import FOLDER, Faces
from face3d.cli.terminal import complain, print_table, printable
from face3d.io.files import check_folder


def cohort(
    paths: Faces,
    output: options.Output = FOLDER,
    manifest: options.Manifest = None,
    components: Annotated[int, typer.Option(min=1, help="How many principal components to keep.")] = 10,
    keep_size: Annotated[bool, typer.Option("--keep-size", help="Let size count as variation.")] = False,
    unit: options.Unit = None,
    texture: options.Texture = True,
    model: options.Model = None,
    jobs: options.Jobs = None,
) -> None:
    """Find the mean face and the principal components of many faces."""
    from face3d.dense.cohorts import principal_components, superimpose
    from face3d.study.cohorts import registered
    from face3d.study.settings import Settings

    check_folder(output)
    cases = find_cases(paths, Settings(texture, unit, model), registrations=True, manifest=manifest)
    result = principal_components(
        superimpose(registered(cases, jobs, complain), len(cases), keep_size), components
    )
    result.save(output)
    shares = [[f"pc{number + 1}", f"{share:.1%}"] for number, share in enumerate(result.explained)]
    print_table([["component", "variance"], *shares])
    typer.echo(printable(f"Used {len(result.sources)} of {len(cases)}. Saved in: {output}"))
    if len(result.sources) < len(cases):
        raise typer.Exit(1)

"""`face3d compare`: landmarking methods, asymmetry, change, and a cohort's variation."""

import typer

from face3d.cli.compare.asymmetry import asymmetry
from face3d.cli.compare.change import change
from face3d.cli.compare.cohort import cohort

compare = typer.Typer(
    no_args_is_help=True, help="Map asymmetry, the change between two scans, or a cohort's variation."
)
for _command in (asymmetry, change, cohort):
    compare.command()(_command)

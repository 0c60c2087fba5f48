"""Arguments that the subcommands of `face3d compare` share."""

from pathlib import Path
from typing import Annotated

import typer

Faces = Annotated[
    list[Path], typer.Argument(help="Scans, saved results or registrations; folders.", readable=False)
]
Output = Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")]
Range = Annotated[float, typer.Option("--range", min=0.01, help="The millimetres of the strongest colour.")]
FOLDER = Path("comparison")

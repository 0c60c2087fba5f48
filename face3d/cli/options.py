"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

_SCANS = "Landmarking"

Unit = Annotated[
    str | None, typer.Option(help="mm, cm, m, in, or millimetres per unit.", rich_help_panel=_SCANS)
]
Texture = Annotated[bool, typer.Option(help="Use the scans' colour too.", rich_help_panel=_SCANS)]
Model = Annotated[
    Path | None, typer.Option(help="A folder of models that face3d train wrote.", rich_help_panel=_SCANS)
]
FaceNumber = Annotated[
    int | None, typer.Option(help="Which of several faces; 0 is the clearest.", rich_help_panel=_SCANS)
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", help="Processes.", rich_help_panel=_SCANS)]
Manifest = Annotated[Path | None, typer.Option(help="CSV of file, subject, visit, age, sex, group.")]
LandmarkFiles = Annotated[
    Path | None, typer.Option(help="A lab's landmark file, or a folder of them; else beside the scans.")
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]

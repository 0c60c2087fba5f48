"""Arguments that the subcommands of `face3d compare` share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

Faces = Annotated[
    list[Path], typer.Argument(help="Scans, saved results or registrations; folders.", readable=False)
]
Range = Annotated[
    float | None, typer.Option("--range", min=0.01, help="The millimetres of the strongest colour.")
]
FOLDER = Path("comparison")


class FigureFormat(StrEnum):
    """The formats of a printable page."""

    pdf = "pdf"
    png = "png"
    svg = "svg"
    none = "none"


Figure = Annotated[
    FigureFormat | None, typer.Option(help="The page to draw; by default a PDF unless there are many.")
]


def figure_endings(figure: FigureFormat | None, count: int) -> list[str]:
    """Return the suffix of each of `count` pages, if they are wanted."""
    figure = figure or (FigureFormat.pdf if count == 1 else FigureFormat.none)
    return [] if figure == FigureFormat.none else [f".{figure}"]

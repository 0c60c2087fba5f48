"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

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
Method = Annotated[
    str | None,
    typer.Option(help="A published method to run instead, such as segundo or aam.", rich_help_panel=_SCANS),
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", help="Processes.", rich_help_panel=_SCANS)]
Manifest = Annotated[Path | None, typer.Option(help="CSV of file, subject, visit, age, sex, group.")]
LandmarkFiles = Annotated[
    Path | None, typer.Option(help="A lab's landmark file, or a folder of them; else beside the scans.")
]
Reference = Annotated[
    Path | None,
    typer.Option("--reference", "-r", help="A landmark file, or a folder of them; else beside the scans."),
]
By = Annotated[list[str] | None, typer.Option(help="A manifest column to break down by. May be repeated.")]
MendSides = Annotated[bool, typer.Option(help="Exchange the sides of a swapped reference.")]
Scans = Annotated[list[Path], typer.Argument(help="Scans, folders or glob patterns.", readable=False)]
Template = Annotated[str, typer.Option(help="face; or head, with the ears and the cranium.")]
Axes = Annotated[str, typer.Option(help="face; or frankfort, with that plane level.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]

Output = Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")]
Regions = Annotated[Path | None, typer.Option(help="A file of regions painted in the viewer, to add.")]
Stable = Annotated[
    list[str] | None,
    typer.Option(help="Regions to align on; else forehead,nasal_root.", rich_help_panel="Alignment"),
]
Tolerance = Annotated[
    float,
    typer.Option(min=0.01, help="The millimetres to which they must agree.", rich_help_panel="Alignment"),
]

_LANDMARKING = {"unit": Unit, "texture": Texture, "model": Model, "face": FaceNumber}


def region_names(stable: list[str] | None) -> list[str] | None:
    """Return the regions of an option that may be repeated, or list them with commas."""
    return [name.strip() for listed in stable or () for name in listed.split(",")] or None


def landmarking(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `face3d.landmark`. Those that the user types reach its ``**settings``."""
    *own, _ = inspect.signature(command).parameters.values()
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _LANDMARKING.items()
    ]

    @wraps(command)
    def with_typed(**given: Any) -> None:
        command(**{name: v for name, v in given.items() if v is not None or name not in _LANDMARKING})

    with_typed.__signature__ = inspect.Signature([*own, *shared])  # type: ignore[attr-defined]
    return with_typed

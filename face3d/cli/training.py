"""`face3d train`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from face3d.cli import options
from face3d.cli.adapt import print_errors
from face3d.cli.terminal import complain, printable

if TYPE_CHECKING:
    from face3d.lab.tuning import Tuning


def train(
    data: Annotated[Path, typer.Option(help="A lab's labelled scans, or the full training data.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder for the models.")] = Path(
        "models"
    ),
    seed: options.Seed = 0,
    effort: Annotated[float, typer.Option(help="Scales the examples and the steps.")] = 1.0,
    landmarks: options.LandmarkFiles = None,
    manifest: options.Manifest = None,
    scheme: Annotated[
        str | None, typer.Option(help="What a lab's unnamed points follow, such as ibug68.")
    ] = None,
    unit: options.Unit = None,
    texture: options.Texture = True,
    face: options.FaceNumber = None,
) -> None:
    """Fine-tune on a lab's labelled scans, or train every model anew, going on after a stop."""
    import logging

    from face3d.lab.tuning import fine_tune, holds_scans

    logging.getLogger("face3d").setLevel(logging.INFO)
    if landmarks or manifest or scheme or unit or not texture or holds_scans(data):
        logging.basicConfig(format="%(message)s")
        tuning = fine_tune(
            data,
            output,
            landmarks=landmarks,
            manifest=manifest,
            scheme=scheme,
            seed=seed,
            effort=effort,
            unit=unit,
            texture=texture,
            face=face,
        )
        _report(tuning, output)
    else:
        from face3d.training import recipe

        recipe.train(data, output, seed, effort)
    typer.echo(f"Use the models with --model {printable(str(output))}")


def _report(tuning: "Tuning", output: Path) -> None:
    from face3d.lab.tuning import SCHEME_NAME

    made = tuning.adaptation
    typer.echo(
        f"Fine-tuned: {' and '.join(tuning.experts)}. Errors in mm, on {tuning.held_out} held-out subjects:"
    )
    print_errors(
        {"before": made.unadapted_mm, "fine-tuned": tuning.tuned_mm, "with scheme": made.left_out_mm}
    )
    for warning in made.warnings:
        complain(warning)
    typer.echo(printable(f"For the lab's own names and points, add --scheme {output / SCHEME_NAME}"))

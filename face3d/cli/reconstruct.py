"""`face3d reconstruct`: a depth camera as a face scanner."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from face3d.cli import options
from face3d.cli.streams import Image, stop_requests
from face3d.cli.terminal import complain, printable
from face3d.core.errors import InputError

if TYPE_CHECKING:
    from face3d.core.scan import Scan
    from face3d.streams.reconstruction import Reconstruction
    from face3d.streams.sources.stream import Stream


def reconstruct(
    source: Annotated[
        str, typer.Argument(help="A recording, or a camera such as kinect, azure or realsense.")
    ],
    output: Annotated[
        Path,
        typer.Option("--output", "-o", help="A .ply, .glb, .obj or .stl file. Its landmarks go beside it."),
    ] = Path("head.ply"),
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier scan.")] = False,
    image: Annotated[Image, typer.Option(help="The image that colours the scan.")] = Image.auto,
    model: options.Model = None,
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many frames.")] = None,
) -> None:
    """Fuse a sweep of a head into one scan, with landmarks. Ctrl-C ends the sweep and keeps the scan."""
    from face3d.io import files
    from face3d.io.landmarks import load
    from face3d.io.mesh_export import check_mesh_path
    from face3d.pipeline import landmark
    from face3d.streams.sources import open_stream

    # A sweep of a person cannot be taken again, so nothing may fail or be lost after it.
    result = output.with_suffix(".json")
    check_mesh_path(output)
    files.check_replaceable(result)
    if not overwrite and (output.exists() or result.exists()):
        raise InputError(f"{output} or its landmarks exist. Choose another output, or pass --overwrite.")
    if result.exists() and load(result).is_corrected:
        raise InputError(f"{result} holds corrections, and was not overwritten. Choose another output.")
    output.parent.mkdir(parents=True, exist_ok=True)
    with open_stream(source, image=image.value) as stream:
        scan = _swept(stream, model, frames)
    scan.save(output)
    result.unlink(missing_ok=True)
    for note in scan.notes:
        complain(note)
    typer.echo(printable(f"Saved {len(scan.vertices):,} vertices, in millimetres: {output}"))
    face = landmark(output, unit="mm", model=model)
    face.save(result)
    typer.echo(printable(f"Saved {len(face.names)} landmarks, quality {face.quality:.2f}: {result}"))


def _swept(stream: "Stream", model: Path | None, limit: int | None) -> "Scan":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress

    from face3d.streams import reconstruction

    console, said = Console(stderr=True), [""]
    bar = Progress(BarColumn(), MofNCompleteColumn(), "{task.description}", console=console, transient=True)
    bar.disable = not console.is_terminal
    task = bar.add_task("", total=min(filter(None, [stream.frame_count, limit]), default=None))

    def show(sweep: "Reconstruction") -> bool:
        missing = f"Still to show: {', '.join(sweep.missing) or 'nothing'}."
        bar.update(task, advance=1, description=f"{sweep.used} used. {missing}")
        if stream.live and bar.disable and missing != said[-1]:
            said.append(missing)
            complain(missing)
        return stop.is_set() or sweep.frames == limit

    with stop_requests() as stop, bar:
        return reconstruction.reconstruct(stream, model=model, progress=show)

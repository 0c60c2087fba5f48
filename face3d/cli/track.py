"""`face3d track`: follow faces through a recording or a live camera."""

import sys
import threading
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli.streams import Image, stop_requests
from face3d.cli.terminal import complain
from face3d.cli.track_outputs import Format, Outputs, format_of

if TYPE_CHECKING:
    from rich.progress import Progress

    from face3d.streams.sources.stream import Stream

_INTERRUPTED = 130


def track(
    source: Annotated[
        str, typer.Argument(help="A recording, or a camera: kinect, azure, azure-wide, realsense or orbbec.")
    ],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="A .jsonl or .csv file, in place of standard output."),
    ] = None,
    form: Annotated[
        Format | None, typer.Option("--format", help="For standard output; jsonl if not given.")
    ] = None,
    video: Annotated[Path | None, typer.Option(help="Also write an annotated .mp4 video.")] = None,
    meshes: Annotated[
        Path | None, typer.Option(help="Also write each face's mesh, as OBJ, into a new or empty folder.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace output files that exist.")] = False,
    scheme: Annotated[
        str,
        typer.Option(help="anatomical, ibug68, ibug51, now7, bosphorus22, m7, m17, or a file from adapt."),
    ] = "anatomical",
    image: Annotated[
        Image, typer.Option(help="The image to read with depth; infrared works in the dark.")
    ] = Image.auto,
    texture: Annotated[bool, typer.Option(help="Use the image to place points.")] = True,
    model: Annotated[
        Path | None, typer.Option(help="A trained model to use instead of face3d's own.")
    ] = None,
    frames: Annotated[int | None, typer.Option(min=1, help="Stop after this many frames.")] = None,
) -> None:
    """Track faces in a depth recording or from a live camera. Ctrl-C stops, and keeps every frame so far."""
    outputs = Outputs(output, format_of(output, form), video, scheme, overwrite, meshes)
    outputs.check()

    from face3d.streams.sources import open_stream
    from face3d.streams.tracker import Tracker

    tracker = Tracker(texture=texture, model=model)
    if image is Image.auto and not (texture or video) and Path(source).exists():
        image = Image.none  # Nothing would use the images, so a damaged one must not end the run.
    with open_stream(source, image=image.value) as stream, stop_requests() as stop:
        for note in stream.notes:
            complain(note)
        with suppress(KeyboardInterrupt):
            if stream.live:
                tracker.warm_up()
            _run(stream, tracker, outputs, frames, stop)
    if stop.is_set():
        complain("Stopped on request.")
        raise typer.Exit(0 if stream.live else _INTERRUPTED)  # A live camera has no other end.


def _run(stream: "Stream", tracker: Any, outputs: Outputs, limit: int | None, stop: threading.Event) -> None:
    writers: list[Any] = []
    try:
        with ExitStack() as opened, _progress(outputs) as progress:
            total = min(filter(None, [stream.frame_count, limit]), default=None)
            task = progress.add_task("Ctrl-C stops" if stream.live else "Tracking", total=total)
            for frame in islice(stream, limit):
                faces = tracker.update(frame)
                # Only now, so that a source that cannot be tracked replaces no earlier result.
                writers = writers or outputs.open(frame, opened)
                for writer in writers:
                    writer.write(outputs.frames, frame, faces)
                outputs.frames += 1
                outputs.with_faces += bool(faces)
                outputs.ids.update(face.id for face in faces)
                progress.advance(task)
                if stop.is_set():
                    break
    finally:
        if outputs.frames:
            complain(outputs.summary(stream.dropped))


def _progress(outputs: Outputs) -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    console = Console(stderr=True)
    among_results = outputs.table is None and sys.stdout.isatty()
    return Progress(
        *("{task.description}", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=among_results or not console.is_terminal,
    )

"""`face3d maps`."""

from enum import StrEnum
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases, succeeded
from face3d.cli.terminal import complain, counted, printable
from face3d.core.errors import InputError, NoFaceError
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.study.case import Case


class Format(StrEnum):
    """What maps are saved as."""

    png = "png"
    npz = "npz"


@options.landmarking
def maps(
    paths: Annotated[
        list[Path],
        typer.Argument(help="Scans, results, folders or glob patterns; or one recording.", readable=False),
    ],
    output: options.Output = Path("maps"),
    form: Annotated[
        Format, typer.Option("--format", help="An image for each map, or one file.")
    ] = Format.png,
    size: Annotated[int, typer.Option(help="The images' width and height.")] = 128,
    mm_per_pixel: Annotated[float, typer.Option(help="Their scale.")] = 1.5,
    every: Annotated[int, typer.Option(min=1, help="Of a recording, take every so many frames.")] = 1,
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Draw pose-normalised, cropped images of depth, normals, curvature, shape index and colour."""
    from face3d.pictures.maps import checked_window
    from face3d.streams.sources import is_stream
    from face3d.study.settings import Settings
    from face3d.study.workers import run_all

    checked_window(size, mm_per_pixel)
    check_folder(output)
    look = {"size": size, "mm_per_pixel": mm_per_pixel, "texture": settings.get("texture", True)}
    if any(path.exists() and is_stream(str(path)) for path in paths):
        if paths[1:] or "face" in settings:
            raise InputError("Expected a recording alone and without --face: each of its faces is drawn.")
        count = _of_recording(paths[0], output, form, every, look, settings)
        return typer.echo(printable(f"Drew {counted(count, 'face')}. Saved in: {output}"))
    cases = find_cases(paths, Settings(**settings))
    done = succeeded(
        cases, run_all(partial(_of_case, output=output.absolute(), form=form, look=look), cases, jobs)
    )
    typer.echo(printable(f"Drew {len(done)} of {len(cases)}. Saved in: {output}"))
    if len(done) < len(cases):
        raise typer.Exit(1)


def _of_case(case: "Case", output: Path, form: str, look: dict[str, Any]) -> None:
    case.landmark(scan := case.read()).maps(scan, **look).save(output / f"{case.name}.{form}")


def _of_recording(
    path: Path, output: Path, form: str, every: int, look: dict[str, Any], settings: dict[str, Any]
) -> int:
    from face3d.pipeline import landmark_all
    from face3d.streams.sources import open_stream

    count, name = 0, path.resolve().stem
    with open_stream(path) as stream:
        for note in stream.notes:
            complain(note)
        for number, frame in islice(enumerate(stream), 0, None, every):
            for person, face in enumerate(landmark_all(frame, **settings)):
                face.maps(**look).save(output / f"{name}_{number:06d}_{person}.{form}")
                count += 1
    if not count:
        raise NoFaceError(f"{path}: expected a face, but no frame shows one.")
    return count

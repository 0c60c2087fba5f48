"""`face3d view`: inspect and correct results in a window, or draw them to a file."""

from pathlib import Path
from typing import Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.terminal import about, complain, printable
from face3d.core.errors import InputError


@options.landmarking
def view(
    source: Annotated[
        str, typer.Argument(help="A scan, a result, a folder of either, a recording or a camera.")
    ],
    later: Annotated[
        Path | None, typer.Argument(help="A later scan or result of the same person, to show beside it.")
    ] = None,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The folder in which scans' results are found and saved.")
    ] = Path("landmarks"),
    reference: Annotated[
        Path | None, typer.Option(help="Landmarks to compare with: a file, or a folder named like the scans.")
    ] = None,
    scheme: Annotated[str | None, typer.Option(help="The scheme of reference points without names.")] = None,
    screenshot: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a .png or .jpg instead. Needs no display and no Open3D."),
    ] = None,
    regions: Annotated[Path, typer.Option(help="The file in which regions are painted.")] = Path(
        "regions.json"
    ),
    stable: options.Stable = None,
    tolerance: options.Tolerance = 0.5,
    **settings: Any,
) -> None:
    """Inspect and correct landmarks in a window. A study opens at its most doubtful scan."""
    from face3d.streams.sources import is_stream

    if reference and screenshot:
        raise InputError("A screenshot does not show --reference. Leave one of the two out.")
    alignment = {"stable": options.region_names(stable), "tolerance_mm": tolerance}
    if later:
        if reference or screenshot:
            raise InputError("Two scans are shown without --reference or --screenshot. Leave those out.")
        return _compare(
            [Path(source), later], output, settings, regions if regions.exists() else None, alignment
        )
    if not is_stream(source):
        return (
            _draw(source, output, settings, screenshot)
            if screenshot
            else _review(source, output, settings, reference, scheme, regions=regions, **alignment)
        )
    if reference or "face" in settings or "unit" in settings:
        raise InputError(f"{source} is a stream, and --reference, --face and --unit are for scans.")
    return _draw_frame(source, settings, screenshot) if screenshot else _play(source, settings)


def _review(
    source: str,
    output: Path,
    settings: dict[str, Any],
    reference: Path | None,
    scheme: str | None,
    **tools: Any,
) -> None:
    from face3d.study.references import References
    from face3d.study.review import open_review
    from face3d.study.viewer import viewer

    references, windows = References(reference, scheme) if reference else None, viewer()
    with open_review(source, output, **settings) as review:
        if len(review) == 1 and (case := review.open(0)).source is None and case.face is None:
            raise InputError(about(source, case.problem))
        windows.show_review(review, references, **tools)
    for warning in review.warnings:
        complain(warning)
    if review.warnings:
        raise typer.Exit(1)
    if saved := review.saved:
        typer.echo(printable(f"Saved: {', '.join(map(str, saved))}"))


def _compare(
    paths: list[Path], output: Path, settings: dict[str, Any], regions: Path | None, alignment: dict[str, Any]
) -> None:
    from face3d.study.paths import names_many
    from face3d.study.review import open_review
    from face3d.study.viewer import viewer

    windows = viewer()
    if many := [path for path in paths if names_many(path)]:
        raise InputError(f"{many[0]}: expected one scan or result. For a study, name it alone and press T.")
    visits = [windows.Visit.of(open_review(path, output, **settings).open(0)) for path in paths]
    windows.show_pair(*visits, regions=regions, **alignment)


def _play(source: str, settings: dict[str, Any]) -> None:
    from face3d.study.viewer import viewer

    viewer().show_stream(source, **settings)


def _draw(source: str, output: Path, settings: dict[str, Any], screenshot: Path) -> None:
    from face3d.pictures import save_screenshot
    from face3d.pipeline import landmark_all
    from face3d.study.paths import names_many
    from face3d.study.review import open_review

    if names_many(Path(source)):
        raise InputError(f"{source}: --screenshot draws one scan or result. For a study, use face3d report.")
    case = open_review(source, output, **settings).open(0)
    if case.face is None and (case.source is None or "face" in settings):
        raise InputError(about(source, case.problem))
    faces = [case.face] if case.face else landmark_all(case.source, **settings)
    if case.problem:
        complain(about(source, case.problem))
    save_screenshot(case.source, faces, screenshot)
    typer.echo(printable(f"Saved: {screenshot}"))


def _draw_frame(source: str, settings: dict[str, Any], screenshot: Path) -> None:
    from face3d.pictures import save_screenshot
    from face3d.pipeline import landmark_all
    from face3d.streams.sources import open_stream

    with open_stream(source) as stream:
        frame = next(stream)
    save_screenshot(frame, landmark_all(frame, **settings), screenshot)
    typer.echo(printable(f"Saved: {screenshot}"))

"""`face3d register`."""

import os
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.terminal import complain, print_table, printable
from face3d.core.errors import InputError

if TYPE_CHECKING:
    from face3d.core.scan import Scan
    from face3d.dense.registration import Registration
    from face3d.lab.inputs import Item
    from face3d.study.settings import Settings


def register(
    paths: Annotated[
        list[Path], typer.Argument(help="Scans or saved results, folders or glob patterns.", readable=False)
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")] = Path(
        "registered"
    ),
    points: Annotated[
        bool, typer.Option("--points", help="Also write tragion, zygion and gonion, as CSV.")
    ] = False,
    cleaned: Annotated[bool, typer.Option(help="Also write the scan itself, cropped and upright.")] = True,
    unit: options.Unit = None,
    texture: options.Texture = True,
    model: options.Model = None,
    face: options.FaceNumber = None,
    jobs: options.Jobs = None,
) -> None:
    """Give every face the same vertices in the same order. A saved result's corrections drive the fit."""
    from face3d.lab.inputs import run_all
    from face3d.study.settings import Settings

    check_folder(output)
    items = find_faces(paths, Settings(texture, unit, model, face))
    names = output_names([item.result or item.scan for item in items])
    tasks = [(item, output / name) for item, name in zip(items, names, strict=True)]
    answers = run_all(partial(_registered, points=points, cleaned=cleaned), tasks, jobs)
    rows = [[names[index], *row] for index, row in succeeded(items, answers).items()]
    if rows:
        print_table([["scan", "covered", "unit"], *rows])
        typer.echo(printable(f"Registered {len(rows)} of {len(items)}. Saved in: {output}"))
    if len(rows) < len(items):
        raise typer.Exit(1)


def find_faces(paths: Sequence[Path], settings: "Settings") -> list["Item"]:
    """Return the results and scans at the paths, with any corrections that were saved for the scans."""
    from face3d.lab.inputs import find_items, with_saved_edits

    items, notices = with_saved_edits(find_items(paths, settings))
    for notice in notices:
        complain(notice)
    return items


def check_folder(output: Path) -> None:
    """Raise InputError if a file is in the output folder's place."""
    if output.exists() and not output.is_dir():
        raise InputError(f"{output}: expected a folder for the results, but it is a file. Choose another.")


def output_names(paths: Sequence[Path]) -> list[str]:
    """Name each file by its path from the folder that all share; with its suffix only if needed."""
    from face3d.dense.archive import SUFFIX
    from face3d.study.naming import stem_of

    absolute = [Path(os.path.abspath(path)) for path in paths]  # noqa: PTH100 (a link keeps its own name)
    shared = os.path.commonpath([path.parent for path in absolute])
    whole = [path.relative_to(shared) for path in absolute]
    stems = [
        path.with_name(path.name.removesuffix(SUFFIX) if path.name.endswith(SUFFIX) else stem_of(path))
        for path in whole
    ]
    uses = Counter(str(stem).casefold() for stem in stems)
    return [
        (stem if uses[str(stem).casefold()] == 1 else path).as_posix()
        for stem, path in zip(stems, whole, strict=True)
    ]


def read_and_register(item: "Item") -> tuple["Scan", "Registration"]:
    """Return an item's scan and its registration, which a saved result drives if there is one."""
    from face3d.dense.registering import register as register_scan

    scan = item.read()
    face = item.face(scan)
    if face.rejected:
        raise InputError(
            f"{item.scan}: its landmarks were rejected in the viewer. Mend them, or leave it out."
        )
    return scan, register_scan(scan, face=face)


def succeeded(items: Sequence["Item"], answers: Sequence[Any]) -> dict[int, Any]:
    """Return the answers by their index, and name each failure."""
    from face3d.study.workers import Failure

    for item, answer in zip(items, answers, strict=True):
        if isinstance(answer, Failure):
            complain(f"failed: {item.scan}: {answer.reason.removeprefix(f'{item.scan}: ')}")
    return {index: answer for index, answer in enumerate(answers) if not isinstance(answer, Failure)}


def _registered(task: tuple["Item", Path], points: bool, cleaned: bool) -> list[str]:
    from face3d.dense.archive import SUFFIX
    from face3d.dense.standard_scan import standard_scan
    from face3d.io import files
    from face3d.io.scans import ply_bytes

    item, base = task
    endings = [SUFFIX, ".registered.ply", ".registered.csv"]
    for ending in endings + [".cleaned.ply"] * cleaned + [".points.csv"] * points:
        files.check_replaceable(Path(f"{base}{ending}"))
    _check_same_scan(Path(f"{base}{SUFFIX}"), item.scan)
    scan, registration = read_and_register(item)
    for ending in endings:
        registration.save(f"{base}{ending}")
    if points:
        _save_points(Path(f"{base}.points.csv"), registration)
    if cleaned:
        files.write(Path(f"{base}.cleaned.ply"), ply_bytes(standard_scan(scan, registration)))
    return [f"{registration.covered.mean():.0%}", str(registration.face.unit)]


def _check_same_scan(path: Path, scan: Path) -> None:
    """Keep one visit's registration from replacing another's of the same name."""
    from face3d.dense.registration import load_registration

    if path.is_file():
        earlier = Path(load_registration(path).face.source)
        if not (earlier.exists() and scan.exists() and earlier.samefile(scan)):
            raise InputError(f"{path} was not overwritten: it is from {earlier}. Choose another output.")


def _save_points(path: Path, registration: "Registration") -> None:
    from face3d.io.landmarks import seen_only, table
    from face3d.io.landmarks.specimen import Specimen
    from face3d.io.sheets import write_text

    unit = registration.face.unit
    label = unit.name or f"{unit.mm_per_unit:.6g} mm"
    write_text(path, table.encode(Specimen(seen_only(registration.landmarks), path.stem, label)))

"""`face3d register`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from face3d.cli import options
from face3d.cli.batch import find_cases, succeeded
from face3d.cli.terminal import print_table, printable
from face3d.core.errors import InputError
from face3d.io.files import check_folder

if TYPE_CHECKING:
    from face3d.core.scan import Scan
    from face3d.dense.registration import Registration
    from face3d.study.case import Case

_POINTS, _CLEANED, _PROFILE = ".points.csv", ".cleaned.ply", (".profile.pdf", ".profile.csv")
_FORMATS = ("ply", "csv", "obj", "glb")


@options.landmarking
def register(
    paths: Annotated[
        list[Path], typer.Argument(help="Scans or saved results, folders or glob patterns.", readable=False)
    ],
    output: options.Output = Path("registered"),
    template: Annotated[
        str, typer.Option(help="face; head, with the ears and the cranium; or a head mesh of your own.")
    ] = "face",
    formats: Annotated[
        list[str] | None, typer.Option("--format", "-f", help="Also write obj or glb, with the texture.")
    ] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Also write the traced profile.")] = False,
    points: Annotated[
        bool, typer.Option("--points", help="Also write tragion, zygion and gonion, as CSV.")
    ] = False,
    cleaned: Annotated[bool, typer.Option(help="Also write the scan itself, cropped and upright.")] = True,
    axes: options.Axes = "face",
    jobs: options.Jobs = None,
    **settings: Any,
) -> None:
    """Give every face the same vertices in the same order. A saved result's corrections drive the fit."""
    from face3d.dense.pipeline import own_template
    from face3d.dense.template import TEMPLATES
    from face3d.study.settings import Settings
    from face3d.study.workers import run_all

    check_folder(output)
    kinds = [kind.strip(". ").lower() for listed in formats or () for kind in listed.split(",")]
    if unknown := [kind for kind in kinds if kind not in _FORMATS]:
        raise InputError(f"Expected a format among {', '.join(_FORMATS)}; received {unknown[0]!r}.")
    own = None if template in TEMPLATES else own_template(template, settings.get("model"))
    kinds = list(dict.fromkeys(["obj", *kinds] if own else ["ply", "csv", *kinds]))
    extras = [_POINTS] * points + [_CLEANED] * cleaned + [*_PROFILE] * profile
    cases = find_cases(paths, Settings(**settings))
    names = [case.name for case in cases]
    output.mkdir(parents=True, exist_ok=True)  # A folder that cannot be made fails once, before any work.
    tasks = [(case, output / name) for case, name in zip(cases, names, strict=True)]
    answers = run_all(
        partial(_registered, template=own or template, formats=kinds, extras=extras, axes=axes), tasks, jobs
    )
    rows = [[names[index], *row] for index, row in succeeded(cases, answers).items()]
    if rows:
        print_table([["scan", "covered", "unit"], *rows])
        typer.echo(printable(f"Registered {len(rows)} of {len(cases)}. Saved in: {output}"))
    if len(rows) < len(cases):
        raise typer.Exit(1)


def _registered(
    task: tuple["Case", Path], template: Any, formats: list[str], extras: list[str], axes: str
) -> list[str]:
    from face3d.dense.archive import SUFFIX
    from face3d.dense.pipeline import as_registration
    from face3d.io import files

    case, base = task
    for ending in [SUFFIX, *(f".registered.{kind}" for kind in formats), *extras]:
        files.check_replaceable(Path(f"{base}{ending}"))
    _check_same_scan(Path(f"{base}{SUFFIX}"), case)
    mesh = case.register(scan := case.read(), template=template)
    registration = as_registration(mesh)
    registration.save(f"{base}{SUFFIX}")
    for kind in formats:
        mesh.save(f"{base}.registered.{kind}")
    if _POINTS in extras:
        _save_points(Path(f"{base}{_POINTS}"), registration)
    if _CLEANED in extras:
        _save_cleaned(base, scan, registration, axes)
    if _PROFILE[0] in extras:
        from face3d.dense.profiles import profile

        for ending in _PROFILE:
            profile(registration).save(f"{base}{ending}")
    return [f"{registration.covered.mean():.0%}", str(registration.face.unit)]


def _save_cleaned(base: Path, scan: "Scan", registration: "Registration", axes: str) -> None:
    from face3d.dense.standard_scan import standard_scan
    from face3d.io import files
    from face3d.io.scans import ply_bytes

    cleaned = standard_scan(scan, registration, axes=axes)
    files.write(Path(f"{base}{_CLEANED}"), ply_bytes(cleaned))
    if cleaned.texture:
        cleaned.save(f"{base}.cleaned.obj")


def _check_same_scan(path: Path, case: "Case") -> None:
    """Keep one visit's registration from replacing another's of the same name."""
    from face3d.study.loader import registration_case

    if path.is_file() and (earlier := registration_case(path).scan).resolve() != case.scan.resolve():
        raise InputError(f"{path} was not overwritten: it is from {earlier}. Choose another output.")


def _save_points(path: Path, registration: "Registration") -> None:
    from face3d.io import files
    from face3d.io.landmarks import seen_only, table
    from face3d.io.landmarks.specimen import Specimen

    label = registration.face.unit.label()
    files.write(path, table.encode(Specimen(seen_only(registration.landmarks), path.stem, label)))

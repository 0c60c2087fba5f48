"""The files that registering a case gives."""

from pathlib import Path
from typing import Any

from face3d.core.errors import InputError
from face3d.core.scan import Scan
from face3d.core.units import Unit
from face3d.dense.archive import SUFFIX
from face3d.dense.pipeline import as_registration
from face3d.dense.profiles import profile
from face3d.dense.registration import Registration
from face3d.dense.standard_scan import standard_scan
from face3d.io import files
from face3d.io.landmarks import seen_only, table
from face3d.io.landmarks.specimen import Specimen
from face3d.io.scans import ply_bytes
from face3d.study.case import Case
from face3d.study.loader import registration_case

POINTS, CLEANED, PROFILE = ".points.csv", ".cleaned.ply", (".profile.pdf", ".profile.csv")


def save_registration(
    case: Case, output: Path, template: Any, formats: list[str], extras: list[str], axes: str
) -> tuple[float, Unit]:
    """Register a case, and write its mesh in the `formats`, and the files with the endings in `extras`.

    Returns the share of the template that the scan covers, and the scan's unit.
    """
    base = output / case.name
    for ending in [SUFFIX, *(f".registered.{kind}" for kind in formats), *extras]:
        files.check_replaceable(Path(f"{base}{ending}"))
    _check_same_scan(Path(f"{base}{SUFFIX}"), case)
    mesh = case.register(scan := case.read(), template=template)
    registration = as_registration(mesh)
    registration.save(f"{base}{SUFFIX}")
    for kind in formats:
        mesh.save(f"{base}.registered.{kind}")
    if POINTS in extras:
        _save_points(Path(f"{base}{POINTS}"), registration)
    if CLEANED in extras:
        _save_cleaned(base, scan, registration, axes)
    if PROFILE[0] in extras:
        for ending in PROFILE:
            profile(registration).save(f"{base}{ending}")
    return float(registration.covered.mean()), registration.face.unit


def _save_cleaned(base: Path, scan: Scan, registration: Registration, axes: str) -> None:
    cleaned = standard_scan(scan, registration, axes=axes)
    files.write(Path(f"{base}{CLEANED}"), ply_bytes(cleaned))
    if cleaned.texture:
        cleaned.save(f"{base}.cleaned.obj")


def _check_same_scan(path: Path, case: Case) -> None:
    """Keep one visit's registration from replacing another's of the same name."""
    if path.is_file() and (earlier := registration_case(path).scan).resolve() != case.scan.resolve():
        raise InputError(f"{path} was not overwritten: it is from {earlier}. Choose another output.")


def _save_points(path: Path, registration: Registration) -> None:
    label = registration.face.unit.label()
    files.write(path, table.encode(Specimen(seen_only(registration.landmarks), path.stem, label)))

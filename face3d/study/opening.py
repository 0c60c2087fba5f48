"""From whatever a user names to a `Review`: a scan, a result, a folder of either, or a face."""

import os
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.scan import Scan
from face3d.face import Face
from face3d.io import landmarks
from face3d.study.batch import landmark_study
from face3d.study.case import Case, unused_name
from face3d.study.finding import find_scans, names_many, result_files
from face3d.study.inheriting import with_inheritance
from face3d.study.manifest import Manifest
from face3d.study.naming import Slot, stem_of
from face3d.study.record import Member, read_record, record_path
from face3d.study.review import Review
from face3d.study.settings import Settings
from face3d.study.store import Store, open_stores


def open_review(path: str | PathLike, output: str | PathLike = "landmarks", **options: Any) -> Review:
    """Open scans and their results for correction.

    Parameters
    ----------
    path : path
        A folder of results or one JSON file of them; or a scan, a folder of scans or a glob pattern.
    output : path
        Where the results of scans are looked for and saved. Several scans that have none there are
        landmarked first, as a study; one is landmarked when it is opened, and saved only on a change.
    **options
        `texture`, `unit`, `model`, `face` or `method`, to place the points again if their run had others.
    """
    path, output = Path(path), Path(output)
    Settings(**options)  # A mistyped option is refused now.
    if _holds_results(path):
        output = _study_folder(path)
        members = _of_results(result_files(path), output, whole=path.resolve() == output.resolve())
    elif not (path.exists() or names_many(path)):
        raise InputError(f"{path}: expected a scan, a result or a folder, but there is none. Check the path.")
    else:
        members = _of_scans(find_scans([path]), output, options)
    return Review(members, output, options)


def review_of_face(face: Face, source: Scan | Frame, output: Path) -> Review:
    """Return a review of a face that has no file. Its changes go to a new one."""
    scan = Path(face.source)
    unit = face.mm_per_unit if face.unit.basis == "given" else None
    slot = Slot(unused_name(output, f"{stem_of(scan)}-corrected"), None)
    case = Case(Store(scan, output, slot, Settings(unit=unit, method=face.method), {}))
    case.source = source
    case._begin(replace(face._saved, origin=None))
    return Review._of_case(case)


def _holds_results(path: Path) -> bool:
    """Tell a folder of results from a folder of scans, which may have its results in a folder inside it."""
    if not path.is_dir():
        return bool(result_files(path))
    return record_path(path).is_file() or any(map(result_files, path.glob("*.json")))


def _study_folder(path: Path) -> Path:
    """Return the folder with the tables that cover a result or a folder of them."""
    own = path if path.is_dir() else path.parent
    for folder in (own, *own.resolve().parents):
        if record := read_record(folder):
            paths = (member.store.path().resolve() for member in record.members)
            return folder if any(one.is_relative_to(path.resolve()) for one in paths) else own
    return own


def _recorded(output: Path) -> dict[str, Member]:
    record = read_record(output)
    return {member.store.slot.name: member for member in record.members} if record else {}


def _of_results(results: list[Path], output: Path, whole: bool) -> list[Member]:
    recorded = _recorded(output)
    members = {name: member for name, member in recorded.items() if whole and member.failure}
    for result in results:
        name = (result.parent.resolve() / result.stem).relative_to(output.resolve()).as_posix()
        members[name] = recorded.get(name) or Member(
            Store(_scan_of(result), output, Slot(name, None), Settings(), {})
        )
    return list(members.values())


def _scan_of(result: Path) -> Path:
    try:
        saved = landmarks.load(result)
    except InputError:
        return result  # The review says what is wrong with it when it comes to it.
    beside = saved.origin and Path(os.path.normpath(result.parent.resolve() / saved.origin.scan_path))
    return beside or Path(saved.result.source)


def _of_scans(scans: list[Path], output: Path, options: dict[str, Any]) -> list[Member]:
    if len(scans) > 1 and not record_path(output).exists() and not result_files(output):
        landmark_study(scans, output, **options)
    recorded = {os.path.realpath(member.store.scan): member for member in _recorded(output).values()}
    stores, _ = with_inheritance(open_stores(scans, output, Settings(), Manifest(), None), output)
    return [recorded.get(os.path.realpath(store.scan)) or Member(store) for store in stores]

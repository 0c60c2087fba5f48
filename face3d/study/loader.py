"""The one way from the paths that a command is given to its study, as that stands."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from face3d.core.errors import InputError
from face3d.dense import archive
from face3d.io import files
from face3d.measure.adapted_points import scheme_warnings
from face3d.measure.stated_unit import in_unit
from face3d.study.case import Case
from face3d.study.exports import ENDINGS, unimported_edits
from face3d.study.index import INDEX_NAME, TABLE_NAME, Index, has_index, read_index, result_case
from face3d.study.landmark_files import holds_landmarks_alone, landmark_cases
from face3d.study.manifest import read_manifest
from face3d.study.paths import (
    REPLACED,
    AnyPath,
    Paths,
    as_paths,
    files_at,
    is_result,
    is_scan,
    passed_over,
    root_of,
    scan_of,
    stem_of,
)
from face3d.study.settings import Settings
from face3d.study.study import Study

# Where `face3d landmark` and the viewer save, unless they are told otherwise.
_USUAL_RESULTS = Path("landmarks")

_ORPHANED = "Its result is no longer in its study. Run face3d register again, and delete this file."

_Indices = Callable[[Path], Index]


def open_study(
    paths: Paths,
    settings: Settings | None = None,
    *,
    manifest: AnyPath | None = None,
    leave_out: Iterable[AnyPath | None] = (),
    registrations: bool = False,
    scans: bool = True,
    landmark_files: bool = False,
) -> Study:
    """Return the faces at some paths, each once. Nothing is landmarked or written.

    A scan stands for itself, and a result for the saved landmarks with their study's labels and decisions.
    Where both are named, the result counts. One whose scan has since been replaced is a failure.

    Parameters
    ----------
    paths : path or iterable of paths
        Scans, results, folders and glob patterns.
    settings : Settings, optional
        How the scans are to be landmarked. Its `unit` and `scheme` hold for results too.
    manifest : path, optional
        Labels and units, over those that the study remembers.
    leave_out : iterable of paths
        Files that are no scans, such as the command's own tables.
    registrations : bool
        Take saved registrations too. Each follows the result that it was made from.
    scans : bool
        If false, take only what is saved.
    landmark_files : bool
        Take the landmarks that people placed too, from paths that hold nothing else.
    """
    settings, named, warnings = settings or Settings(), as_paths(paths), list[str]()
    skipped, indices = {os.path.realpath(path) for path in (manifest, *leave_out) if path}, cache(read_index)
    placed = [at for at in named if landmark_files and holds_landmarks_alone(at)]
    others = [at for at in named if at not in placed]
    cases = _each_once(
        [c for at in others for c in _cases_at(at, skipped, registrations, scans, indices, warnings)]
    )
    cases += (by_people := landmark_cases(placed, settings.scheme, settings.unit, skipped, warnings))
    if not cases:
        raise InputError("Expected at least one scan, result, folder or pattern; received none.")
    if settings.places_anew and (saved := [case for case in cases if case.result or case.saved]):
        raise InputError(
            f"{_file_of(saved[0])} is a saved result, on which --method, --model, --no-texture and --face "
            "have no effect. Name the scans instead."
        )
    # A scheme only names a landmark file's points, of which some may be lacking.
    own = dict.fromkeys(by_people, replace(settings, scheme="anatomical"))
    cases = [
        replace(
            case, name=name, settings=replace(own.get(case, settings), method=case.method or settings.method)
        )
        for case, name in zip(cases, unique_names(cases), strict=True)
    ]
    study = Study(with_manifest([case.checked() for case in cases], manifest, warnings))
    study.warnings = warnings + _warnings(study.cases, settings)
    return study


def with_manifest(cases: Sequence[Case], manifest: AnyPath | None, warnings: list[str]) -> list[Case]:
    """Give each case its row of a manifest, if there is one, and add the manifest's warnings."""
    if not manifest:
        return list(map(_in_stated_unit, cases))
    table = read_manifest(Path(manifest), list(dict.fromkeys(case.scan for case in cases)))
    warnings += table.warnings
    return [_in_stated_unit(table.applied_to(case)) for case in cases]


def index_of(result: Path, indices: _Indices = read_index) -> Index | None:
    """Return the index of the study that a result, or a folder of them, lies in."""
    above = [result, *result.parents, *result.resolve().parents]
    return next((indices(folder) for folder in above if has_index(folder)), None)


def results_at(path: Path, indices: _Indices = read_index, warnings: list[str] | None = None) -> list[Case]:
    """Return the results at a path, with the failures of each study there, as their indices give them."""
    found = [file for file in files_at(path) if is_result(file)]
    folders = {file.parent for file in (*found, *path.rglob(INDEX_NAME))} if path.is_dir() else set()
    folders |= {table.parent for table in path.rglob(f"{TABLE_NAME}.csv")} if path.is_dir() else set()
    cases, strays = dict[Path, Case](), set[Path]()
    for folder in sorted({*folders, *(file.parent for file in found)}):
        if index := index_of(folder, indices):
            cases |= {case.path.resolve(): case for case in index.cases}
            if any(case.path.resolve().is_relative_to(root_of(path).resolve()) for case in index.cases):
                strays |= {case.path.resolve() for case in index.strays}
        elif warnings is not None and path.is_dir() and (folder / f"{TABLE_NAME}.csv").is_file():
            warnings.append(
                f"{folder} lacks its {INDEX_NAME}, so failures and labels are left out. Run the study again."
            )
    if found == [path]:
        return [replace(cases.get(path.resolve()) or result_case(path), result=path, removed=False)]
    found = [file for file in found if not REPLACED.search(file.name)]
    if warnings is not None and (left := [file for file in found if file.resolve() in strays]):
        warnings.append(f"Left out {len(left)} results that are no part of their study, such as {left[0]}.")
    named = [cases.get(file.resolve()) or result_case(file) for file in found if file.resolve() not in strays]
    inside = [case for at, case in cases.items() if path.is_dir() and at.is_relative_to(path.resolve())]
    return list(dict.fromkeys([*named, *inside]))


def _cases_at(
    path: Path,
    skipped: set[str],
    registrations: bool,
    with_scans: bool,
    indices: _Indices,
    warnings: list[str],
) -> list[Case]:
    if path.name.endswith(tuple(ENDINGS)) and files.was_written(path):
        raise InputError(
            f"{path}: expected a scan or a result, received one of face3d's tables or exports. "
            "Name the folder of results, or a scan's .json file in it."
        )
    there = [file for file in files_at(path) if os.path.realpath(file) not in skipped]
    meshes = [file for file in there if registrations and file.name.lower().endswith(archive.SUFFIX)]
    cases = [*results_at(path, indices, warnings), *(registration_case(file, indices) for file in meshes)]
    if not (cases or with_scans):
        cause = "Give the folder that face3d landmark wrote" if path.exists() else "Check the path"
        raise InputError(f"{path}: expected a folder of results, but there is none. {cause}.")
    scans = [file for file in there if with_scans and (is_scan(file) or (file == path and not cases))]
    if not (cases or scans):
        raise InputError(f"{path}: expected scans or face3d's results, but found none there. Check the path.")
    warnings += passed_over(path, there, scans) if scans else []
    return [*cases, *map(Case, scans)]


def registration_case(file: Path, indices: _Indices = read_index) -> Case:
    """Return the case of the result that a registration was made from, or else one of its own."""
    try:
        saved = archive.load(file).saved
    except InputError as error:
        return Case(file, failure=str(error), registration_file=file)
    if (origin := saved.origin) is None or origin.result_path is None:
        saved = replace(saved, origin=None)  # Its way to the scan starts from a folder that it does not name.
    elif origin.result_path:
        result = Path(os.path.normpath(file.parent.resolve() / origin.result_path))
        index = index_of(result.parent, indices) or indices(result.parent)
        renamed = (case for case in index.cases if _checksum(case) == origin.scan_checksum)
        if case := next((c for c in index.cases if c.path.resolve() == result), None) or next(renamed, None):
            return replace(case, registration_file=file)
        if index.settings:
            return Case(scan_of(saved, file), failure=_ORPHANED, registration_file=file)
    return Case(scan_of(saved, file), saved=saved, registration_file=file)


def _each_once(cases: Sequence[Case]) -> list[Case]:
    """Drop removed and renamed scans' results, and merge the scan, result and registration of one face."""
    present = {_checksum(case) for case in cases if case.scan.exists()} - {""}
    cases = [c for c in cases if not c.removed and (c.scan.exists() or _checksum(c) not in present)]
    merged: dict[str, Case] = {}
    of_scan: dict[str, str] = {}
    for case in sorted(cases, key=lambda case: (not case.result, not case.registration_file)):
        own, scan = os.path.realpath(case.result or _file_of(case)), os.path.realpath(case.scan)
        first = of_scan.setdefault(scan, own)
        joins = first != own and not case.result and (merged[first].result or not case.registration_file)
        kept = merged.setdefault(first if joins else own, case)
        if case.registration_file and not kept.registration_file:
            merged[first if joins else own] = replace(kept, registration_file=case.registration_file)
    return list(merged.values())


def _checksum(case: Case) -> str:
    return case.origin.scan_checksum if case.origin else ""


def _file_of(case: Case) -> Path:
    return case.registration_file or case.result or case.scan


def unique_names(cases: Sequence[Case]) -> list[str]:
    """Name each case by its file's path from the folder that all share; with its suffix only if needed."""
    absolute = [Path(os.path.abspath(_file_of(case))) for case in cases]  # noqa: PTH100 (a link keeps its name)
    shared = os.path.commonpath([path.parent for path in absolute])
    whole = [path.relative_to(shared) for path in absolute]
    stems = [
        p.with_name(p.name.removesuffix(archive.SUFFIX) if p.suffix == ".npz" else stem_of(p)) for p in whole
    ]
    uses = Counter(str(stem).casefold() for stem in stems)
    return [
        (stem if uses[str(stem).casefold()] == 1 else path).as_posix()
        for stem, path in zip(stems, whole, strict=True)
    ]


def _in_stated_unit(case: Case) -> Case:
    if case.saved is None or case.failure or case.settings.unit is None:
        return case
    try:
        return replace(case, saved=replace(case.saved, result=in_unit(case.saved.result, case.settings.unit)))
    except InputError as error:
        return replace(case, failure=str(error))


def _warnings(cases: Sequence[Case], settings: Settings) -> list[str]:
    """Name what a user may believe to count, and does not."""
    saved = [(case, case.saved) for case in cases if case.saved and case.result and not case.failure]
    warnings = [line for case, one in saved for line in unimported_edits(case.path, one)]
    if alone := [c.registration_file for c in cases if c.registration_file and c.saved and not c.origin]:
        warnings.append(
            f"{len(alone)} of the registrations, such as {alone[0]}, are linked to no result, so a "
            "study's labels and later decisions do not reach them. Register the results again to link them."
        )
    gone = [case.scan for case, one in saved if one.origin and not case.scan.exists()]
    if 0 < len(gone) < len(saved):
        warnings.append(
            f"{len(gone)} of the scans, such as {gone[0]}, are no longer there. Their results count until "
            "face3d landmark is run again."
        )
    if scans := {os.path.realpath(c.scan) for c in cases if c.status == "pending" and c.scan.exists()}:
        warnings += scheme_warnings(settings.scheme, settings.model)
        with suppress(InputError):  # A damaged study that nobody named stops nothing.
            usual = [] if settings.places_anew else read_index(_USUAL_RESULTS).cases
            if any(c.saved and c.saved.is_decided and os.path.realpath(c.scan) in scans for c in usual):
                warnings.append(
                    f"The corrections or rejections in {_USUAL_RESULTS} were not used, as scans were named. "
                    "Name that folder to use them."
                )
    return warnings

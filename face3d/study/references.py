"""Reference landmarks from elsewhere, and the scans that they belong to."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face3d.core.errors import InputError
from face3d.core.landmarks import Landmarks
from face3d.core.schemes import SCHEMES, Recipe, Scheme
from face3d.core.synonyms import label_of, matched
from face3d.io import files
from face3d.io.landmarks import read_specimens
from face3d.io.landmarks.formats import FORMATS, is_plain_markups
from face3d.io.scans import is_scan_file
from face3d.study.case import Case
from face3d.study.manifest import name_key, scans_by_name
from face3d.study.paths import AnyPath, files_at, is_result, root_of, stem_of

TRUTH_SUFFIX = ".truth.json"

_SUFFIX = "|".join(re.escape(entry.suffix) for entry in FORMATS.values())
_ENDING = re.compile(rf"(?i)({_SUFFIX})$")
_USUAL_TAIL = re.compile(r"(?i)[ ._-](picked_points|landmarks?)$")
#: Other things than landmarks have these suffixes too.
GENERAL = (".csv", ".txt", ".npy")
# Folders that say what their files are, and not whose.
_NEUTRAL = re.compile(r"(landmark|label|ref|reference|markup|annotation|point|truth)s?")


class Reference(NamedTuple):
    """A face's landmarks, the file that holds them, and the name that should be their scan's."""

    path: Path
    name: str
    landmarks: Landmarks


@dataclass(frozen=True)
class References:
    """Where reference landmarks are.

    Attributes
    ----------
    path : path
        One scan's file in any landmark format, a file of several named specimens, or a folder of files that
        are named like the scans.
    scheme : str, optional
        The scheme of points that have no names.
    """

    path: AnyPath
    scheme: str | None = None
    _paired: dict[tuple[Path, ...], dict[Path, Reference]] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        if not Path(self.path).exists():
            raise InputError(
                f"{self.path}: expected reference landmarks, but there is no such file or folder."
            )

    def pairs(self, case: Case) -> tuple[Landmarks, Landmarks]:
        """Return the reference's points that the case has too, and the case's own, under the same names.

        Both are in the scan's own coordinates and unit.
        """
        if case.face is None:
            raise InputError("This scan has no landmarks to compare.")
        # All scans are paired at once, so that none takes the file of a namesake in another folder.
        if (scans := tuple(case.study_scans or [case.scan])) not in self._paired:
            elsewhere = not (case.result and case.result.resolve().is_relative_to(Path(self.path).resolve()))
            self._paired[scans] = pair_with_scans(scans, self.path, self.scheme, results=elsewhere)[0]
        if (reference := self._paired[scans].get(case.scan)) is None:
            raise InputError(f"{self.path} has no landmarks named like {case.name}.")
        is_own = self.scheme is not None and self.scheme not in SCHEMES
        ours = case.face.scheme(self.scheme) if self.scheme and is_own else case.face.result.landmarks
        known = recipe_for(reference, self.scheme)
        if not (recipe := {name: parts for name, parts in known.items() if set(parts) <= set(ours.names)}):
            raise InputError(
                f"{reference.path}: expected points with names such as {case.face.names[0]}, "
                "or numbers and --scheme."
            )
        names = tuple(label_of(*entry) for entry in recipe.items())
        theirs = placed_points(reference).picked(list(recipe))
        return replace(theirs, names=names), replace(ours.combined(recipe), names=names)


def pair_references(
    cases: Sequence[Case], location: AnyPath | None, scheme: Scheme | None = None
) -> tuple[dict[Path, Reference], list[Reference]]:
    """Do `pair_with_scans` for cases of which some may have only a result, or be out of reach."""
    if not any(case.result or case.saved or case.scan.exists() for case in cases):
        raise InputError(f"{cases[0].scan}: expected a scan or a result, but there is none. Check the path.")
    return pair_with_scans([case.scan for case in cases], location, scheme)


def pair_for_scoring(
    cases: Sequence[Case], location: AnyPath | None, scheme: Scheme | None
) -> tuple[dict[Path, Reference], list[Reference], list[str]]:
    """Do `pair_references`, but let a scan's truth file come before other files beside it.

    Also returns a warning if only the scans with a truth file could be paired.
    """
    paired: dict[Path, Reference] = {}
    for case in cases if location is None else ():
        beside = (case.scan.with_name(name + TRUTH_SUFFIX) for name in (case.scan.name, stem_of(case.scan)))
        if truth := next(filter(Path.is_file, beside), None):
            paired |= pair_references([case], truth, scheme)[0]
    if not (rest := [case for case in cases if case.scan not in paired]):
        return paired, [], []
    try:
        others, unpaired = pair_references(rest, location, scheme)
    except InputError as error:
        if not paired:
            raise
        return paired, [], [str(error)]
    return paired | others, unpaired, []


def pair_with_scans(
    scans: Sequence[Path],
    location: AnyPath | None,
    scheme: Scheme | None = None,
    results: bool = True,
    exports: bool = False,
) -> tuple[dict[Path, Reference], list[Reference]]:
    """Return the reference of each scan that has one, and the references that belong to none.

    `location` is a file, folder or pattern; by default the files beside the scans are searched. In a folder,
    face3d's own JSON files count only with `results`, and its unedited exports with `exports`.
    """
    if location is not None and not any(map(Path.exists, files_at(Path(location)))):
        raise InputError(f"{location}: expected landmark files, but found none there. Check the path.")
    scans = list(dict.fromkeys(scans))
    index, unpaired = scans_by_name(scans), []
    paired: dict[Path, Reference] = {}
    is_one_file = location is not None and Path(location).is_file()
    for path, name in _files(scans, location, results, exports):
        named = scans[0] if is_one_file and len(scans) == 1 else _scan_named(name, index, path)
        scan = named if named and (is_one_file or _folders_agree(path, location, named)) else None
        try:
            specimens = read_specimens(
                path,
                scheme=(scheme or "anatomical") if is_result(path) else None,
                scan=scan if scan and scan.is_file() else None,
            )
        except InputError:
            if scan or is_one_file or (location and path.suffix.lower() not in GENERAL):
                raise
            continue
        for specimen in specimens:
            its_name = specimen.name if len(specimens) > 1 else name
            owner = _scan_named(specimen.name, index, path) if len(specimens) > 1 or not named else scan
            reference = Reference(path, its_name, specimen.landmarks)
            if owner is None:
                unpaired.append(reference)
            elif (first := paired.setdefault(owner, reference)) is not reference:
                raise InputError(f"{owner} has landmarks in both {first.path} and {path}. Keep only one set.")
    if not paired:
        raise InputError(
            f"Expected landmark files named after their scans, such as {scans[0].stem}.mrk.json for "
            f"{scans[0].name}, but found none {f'in {location}' if location else 'beside them'}. "
            "A file in a subfolder belongs only to a scan in a folder of that name, and face3d's own "
            "unedited exports are passed over."
        )
    return paired, unpaired


def is_landmark_file(file: Path) -> bool:
    """Tell whether a file seems to hold landmarks, in another format than face3d's JSON."""
    return (
        bool(_ENDING.search(file.name) or is_plain_markups(file))
        and file.is_file()
        and not is_scan_file(file)
    )


def scan_name(file: Path) -> str:
    """Return a landmark file's path without its ending, such as .pp or _landmarks.csv."""
    return _USUAL_TAIL.sub("", _bare(file))


def placed_points(reference: Reference) -> Landmarks:
    """Return the points that a reference gives a place in three dimensions, each under a name of its own."""
    marks = reference.landmarks
    if marks.points.shape[1] != 3:
        raise InputError(
            f"{reference.path}: expected 3D points, received 2D ones. Export them from the scan."
        )
    placed = np.flatnonzero(marks.visible)
    names = [" ".join(marks.names[row].split()) or str(row) for row in placed]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"{reference.path}: expected each point once, received {twice[0]} twice. Rename one."
        )
    return Landmarks.from_points(names, marks.points[placed])


def recipe_for(reference: Reference, scheme: Scheme | None) -> Recipe:
    """Return those of the `placed_points` that face3d knows, each with the points whose mean it is."""
    names = placed_points(reference).names
    try:
        recipe = matched([" ".join(name.split()) for name in reference.landmarks.names], scheme)
    except InputError as error:
        raise InputError(f"{reference.path}: {error}") from error
    return {name: recipe[name] for name in names if name in recipe}


def _files(
    scans: Sequence[Path], location: AnyPath | None, results: bool, exports: bool
) -> Iterator[tuple[Path, str]]:
    """Yield each file that may hold references, with its path less its ending."""
    if location is not None and (found := files_at(Path(location))) == [Path(location)]:
        yield found[0], _bare(found[0])
        return
    if location is None:
        folders = dict.fromkeys(os.path.realpath(scan.parent) for scan in scans if scan.is_file())
        found = [file for folder in folders for file in sorted(Path(folder).iterdir())]
    for file in found:
        if is_result(file):
            wanted = results and location is not None
        else:  # What face3d exported, and nobody edited, is no reference.
            wanted = is_landmark_file(file) and (exports or not files.is_ours(file))
        if wanted and not file.name.startswith("."):
            yield file, _bare(file)


def _bare(path: Path) -> str:
    return _ENDING.sub("", path.as_posix()).removesuffix(".json")


def _folders_agree(file: Path, location: AnyPath | None, scan: Path) -> bool:
    """Tell whether each folder between the one that was named and the file is also one of the scan's."""
    if location is None:
        return os.path.realpath(file.parent) == os.path.realpath(scan.parent)
    theirs = file.parent.relative_to(root_of(Path(location))).parts
    ours = set(map(name_key, (*scan.absolute().parts, stem_of(scan))))
    return all(part in ours or _NEUTRAL.fullmatch(part) for part in map(name_key, theirs))


def _differ_in_number(one: str, other: str) -> bool:
    """Tell whether two folders are such as visit1 and visit2."""
    return one != other and re.sub(r"\d+", "#", one) == re.sub(r"\d+", "#", other)


def _scan_named(name: str, index: dict[str, list[Path]], path: Path) -> Path | None:
    """Return the scan whose path shares the longest end with the name."""
    for spelling in (name, _USUAL_TAIL.sub("", name)):
        parts = name_key(spelling).split("/")
        for start in range(len(parts)):
            matches = index.get("/".join(parts[start:]), [])
            if len(matches) > 1:
                raise InputError(
                    f"{path} may belong to {matches[0]} or {matches[1]}. Give it the scan's whole name, in a "
                    "folder named like the scan's."
                )
            if matches:
                above = ["", *name_key(matches[0].absolute().as_posix()).split("/")][start - len(parts) - 1]
                return None if start and _differ_in_number(parts[start - 1], above) else matches[0]
    return None

"""Landmarks from elsewhere, to set beside a case's own."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import numpy as np

from face3d.analysis.evaluation import label_of
from face3d.analysis.matching import matched
from face3d.core.errors import InputError
from face3d.core.landmarks import Landmarks
from face3d.core.schemes import SCHEMES
from face3d.io.landmarks import read_specimens
from face3d.io.landmarks.formats import FORMATS
from face3d.study.case import Case
from face3d.study.naming import stem_of

_ENDINGS = (*(entry.suffix for entry in FORMATS.values()), "_picked_points.pp", ".json")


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

    path: str | PathLike
    scheme: str | None = None

    def __post_init__(self) -> None:
        if not Path(self.path).exists():
            raise InputError(
                f"{self.path}: expected reference landmarks, but there is no such file or folder."
            )

    def pairs(self, case: Case) -> tuple[Landmarks, Landmarks]:
        """Return the reference's points that face3d knows, and the case's own, under the same names."""
        if case.face is None:
            raise InputError("This scan has no landmarks to compare.")
        theirs = self._of(case)
        placed = [name for name in theirs.names if np.isfinite(theirs[name]).all()]
        recipe = {name: parts for name, parts in matched(theirs.names, self.scheme).items() if name in placed}
        if not recipe or theirs.points.shape[1] != 3:
            raise InputError(
                f"{self.path}: expected 3D points with names such as pronasale, or numbers and --scheme."
            )
        is_own = self.scheme is not None and self.scheme not in SCHEMES
        ours = case.face.scheme(self.scheme) if self.scheme and is_own else case.face.result.landmarks
        names = tuple(label_of(*entry) for entry in recipe.items())
        reference = Landmarks.from_points(names, np.array([theirs[name] for name in recipe]))
        return reference, replace(ours.combined(recipe), names=names)

    def _of(self, case: Case) -> Landmarks:
        path, names = Path(self.path), (case.name, stem_of(case.scan_path), case.scan_path.name)
        if path.is_dir():
            files = (path / f"{name}{ending}" for name in names for ending in _ENDINGS)
            others = (
                file
                for file in files
                if file.resolve() not in (case.scan_path.resolve(), case.path.resolve())
            )
            if not (found := next(filter(Path.is_file, others), None)):
                raise InputError(f"{path} has no landmark file named like {case.name}.")
            path = found
        specimens = read_specimens(path, scan=case.scan_path if case.scan_path.is_file() else None)
        if len(specimens) > 1 and not (specimens := [one for one in specimens if one.name in names]):
            raise InputError(f"{path} has no specimen named {case.name}.")
        return specimens[0].landmarks

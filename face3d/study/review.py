"""Going through a study's cases one by one, and carrying a person's changes to its tables."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from face3d.core.errors import Face3dError, InputError
from face3d.study.batch import landmark_study, update_tables
from face3d.study.case import Case
from face3d.study.index import has_index, locked, read_index
from face3d.study.loader import index_of, results_at
from face3d.study.membership import plan_run
from face3d.study.paths import AnyPath, files_at, find_scans, is_result, names_many
from face3d.study.review_case import ReviewCase
from face3d.study.settings import Settings
from face3d.study.study import Study
from face3d.study.visits import in_visit_order


class Review:
    """The scans of a study, the most doubtful first. `open_review` gives one.

    Leaving a `with` block exports whatever has changed.

    Attributes
    ----------
    cases : list of ReviewCase
        In that order. `open` makes one ready to be corrected.
    saved : list of Path
        The results that have been exported.
    warnings : list of str
        What could not be written as it should have been, on leaving that block.
    """

    def __init__(self, cases: Sequence[Case], folder: Path, options: Mapping[str, Any] = {}) -> None:
        rows = Study([case.checked() for case in cases if not case.removed]).rows
        scans, record = tuple(case.scan for case in rows), self._record if has_index(folder) else None
        self.cases = [ReviewCase.of(case, study_scans=scans, record_rejection=record) for case in rows]
        self.warnings: list[str] = []
        self.saved: list[Path] = []
        self._folder, self._options, self._tables_are_stale = folder, options, False

    def __len__(self) -> int:
        return len(self.cases)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.warnings = self.export()

    def open(self, index: int) -> ReviewCase:
        """Return a case by its place, from 0. The others keep their changes, and let go of their scans."""
        case = self.cases[index]
        for other in self.cases:
            other.source = other.source if other is case else None
        case.open(self._options)
        return case

    def visits(self, index: int) -> list[int]:
        """Return the places of a case and its subject's visit before, or else after, in their order."""
        case = self.cases[index]
        subject, ranked = case.labels.get("subject"), sorted(self.cases, key=lambda one: one.rank or 0)
        own = [one for one in ranked if one.labels.get("subject") == subject and (one is case or one.shape)]
        if not subject or len(own) < 2:
            raise InputError(
                "The manifest names no other visit of this subject. Use face3d view BEFORE AFTER."
            )
        own = in_visit_order(own)
        first = max(own.index(case) - 1, 0)
        return [self.cases.index(one) for one in own[first : first + 2]]

    @property
    def changed(self) -> list[ReviewCase]:
        """The cases with changes that have not been exported."""
        return [case for case in self.cases if case.changed]

    def export(self, *also: ReviewCase) -> list[str]:
        """Export the changed cases and any given, then write the tables. Return warnings."""
        cases, warnings, is_study = list(dict.fromkeys([*self.changed, *also])), [], has_index(self._folder)
        self._tables_are_stale |= bool(cases)
        try:
            with locked(self._folder, wait=False) if is_study and self._tables_are_stale else nullcontext():
                if is_study and cases:
                    read_index(self._folder).restore_stamps()
                warnings = [warning for case in cases for warning in self._exported(case)]
                if is_study and self._tables_are_stale:
                    study = update_tables(read_index(self._folder))
                    self._tables_are_stale = bool(study.stale_tables)
                    warnings += study.warnings[-len(study.stale_tables) :] if study.stale_tables else []
        except (Face3dError, OSError) as error:
            warnings.append(f"The changes are saved, but the study's tables lack them. {error}")
        return warnings

    def _exported(self, case: ReviewCase) -> list[str]:
        try:
            warnings = case.export()
        except (Face3dError, OSError) as error:
            return [str(error)]
        self.saved += [case.path] * bool(case.face and not case.warning and case.path not in self.saved)
        return warnings

    def _record(self, case: Case) -> None:
        """Keep in the index that a scan without landmarks was rejected, or taken back."""
        with locked(self._folder, wait=False):
            index = read_index(self._folder)
            index.restore_stamps()
            listed = [one for one in index.cases if one.path.resolve() == case.path.resolve()]
            index.cases += [] if listed else [case]
            for one in listed:
                one.rejection = case.rejection
            index.write()
        self._tables_are_stale = True


def open_review(path: AnyPath, output: AnyPath = "landmarks", **options: Any) -> Review:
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
    # A folder of scans may have its results in a folder inside it.
    if is_result(path) or (path.is_dir() and (has_index(path) or any(map(is_result, path.glob("*.json"))))):
        folder = index.folder if (index := index_of(path)) else path if path.is_dir() else path.parent
        return Review([replace(c, name=c.name or c.path.stem) for c in results_at(path)], folder, options)
    if not (path.exists() or names_many(path)):
        raise InputError(f"{path}: expected a scan, a result or a folder, but there is none. Check the path.")
    scans = find_scans([path])[0]
    if len(scans) > 1 and not has_index(output) and not any(map(is_result, files_at(output))):
        landmark_study(scans, output, **options)
    plan = plan_run(scans, [path], output, options, alone=True)
    # Only a run renames results, so until then a renamed scan's is corrected where it is.
    old = {new: old for old, new in plan.renamed.items()}
    return Review(
        [replace(case, result=old.get(case.path, case.path)) for case in plan.cases], output, options
    )

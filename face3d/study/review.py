"""Going through results one by one, and carrying a person's changes to the study's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from face3d.core.errors import Face3dError
from face3d.study.case import Case
from face3d.study.record import Member
from face3d.study.rereading import rewrite_tables, with_row
from face3d.study.rows import judged


class Review:
    """The scans of a study, the most doubtful first. `open_review` gives one.

    Leaving a `with` block exports whatever has changed.

    Attributes
    ----------
    saved : list of Path
        The results that have been exported.
    warnings : list of str
        What could not be written as it should have been, on leaving that block.
    """

    def __init__(self, members: Sequence[Member], output: Path, options: Mapping[str, Any] = {}) -> None:
        self.warnings: list[str] = []
        self.saved: list[Path] = []
        self._output, self._options = output, options
        known = {member.store.slot.name: with_row(member) for member in members}
        rows = judged([replace(row, name=name) for name, (_, row) in known.items()])
        self._members = [known[row.name][0] for row in rows]
        self._scans = tuple(member.store.scan for member in self._members)
        self._doubts = [row.reason if row.status == "doubtful" else "" for row in rows]
        self._cases: dict[int, Case] = {}
        self._tables_are_stale = False

    @classmethod
    def _of_case(cls, case: Case) -> Self:
        review = cls([Member(case._store)], case.path.parent)
        review._cases[0] = case
        return review

    def __len__(self) -> int:
        return len(self._members)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.warnings = self.export()

    def open(self, index: int) -> Case:
        """Return a case by its place, from 0. The others keep their changes, and let go of their scans."""
        index = range(len(self))[index]
        member = self._members[index]
        for other, case in self._cases.items():
            case.source = case.source if other == index else None
        store = replace(member.store, settings=replace(member.store.settings, **self._options))
        case = self._cases.get(index) or Case(store, self._doubts[index], self._scans)
        if case.source is None:
            case._load("" if self._options else member.failure, redo=bool(self._options))
        self._cases[index] = case
        return case

    @property
    def changed(self) -> list[Case]:
        """The cases with changes that have not been exported."""
        return [case for case in self._cases.values() if case.changed]

    def export(self, *also: Case) -> list[str]:
        """Export the changed cases and any given, then write the tables. Return warnings."""
        warnings = []
        for case in dict.fromkeys([*self.changed, *also]):
            self._tables_are_stale = True
            try:
                warnings += case.export()
                self.saved += [case.path] * bool(
                    case.face and not case.warning and case.path not in self.saved
                )
            except (Face3dError, OSError) as error:
                warnings.append(str(error))
        if self._tables_are_stale:
            problems = rewrite_tables(self._output)
            self._tables_are_stale = bool(problems)
            warnings += problems
        return warnings

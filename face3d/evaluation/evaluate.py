"""A study's results against its reference landmarks."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ClassVar

from face3d.core.errors import InputError
from face3d.core.schemes import SCHEMES, Scheme, recipe_of
from face3d.evaluation import plots
from face3d.evaluation.error_table import DEFAULT, ErrorTable, Rows
from face3d.evaluation.ground_truth import (
    LabelledCase,
    columns_named,
    labelled_scans,
    undefined_names,
    unknown_names,
)
from face3d.evaluation.point_errors import PointError, Summary, summarise
from face3d.evaluation.scorer import Answer, score_case, warnings_about
from face3d.methods.gaps import defined_by
from face3d.study.case import Case
from face3d.study.loader import open_study, with_manifest
from face3d.study.manifest import name_key, named_scans, scans_by_name
from face3d.study.paths import AnyPath, Paths
from face3d.study.references import Reference, pair_for_scoring
from face3d.study.settings import Settings
from face3d.study.study import Study
from face3d.study.workers import Failure, run_all


class Evaluation(ErrorTable):
    """The error table of one method."""

    @property
    def method(self) -> str | None:
        """The published method that was scored; None for face3d's own."""
        return None if self.methods[0] == DEFAULT else self.methods[0]

    @property
    def errors(self) -> list[PointError]:
        """All the points' errors."""
        return [error for case in self.cases for error in case.errors]

    @property
    def overall(self) -> Summary:
        """The statistics of all points together."""
        return summarise(self.errors)

    @property
    def landmarks(self) -> dict[str, Summary]:
        """The statistics of each landmark."""
        errors = self.errors
        return {name: summarise([error for error in errors if error.name == name]) for name in self.names}

    @property
    def counts(self) -> dict[str, int]:
        """How many scans there are, how many were missed, and how many have swapped sides."""
        misses, swaps = sum(bool(case.miss) for case in self.cases), sum(case.swapped for case in self.cases)
        return {"scans": len(self.cases), "scans_missed": misses, "scans_swapped": swaps}

    def _summary_rows(self) -> Rows:
        parts = [(column, *group) for column in self.by for group in self.groups(column).items()]
        for column, value, part in [("", "", self), *parts]:
            for name, summary in [("all", part.overall), *part.landmarks.items()]:
                yield {"column": column, "group": value, "landmark": name, **part.counts, **summary.cells()}

    FILES: ClassVar[dict[str, Callable[[Any], Any]]] = {
        "summary.csv": _summary_rows,
        "errors.csv": ErrorTable.rows,
        "cumulative.png": plots.cumulative_by_group,
    }


def evaluate(
    paths: Paths,
    reference: AnyPath | None = None,
    *,
    manifest: AnyPath | None = None,
    by: str | Sequence[str] = (),
    scheme: Scheme | None = None,
    mend_sides: bool = True,
    jobs: int | None = None,
    **settings: Any,
) -> Evaluation:
    """Score results against reference landmarks, matched by name.

    Parameters
    ----------
    paths : path or iterable of paths
        Saved results, landmark files, or scans to landmark now; folders and glob patterns.
    reference : path, optional
        A landmark file, or a folder of them named after the scans. Scans' may lie beside them instead.
        Among saved results, a reference that has none is a miss.
    manifest : path, optional
    by : str or sequence of str
        Columns of the manifest to break the statistics down by.
    scheme : str or path, optional
        The scheme that the references follow.
    mend_sides : bool
        Score a reference point whose side is swapped against its partner. It is flagged either way.
    jobs : int, optional
        How many processes to use.
    **settings
        `texture`, `unit`, `model`, `face` and `method`, as for `landmark`. A published method is scored on
        the points that it defines.
    """
    study = open_study(
        paths,
        Settings(scheme=str(scheme or "anatomical"), **settings),
        leave_out=[manifest],
        landmark_files=True,
    )
    labelled, warnings = _labelled(study, reference, manifest, scheme)
    columns, method = columns_named(by, labelled), study.method
    warnings += unknown_names(labelled)
    outcomes = run_all(_answer, [one.case for one in labelled], jobs)
    answers = [Answer((), None, one.reason) if isinstance(one, Failure) else one for one in outcomes]
    # A point that any result holds is missed by those that lack it.
    names = {name: 0 for answer in answers for name in answer.names} or dict.fromkeys(
        defined_by(method) if scheme is None or scheme in SCHEMES else recipe_of(scheme)
    )
    warnings += undefined_names(labelled, method := method or DEFAULT, list(names))
    cases = [
        score_case(one, {method: answer._replace(names=names)}, mend_sides)
        for one, answer in zip(labelled, answers, strict=True)
        if any(names.keys() >= set(parts) for parts in one.recipe.values())
    ]
    return Evaluation((method,), cases, columns, (*warnings, *warnings_about(cases, mend_sides)))


def _answer(case: Case) -> Answer:
    face, scheme = case.landmark(), case.settings.scheme
    own = None if scheme in SCHEMES else face.scheme(scheme)
    return Answer(own.names if own else face.result.defined, face.result, own=own)


def _labelled(
    study: Study, location: AnyPath | None, manifest: AnyPath | None, scheme: Scheme | None
) -> tuple[list[LabelledCase], list[str]]:
    """Return the cases, among them a miss for each reference without a saved result, and warnings."""
    if (saved := any(case.result or case.saved for case in study)) and location is None:
        raise InputError("Expected --reference with saved results, so that misses can be counted.")
    if twice := [scan for scan, count in Counter(case.scan for case in study).items() if count > 1]:
        raise InputError(f"Expected one result for {twice[0]}, received several. Evaluate one run at a time.")
    paired, unpaired, warnings = pair_for_scoring(study.cases, location, scheme)
    results = {case.result: (case.face, paired[case.scan]) for case in study if case.scan in paired}
    for file, (face, reference) in results.items():
        if file and face and file.samefile(reference.path):
            raise InputError(f"{file} is both the result and its reference. Give other files as --reference.")
    if edited := [
        f for f, (face, _) in results.items() if f and face and face.result.landmarks.corrected.any()
    ]:
        warnings.append(
            f"{len(edited)} of the results, such as {edited[0]}, hold a person's corrections, which were "
            "scored too. To score face3d alone, name the scans."
        )
    if location and unpaired and not saved:
        warnings.append(
            f"{len(unpaired)} references belong to none of these scans, such as {unpaired[0].name}."
        )
    lost = _lost_scans(unpaired, manifest) if saved else {}
    cases = [*study, *(Case(scan, failure="it has no result.") for scan in lost)]
    labelled, left_out = labelled_scans(with_manifest(cases, manifest, warnings), paired | lost, scheme)
    return labelled, study.warnings + warnings + left_out


def _lost_scans(references: Sequence[Reference], manifest: AnyPath | None) -> dict[Path, Reference]:
    """Name the scans of references without a result as the manifest does, so that they get its labels."""
    index = scans_by_name(list(dict.fromkeys(named_scans(Path(manifest))))) if manifest else {}
    lost = {}
    for number, one in enumerate(references):
        known = index.get(name_key(Path(one.name).name), [])
        scan = known[0] if len(known) == 1 else Path(one.name)
        lost[Path(f"{scan} ({number})") if scan in lost else scan] = one
    return lost

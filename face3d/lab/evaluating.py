"""A study's results against its reference landmarks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from face3d.analysis.evaluation import PointError, Summary, by_landmark, compare, missed, summarise
from face3d.analysis.matching import matched
from face3d.core.errors import InputError
from face3d.core.landmarks import Landmarks
from face3d.core.schemes import SCHEMES, Recipe, Scheme
from face3d.face import load_face
from face3d.io.sheets import heading
from face3d.lab.inputs import AnyPath, Item, Paths, find_items, run_all, with_manifest
from face3d.lab.references import Reference, pair_references, placed_points
from face3d.study.manifest import name_key, named_scans, scans_by_name
from face3d.study.settings import Settings
from face3d.study.workers import Failure

_FAR_SHARE = 0.5


@dataclass(frozen=True)
class Case:
    """One reference: its scan, the manifest's labels, each point's error, and why it is a `miss`, if so."""

    scan: Path
    labels: Mapping[str, str]
    errors: list[PointError]
    miss: str = ""


@dataclass(frozen=True)
class Evaluation:
    """Every case, the manifest's columns to break the statistics down by, and what the user should know."""

    cases: list[Case]
    by: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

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
        return by_landmark(self.errors)

    def groups(self, column: str) -> dict[str, "Evaluation"]:
        """Return an evaluation for each value in a column of the manifest."""
        cases: dict[str, list[Case]] = {}
        for case in self.cases:
            cases.setdefault(case.labels[column], []).append(case)
        return {value: Evaluation(cases[value]) for value in sorted(cases)}

    def save(self, folder: AnyPath) -> None:
        """Write summary.csv, errors.csv and cumulative.png."""
        from face3d.lab.evaluation_files import save

        save(self, Path(folder))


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
        Saved results, or scans to landmark now; folders and glob patterns.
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
        `texture`, `unit`, `model` and `face`, as for `landmark`.
    """
    items = find_items(paths, Settings(scheme=str(scheme or "anatomical"), **settings), [manifest])
    if (saved := any(item.result for item in items)) and reference is None:
        raise InputError("Expected --reference with saved results, so that misses can be counted.")
    if twice := [scan for scan, count in Counter(item.scan for item in items).items() if count > 1]:
        raise InputError(f"Expected one result for {twice[0]}, received several. Evaluate one run at a time.")
    paired, unpaired = pair_references(items, reference, scheme)
    edited = _edited_results([item for item in items if item.scan in paired], paired)
    lost = _lost_scans(unpaired, manifest) if saved else {}
    warnings = [
        f"{item.scan} has no reference, and was left out." for item in items if item.scan not in paired
    ]
    if edited:
        warnings.append(
            f"{len(edited)} of the results, such as {edited[0]}, hold a person's corrections, which were "
            "scored too. To score face3d alone, name the scans."
        )
    if reference and unpaired and not saved:
        warnings.append(
            f"{len(unpaired)} references belong to none of these scans, such as {unpaired[0].name}."
        )
    items, notes = with_manifest([*items, *map(Item, lost)], manifest)
    items, references = [item for item in items if item.scan in paired or item.scan in lost], paired | lost
    columns = tuple(_column(name, items[0].labels) for name in ([by] if isinstance(by, str) else by))
    tasks = [_task(item, references[item.scan], scheme) for item in items]
    unknown = dict.fromkeys(name for _, marks, recipe in tasks for name in marks.names if name not in recipe)
    if not any(recipe for *_, recipe in tasks):
        raise InputError(
            f"Expected names such as pronasale, received {', '.join(list(unknown)[:5]) or 'no points'}. "
            "Name their scheme with --scheme; `face3d adapt` makes one for a lab's own points."
        )
    if unknown:
        warnings.append(f"These names match no point, and were left out: {', '.join(unknown)}.")
    cases = _cases([task for task in tasks if task[2]], set(lost), mend_sides, jobs)
    return Evaluation(cases, columns, (*notes, *warnings, *_doubts(cases, mend_sides)))


def _edited_results(items: Sequence[Item], paired: Mapping[Path, Reference]) -> list[Path]:
    """Return the results that a person has corrected. Refuse one that is its own reference."""
    saved = [(item.result, paired[item.scan]) for item in items if item.result and not item.failure]
    if same := [result for result, reference in saved if result.samefile(reference.path)]:
        raise InputError(f"{same[0]} is both the result and its reference. Give other files as --reference.")
    return [result for result, _ in saved if load_face(result).result.landmarks.corrected.any()]


def _lost_scans(references: Sequence[Reference], manifest: AnyPath | None) -> dict[Path, Reference]:
    """Name the scans of references without a result as the manifest does, so that they get its labels."""
    index = scans_by_name(list(dict.fromkeys(named_scans(Path(manifest))))) if manifest else {}
    lost = {}
    for number, one in enumerate(references):
        known = index.get(name_key(Path(one.name).name), [])
        scan = known[0] if len(known) == 1 else Path(one.name)
        lost[Path(f"{scan} ({number})") if scan in lost else scan] = one
    return lost


def _column(name: str, labels: Mapping[str, str]) -> str:
    if (
        found := name
        if name in labels
        else next((key for key in labels if heading(key) == heading(name)), "")
    ):
        return found
    columns = ", ".join(labels) or "there is none; pass --manifest"
    raise InputError(f"Expected a column of the manifest ({columns}), received {name!r}.")


_Task = tuple[Item, Landmarks, Recipe]


def _task(item: Item, reference: Reference, scheme: Scheme | None) -> _Task:
    marks = placed_points(reference)
    try:
        recipe = matched([" ".join(name.split()) for name in reference.landmarks.names], scheme)
    except InputError as error:
        raise InputError(f"{reference.path}: {error}") from error
    return item, marks, {name: recipe[name] for name in marks.names if name in recipe}


def _cases(tasks: list[_Task], lost: set[Path], mend_sides: bool, jobs: int | None) -> list[Case]:
    present = [task for task in tasks if task[0].scan not in lost]
    answers = run_all(partial(_errors, mend_sides=mend_sides), present, jobs)
    found = {item.scan: answer for (item, *_), answer in zip(present, answers, strict=True)}
    cases = []
    for item, _, recipe in tasks:
        answer, case = (
            found.get(item.scan, Failure("it has no result.")),
            Case(item.scan, item.labels, missed(recipe)),
        )
        cases.append(
            replace(case, miss=answer.reason) if isinstance(answer, Failure) else replace(case, errors=answer)
        )
    return cases


def _errors(task: _Task, mend_sides: bool) -> list[PointError]:
    item, reference, recipe = task
    face, scheme = item.face(), item.settings.scheme
    if face.rejected:
        raise InputError("it was rejected in the viewer.")
    ours = face.result.landmarks if scheme in SCHEMES else face.scheme(scheme)
    return compare(face.result, ours, reference, recipe, mend_sides)


def _doubts(cases: Sequence[Case], mend_sides: bool) -> list[str]:
    doubts = []
    for case in (case for case in cases if not case.miss):
        if swapped := sum(error.swapped for error in case.errors):
            scored = "with the sides exchanged" if mend_sides else "as named"
            doubts.append(
                f"{case.scan}: left and right are swapped in {swapped} reference points, or the scan is "
                f"mirrored. They were scored {scored}."
            )
        if np.median([error.share for error in case.errors]) > _FAR_SHARE:
            doubts.append(
                f"{case.scan}: the reference is far from the result. Check its unit and coordinates."
            )
        if np.isnan(case.errors[0].mm):
            doubts.append(
                f"{case.scan}: its scale was only estimated, so it has no errors in mm. State the unit."
            )
    return doubts

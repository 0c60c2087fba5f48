"""A lab's labelled scans, landmarked and checked."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face3d.core.adapted import MOST_POINTS
from face3d.core.errors import InputError
from face3d.core.landmarks import Landmarks
from face3d.core.names import HEAD_POINTS, MODEL_POINTS, Names
from face3d.core.result import Result
from face3d.core.schemes import parts_of
from face3d.core.spellings import side_of
from face3d.core.synonyms import matched
from face3d.core.transform import apply
from face3d.measure.adapted_points import distances_mm
from face3d.models import load_models
from face3d.preprocess.resample import face_surface
from face3d.shape.head.stage import with_head
from face3d.study.case import Case
from face3d.study.loader import open_study
from face3d.study.paths import AnyPath, Paths
from face3d.study.references import Reference, pair_references, placed_points
from face3d.study.settings import Settings
from face3d.study.workers import Failure, run_all, run_or_raise
from face3d.training.examples import Examples, stacked

_OFF_SCAN_MM, _OFF_MIDLINE_MM, _OFF_FACE_MM = 5.0, 3.0, 30.0
_LEAST_SUBJECTS, _HELD_OUT_EVERY = 10, 5


class LabelledScan(NamedTuple):
    """A scan with the lab's points and face3d's.

    Attributes
    ----------
    case : Case
    reference : Reference
    result : Result
    labels : Landmarks
        The points that the lab placed.
    off_skin_mm : (P,) array
        How far each of those is from the scan.
    anchors : Names
        The points of the result that the labels may be tied to.
    """

    case: Case
    reference: Reference
    result: Result
    labels: Landmarks
    off_skin_mm: np.ndarray
    anchors: Names = MODEL_POINTS

    @property
    def subject(self) -> str:
        """Who it shows; without a manifest's subject, each scan is another person."""
        return self.case.labels.get("subject") or str(self.case.scan)

    @property
    def model(self) -> Landmarks:
        """The model's points, without any others that the result holds."""
        return self.result.landmarks.picked(self.anchors)

    def errors_mm(self, marks: Landmarks) -> dict[str, float]:
        """Return how far each of the lab's points is from the point under its name, if there is one."""
        size = self.result.unit.mm_per_unit
        return {
            name: math.dist(marks[name], self.labels[name]) * size
            for name in self.labels
            if name in marks.names
        }

    def own_points(self, scheme: str | None = None) -> Landmarks:
        """Return face3d's points under those of the lab's names that it knows."""
        recipe = matched(self.reference.landmarks.names, scheme)
        return self.model.combined(
            {name: parts for name, parts in recipe.items() if set(parts) <= set(self.anchors)}
        )


def find_labelled(
    paths: Paths, landmarks: AnyPath | None, manifest: AnyPath | None, settings: Settings, jobs: int | None
) -> tuple[list[LabelledScan], list[str]]:
    """Return the scans that can be learned from, and a warning for each of the others."""
    study = open_study(paths, settings, manifest=manifest)
    cases, warnings = study.cases, study.warnings
    for case in cases:
        if case.face:
            _check_anchors(case.scan, case.face.result)
    paired, _ = pair_references(cases, landmarks)
    warnings += [
        f"{case.scan} has no landmarks, and was left out." for case in cases if case.scan not in paired
    ]
    pairs = [(case, paired[case.scan]) for case in cases if case.scan in paired]
    _check_names([reference for _, reference in pairs])
    scans = landmarked(pairs, jobs, warnings)
    return _with_one_sense_of_sides(scans, warnings), warnings


def landmarked(
    pairs: Sequence[tuple[Case, Reference]], jobs: int | None, warnings: list[str]
) -> list[LabelledScan]:
    """Landmark each scan. Add a warning for any that fails, and raise InputError if all do."""
    answers = run_all(_labelled, pairs, jobs)
    failures = [answer.reason for answer in answers if isinstance(answer, Failure)]
    if len(failures) == len(answers):
        raise InputError(failures[0])
    warnings += [f"{reason} It was left out." for reason in failures]
    return [answer for answer in answers if not isinstance(answer, Failure)]


def with_head_anchors(scans: list[LabelledScan], jobs: int | None) -> list[LabelledScan]:
    """Add the points of the ears, cranium and neck, if any label is one of them or lies far from the face."""

    def is_beyond_face(one: LabelledScan) -> bool:
        named = parts_of(matched([name for name in one.labels.names if not name.isdecimal()]))
        apart = np.linalg.norm(one.labels.points[:, None] - one.model.points, axis=2).min(axis=1)
        is_far = apart.max() * one.result.unit.mm_per_unit > _OFF_FACE_MM
        return is_far or not set(named).isdisjoint(HEAD_POINTS)

    if np.mean(list(map(is_beyond_face, scans))) < 0.5:  # One stray label is a slip.
        return scans
    return run_or_raise(_with_head, scans, jobs)


def _with_head(one: LabelledScan) -> LabelledScan:
    result, settings = one.result, one.case.settings
    if result.vault is None:
        surface = face_surface(one.case.read(), result.pose[:3, 3], result.unit.mm_per_unit)
        result = with_head(result, surface, settings.texture, load_models(settings.model))
    return one._replace(result=result, anchors=Names((*MODEL_POINTS, *HEAD_POINTS)))


def _check_names(references: Sequence[Reference]) -> None:
    names = [set(placed_points(reference).names) for reference in references]
    if (count := len(set().union(*names))) > MOST_POINTS:
        raise InputError(f"Expected at most {MOST_POINTS} differently named points, received {count}.")
    fullest, its_names = max(zip(references, names, strict=True), key=lambda pair: len(pair[1]))
    for reference, own in zip(references, names, strict=True):
        unnamed = all(name.isdecimal() for name in (*own, *its_names))
        if own and (not own & its_names or (unnamed and len(reference.landmarks) != len(fullest.landmarks))):
            raise InputError(
                f"Expected the same points on every scan, but {reference.path} and {fullest.path} share no "
                "name, or have different counts of unnamed points. Name each point alike in all files."
            )


def _check_anchors(scan: Path, result: Result) -> None:
    if lacking := [name for name in MODEL_POINTS if name not in result.landmarks.names]:
        raise InputError(
            f"{scan}: expected all of face3d's own points to tie the labels to, but its result lacks "
            f"{len(lacking)}, such as {lacking[0]}. Name the scans, without a method."
        )


def _labelled(pair: tuple[Case, Reference]) -> LabelledScan:
    case, reference = pair
    if case.rejected:
        raise InputError(f"{case.scan} was rejected in the viewer.")
    labels, scan = placed_points(reference), case.read()
    if not len(labels):
        raise InputError(f"{reference.path}: expected points with a position, but it has none.")
    result = case.landmark(scan).result
    _check_anchors(case.scan, result)
    off_skin_mm = distances_mm(scan, labels.points, result.unit.mm_per_unit)
    if np.median(off_skin_mm) > _OFF_SCAN_MM:
        raise InputError(
            f"{reference.path}: expected points on {case.scan}, but most are over {_OFF_SCAN_MM:.0f} mm "
            "from it. Check that they belong to this scan, unmoved and in the same unit."
        )
    return LabelledScan(case, reference, result, labels, off_skin_mm)


def _sense_of_sides(one: LabelledScan) -> int:
    """Return 1 if the names' left is the subject's, -1 if it is the viewer's, and 0 if none has a side."""
    labels = one.labels
    leftward_mm = apply(np.linalg.inv(one.result.pose), labels.points)[:, 0] * one.result.unit.mm_per_unit
    votes = np.sign(leftward_mm) * (np.abs(leftward_mm) > _OFF_MIDLINE_MM) * list(map(side_of, labels.names))
    return int(np.sign(votes.sum()))


def _with_one_sense_of_sides(scans: list[LabelledScan], warnings: list[str]) -> list[LabelledScan]:
    senses = list(map(_sense_of_sides, scans))
    odd = 1 if sum(senses) < 0 else -1
    if odd == 1:
        warnings.append("The labels' left is the subject's right. They were learned as they are named.")
    warnings += [
        f"{one.reference.path}: its left and right are swapped against the others'. It was left out."
        for one, sense in zip(scans, senses, strict=True)
        if sense == odd
    ]
    return [one for one, sense in zip(scans, senses, strict=True) if sense != odd]


def held_out_subjects(scans: Sequence[LabelledScan], seed: int) -> set[str]:
    """Draw one subject in five. Raises InputError if there are too few to train on."""
    subjects = sorted({one.subject for one in scans})
    if len(subjects) < _LEAST_SUBJECTS:
        raise InputError(
            f"Expected labelled scans of at least {_LEAST_SUBJECTS} subjects, received {len(subjects)}. "
            "`face3d adapt` learns from fewer."
        )
    return set(np.random.default_rng(seed).permutation(subjects)[::_HELD_OUT_EVERY].tolist())


def examples_of(
    scans: Sequence[LabelledScan],
    targets: np.ndarray,
    render: Callable[..., list[Examples]],
    seed: int,
    jobs: int | None,
) -> Examples:
    """Join the examples that `render` makes from each scan, its (K, 3) targets and its own random numbers."""
    tasks = [
        (*pair, np.random.default_rng([seed, n])) for n, pair in enumerate(zip(scans, targets, strict=True))
    ]
    return stacked([row for rows in run_or_raise(lambda task: render(*task), tasks, jobs) for row in rows])

"""Making a scheme from a lab's labelled scans, and testing it on subjects that were left out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.adapted import AdaptedScheme
from face3d.io import files
from face3d.measure.adapted_points import on_scan
from face3d.models import fingerprint
from face3d.study.paths import AnyPath, Paths
from face3d.study.settings import Settings
from face3d.study.workers import run_or_raise
from face3d.training.aligned_labels import AlignedLabels
from face3d.training.labelled_scans import LabelledScan, find_labelled, with_head_anchors

#: For each point, its error in millimetres on each scan.
Errors = dict[str, list[float]]


@dataclass(frozen=True)
class Adaptation:
    """A scheme, and how well it does.

    Attributes
    ----------
    scheme : AdaptedScheme
    left_out_mm : dict of str to list of float
        Each point's errors on subjects that were not learned from. Empty with one subject.
    unadapted_mm : dict of str to list of float
        The errors of face3d's own points, for the names that it knows.
    warnings : list of str
    """

    scheme: AdaptedScheme
    left_out_mm: Errors
    unadapted_mm: Errors
    warnings: list[str] = field(default_factory=list)

    @property
    def is_no_better(self) -> bool:
        """Whether face3d knows all of the lab's names, and its own points erred no more on them."""
        if not self.left_out_mm or not set(self.left_out_mm) <= set(self.unadapted_mm):
            return False
        return mean_of(self.unadapted_mm[n] for n in self.left_out_mm) <= mean_of(self.left_out_mm.values())

    def save(self, path: AnyPath) -> None:
        """Write the file for ``--scheme``."""
        files.write(Path(path), self.scheme.text())


def adapt(
    paths: Paths,
    landmarks: AnyPath | None = None,
    *,
    manifest: AnyPath | None = None,
    jobs: int | None = None,
    **settings: Any,
) -> Adaptation:
    """Learn a lab's own points from one or more scans.

    Parameters
    ----------
    paths : path or iterable of paths
        Scans, folders and glob patterns.
    landmarks : path, optional
        A landmark file, or a folder of them named after the scans; by default, those beside the scans.
    manifest : path, optional
        Its subject column says which scans show one person. Without it, each counts as another.
    jobs : int, optional
        How many processes to use.
    **settings
        `texture`, `unit`, `model` and `face`, as for `landmark`.
    """
    shared = Settings(**settings)
    scans, warnings = find_labelled(paths, landmarks, manifest, shared, jobs)
    scans = with_head_anchors(scans, jobs)
    labels = AlignedLabels(scans)
    left_out = scheme_errors([(scans[row], scheme) for rows, scheme in labels.folds() for row in rows], jobs)
    scheme = calibrated(labels.scheme(), scans, left_out, shared.model)
    return Adaptation(scheme, left_out, own_errors(scans), warnings + labels.warnings)


def calibrated(
    scheme: AdaptedScheme, scans: Sequence[LabelledScan], left_out: Errors, model: AnyPath | None
) -> AdaptedScheme:
    """Return the scheme with the uncertainty that three or more left-out errors show, and its origin."""
    sigmas = [scheme.weights(one.model) @ np.nan_to_num(one.model.sigma_mm) for one in scans]
    ties = dict(scheme.ties)
    for name, anchors_variance in zip(scheme.ties, np.mean(np.square(sigmas), axis=0), strict=True):
        if len(errors := left_out.get(name, [])) >= 3:
            excess = max(float(np.mean(np.square(errors)) - anchors_variance), 0.0)
            ties[name] = replace(ties[name], sigma_mm=round(excess**0.5, 2))
    made_from = {
        "scans": len(scans),
        "subjects": len({one.subject for one in scans}),
        "left_out_error_mm": round(mean_of(left_out.values()), 2) if left_out else None,
        "model": fingerprint(model),
    }
    return replace(scheme, ties=ties, made_from=made_from)


def mean_of(errors: Iterable[list[float]]) -> float:
    """Return the mean of all the errors."""
    return float(np.mean([error for some in errors for error in some]))


def own_errors(scans: Sequence[LabelledScan], scheme: str | None = None) -> Errors:
    """Return the errors of face3d's points, for the lab's names that it knows."""
    return _by_name(one.errors_mm(one.own_points(scheme)) for one in scans)


def scheme_errors(trials: Sequence[tuple[LabelledScan, AdaptedScheme]], jobs: int | None) -> Errors:
    """Return the errors of each scheme on its scan."""
    return _by_name(run_or_raise(_trial, [trial for trial in trials if trial[1].ties], jobs))


def _trial(trial: tuple[LabelledScan, AdaptedScheme]) -> dict[str, float]:
    one, scheme = trial
    return one.errors_mm(on_scan(scheme, one.model, one.case.read(), one.result.unit.mm_per_unit))


def _by_name(scans: Iterable[dict[str, float]]) -> Errors:
    errors: Errors = {}
    for scan in scans:
        for name, error in scan.items():
            errors.setdefault(name, []).append(error)
    return errors

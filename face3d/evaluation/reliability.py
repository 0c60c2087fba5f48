"""The error table's view of raters: each is a method, and the truth is their mean."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from face3d.core.errors import InputError
from face3d.core.landmarks import Landmarks
from face3d.core.result import Result
from face3d.core.transform import apply, scale_of
from face3d.evaluation import plots
from face3d.evaluation.error_table import ErrorTable, Rows, ScoredCase
from face3d.evaluation.ground_truth import LabelledCase
from face3d.evaluation.raters import FACE3D, named_raters, on_one_scan, results_by_scan
from face3d.evaluation.scorer import Answer, score_case
from face3d.measure.calipers import measure
from face3d.measure.definitions import Definitions
from face3d.measure.measurements import Measurements
from face3d.measure.placed_points import average_landmarks, fit_average
from face3d.measure.reliability import Agreement, BlandAltman, Interval, agreement, bland_altman
from face3d.study.case import Case
from face3d.study.paths import AnyPath, Paths
from face3d.study.settings import Settings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AXES = ("left", "up", "forward")
# One point this far from the raters' mean may be a slip.
_SLIP_MM = 5.0
# With more raters than this, each is plotted against the first alone.
_MOST_PAIRED = 4


class LandmarkAgreement(NamedTuple):
    """The agreement on one landmark, along each of the head's axes and in millimetres."""

    left: Agreement
    up: Agreement
    forward: Agreement

    @property
    def tem_mm(self) -> float:
        """The technical error of measurement in three dimensions."""
        return float(np.linalg.norm([axis.tem for axis in self]))


class _Rated(NamedTuple):
    """The raters' mean points on a scan, in the head's frame and millimetres, and each one's measurements."""

    mean: Landmarks
    measurements: dict[str, Measurements]


@dataclass(frozen=True)
class Reliability(ErrorTable):
    """The agreement between raters, who are its `methods`."""

    _rated: Mapping[Path, _Rated] = field(default_factory=dict, repr=False)

    @cached_property
    def landmarks(self) -> dict[str, LandmarkAgreement]:
        """The agreement on each landmark that two raters placed on two scans."""
        axes = {name: [agreement(self.ratings(name, axis)) for axis in AXES] for name in self.names}
        return {name: LandmarkAgreement._make(own) for name, own in axes.items() if all(own)}

    @cached_property
    def measurements(self) -> dict[str, Agreement]:
        """The agreement on each measurement that two raters' points give on two scans."""
        return {name: found for name in self.units if (found := agreement(self.ratings(name)))}

    @cached_property
    def units(self) -> dict[str, str]:
        """Each measurement's unit: "mm", "deg" or "ratio"."""
        taken = (one for rated in self._rated.values() for one in rated.measurements.values())
        return {name: value.unit or "ratio" for one in taken for name, value in one.items()}

    def ratings(self, name: str, axis: str | None = None) -> np.ndarray:
        """Return a measurement, or a landmark's place along an axis, by (N, K) case and rater; else NaN.

        Places are millimetres in each head's frame, so that how a scan lies does not count as variation.
        """
        if name not in (self.names if axis else self.units) or axis not in (None, *AXES):
            raise InputError(
                f"Expected a measurement such as nose_width, or a landmark with an axis among "
                f"{', '.join(AXES)}; received {name!r} and {axis!r}."
            )

        def value(case: ScoredCase, rater: str) -> float:
            if axis is None:
                return self._rated[case.scan].measurements.get(rater, Measurements()).get(name, np.nan)
            error = case.runs[rater].errors.get(name)
            return (
                (self._rated[case.scan].mean[name] + error.offset_mm)[AXES.index(axis)] if error else np.nan
            )

        return np.array([[value(case, rater) for rater in self.methods] for case in self.cases])

    def bland_altman(self, first: str, second: str, name: str, axis: str | None = None) -> BlandAltman | None:
        """Return the statistics of one rater's `ratings` minus another's; None if they share too few."""
        if not {first, second} <= set(self.methods):
            raise InputError(
                f"Expected raters among {', '.join(self.methods)}; received {first} and {second}."
            )
        return bland_altman(*self.ratings(name, axis).T[[self.methods.index(one) for one in (first, second)]])

    def _landmark_rows(self) -> Rows:
        for name, found in self.landmarks.items():
            for axis, one in zip(AXES, found, strict=True):
                yield {"landmark": name, "axis": axis, "unit": "mm", **_cells(one), "tem_3d": found.tem_mm}

    def _measurement_rows(self) -> Rows:
        for name, one in self.measurements.items():
            percent = 100 * one.tem / one.mean if np.nanmin(self.ratings(name)) > 0 else ""
            yield {"measurement": name, "unit": self.units[name], **_cells(one), "tem_percent": percent}

    @cached_property
    def _quantities(self) -> list[tuple[dict[str, object], np.ndarray]]:
        rows = [(name, None, self.units[name]) for name in self.measurements]
        rows += [(name, axis, "mm") for name in self.landmarks for axis in AXES]  # type: ignore[misc]
        return [
            ({"name": n, "axis": axis or "", "unit": unit}, self.ratings(n, axis)) for n, axis, unit in rows
        ]

    def _pair_rows(self) -> Rows:
        for (a, first), (b, second) in combinations(enumerate(self.methods), 2):
            for heading, ratings in self._quantities:
                if (limits := bland_altman(*ratings.T[[a, b]])) and (one := agreement(ratings[:, [a, b]])):
                    yield {"first": first, "second": second, **heading, **_cells(limits), **_cells(one)}

    def _rating_rows(self) -> Rows:
        for heading, ratings in self._quantities:
            for (row, column), value in np.ndenumerate(ratings):
                yield {"scan": self.cases[row].scan, "rater": self.methods[column], **heading, "value": value}

    def _pages(self) -> Iterator["Figure"]:
        panels = {f"{name}, {self.units[name]}": {"": self.ratings(name)} for name in self.measurements}
        places = {f"{name}, mm": {axis: self.ratings(name, axis) for axis in AXES} for name in self.landmarks}
        for pair in combinations(range(len(self.methods)), 2):
            if pair[0] == 0 or len(self.methods) <= _MOST_PAIRED:
                for kind in (panels, places):
                    yield from plots.bland_altman_pages(self.methods, pair, kind)

    FILES: ClassVar[dict[str, Callable[[Any], Any]]] = {
        "landmarks.csv": _landmark_rows,
        "measurements.csv": lambda self: self._measurement_rows() if self.measurements else None,
        "pairs.csv": _pair_rows,
        "ratings.csv": _rating_rows,
        "points.csv": ErrorTable.rows,
        "bland-altman.pdf": _pages,
    }


def _cells(figures: Agreement | BlandAltman) -> dict[str, object]:
    cells: dict[str, object] = {}
    for name, value in figures._asdict().items():
        parts = (
            zip(("", "_low", "_high"), value, strict=True) if isinstance(value, Interval) else [("", value)]
        )
        cells |= {name + end: part for end, part in parts}
    return cells


def reliability(
    raters: Iterable[AnyPath] | Mapping[str, AnyPath],
    *,
    scans: Paths | None = None,
    scheme: str | None = None,
    definitions: Definitions = (),
    jobs: int | None = None,
    **settings: Any,
) -> Reliability:
    """Find how well raters, or one rater's repeats, agree on each landmark and measurement.

    Parameters
    ----------
    raters : iterable of paths, or mapping of str to path
        For each rater, a folder of landmark files of any format that are named after the scans, or one file
        of many specimens. Without a mapping, each rater is called by the path's name.
    scans : path or iterable of paths, optional
        The scans, or face3d's saved results for them. With these, face3d is one more rater.
    scheme : str, optional
        The built-in scheme that unnamed points follow.
    definitions : path or iterable of Definition
        Measurements to add.
    jobs : int, optional
        How many processes to use.
    **settings
        `texture`, `unit`, `model`, `face` and `method`, as for `landmark`.

    Returns
    -------
    Reliability
    """
    paths, shared = (
        named_raters(raters),
        Settings(scheme="head" if scheme == "head" else "anatomical", **settings),
    )
    if len(paths) + (scans is not None) < 2:
        raise InputError(
            f"Expected two or more different raters, or one with --scans; received "
            f"{', '.join(paths) or 'none'}. Give a folder or file for each."
        )
    if scans is not None and FACE3D in paths:
        raise InputError(f"Expected no rater named {FACE3D} beside --scans. Rename that folder.")
    results, warnings = results_by_scan(paths, scans, shared, scheme, jobs)
    names = (*[FACE3D] * (scans is not None), *paths)
    cases, rated = [], {}
    for scan, own in results.items():
        if len(own := on_one_scan(own, warnings)) < 2:
            warnings.append(f"{scan} has the points of fewer than two raters, and was left out.")
            continue
        case, mean = _scored(scan, own, names)
        measured = {rater: measure(result, definitions) for rater, result in own.items()}
        cases.append(case)
        rated[scan] = _Rated(mean, measured)
    found = Reliability(names, cases, (), (*warnings, *_slips(cases)), rated)
    if not found.landmarks:
        raise InputError(
            "Expected at least two scans of a known unit, on which the raters placed the same points. "
            f"Check the names of the files and of the points. {' '.join(warnings[:2])}".strip()
        )
    return found


def _scored(scan: Path, results: Mapping[str, Result], raters: Iterable[str]) -> tuple[ScoredCase, Landmarks]:
    """Score the raters against their mean, and return that in the head's frame and millimetres."""
    counts = Counter(name for result in results.values() for name in result.landmarks)
    names, first = [name for name in counts if counts[name] > 1], next(iter(results.values()))
    places = [result.landmarks.picked(names).points for result in results.values()]
    mean = Landmarks.from_points(names, np.nanmean(places, axis=0))
    truth = LabelledCase(Case(scan), mean, {name: (name,) for name in names})
    answers = {
        r: Answer(results[r].defined, results[r]) if r in results else Answer((), None) for r in raters
    }
    to_scan = fit.average_to_points if (fit := fit_average(mean)) else first.pose
    # From the face's middle, since the nose tip would hardly vary from an origin beside it.
    middle = average_landmarks().points.mean(axis=0) / (1 if fit else first.unit.mm_per_unit)
    in_head = (mean.points - apply(to_scan, middle)) @ to_scan[:3, :3] / scale_of(to_scan)
    case = score_case(truth, answers, mend_sides=False)
    return case, replace(mean, points=in_head * first.unit.mm_per_unit)


def _slips(cases: Iterable[ScoredCase]) -> Iterator[str]:
    for case in cases:
        errors = (error for run in case.runs.values() for error in run.errors.values())
        if names := dict.fromkeys(error.name for error in errors if error.mm > _SLIP_MM):
            yield f"{case.scan}: a rater is over {_SLIP_MM:.0f} mm from the mean at {', '.join(names)}."

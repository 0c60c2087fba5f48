"""The error table's view that sets methods side by side."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from face3d.evaluation import plots
from face3d.evaluation.error_table import ErrorTable, Rows

#: How the reason for a miss starts if the method raised an error.
UNEXPECTED = "unexpected"


@dataclass(frozen=True)
class Comparison(ErrorTable):
    """The error table of several methods, "default" first.

    Attributes
    ----------
    failures : tuple of str
        Why some cases could not be read. They count for no method.
    """

    failures: tuple[str, ...] = ()

    def overall_table(self) -> list[list[str]]:
        """Return a heading, and a row of text for each method. A "default" column is on the same points."""
        rows = [["method", "points", "cases", "missed", "within 10%", "default"]]
        rows[0] += ["median mm", "default", "mean mm", "default", "ms"]
        for method, score in self.scores.items():
            counts, both = (score.landmarks, score.scans, score.misses), (score.own, score.default)
            lengths = [one.median_mm for one in both] + [one.mean_mm for one in both]
            rates = [f"{one.detection_rate:.1%}" for one in both]
            shown = ["" if math.isnan(mm) else f"{mm:.2f}" for mm in lengths]
            rows.append([method, *map(str, counts), *rates, *shown, f"{1000 * score.seconds:.0f}"])
        return rows

    def condition_table(self, column: str) -> list[list[str]]:
        """Return a heading, and each method's detection rate at each level of a condition."""
        levels = {level or "(empty)": part.scores for level, part in self.groups(column).items()}
        rates = [
            {m: f"{score.own.detection_rate:.0%}" for m, score in one.items()} for one in levels.values()
        ]
        return [[column, *levels], *([m, *(rate.get(m, "") for rate in rates)] for m in self.scores)]

    def remarks(self) -> list[str]:
        """Say which methods were not scored on some cases, and which met an error."""
        total, scores, lines = len(self.cases), self.scores, []
        skipped = {method: sum(method not in case.runs for case in self.cases) for method in self.methods}
        for count in sorted(set(skipped.values()) - {0}):
            methods = ", ".join(method for method in skipped if skipped[method] == count)
            lines.append(f"Not run on the {count} of {total} cases without colour: {methods}.")
        if idle := [method for method in self.methods if method not in scores and skipped[method] < total]:
            lines.append(f"The set labels none of the points of: {', '.join(idle)}.")
        for method in self.methods:
            misses = [(case.scan, case.runs[method].miss) for case in self.cases if method in case.runs]
            if errors := [f"{scan}: {miss}" for scan, miss in misses if miss.startswith(UNEXPECTED)]:
                lines.append(
                    f"{method} missed {len(errors)} of the cases through an error, such as {errors[0]}."
                )
        return lines

    def _rows(self, column: str, choices: dict[str, str | None]) -> Rows:
        for method in self.methods:
            for label, points in choices.items():
                if (score := self.score(method, points)) or points is None:
                    yield {"method": method, column: label, **(score.cells() if score else {"scans": 0})}

    def _condition_rows(self) -> Rows:
        for column in self.by:
            for level, part in self.groups(column).items():
                for method, score in part.scores.items():
                    yield {"condition": column, "level": level, "method": method, **score.cells()}

    FILES: ClassVar[dict[str, Callable[[Any], Any]]] = {
        "methods.csv": lambda self: self._rows("scheme", {"all": None, "m7": "m7", "m17": "m17"}),
        "landmarks.csv": lambda self: self._rows("landmark", {name: name for name in self.names}),
        "conditions.csv": lambda self: self._condition_rows() if self.by else None,
        "points.csv": ErrorTable.rows,
        "methods.png": plots.overview,
        "cumulative.png": plots.cumulative_by_method,
        "landmarks.png": plots.landmarks,
        "conditions.png": lambda self: plots.conditions(self) if self.by else None,
    }

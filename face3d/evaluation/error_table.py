"""The error table, with a row for each case, method and point."""

import io
import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from face3d.core.errors import InputError
from face3d.core.names import TABLE
from face3d.core.schemes import SCHEMES, Recipe
from face3d.evaluation.point_errors import AXES, PointError, Score, shares_within, summarise
from face3d.io import files
from face3d.io.sheets import csv_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

VERSION = 1
DEFAULT = "default"

#: A table's rows, each with its cells by heading.
Rows = Iterator[dict[str, object]]

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_KNOWN = set().union(TABLE, SCHEMES, *SCHEMES.values())


class Run(NamedTuple):
    """One method on one case: its errors by name, why it is a `miss` if it placed no point, and its time."""

    errors: dict[str, PointError]
    miss: str = ""
    seconds: float = math.nan


class ScoredCase(NamedTuple):
    """One scan's or frame's part of the table.

    Attributes
    ----------
    scan : Path
    labels : mapping of str to str
        A manifest's columns and the simulator's conditions.
    runs : mapping of str to Run
        By method, without those that were not run on it.
    interocular_from : {"reference", "average", "result", ""}
        The true eye corners; the average face, fitted to the true points; or the first result.
    held : tuple of str
        The conditions that were held fixed while another was varied, whose groups it stays out of.
    """

    scan: Path
    labels: Mapping[str, str]
    runs: Mapping[str, Run]
    interocular_from: str = ""
    held: tuple[str, ...] = ()

    @property
    def errors(self) -> list[PointError]:
        """The first method's errors."""
        return list(next(iter(self.runs.values())).errors.values())

    @property
    def miss(self) -> str:
        """Why the first method placed no point, if so."""
        return next(iter(self.runs.values())).miss

    @property
    def swapped(self) -> bool:
        """Whether any true point has its side swapped."""
        return any(error.swapped for error in self.errors)


@dataclass(frozen=True)
class ErrorTable:
    """Every method's error at every point of every case.

    Attributes
    ----------
    methods : tuple of str
    cases : list of ScoredCase
    by : tuple of str
        The labels that the statistics are broken down by.
    warnings : tuple of str
    """

    methods: tuple[str, ...]
    cases: list[ScoredCase] = field(repr=False)
    by: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()

    #: What a view saves: for each file, the function that gives its rows, figure or pages; None for none.
    FILES: ClassVar[dict[str, Callable[[Any], Any]]] = {}

    @property
    def names(self) -> list[str]:
        """The points that were scored, in the order of the landmark table."""
        scored = {name: 0 for case in self.cases for run in case.runs.values() for name in run.errors}
        return [*filter(scored.__contains__, TABLE), *(name for name in scored if name not in TABLE)]

    @property
    def scores(self) -> dict[str, Score]:
        """The figures of each method that could be scored, on all its points."""
        return {method: score for method in self.methods if (score := self.score(method))}

    def score(self, method: str, points: str | None = None) -> Score | None:
        """Return a method's figures, or None if there is nothing to score.

        `points` is one landmark, or a scheme such as "m7" that the method and the labels must have whole.
        """
        if not (scored := self._scored(method, points)):
            return None
        runs = [case.runs[method] for case, _ in scored]
        own, default = (_errors(scored, one) for one in (method, self.methods[0]))
        counts = len(runs), sum(bool(run.miss) for run in runs), len({error.name for error in own})
        return Score(
            *counts, float(np.median([run.seconds for run in runs])), summarise(own), summarise(default)
        )

    def curves(self, method: str, limits: np.ndarray) -> np.ndarray:
        """Return the method's and the default's (2, N) shares of points within (N,) interocular distances."""
        scored = self._scored(method)
        return np.array([shares_within(_errors(scored, one), limits) for one in (method, self.methods[0])])

    def groups(self, column: str) -> dict[str, Self]:
        """Return the part of the table for each value of a label: numbers rising, a base level first."""
        cases: dict[str, list[ScoredCase]] = {}
        for case in self.cases:
            if column in case.labels and column not in case.held:
                cases.setdefault(case.labels[column], []).append(case)

        def order(level: str) -> tuple[float, bool, str]:
            return (
                float(level) if _NUMBER.fullmatch(level) else math.inf,
                all(c.held for c in cases[level]),
                level,
            )

        return {level: replace(self, cases=cases[level], by=()) for level in sorted(cases, key=order)}

    def rows(self) -> Rows:
        """Yield a row for each case, method and point."""
        for case in self.cases:
            for method, run in case.runs.items():
                for error in run.errors.values():
                    row = {"scan": case.scan, "method": method, "landmark": error.name}
                    row |= {"error_mm": error.mm, "error_share": error.share}
                    row |= zip(AXES, error.offset_mm, strict=True)
                    row |= {"inferred": int(error.inferred), "sides_swapped": int(error.swapped)}
                    row["miss"] = run.miss or "it did not place this point" * math.isinf(error.share)
                    row |= {"seconds": run.seconds, "interocular_from": case.interocular_from}
                    row["format_version"] = VERSION
                    yield row | {f"manifest_{k}" if k in row else k: cell for k, cell in case.labels.items()}

    @classmethod
    def check_output(cls, folder: Path) -> None:
        """Raise InputError unless all of the files can be written."""
        for name in cls.FILES:
            files.check_replaceable(folder / name)

    def save(self, folder: str | PathLike) -> list[Path]:
        """Write the tables and the plots, and return their paths."""
        self.check_output(Path(folder))
        contents = {Path(folder, name): make(self) for name, make in self.FILES.items()}
        for path, content in contents.items():
            if content is None:  # An earlier run's would pass for this one's.
                path.unlink(missing_ok=True)
            elif path.suffix == ".csv":
                files.write(path, _csv_of(content))
            else:
                files.write(path, png_of(content) if path.suffix == ".png" else _pdf_of(content))
        return [path for path, content in contents.items() if content is not None]

    def _scored(self, method: str, points: str | None = None) -> list[tuple[ScoredCase, Recipe]]:
        if method not in self.methods:
            raise InputError(f"Expected a method among {', '.join(self.methods)}; received {method!r}.")
        if points is not None and points not in _KNOWN and points not in self.names:
            raise InputError(
                f"Expected a landmark's full name, such as pronasale, or a scheme; received {points!r}."
            )
        ran = [case for case in self.cases if method in case.runs]
        return [(case, recipe) for case in ran if (recipe := _recipe(case.runs[method], points))]


def _recipe(run: Run, points: str | None) -> Recipe:
    if points is None:
        return {name: (name,) for name in run.errors}
    recipe = SCHEMES.get(points, {points: (points,)})
    whole = all(name in run.errors or run.errors.keys() >= set(parts) for name, parts in recipe.items())
    return recipe if whole else {}


def _errors(scored: list[tuple[ScoredCase, Recipe]], method: str) -> list[PointError]:
    """Return a method's errors at each case's points, of which some may be the mean of others."""

    def at(run: Run, name: str, parts: tuple[str, ...]) -> PointError:
        if name in run.errors:
            return run.errors[name]
        offset = np.mean([run.errors[part].offset for part in parts], axis=0)
        return run.errors[parts[0]]._replace(name=name, offset=offset)

    return [at(case.runs[method], *entry) for case, recipe in scored for entry in recipe.items()]


def png_of(figure: "Figure") -> bytes:
    """Return a figure as a PNG file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", metadata={"Software": None})
    return buffer.getvalue()


def _pdf_of(pages: Iterable["Figure"]) -> bytes:
    from matplotlib.backends.backend_pdf import PdfPages

    with PdfPages(buffer := io.BytesIO(), metadata={"CreationDate": None}) as document:
        for page in pages:
            document.savefig(page)
    return buffer.getvalue()


def _csv_of(rows: Iterable[dict[str, object]]) -> str:
    def cell(value: object) -> object:
        return value if not isinstance(value, float) else f"{value:z.4f}" if math.isfinite(value) else ""

    rows = [row | {"format_version": VERSION} for row in rows]
    headings = list({heading: 0 for row in rows for heading in row})
    return csv_text([headings, *([cell(row.get(heading, "")) for heading in headings] for row in rows)])

"""The sheets of one person's record: which parts it has, and where each goes."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from face3d.core.errors import InputError
from face3d.dense.changes import change
from face3d.dense.shape_norms import NAME as SHAPE_NORMS
from face3d.dense.shape_norms import load_shape_norms
from face3d.dense.stable_regions import DisagreementError
from face3d.measure.norms import Norms
from face3d.report.markup import Markup, element, note
from face3d.report.page import asset, policy
from face3d.report.record_pictures import face_pictures, head_pictures
from face3d.report.record_surface import asymmetry_part, change_part, profile_part, z_map_part
from face3d.report.record_values import measurements_part, norms_part
from face3d.report.record_visit import Visit
from face3d.study.paths import AnyPath

FORMAT, VERSION = "face3d-record", 1
_ROWS_WITH_METHOD = 44
_DISAGREEMENT = (
    "The two scans differ where a face should stay the same. They may show two people; or the face has "
    "grown, or a scan is noisy. Check both files before you rely on a change."
)


class RecordPage:
    """Lays out a record. `options` are those of `face3d.change`.

    Attributes
    ----------
    warnings : list of str
        What had to be left out, and why. The page says the same in its place.
    """

    def __init__(
        self, person: str, visit: Visit, previous: Visit | None, norms: AnyPath, texture: bool, **options: Any
    ) -> None:
        self._person, self._visit, self._previous, self._norms = person, visit, previous, Norms(norms)
        self._shape_norms = load_shape_norms(norms) if Path(norms, SHAPE_NORMS).is_file() else None
        self._texture, self._options, self.warnings = texture, options, list[str]()

    def html(self) -> str:
        """Return the whole file."""
        visit, norms = self._visit, self._shape_norms
        change_sheet, cautions = self._change_sheet()
        asymmetric = partial(asymmetry_part, visit, self._options.get("regions"))
        sheets = [
            self._first_sheet(cautions),
            self._part("Head", partial(head_pictures, visit, self._texture)) if visit.has_head else [],
            self._part("Profile", partial(profile_part, visit, self._previous))
            + self._part("Asymmetry", asymmetric),
            *self._measurement_sheets(cautions),
            self._part("Shape against the norms", partial(z_map_part, visit, norms)) if norms else [],
            change_sheet,
        ]
        sheets = [sheet for sheet in sheets if sheet]
        style = asset("record.css")
        head = [
            element("meta", charset="utf-8"),
            element("meta", http_equiv="Content-Security-Policy", content=policy(style)),
            element("meta", name="generator", content=f"{FORMAT} {VERSION}"),
            element("meta", name="scan-sha256", content=visit.checksum),
            element("title", f"{self._person} · face3d record"),
            element("style", Markup(style)),
        ]
        body = [self._sheet(sheet, f"{n} of {len(sheets)}") for n, sheet in enumerate(sheets, 1)]
        return (
            f"<!doctype html>\n{element('html', element('head', *head), element('body', *body), lang='en')}\n"
        )

    def _first_sheet(self, cautions: Sequence[str]) -> list[str]:
        """Return who it is, what speaks against the scans, and the face's pictures."""
        visit, previous, pictures = self._visit, self._previous, face_pictures(self._visit, self._texture)
        facts = {name: text for name, text in visit.labels.items() if text and text != self._person}
        if previous:
            facts["compared with"] = ", ".join(filter(None, (previous.labels.get("visit"), previous.name)))
        problems = [f"{one.name}: {one.problem}" for one in (visit, previous) if one and one.problem]
        problems += visit.portraits.notes
        self.warnings += problems
        return [
            element("h1", self._person),
            element("dl", *(element("div", element("dt", n), element("dd", t)) for n, t in facts.items())),
            *_warnings([*cautions, *problems, *visit.registration.face.result.notes]),
            *pictures,
        ]

    def _measurement_sheets(self, cautions: Sequence[str]) -> list[list[str]]:
        """Put a few norms above the measurements, and many on sheets of their own."""
        heading, *tables, last = self._part(
            "Against the norms", partial(norms_part, self._visit, self._norms)
        )
        values = measurements_part(self._visit, self._previous)
        rest = [element("h2", "Measurements"), *_warnings(cautions), *values, *self._method()]
        rows = sum(one.count("<tr>") for one in tables)
        if not rows or rows + len(self._visit.measurements) / 2 < _ROWS_WITH_METHOD:
            return [[heading, *tables, last, *rest]]
        return [*([heading, one, last] for one in tables), rest]

    def _change_sheet(self) -> tuple[list[str], list[str]]:
        """Return the sheet, and a warning for every place that sets the two visits side by side."""
        if (previous := self._previous) is None:
            return [], []
        heading = "Change since the last visit"
        try:
            found = change(previous.in_millimetres(), self._visit.in_millimetres(), **self._options)
        except DisagreementError as error:
            return self._omitted(heading, error, _DISAGREEMENT), [_DISAGREEMENT]
        except InputError as error:
            return self._omitted(heading, error), []
        self.warnings += found.warnings
        return [element("h2", heading), *change_part(self._visit, previous, found, self._texture)], []

    def _sheet(self, content: Sequence[str], place: str) -> Markup:
        heading = (
            f"{self._person} · {self._visit.name}",
            f"Facial record · face3d {version('face3d')} · {place}",
        )
        return element("section", element("header", *(element("span", one) for one in heading)), *content)

    def _part(self, heading: str, make: Callable[[], list[str]]) -> list[str]:
        """Return a part under its heading, or there the reason why the scans do not allow it."""
        try:
            return [element("h2", heading), *make()]
        except InputError as error:
            return self._omitted(heading, error)

    def _omitted(self, heading: str, error: InputError, printed: str = "") -> list[str]:
        self.warnings.append(f"{heading}: {error}")
        return [element("h2", heading), element("p.omitted", f"Not shown. {printed or error}")]

    def _method(self) -> list[str]:
        face = self._visit.registration.face
        marks = face.result.shown
        return [
            element("h2", "Method"),
            note(
                f"Written on {date.today()} by face3d {version('face3d')}, from {self._visit.name}, whose "
                f"unit is {face.unit}. The landmarks were placed automatically, by "
                f"{face.method or 'its networks'}: of {len(marks)}, {marks.visible.sum()} were seen and "
                f"{marks.corrected.sum()} corrected by a person, and their quality is {face.quality:.2f} of "
                "1. A template mesh was fitted to the skin for the profile, the maps and the distances along "
                "it. Check the points on the pictures before you rely on a value."
            ),
        ]


def _warnings(texts: Sequence[str]) -> list[Markup]:
    return [element("p.warning", text) for text in texts]

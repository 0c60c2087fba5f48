"""A record's tables of measurements, and of their z-scores."""

import numpy as np

from face3d.core.errors import InputError
from face3d.measure.definitions import standard
from face3d.measure.measurements import Measurement
from face3d.measure.norms import Norms, person_of
from face3d.measure.titles import title_of
from face3d.report.markup import Markup, element, halves, note, table
from face3d.report.record_visit import Visit

_UNITS = {"deg": "°", "": ""}
_ROWS_A_SHEET = 52
_USUAL_SD, _SHOWN_SD = 2, 4


def measurements_part(visit: Visit, previous: Visit | None) -> list[str]:
    """Return every measurement, with its change since the last visit."""
    values, before = visit.measurements, previous.measurements if previous else {}
    rows = []
    for name, value in values.items():
        rows.append([_named(name, value), _starred(value), value.rounded(value.sigma)])
        if before:
            rows[-1].append(_difference(value, before[name]) if name in before else "-")
    header = ["measurement", "value", "±", *["change"] * bool(before)]
    bold = " A change is in red where it exceeds twice the uncertainty of both values together."
    visits = [one for one in (visit, previous) if one and one.states]
    faces = "; ".join(f"{one.name}: {', '.join(sorted(one.states))}" for one in visits)
    return [
        element("div.row", *(table(header, half) for half in halves(rows))),
        note(
            "Lengths are in millimetres. ± is one standard uncertainty; * rests on a point that was not "
            "seen. The codes are those of the pictures, and t is tragion, zy zygion and go gonion."
            + bold * bool(before)
            + f" † depends on the expression ({faces}), and gets no z-score." * bool(faces)
        ),
    ]


def norms_part(visit: Visit, norms: Norms) -> list[str]:
    """Return tables of z-scores that each fit a sheet, and then one note."""
    values, (age, sex, population) = visit.measurements, person_of(visit.labels)
    scores, rows = norms.z_scores(values, age, sex, population), []
    for name, z in scores.items():
        value = values[name]
        sd = value.sigma / z.sigma
        mean = value - z * sd
        norm = f"{value.rounded(mean)} ± {value.rounded(sd)}"
        score = element("b" if abs(z) > _USUAL_SD else "span", f"{float(z):+z.1f}{'*' * bool(z.unseen)}")
        rows.append([_named(name, value), _starred(value), norm, score, _z_bar(z)])
    if not rows:
        why = next(iter(scores.withheld.values()), "the table has none of these measurements")
        raise InputError(f"No norm applies: {why}. Give the age and sex, or a table of your own as norms.")
    whom = ", ".join(filter(None, ["" if age is None else f"age {age:g}", sex and f"sex {sex}", population]))
    header = ["measurement", "value", "norm's mean ± SD", "z", "the band is ± 2 SD"]
    return [
        *(table(header, rows[row : row + _ROWS_A_SHEET]) for row in range(0, len(rows), _ROWS_A_SHEET)),
        note(f"The norms that fit {whom or 'anyone'}. {norms.caveat}"),
    ]


def _named(name: str, value: Measurement) -> Markup:
    """Return a measurement's title, with the points that it joins."""
    code = next((one.description for one in standard() if one.name == name), "").split(";")[0]
    unit = f", {value.unit}" * (value.unit not in ("mm", *_UNITS))
    return element("span", title_of(name), unit, " ", element("small", code if " " not in code else ""))


def _starred(value: Measurement) -> str:
    return value.rounded(value) + _UNITS.get(value.unit, "") + _flags(value)


def _flags(*values: Measurement) -> str:
    return "*" * any(one.unseen for one in values) + "†" * any(one.changed_by for one in values)


def _difference(now: Measurement, before: Measurement) -> Markup:
    text = "+" * (now > before and float(now.rounded(now - before)) != 0) + now.rounded(now - before)
    flags, clear = _flags(now, before), abs(now - before) > 2 * np.hypot(now.sigma, before.sigma)
    return element("b" if clear and not flags else "span", text + flags)


def _z_bar(z: float) -> Markup:
    return element(
        "svg.z",
        element("rect.usual", x=-_USUAL_SD, y=-0.25, width=2 * _USUAL_SD, height=0.5),
        element("line", x1=-_SHOWN_SD, x2=_SHOWN_SD),
        element("line", y1=-0.25, y2=0.25),
        element(
            "circle" + ".far" * bool(abs(z) > _USUAL_SD), cx=float(np.clip(z, -_SHOWN_SD, _SHOWN_SD)), r=0.17
        ),
        viewBox="-4.2 -0.3 8.4 0.6",
    )

"""Z-scores against a table of norms: the shipped one of adults, or a user's."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face3d.core.errors import InputError
from face3d.io.landmarks.specimen import number
from face3d.io.sheets import heading, read_rows
from face3d.measure.measurements import Measurement, Measurements

#: The name of the shipped table.
ANSUR2 = "ansur2"

_ANSUR2_CAVEAT = (
    "The ansur2 norms are of US soldiers, measured with calipers and tape, which press skin and hair. "
    "A scan's widths and circumferences run larger, so their z-scores run high."
)
_SYNONYMS = {
    other: name
    for name, others in {
        "mean": "average avg mean_mm",
        "sd": "std stdev st_dev std_dev stddev s_d standard_deviation sd_mm",
        "unit": "units",
        "sex": "gender",
        "population": "ancestry ethnicity ethnic_group race",
        "age": "age_years age_yr age_yrs age_in_years years",
        "age_from": "age_min min_age agemin minage from_age age_start start_age age_low age_lower",
        "age_to": "age_max max_age agemax maxage to_age age_end end_age age_high age_upper",
    }.items()
    for other in others.split()
}
_READ = ("measurement", "mean", "sd", "unit", "sex", "population", "age", "age_from", "age_to")
# Columns that cannot say whom a row is for. Any other might, so it is not passed over.
_REMARKS = re.compile(
    r"|n|count|sample_size|median|min|max|se|sem|p\d+|format_version|abbreviation"
    r"|(note|comment|remark|description|source|reference|citation|doi).*"
)
_SEXES = dict.fromkeys(("m", "male", "man", "men", "boy", "boys"), "male")
_SEXES |= dict.fromkeys(("f", "female", "woman", "women", "girl", "girls"), "female")
_SEXES |= dict.fromkeys(("all", "any", "both"), "")
_UNITS = {"degrees": "deg", "\N{DEGREE SIGN}": "deg", "ratio": ""}
_YEARS, _OURS = ("y", "yr", "yrs", "year", "years"), ("mm", "deg", "degrees")
_IN_HEADINGS = {"age": _YEARS, "age_from": _YEARS, "age_to": _YEARS, "mean": _OURS, "sd": _OURS}
_PER_YEAR = dict.fromkeys(("age", *_YEARS), 1.0) | {"months": 12, "mo": 12, "weeks": 52.18, "days": 365.25}
# A ratio's mean in percent is 100 times too large, and a length's in centimetres 10 times too small. Short
# lengths are spared, since a closed eye or a flat profile can really be that far from its mean.
_PERCENT_TIMES, _CENTIMETRE_TIMES, _LONG_MM = 30, 5, 15


class _Norm(NamedTuple):
    where: str
    mean: float
    sd: float
    unit: str | None
    sex: str
    population: str
    age_from: float
    age_to: float


class Norms:
    """Means and standard deviations, read from a CSV table.

    Parameters
    ----------
    path : path or "ansur2"
        With the columns measurement, mean and sd, and perhaps unit, sex, population, and either age or
        age_from and age_to, in years. An empty cell fits everyone. A folder from `face3d norms` serves too.
        By default, the shipped table of adults from ANSUR II.

    Attributes
    ----------
    names : tuple of str
        The measurements that the table has.
    caveat : str
        What to say wherever its z-scores are shown; empty for a user's table.
    """

    def __init__(self, path: str | PathLike = ANSUR2) -> None:
        shipped = str(path) == ANSUR2
        path = Path(__file__).with_name("ansur2.csv") if shipped else Path(path)
        self.caveat = _ANSUR2_CAVEAT if shipped else ""
        self._rows: dict[str, list[_Norm]] = defaultdict(list)
        file = path / "norms.csv" if path.is_dir() else path
        for where, row in read_rows(file, _READ[:3], _IN_HEADINGS, _SYNONYMS).items():
            if unknown := [name for name in row if name not in _READ and not _REMARKS.fullmatch(name)]:
                raise InputError(
                    f"{file}: expected headings among {', '.join(_READ)}; received {unknown[0]!r}, which may "
                    "say whom a row is for. Rename it to one of those, or if it is only a remark, to 'note'."
                )
            self._rows[row["measurement"]].append(_norm(where, row))
        self.names = tuple(self._rows)

    def z_scores(
        self, measurements: Measurements, age: float | None = None, sex: str = "", population: str = ""
    ) -> Measurements:
        """Return how many standard deviations each measurement lies above its mean.

        Each keeps its `unseen` points, and its `sigma` is in standard deviations too. A measurement that
        the table has, but not for such a person or expression, or evidently in another unit, is `withheld`.
        """
        if not isinstance(measurements, dict):
            raise InputError(f"Expected face.measurements(), received a {type(measurements).__name__}.")
        scores = Measurements()
        for name in (name for name in measurements if name in self._rows):
            value, rows = measurements[name], _fitting(self._rows[name], sex_of(sex), population.casefold())
            if other := [row for row in rows if row.unit not in (None, value.unit)]:
                raise InputError(
                    f"{other[0].where}: expected {name} in {value.unit or 'no unit'}, "
                    f"received {other[0].unit}. Convert the table."
                )
            if value.changed_by:
                scores.withheld[name] = f"norms are for a face at rest ({', '.join(value.changed_by)})"
            elif (found := _at_age(rows, age)) is None or math.isnan(found[0]):
                who = (
                    "no age" if age is None else f"age {age:g}",
                    f"sex {sex}" if sex else "no sex",
                    f"population {population}" if population else "no population",
                )
                scores.withheld[name] = (
                    f"the table has no row for this age, sex and population (given: {', '.join(who)})"
                )
            elif any(row.unit is None for row in rows) and (slip := _other_unit(value, found[0])):
                scores.withheld[name] = f"the table's mean, {found[0]:g}, seems to be {slip}"
            elif value.unseen and value.sigma > found[1]:
                scores.withheld[name] = "it rests on unseen points, and is less certain than people vary"
            else:
                mean, sd = found
                scores[name] = Measurement((value - mean) / sd, value.sigma / sd, "sd", value.unseen)
        return scores


def _other_unit(value: Measurement, mean: float) -> str:
    if not value.unit and mean > _PERCENT_TIMES * max(value, 0.1):
        return "a percentage; divide its mean and sd by 100"
    if value.unit == "mm" and value > _LONG_MM and 0 < _CENTIMETRE_TIMES * mean < value:
        return "in centimetres; give millimetres, and say so in a unit column"
    return ""


def person_of(labels: Mapping[str, str]) -> tuple[float | None, str, str]:
    """Return the age in years, the sex and the population in a manifest's labels, however headed."""
    age, found = None, {}
    for key, cell in labels.items():
        name = _SYNONYMS.get(heading(key), heading(key))
        words = re.findall(r"[^\W_]+", key.casefold())
        if cell and age is None and words[:1] == ["age"] and words[-1] in _PER_YEAR:
            age = _number(cell, "The age") / _PER_YEAR[words[-1]]
        elif cell and (name not in found or name == heading(key)):
            found[name] = cell
    if age is not None and age < 0:
        raise InputError(f"The age: expected 0 or more, received {age:g}.")
    return None if age is None or math.isnan(age) else age, found.get("sex", ""), found.get("population", "")


def sex_of(word: str) -> str:
    """Return "male" or "female" for their usual spellings, nothing for "all", and any other word as it is."""
    word = unicodedata.normalize("NFKC", word).casefold().strip(". ")
    return _SEXES.get(word, word)


def _number(cell: str, what: str) -> float:
    try:
        return number(cell.replace(",", "."))
    except ValueError as error:
        raise InputError(f"{what}: expected a number, received {cell!r:.40}.") from error


def _norm(where: str, row: Mapping[str, str]) -> _Norm:
    columns = ("mean", "sd", "age", "age_from", "age_to")
    mean, sd, age, start, end = (_number(row.get(name, ""), f"{where}, {name}") for name in columns)
    is_gap_in_curve = math.isnan(mean) and row.get("n") == "0"
    if (math.isnan(mean) or not sd > 0) and not is_gap_in_curve:
        raise InputError(f"{where}: expected a mean and a positive sd, received {mean} and {sd}.")
    if start > end or not (math.isnan(age) or (math.isnan(start) and math.isnan(end))):
        raise InputError(f"{where}: expected either an age, or an age_from that is no more than age_to.")
    start, end = (np.fmax(start, -math.inf), np.fmin(end, math.inf)) if math.isnan(age) else (age, age)
    unit = row.get("unit", "").casefold()
    who = sex_of(row.get("sex", "")), row.get("population", "").casefold()
    return _Norm(where, mean, sd, _UNITS.get(unit, unit or None), *who, float(start), float(end))


def _fitting(rows: list[_Norm], sex: str, population: str) -> list[_Norm]:
    return [row for row in rows if row.sex in ("", sex) and row.population in ("", population)]


def _at_age(rows: list[_Norm], age: float | None) -> tuple[float, float] | None:
    """Return the mean and sd from the most particular rows that reach this age."""
    for who in sorted({(row.population, row.sex) for row in rows}, reverse=True):
        own = [row for row in rows if (row.population, row.sex) == who]
        spans = {(row.age_from, row.age_to): row for row in own}
        if other := [row for row in own if repr(spans[row.age_from, row.age_to][1:]) != repr(row[1:])]:
            raise InputError(f"{other[0].where}: a later row says otherwise of the same people. Keep one.")
        curve = sorted((start, row.mean, row.sd) for (start, end), row in spans.items() if start == end)
        if age is not None and curve and curve[0][0] <= age <= curve[-1][0]:
            ages, means, sds = zip(*curve, strict=True)
            return float(np.interp(age, ages, means)), float(np.interp(age, ages, sds))
        low, high = (-math.inf, math.inf) if age is None else (age, age)
        if bands := [(start, -end) for start, end in spans if start <= low and high <= end]:
            start, minus_end = max(bands)
            return spans[start, -minus_end].mean, spans[start, -minus_end].sd
    return None

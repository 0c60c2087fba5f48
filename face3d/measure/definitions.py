"""Measurements as data: the standard table, and those that users add."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np

from face3d.core.errors import InputError
from face3d.core.head_planes import plane_through
from face3d.core.names import HEAD_POINTS, MODEL_POINTS
from face3d.core.spellings import plain
from face3d.io.sheets import read_rows
from face3d.measure.cranium import VAULT_KINDS

MOST_DEFINITIONS = 2000
#: The ends of the cervicomental angle's legs, which only a registration supplies.
NECK_POINTS = ("submental", "throat")


class Kind(NamedTuple):
    """A kind of measurement: its unit, how many things it may be taken between, and its formula.

    The formula takes (..., 3) points in the head's frame.
    """

    unit: str
    counts: tuple[int, ...]
    formula: Callable[..., np.ndarray]


def _length(*points: np.ndarray) -> np.ndarray:
    return np.sum([np.linalg.norm(b - a, axis=-1) for a, b in pairwise(points)], axis=0)


def _along(axis: int) -> Callable[..., np.ndarray]:
    return lambda a, b: np.abs(b - a)[..., axis]


def _angle(a: np.ndarray, apex: np.ndarray, c: np.ndarray) -> np.ndarray:
    one, other = a - apex, c - apex
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(one, other), axis=-1), np.vecdot(one, other)))


def _slant(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.degrees(np.arctan2((b - a)[..., 1], np.abs(b - a)[..., 0]))


def _offset(point: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    line, to_point = (end - start)[..., 1:], (point - start)[..., 1:]
    area = line[..., 0] * to_point[..., 1] - line[..., 1] * to_point[..., 0]
    return np.copysign(1, line[..., 0]) * area / np.linalg.norm(line, axis=-1)


def _convexity(a: np.ndarray, apex: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Return the angle in profile, on the head's side: over 180 if the apex is behind the line a-c."""
    angle = _angle(*(point * (0, 1, 1) for point in (a, apex, c)))
    return np.where(_offset(apex, a, c) < 0, 360 - angle, angle)


KINDS = {
    "distance": Kind("mm", (2,), _length),
    "width": Kind("mm", (2,), _along(0)),
    "height": Kind("mm", (2,), _along(1)),
    "depth": Kind("mm", (2,), _along(2)),
    "offset": Kind("mm", (3,), _offset),
    # The straight legs, which `measure` stretches to the length of the path on the skin.
    "surface": Kind("mm", (2, 3), _length),
    "angle": Kind("deg", (3,), _angle),
    "convexity": Kind("deg", (3,), _convexity),
    "slant": Kind("deg", (2,), _slant),
    "ratio": Kind("", (2,), np.divide),
    # These take the three points of a base plane, and are measured on the vault above it.
    **{name: Kind(kind.unit, (3,), plane_through) for name, kind in VAULT_KINDS.items()},
}


@dataclass(frozen=True)
class Definition:
    """What to measure.

    Attributes
    ----------
    name : str
    kind : str
        "distance", "width", "height", "depth", "offset", "surface", "angle", "convexity", "slant" or
        "ratio"; or a size of the cranium, such as "vault_length".
    of : tuple of str
        Landmarks, where "a+b" is the point midway between two; for a ratio, two earlier measurements.
    description : str
    """

    name: str
    kind: str
    of: tuple[str, ...]
    description: str = ""

    def __post_init__(self) -> None:
        if not self.name:
            raise InputError("Expected a name for the measurement, received none.")
        if self.kind not in KINDS:
            raise InputError(f"Expected a kind among {', '.join(KINDS)}; received {self.kind!r}.")
        counts = KINDS[self.kind].counts
        if len(self.of) not in counts or len(set(self.of)) < len(self.of):
            raise InputError(
                f"Expected {' or '.join(map(str, counts))} different names for the {self.kind} {self.name}, "
                f"received {', '.join(self.of) or 'none'}."
            )

    @property
    def unit(self) -> str:
        """One of "mm", "deg", "ml" and "%", and empty for a ratio."""
        return KINDS[self.kind].unit

    @property
    def landmarks(self) -> list[str]:
        """The names in `places`, each once."""
        return list(dict.fromkeys(name for place in self.places() for name in place))

    def places(self) -> list[list[str]]:
        """Return, for each entry of `of`, the landmarks whose mean it is."""
        return [[name.strip() for name in place.split("+")] for place in self.of]


Definitions = str | PathLike | Iterable[Definition]


def read_definitions(path: str | PathLike) -> list[Definition]:
    """Read a CSV table with the columns name, kind, a, b and, where needed, c and description."""
    definitions = []
    for where, row in read_rows(Path(path), ("name", "kind", "a", "b")).items():
        of = tuple(row[column] for column in "abc" if row.get(column))
        try:
            definitions.append(Definition(row["name"], row["kind"].lower(), of, row.get("description", "")))
        except InputError as error:
            raise InputError(f"{where}: {error}") from error
    return definitions


@cache
def standard() -> tuple[Definition, ...]:
    """Return the measurements that face3d takes unasked."""
    return tuple(read_definitions(Path(__file__).with_name("standard.csv")))


def definitions_for(added: Definitions, scheme_names: Iterable[str] = ()) -> dict[str, Definition]:
    """Return the standard definitions and the added ones by name. Those may use a scheme's names too."""
    landmarks = {*MODEL_POINTS, *HEAD_POINTS, *NECK_POINTS, *scheme_names}
    added = read_definitions(added) if isinstance(added, str | PathLike) else added
    own = list(added) if isinstance(added, Iterable) else None
    if own is None or not all(isinstance(one, Definition) for one in own):
        raise InputError(
            f"Expected a CSV file or a list of Definition, received a {type(added).__name__}. "
            "Pass a registration as registration=."
        )
    if len(own) > MOST_DEFINITIONS:
        raise InputError(f"Expected at most {MOST_DEFINITIONS} definitions, received {len(own)}.")
    table = {one.name: one for one in standard()}
    for one in own:
        _check_names(one, table if one.kind == "ratio" else landmarks)
        if (earlier := table.setdefault(one.name, one)).of != one.of or earlier.kind != one.kind:
            raise InputError(f"Expected one definition of {one.name}, but it has another. Rename yours.")
    return table


def _check_names(definition: Definition, known: Collection[str]) -> None:
    from difflib import get_close_matches

    is_ratio = definition.kind == "ratio"
    for name in definition.of if is_ratio else definition.landmarks:
        if name not in known:
            matches = get_close_matches(name if is_ratio else plain(name), list(known), 1)
            near = "".join(f" Did you mean {match}?" for match in matches)
            wanted = "an earlier measurement" if is_ratio else "a landmark"
            raise InputError(f"{definition.name}: expected the name of {wanted}, received {name!r}.{near}")

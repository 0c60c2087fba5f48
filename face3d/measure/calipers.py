"""Taking a result's measurements, with the uncertainty that its points' errors carry into each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from face3d.core.errors import InputError
from face3d.core.head_planes import frankfort
from face3d.core.landmarks import PLACED_SIGMA_MM, Landmarks
from face3d.core.names import HEAD_POINTS, INDEX, TABLE, both_sides
from face3d.core.result import Result
from face3d.core.spellings import plain
from face3d.core.state import state_of
from face3d.core.transform import apply
from face3d.core.vault import Vault
from face3d.measure.axes import scan_to_upright
from face3d.measure.cranium import VAULT_KINDS, Cranium
from face3d.measure.definitions import KINDS, NECK_POINTS, Definition, Definitions, definitions_for
from face3d.measure.measurements import Measurement, Measurements
from face3d.measure.stated_unit import with_sigma_times

#: A registration supplies these, for a face that was landmarked without them.
SIDE_POINTS = both_sides("tragion", "zygion", "gonion")
#: Why a measurement was withheld.
NO_SURFACE = "it needs the registered surface"
NO_HEAD = 'it needs the scheme "head"'
_NO_VAULT, _HAIRY_VAULT = "the scan lacks a part of the cranium", "hair hides the cranium"

#: The length of the path on the skin through (N, 3) points, and whether the scan covered all of it.
Geodesic = Callable[[np.ndarray], tuple[float, bool]]

_BEYOND_FACE = set(HEAD_POINTS) - set(SIDE_POINTS)
# A guess at one of these is too poor to measure from.
_ONLY_IF_SEEN = {name for name in _BEYOND_FACE if TABLE[name].region in ("ear", "cranium")}
_ONLY_IF_SEEN |= set(both_sides("pupil"))
_NUDGE_MM = 1e-4


class _Term(NamedTuple):
    """A value, its change under one standard error of each independent source, and what it lacks.

    The sources are the (K, 3) coordinates, then a row for each kind of the vault's measurements.
    """

    value: float
    changes: np.ndarray
    unseen: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Calipers:
    """Measures between `landmarks`, given in the head's frame and in millimetres.

    `method` names the published method that placed them, if one did. The `vault` is in the same frame.
    """

    landmarks: Landmarks
    geodesic: Geodesic | None = None
    method: str | None = None
    vault: Vault | None = None
    _crania: dict[tuple[str, ...], Cranium] = field(default_factory=dict, init=False)  # by base plane

    def measure(self, definitions: Mapping[str, Definition]) -> Measurements:
        """Take every measurement that the points allow."""
        terms: dict[str, _Term] = {}
        taken = Measurements()
        for name, definition in definitions.items():
            term = self._term(definition, terms)
            if term and np.isfinite(term.value) and np.isfinite(term.changes).all():
                terms[name] = term
                sigma = float(np.linalg.norm(term.changes))
                taken[name] = Measurement(term.value, sigma, definition.unit, term.unseen)
            else:
                taken.withheld[name] = self._failure(definition) if term else self._lack(definition, taken)
        return taken

    @cached_property
    def _missing(self) -> set[str]:
        """The points that a person marked as missing. The first of one name counts."""
        marks = self.landmarks
        unset = np.flatnonzero(marks.corrected & ~marks.visible)
        return {marks.names[row] for row in unset if marks.names.index(marks.names[row]) == row}

    @cached_property
    def _unshown(self) -> set[str]:
        """The points of the ears and crown that were only inferred, and the pupil of an eye that was."""
        seen = dict(zip(self.landmarks.names[::-1], self.landmarks.visible[::-1], strict=True))
        seen |= {
            f"pupil_{side}": True
            for side in "rl"
            if seen.get(f"exocanthion_{side}") or seen.get(f"pupil_{side}")
        }
        return {name for name in _ONLY_IF_SEEN if not seen.get(name, True)}

    def _failure(self, definition: Definition) -> str:
        """Say why a measurement that had all of its points has no value."""
        if self.vault and definition.kind in VAULT_KINDS:
            return _HAIRY_VAULT if self.vault.covered and np.isnan(self.vault.radii).all() else _NO_VAULT
        return "it is undefined on this face"

    def _lack(self, definition: Definition, taken: Measurements) -> str:
        """Say why a measurement cannot be taken."""
        if definition.kind == "ratio":
            return next(taken.withheld[part] for part in definition.of if part not in taken)
        if unset := [name for name in definition.landmarks if name in self._missing]:
            return f"marked as missing: {', '.join(unset)}"
        if unshown := [name for name in definition.landmarks if name in self._unshown]:
            return f"the scan does not show {', '.join(dict.fromkeys(map(_point_or_curve, unshown)))}"
        if set(definition.landmarks) & set(NECK_POINTS):
            return "the scan does not show the throat" if self.geodesic else NO_SURFACE
        absent = [name for name in definition.landmarks if name not in self.landmarks.names]
        if definition.kind in VAULT_KINDS or _BEYOND_FACE.intersection(absent):
            return NO_HEAD
        absent = [name for name in absent if name in INDEX]
        whose = f"the method {self.method}" if self.method else "the file"
        return f"{whose} lacks its points: {', '.join(absent)}" if absent else NO_SURFACE

    def _term(self, definition: Definition, earlier: Mapping[str, _Term]) -> _Term | None:
        with np.errstate(divide="ignore", invalid="ignore"):
            if definition.kind == "ratio":
                parts = [earlier[name] for name in definition.of if name in earlier]
                return _ratio(*parts) if len(parts) == 2 else None
            names = definition.landmarks
            if not set(names) <= set(self.landmarks.names) - self._missing - self._unshown:
                return None
            if definition.kind in VAULT_KINDS:
                return self._of_vault(definition, self.vault) if self.vault else None
            return self._between(definition, names) if self.geodesic or definition.kind != "surface" else None

    def _no_changes(self) -> np.ndarray:
        return np.zeros((len(self.landmarks) + len(VAULT_KINDS), 3))

    def _of_vault(self, definition: Definition, vault: Vault) -> _Term:
        marks, kind = self.landmarks, VAULT_KINDS[definition.kind]
        if definition.of not in self._crania:
            places = (marks.picked(place).points.mean(axis=0) for place in definition.places())
            base = KINDS[definition.kind].formula(*places)
            base[:3, :2] *= np.sign(base[1, 1])  # Up is up, whichever ear is named first.
            ear_tops = (marks.picked(both_sides("superaurale")).points - base[:3, 3]) @ base[:3, 1]
            self._crania[definition.of] = Cranium((vault.points - base[:3, 3]) @ base[:3, :3], ear_tops.max())
        changes = self._no_changes()
        changes[len(marks) + list(VAULT_KINDS).index(definition.kind), 0] = kind.sigma
        unseen = [name for name in definition.landmarks if not marks.visible[marks.names.index(name)]]
        return _Term(kind.take(self._crania[definition.of]), changes, (*unseen, *["scalp"] * vault.covered))

    def _between(self, definition: Definition, names: list[str]) -> _Term:
        marks, rows = self.landmarks, [self.landmarks.names.index(name) for name in names]
        nudges = np.vstack([np.zeros(3 * len(rows)), _NUDGE_MM * np.eye(3 * len(rows))])
        points = marks.points[rows] + nudges.reshape(-1, len(rows), 3)
        places = [points[:, [names.index(n) for n in place]].mean(axis=1) for place in definition.places()]
        values = KINDS[definition.kind].formula(*places)
        # A point's error lies mostly along the skin, so two axes share its variance.
        sigma = np.nan_to_num(marks.sigma_mm[rows], nan=PLACED_SIGMA_MM) / np.sqrt(2)
        changes = self._no_changes()
        changes[rows] = (values[1:] - values[0]).reshape(-1, 3) / _NUDGE_MM * sigma[:, None]
        unseen = tuple(name for name, row in zip(names, rows, strict=True) if not marks.visible[row])
        if self.geodesic and definition.kind == "surface":
            length, covered = self.geodesic(np.array(places)[:, 0])
            return _Term(length, changes * length / values[0], unseen if covered else (*unseen, "surface"))
        return _Term(values[0], changes, unseen)


def _point_or_curve(name: str) -> str:
    """Return a point's name; for a numbered step of an outline, which users never meet, its curve's."""
    row = TABLE[name]
    return f"{row.curve}_{row.side}" if "outline" in row.group else name


def _ratio(top: _Term, bottom: _Term) -> _Term:
    value = np.divide(top.value, bottom.value)
    changes = (top.changes - value * bottom.changes) / bottom.value
    return _Term(value, changes, tuple(dict.fromkeys(top.unseen + bottom.unseen)))


class Registered(Protocol):
    """What `face3d.register` returns."""

    @property
    def vertices(self) -> np.ndarray: ...  # noqa: D102
    @property
    def triangles(self) -> np.ndarray: ...  # noqa: D102
    @property
    def covered(self) -> np.ndarray: ...  # noqa: D102
    @property
    def landmarks(self) -> Landmarks: ...  # noqa: D102
    @property
    def profile_points(self) -> Landmarks: ...  # noqa: D102
    @property
    def frankfort(self) -> np.ndarray | None: ...  # noqa: D102
    @property
    def face(self) -> Any: ...  # noqa: D102


def measure(
    result: Result,
    added: Definitions = (),
    scheme_points: Landmarks | None = None,
    registration: Registered | None = None,
    axes: str = "face",
) -> Measurements:
    """Measure a result. A scheme's point stands in for any of the same name."""
    size = result.unit.mm_per_unit
    to_head = scan_to_upright(
        result, axes, registration.frankfort if registration else frankfort(result.landmarks)
    )
    sets, geodesic = [result.landmarks], None
    if registration is not None:
        from face3d.measure.geodesic import Skin

        if not np.array_equal(registration.face.points, result.shown.points):
            raise InputError(
                "Expected this face's registration, received another's. Pass face3d.register(face)."
            )
        sets.append(with_sigma_times(registration.landmarks, size / registration.face.mm_per_unit))
        sets.append(registration.profile_points)
        skin = Skin(apply(to_head, registration.vertices), registration.triangles, registration.covered)
        geodesic = skin.geodesic
    if scheme_points:
        sets = [scheme_points, replace(scheme_points, names=tuple(map(plain, scheme_points.names))), *sets]
    marks = sets[0].joined(*sets[1:])
    table = definitions_for(added, marks.names)
    marks = replace(marks, points=apply(to_head, marks.points))
    vault = result.vault and replace(result.vault, pose=to_head @ result.vault.pose)
    taken = Calipers(marks, geodesic, result.method, vault).measure(table)
    state = state_of(result.landmarks, result.pose, result.smiling)
    for name, value in taken.items():
        value.changed_by = state.changing(_points_of(table[name], table))
    if result.unit.basis == "estimated":
        return taken.without_lengths("the scale was only estimated; state the unit")
    return taken


def _points_of(definition: Definition, table: Mapping[str, Definition]) -> list[str]:
    if definition.kind == "ratio":
        return [name for part in definition.of for name in _points_of(table[part], table)]
    return definition.landmarks

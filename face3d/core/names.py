"""The landmark table, landmarks.csv: all that is known about each point. `_r` and `_l` are the subject's."""

import csv
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np


class Landmark(NamedTuple):
    """A row of the landmark table.

    Attributes
    ----------
    name, abbreviation : str
    side : {"r", "l", ""}
    group : str
        "anatomical", or "outline" for the points that schemes need and anatomy does not name. "head" and
        "head_outline" are the same two kinds for the points that only the scheme "head" places.
    region, curve : str
        The part of the head, and the outline that the point lies on, if any.
    pose_weight : float
        How much it counts in a pose. Points that expressions move count little or nothing.
    training_weight : float
        How much it counts in a network's loss.
    definition : str
    """

    name: str
    abbreviation: str
    side: str
    group: str
    region: str
    curve: str
    pose_weight: float
    training_weight: float
    definition: str


def _read_table() -> dict[str, Landmark]:
    rows = csv.DictReader(Path(__file__).with_name("landmarks.csv").read_text("utf-8").splitlines())
    return {
        row["name"]: Landmark._make(
            float(row[c]) if c.endswith("weight") else row[c] for c in Landmark._fields
        )
        for row in rows
    }


TABLE = _read_table()


class Names(tuple[str, ...]):
    """The points of one model or file, in the order of its arrays."""

    @cached_property
    def row(self) -> dict[str, int]:
        """Each name's position."""
        return {name: row for row, name in enumerate(self)}

    @cached_property
    def mirror_order(self) -> list[int]:
        """The position of each point's opposite."""
        return [self.row[opposite(name)] for name in self]

    @cached_property
    def pose_weights(self) -> np.ndarray:
        """The (K,) weights of the points in a pose; 0 for one that the table lacks."""
        return np.array([TABLE[name].pose_weight if name in TABLE else 0.0 for name in self])

    def rows(self, *prefixes: str) -> list[int]:
        """Return the positions of the names that start with any of the prefixes."""
        if prefixes not in self._found:
            self._found[prefixes] = [row for row, name in enumerate(self) if name.startswith(prefixes)]
        return self._found[prefixes].copy()

    @cached_property
    def _found(self) -> dict[tuple[str, ...], list[int]]:
        return {}

    def rows_of(self, names: Iterable[str]) -> list[int]:
        """Return the positions of these names."""
        return [self.row[name] for name in names]


def in_groups(*groups: str) -> Names:
    """Return the points of some of the table's groups, group by group."""
    return Names(name for group in groups for name, row in TABLE.items() if row.group == group)


def both_sides(*stems: str) -> tuple[str, ...]:
    """Return each stem's right name, then its left."""
    return tuple(f"{stem}_{side}" for stem in stems for side in "rl")


def across(*stems: str, middle: str | None = None) -> tuple[str, ...]:
    """Return points in order from the subject's right, over the midline, to the left."""
    return (*(f"{s}_r" for s in stems), *([middle] if middle else []), *(f"{s}_l" for s in reversed(stems)))


def opposite(name: str) -> str:
    """Return the name of the same point on the other side."""
    return name[:-1] + {"r": "l", "l": "r"}[name[-1]] if name.endswith(("_r", "_l")) else name


ANATOMICAL = in_groups("anatomical")
#: The points that the simulator labels and new face models learn. A saved model or result names its own.
MODEL_POINTS = in_groups("anatomical", "outline")
#: The points that the scheme "head" shows, and those that its stage adds to a result.
HEAD, HEAD_POINTS = in_groups("anatomical", "head"), in_groups("head", "head_outline")
INDEX, MIRROR_ORDER, indices = MODEL_POINTS.row, MODEL_POINTS.mirror_order, MODEL_POINTS.rows
#: The points, in order, of the files from before files named their own. It never changes.
FIRST_POINTS = Names(
    """
    glabella nasion sellion pronasale subnasale labiale_superius stomion labiale_inferius sublabiale
    pogonion gnathion brow_inner_r brow_inner_l brow_outer_r brow_outer_l exocanthion_r exocanthion_l
    endocanthion_r endocanthion_l palpebrale_superius_r palpebrale_superius_l palpebrale_inferius_r
    palpebrale_inferius_l alare_r alare_l alar_curvature_r alar_curvature_l subalare_r subalare_l
    crista_philtri_r crista_philtri_l cheilion_r cheilion_l bridge_upper bridge_lower stomion_superius
    stomion_inferius jaw_0_r jaw_0_l jaw_1_r jaw_1_l jaw_2_r jaw_2_l jaw_3_r jaw_3_l jaw_4_r jaw_4_l
    jaw_5_r jaw_5_l jaw_6_r jaw_6_l jaw_7_r jaw_7_l brow_mid_outer_r brow_mid_outer_l brow_mid_r
    brow_mid_l brow_mid_inner_r brow_mid_inner_l upper_lid_outer_r upper_lid_outer_l upper_lid_inner_r
    upper_lid_inner_l lower_lid_inner_r lower_lid_inner_l lower_lid_outer_r lower_lid_outer_l
    nose_saddle_r nose_saddle_l nostril_outer_r nostril_outer_l nostril_inner_r nostril_inner_l
    upper_lip_r upper_lip_l lower_lip_outer_r lower_lip_outer_l lower_lip_inner_r lower_lip_inner_l
    mouth_corner_r mouth_corner_l mouth_upper_r mouth_upper_l mouth_lower_r mouth_lower_l
    """.split()  # noqa: SIM905
)

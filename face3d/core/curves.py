"""Curves on the skin, as evenly spaced semilandmarks."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from face3d.core.landmarks import Landmarks
from face3d.core.names import across


class Course(NamedTuple):
    """How many semilandmarks a curve has, ends included, and the points that it passes, in order."""

    size: int
    through: tuple[str, ...]


def _paired(name: str, count: int, *stems: str) -> dict[str, Course]:
    return {f"{name}_{side}": Course(count, tuple(f"{stem}_{side}" for stem in stems)) for side in "rl"}


_PROFILE = (
    *("glabella", "sellion", "bridge_upper", "bridge_lower", "pronasale", "columella", "subnasale"),
    *("labiale_superius", "stomion_superius", "stomion_inferius", "labiale_inferius"),
    *("sublabiale", "pogonion", "gnathion"),
)
#: Curves that cross the midline run from the subject's right; the lids and brows run outward.
COURSES = {
    "upper_vermilion": Course(
        20, across("cheilion", "upper_lip", "crista_philtri", middle="labiale_superius")
    ),
    "lower_vermilion": Course(
        20, across("cheilion", "lower_lip_outer", "lower_lip_inner", middle="labiale_inferius")
    ),
    **_paired(
        "upper_lid",
        10,
        "endocanthion",
        "upper_lid_inner",
        "palpebrale_superius",
        "upper_lid_outer",
        "exocanthion",
    ),
    **_paired(
        "lower_lid",
        10,
        "endocanthion",
        "lower_lid_inner",
        "palpebrale_inferius",
        "lower_lid_outer",
        "exocanthion",
    ),
    **_paired("brow", 10, "brow_inner", "brow_mid_inner", "brow_mid", "brow_mid_outer", "brow_outer"),
    **_paired("alar_crease", 10, *(f"alar_crease_{k}" for k in range(3)), "alar_curvature", "subalare"),
    "profile": Course(60, _PROFILE),
    "jaw_line": Course(30, across("gonion", *(f"jaw_line_{k}" for k in range(1, 6)), middle="gnathion")),
    **_paired("helix", 20, *(f"helix_{k}" for k in range(12))),
}


class Lines(NamedTuple):
    """Polylines end to end, to be worked on at once: (N, 3) points, and the (L,) number in each line."""

    points: np.ndarray
    counts: np.ndarray

    @property
    def ends(self) -> np.ndarray:
        """The (2, L) rows of each line's first point, and of its last."""
        last = np.cumsum(self.counts) - 1
        return np.array([last - self.counts + 1, last])

    def along(self) -> np.ndarray:
        """Return each point's share of the way along its line, plus twice the line's number."""
        steps = self.points[1:] - self.points[:-1]
        lengths = np.concatenate([[0], np.cumsum(np.sqrt(np.vecdot(steps, steps)) + 1e-9)])
        first, last = np.repeat(lengths[self.ends], self.counts, axis=1)
        return (lengths - first) / (last - first) + 2 * np.repeat(np.arange(len(self.counts)), self.counts)

    def evenly_spaced(self, counts: np.ndarray) -> "Lines":
        """Return so many points on each line, with equal chords between them."""
        known, even = self.along(), _even_steps(counts)
        wanted = even
        for _ in range(4):  # Equal steps along the line would give shorter chords round a bend.
            wanted = np.interp(even, Lines(interpolated(wanted, known, self.points), counts).along(), wanted)
        return Lines(interpolated(wanted, known, self.points), counts)

    def splines(self, counts: np.ndarray) -> "Lines":
        """Return so many points of the Catmull-Rom spline through each line's points."""
        known, wanted, (starts, lasts) = self.along(), _even_steps(counts), self.ends
        before, after = np.arange(len(known)) - 1, np.arange(len(known)) + 1
        before[starts], after[lasts] = starts, lasts
        slopes = (self.points[after] - self.points[before]) / (known[after] - known[before])[:, None]
        first = np.minimum(np.searchsorted(known, wanted, "right") - 1, np.repeat(lasts - 1, counts))
        span = np.diff(known)[first, None]
        t, start, end = (wanted - known[first])[:, None] / span, self.points[first], self.points[first + 1]
        bend = (1 - t) * (span * slopes[first] - end + start) - t * (span * slopes[first + 1] - end + start)
        return Lines((1 - t) * start + t * end + t * (1 - t) * bend, counts)


def _even_steps(counts: np.ndarray) -> np.ndarray:
    return Lines(np.arange(counts.sum(), dtype=float)[:, None], counts).along()


def interpolated(wanted: np.ndarray, known: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Interpolate (N, C) values at `known` places linearly to the `wanted` ones."""
    return np.array([np.interp(wanted, known, column) for column in values.T]).T


@dataclass(frozen=True, eq=False)
class Curve:
    """A curve as it was traced on the scan, in the input's coordinates.

    Attributes
    ----------
    points : (N, 3) array
    on_surface : tuple of N bool
    knots : dict of str to (3,) array
        Where the landmarks that it passes were at the time.
    """

    points: np.ndarray
    on_surface: tuple[bool, ...]
    knots: dict[str, np.ndarray]

    def __post_init__(self) -> None:
        if (
            self.points.shape != (len(self.on_surface), 3)
            or min(len(self.points), len(self.knots)) < 2
            or any(knot.shape != (3,) for knot in self.knots.values())
        ):
            raise ValueError("each of its curves must have 3D points, a flag for each, and its landmarks")

    def following(self, landmarks: Landmarks, name: str) -> Landmarks:
        """Return the semilandmarks, bent to pass any landmark that a person has moved since.

        They are named `name`.0 and so on. One is seen if it is on the surface, near a seen landmark.
        """
        now, knots = landmarks.picked(tuple(self.knots)), np.array(list(self.knots.values()))
        places, known = np.linspace(0, 1, len(self.points)), Lines(knots, np.array([len(knots)])).along()
        points, moves = self.points, np.nan_to_num(now.points - knots)
        if moves.any():
            count = np.array([len(points)])
            points = Lines(points + interpolated(places, known, moves), count).evenly_spaced(count).points
        seen = np.array(self.on_surface) & (np.interp(places, known, now.visible) > 0.5)
        return Landmarks.from_points([f"{name}.{k}" for k in range(len(points))], points, seen)

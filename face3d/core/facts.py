"""What can be read from a result: the part of `Face` that needs no file, model or scan."""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np

from face3d.core.head_planes import frankfort
from face3d.core.landmarks import RADIUS95_PER_SIGMA
from face3d.core.names import HEAD_POINTS
from face3d.core.result import Result
from face3d.core.spellings import find, suggestion
from face3d.core.state import State, state_of
from face3d.core.transform import quaternion_of
from face3d.core.units import Unit

#: `Face.quality` counts a point as good when it is this near the truth.
QUALITY_RADIUS_MM = 3.0

# A face that looks straight at a camera has its y and z against the camera's.
_CAMERA_TO_FACING = np.diag([1.0, -1.0, -1.0])
_TO_FACING = {
    "scan": np.eye(3),
    "RAS": np.array([[-1.0, 0, 0], [0, 0, 1], [0, 1, 0]]),
    "LPS": np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]),
}


class Angles(NamedTuple):
    """A head's rotation in degrees: right-handed turns about its y, then its x, then its z.

    Positive yaw turns to the subject's left, pitch looks down, and roll leans to the right shoulder.
    """

    yaw: float
    pitch: float
    roll: float


class Evidence(NamedTuple):
    """The shares, summing to 1, that the surface, the image and a user's 2D detector had in a point."""

    shape: float
    texture: float
    detector: float


@lru_cache(maxsize=16)
def _rows_among(held: tuple[str, ...], names: tuple[str, ...]) -> np.ndarray:
    return np.array([held.index(name) for name in names], int)


class Facts:
    """A face's points by name, and what is known about them.

    Attributes
    ----------
    result : Result
        The plain record behind all of this.
    """

    def __init__(self, result: Result) -> None:
        self.result = result

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            kind = f"that the method {self.method} placed:" if self.method else "such as"
            advice = suggestion(name, self.result.landmarks.names)
            raise KeyError(f"Expected a landmark {kind} {', '.join(self.names)}; received {name!r}.{advice}")
        return self.result.landmarks[name].copy()

    def __contains__(self, name: object) -> bool:
        return find(name, self.result.landmarks.names) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        seen = f"{sum(self.visible.values())} of {len(self.names)} points seen"
        by = f" by {self.method}" if self.method else ""
        return f"<Face in {self.source}{by}: {seen}, unit {self.unit}, quality {self.quality:.2f}>"

    def _by_name(self, values: np.ndarray) -> dict[str, Any]:
        return dict(zip(self.names, values[self._rows].tolist(), strict=True))

    @cached_property
    def _rows(self) -> np.ndarray:
        """Where the points of `names` are among all of the result's."""
        return _rows_among(self.result.landmarks.names, self.names)

    @property
    def names(self) -> tuple[str, ...]:
        """The anatomical points and any that a scheme added, or those that a `method` placed."""
        return self.result.names

    @property
    def points(self) -> np.ndarray:
        """The (K, 3) points of `names`, in the input's own coordinates and unit."""
        return self.result.landmarks.points.take(self._rows, axis=0)

    @cached_property
    def sigma_mm(self) -> dict[str, float]:
        """Each point's expected (root mean square) error. NaN for a point that a person placed."""
        return self._by_name(self.result.landmarks.sigma_mm)

    @cached_property
    def radius95_mm(self) -> dict[str, float]:
        """For each point, the distance within which the true point lies 95 times in 100."""
        return self._by_name(RADIUS95_PER_SIGMA * self.result.landmarks.sigma_mm)

    @cached_property
    def visible(self) -> dict[str, bool]:
        """Whether each point was seen, or else inferred by the model.

        The brow points are never seen without colour, nor is stomion when the mouth is open.
        """
        return self._by_name(self.result.landmarks.visible)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        """What placed each point."""
        texture, detector = self.result.landmarks.texture_share, self.result.landmarks.detector_share
        shares = self._by_name(np.column_stack([1 - texture - detector, texture, detector]))
        return {name: Evidence(*row) for name, row in shares.items()}

    @property
    def pose(self) -> np.ndarray:
        """The rigid (4, 4) transform from the head's frame to the input's coordinates, in the input's unit.

        The head's x points to the subject's left, y up and z out of the face, from near the nose tip.
        """
        return self.result.pose.copy()

    @property
    def frankfort(self) -> np.ndarray | None:
        """Like `pose`, but level with both tragions and orbitale, from midway between the tragions.

        None without the scheme "head", or if neither ear was seen.
        """
        return frankfort(self.result.landmarks)

    @property
    def curves(self) -> dict[str, np.ndarray]:
        """Each curve's (N, 3) evenly spaced points, in the input's coordinates, for the scheme "head"."""
        return {name: marks.points.copy() for name, marks in self.result.semilandmarks.items()}

    @property
    def curves_visible(self) -> dict[str, np.ndarray]:
        """For each curve, the (N,) flags of the points that were seen."""
        return {name: marks.visible.copy() for name, marks in self.result.semilandmarks.items()}

    @property
    def angles_deg(self) -> Angles:
        """Yaw, pitch and roll: 0 when facing a camera, straight in a volume, or on a scan's own axes."""
        rotation = _TO_FACING.get(self.result.coordinates, _CAMERA_TO_FACING) @ self.result.pose[:3, :3]
        (xx, _, xz), (yx, yy, yz), (zx, _, zz) = rotation.tolist()
        level = math.hypot(yx, yy)
        # Straight up or down, as in a z-up scan, yaw and roll share an axis: yaw takes it all.
        yaw, roll = (math.atan2(xz, zz), math.atan2(yx, yy)) if level > 1e-9 else (math.atan2(-zx, xx), 0.0)
        return Angles(math.degrees(yaw), math.degrees(math.atan2(-yz, level)), math.degrees(roll))

    @property
    def quaternion(self) -> np.ndarray:
        """The rotation of `pose` as a unit (4,) array x, y, z, w, whose largest part is positive."""
        return quaternion_of(self.result.pose[:3, :3])

    @property
    def gaze(self) -> np.ndarray | None:
        """The (3,) unit vector along which the eyes look, in the input's axes; None if neither is seen."""
        return None if self.result.eyes is None else self.result.eyes.gaze.copy()

    @property
    def pupils(self) -> np.ndarray | None:
        """The (2, 3) pupils, right then left, NaN for an eye that is shut or hidden; None if both are."""
        return None if self.result.eyes is None else self.result.eyes.pupils.copy()

    @property
    def unit(self) -> Unit:
        """The unit taken for the input, and whether it was given, recognised or only estimated."""
        return self.result.unit

    @property
    def mm_per_unit(self) -> float:
        """Millimetres in one unit of the input's coordinates."""
        return self.result.unit.mm_per_unit

    @property
    def confidence(self) -> float:
        """The probability that this is a face, well aligned."""
        return self.result.confidence

    @property
    def quality(self) -> float:
        """From 0 to 1: `confidence` times the share of the face's points expected within 3 mm of the truth.

        It is halved if there are `problems`.
        """
        sigma_mm = np.maximum(self.result.landmarks.sigma_mm[self._rows], 1e-6)
        # Errors lie along the surface, so their lengths follow Rayleigh's distribution.
        near = 1 - np.exp(-((QUALITY_RADIUS_MM / sigma_mm) ** 2))
        # Of the points without a sigma, only a person's count as good.
        by_person = self.result.landmarks.corrected[self._rows]
        of_face = [name not in HEAD_POINTS for name in self.names]  # many a sound scan lacks the ears
        share = float(np.where(np.isnan(near), by_person, near)[of_face if any(of_face) else ...].mean())
        return self.confidence * share * (0.5 if self.problems else 1)

    @property
    def problems(self) -> tuple[str, ...]:
        """What spoils the scan, such as a cover or two unmerged captures; each is a sentence."""
        return self.result.problems

    @cached_property
    def state(self) -> State:
        """Whether the eyes are closed, the mouth open, or the face smiling."""
        return state_of(self.result.landmarks, self.result.pose, self.result.smiling)

    @property
    def rejected(self) -> bool:
        """Whether a person judged the scan unfit for use, in the viewer."""
        return self.result.rejected

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know, such as a missing texture file."""
        return self.result.notes

    @property
    def source(self) -> str:
        """The scan's path or name."""
        return self.result.source

    @property
    def coordinates(self) -> str:
        """Whose coordinates the points are in: "scan", a volume's "RAS" or "LPS", or a camera's name.

        A camera's x points right, its y down and its z forward.
        """
        return self.result.coordinates

    @property
    def time_s(self) -> float | None:
        """The frame's capture time."""
        return self.result.time_s

    @property
    def id(self) -> int | None:
        """The tracker's number for this person."""
        return self.result.id

    @property
    def method(self) -> str | None:
        """The published method that placed the points; None for face3d's own."""
        return self.result.method

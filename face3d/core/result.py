"""Everything that is known about one face, as a plain record."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import numpy as np

from face3d.core.adapted import OwnPoints
from face3d.core.curves import Curve
from face3d.core.eyes import Eyes
from face3d.core.landmarks import Landmarks
from face3d.core.names import ANATOMICAL, TABLE
from face3d.core.units import Unit
from face3d.core.vault import Vault


@dataclass(frozen=True, eq=False)
class NeutralFace:
    """A tracked person's named (K, 3) points at rest, in the head's frame at about the average size."""

    names: tuple[str, ...]
    points: np.ndarray

    def __post_init__(self) -> None:
        if self.points.shape != (len(self.names), 3):
            raise ValueError("its neutral face must have one point for each name")


@dataclass(frozen=True, eq=False)
class Result:
    """What `Face` wraps and the JSON file stores.

    Attributes
    ----------
    landmarks : Landmarks
        All the points that were placed, in any order. Every scheme is made from them.
    pose : (4, 4) array
        Rigid, from the head's frame to the input's coordinates, both in the input's unit.
    unit : Unit
    confidence : float
        The accept-or-refuse step's probability that this is a well-aligned face.
    source : str
        The scan's path or name.
    coordinates : str
        "scan", a volume's "RAS" or "LPS", or the name of the camera whose coordinates the points are in.
    notes : tuple of str
        What the user should know, such as a missing texture file.
    time_s : float, optional
        The frame's capture time.
    id : int, optional
        The tracker's number for this person.
    own : OwnPoints, optional
        The points of an adapted scheme.
    rejected : bool
        Whether a person judged the scan unfit for use.
    method : str, optional
        The published method that placed the points; None for face3d's own. It is only a label.
    listed : tuple of str
        The points to show and to list in files, with any that were looked for in vain. By default, all but
        the outlines, the anatomical ones first.
    curves : dict of str to Curve
    vault : Vault, optional
        Both come with the scheme "head".
    eyes : Eyes, optional
        The pupils and the gaze, if an image shows them.
    neutral : NeutralFace, optional
        What a tracker has learnt so far, against which the expression is measured.
    problems : tuple of str
        What spoils the scan, such as a cover or a second surface.
    smiling : bool, optional
    """

    landmarks: Landmarks
    pose: np.ndarray
    unit: Unit
    confidence: float
    source: str = "scan"
    coordinates: str = "scan"
    notes: tuple[str, ...] = ()
    time_s: float | None = None
    id: int | None = None
    own: OwnPoints | None = None
    rejected: bool = False
    method: str | None = None
    listed: tuple[str, ...] = ()
    curves: dict[str, Curve] = field(default_factory=dict)
    vault: Vault | None = None
    eyes: Eyes | None = None
    neutral: NeutralFace | None = None
    problems: tuple[str, ...] = ()
    smiling: bool | None = None

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The points to show: those of `listed` that were found."""
        return _shown(self.landmarks.names, self.listed)

    @cached_property
    def semilandmarks(self) -> dict[str, Landmarks]:
        """The points of each curve, which follow any corrections of the landmarks that it passes."""
        return {name: curve.following(self.landmarks, name) for name, curve in self.curves.items()}

    @property
    def from_camera(self) -> bool:
        """Whether the points are in a camera's coordinates, and not in a scan's or volume's."""
        return self.coordinates not in ("scan", "RAS", "LPS")

    @property
    def defined(self) -> tuple[str, ...]:
        """All the points that were looked for, found or not."""
        return tuple(dict.fromkeys((*self.listed, *self.landmarks.names)))

    @property
    def shown(self) -> Landmarks:
        """The record of the points in `names`."""
        return self.landmarks.picked(self.names)


@lru_cache(maxsize=16)  # every frame of a stream asks
def _shown(held: tuple[str, ...], listed: tuple[str, ...]) -> tuple[str, ...]:
    usual = (*ANATOMICAL, *(name for name in held if name not in TABLE or "outline" not in TABLE[name].group))
    return tuple(name for name in dict.fromkeys(listed or usual) if name in held)

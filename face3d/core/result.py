"""Everything that is known about one face, as a plain record."""

from dataclasses import dataclass

import numpy as np

from face3d.core.adapted import OwnPoints
from face3d.core.landmarks import Landmarks
from face3d.core.names import ANATOMICAL
from face3d.core.units import Unit


@dataclass(frozen=True, eq=False)
class Result:
    """What `Face` wraps and the JSON file stores.

    Attributes
    ----------
    landmarks : Landmarks
        The points from which every scheme is made: all of `names.MODEL_POINTS`, in that order, or those of
        them that a published method defines and found, in any order.
    pose : (4, 4) array
        Rigid, from the head's frame to the input's coordinates, both in the input's unit.
    unit : Unit
    confidence : float
        The accept-or-refuse step's probability that this is a well-aligned face.
    source : str
        The scan's path or name.
    coordinates : str
        "scan", or the name of the camera whose coordinates the points are in.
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
        The published method that placed the points; None for face3d's own.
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

    @property
    def names(self) -> tuple[str, ...]:
        """The points to show: the anatomical ones, or if a method left any of those out, all of its own."""
        held = self.landmarks.names
        return ANATOMICAL if self.method is None or set(ANATOMICAL) <= set(held) else held

    @property
    def shown(self) -> Landmarks:
        """The record of the points in `names`."""
        return self.landmarks.picked(self.names)

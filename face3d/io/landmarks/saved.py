"""A result as its file holds it: with where it came from, and what a person has done to it."""

from dataclasses import dataclass, field
from typing import Any

from face3d.core.landmarks import Landmarks
from face3d.core.result import Result
from face3d.io.landmarks.slicer_space import SlicerSpace


@dataclass(frozen=True)
class Origin:
    """What a result was made from, by which a batch knows whether to make it again.

    Attributes
    ----------
    scan_path : str
        From the folder of the JSON file, so that the two can move together.
    scan_checksum : str
        Of the scan's file.
    inputs_checksum : str
        Of the scan, its textures, the options, the model and face3d's version.
    options : dict
        The run's, so that a correction can be exported as the result was.
    clicks : list of [x, y, z]
        The three places from which a person started the fit, if they did.
    """

    scan_path: str
    scan_checksum: str
    inputs_checksum: str
    options: dict[str, Any] = field(default_factory=dict)
    clicks: list[list[float]] = field(default_factory=list)


@dataclass(frozen=True)
class Imported:
    """A file of corrections as it was when last read.

    Attributes
    ----------
    checksum : str
    points : dict of str to [x, y, z] or None
        Those that a person has edited in it, by its own names. None for one that is unset.
    """

    checksum: str
    points: dict[str, list[float] | None]


@dataclass(frozen=True, eq=False)
class Saved:
    """A result with what its file says besides.

    Attributes
    ----------
    result : Result
    space : SlicerSpace
        The scan's, so that Slicer files can be made when the scan is out of reach.
    origin : Origin, optional
    earlier : tuple of Landmarks
        Where the points were before each new run or correction. They tell, in a file exported at that time
        and edited later, which points a person moved.
    imported : dict of str to Imported
        By each file's path. They tell a point that was moved back from one that was never moved.
    """

    result: Result
    space: SlicerSpace
    origin: Origin | None = None
    earlier: tuple[Landmarks, ...] = ()
    imported: dict[str, Imported] = field(default_factory=dict)

    @property
    def is_corrected(self) -> bool:
        """Whether a person has moved or withdrawn a point, or started the fit."""
        result = self.result
        sets = [result.landmarks, *([result.own.landmarks] if result.own else [])]
        return bool(self.origin and self.origin.clicks) or any(marks.corrected.any() for marks in sets)

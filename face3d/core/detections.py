"""Points that another detector found in an image."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from face3d.core.camera import Camera, checked_pose
from face3d.core.errors import InputError, checked_type
from face3d.core.names import INDEX
from face3d.core.schemes import IBUG68

_INDEX = INDEX | {key: INDEX[name] for number, name in enumerate(IBUG68) for key in (number, str(number))}


@dataclass(frozen=True, eq=False)
class Detections:
    """Named 2D points of one face, with the camera that saw them.

    Attributes
    ----------
    points : mapping
        From a landmark's name, or its number from 0 in the 68-point scheme, to its column and row in pixels.
        A (68, 2) array serves too.
    camera : Camera
    scan_to_camera : (4, 4) array
        From the scan's coordinates, or the depth camera's, to this camera's.
    error_px : float
        The detector's usual error along each axis.
    """

    points: Mapping[str, ArrayLike] | Mapping[int, ArrayLike]
    camera: Camera
    scan_to_camera: np.ndarray = field(default_factory=lambda: np.eye(4))
    error_px: float = 1.5

    def __post_init__(self) -> None:
        if not isinstance(self.points, Mapping) and np.shape(self.points) == (len(IBUG68), 2):
            object.__setattr__(self, "points", dict(enumerate(self.points)))
        checked_type(self.points, Mapping, "points", "a mapping from names to pixels, or a (68, 2) array")
        if not self.points:
            raise InputError("Expected at least one 2D point, received none. Leave detections out.")
        checked_type(self.camera, Camera, "camera", "a face3d.Camera")
        object.__setattr__(self, "scan_to_camera", checked_pose(self.scan_to_camera, "scan_to_camera"))
        if unknown := [name for name in self.points if name not in _INDEX]:
            raise InputError(
                f"Expected names such as 'exocanthion_r', or numbers from 0 to 67; received {unknown}. "
                "Rename those points or leave them out."
            )
        for name, pixel in self.points.items():
            if np.shape(pixel) != (2,) or not np.isfinite(pixel).all():
                raise InputError(f"Expected a finite column and row for {name!r}, received {pixel}.")
        if not 0 < self.error_px < np.inf:
            raise InputError(f"Expected error_px as a positive number of pixels, received {self.error_px}.")

    @property
    def indices(self) -> list[int]:
        """Each point's place among the model's points."""
        return [_INDEX[name] for name in self.points]

    @property
    def pixels(self) -> np.ndarray:
        """The (D, 2) columns and rows."""
        return np.array(list(self.points.values()), float).reshape(-1, 2)

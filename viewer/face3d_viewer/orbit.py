"""The viewer's camera. It is orthographic, so that lengths on the screen can be compared."""

from dataclasses import dataclass, field

import cv2
import numpy as np
from numpy.typing import ArrayLike

_RADIANS_PER_STEP = 0.008
_MM_PER_STEP = (0.02, 20.0)


def _turn(axis_times_angle: ArrayLike) -> np.ndarray:
    return cv2.Rodrigues(np.array(axis_times_angle, float))[0]


@dataclass
class Orbit:
    """A view of the scene. The screen's x runs right and its y down, in steps of the window's layout.

    Attributes
    ----------
    axes : (3, 3) array
        Its rows point right, up and at the viewer.
    pivot : (3,) array
        The place in the scene that the view turns about, in millimetres.
    middle : (2,) array
        Where on the screen the pivot is drawn.
    mm_per_step : float
    """

    axes: np.ndarray = field(default_factory=lambda: np.eye(3))
    pivot: np.ndarray = field(default_factory=lambda: np.zeros(3))
    middle: np.ndarray = field(default_factory=lambda: np.zeros(2))
    mm_per_step: float = 1.0

    def to_screen(self, points: np.ndarray) -> np.ndarray:
        """Return the (..., 2) places on the screen of (..., 3) points."""
        return self.middle + (points - self.pivot) @ self.axes[:2].T * (1, -1) / self.mm_per_step

    def to_scene(self, places: ArrayLike, nearness_mm: ArrayLike = 0.0) -> np.ndarray:
        """Return the (..., 3) points under (..., 2) places on the screen, so much nearer than the pivot."""
        across = (np.asarray(places) - self.middle) * (1, -1) * self.mm_per_step
        return self.pivot + across @ self.axes[:2] + np.multiply.outer(nearness_mm, self.axes[2])

    def look(
        self, pivot: ArrayLike, mm_per_step: float, yaw_deg: float = 0.0, pitch_deg: float = 0.0
    ) -> None:
        """Look at a place from the scene's z, or from so far towards its x and its y."""
        self.axes = _turn([np.radians(pitch_deg), 0, 0]) @ _turn([0, -np.radians(yaw_deg), 0])
        self.pivot, self.mm_per_step = np.array(pivot, float), mm_per_step

    def turn(self, drag: np.ndarray) -> None:
        """Roll the scene under the pointer, as a ball."""
        self.axes = _turn([drag[1] * _RADIANS_PER_STEP, drag[0] * _RADIANS_PER_STEP, 0]) @ self.axes

    def pan(self, drag: np.ndarray) -> None:
        """Move the scene with the pointer."""
        self.pivot = self.to_scene(self.middle - drag)

    def zoom(self, notches: float, at: np.ndarray) -> None:
        """Magnify, keeping what is at a place on the screen where it is."""
        before = self.to_scene(at)
        self.mm_per_step = float(np.clip(self.mm_per_step * 0.87**notches, *_MM_PER_STEP))
        self.pivot = self.pivot + before - self.to_scene(at)

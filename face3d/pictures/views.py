"""Where a picture looks from, and how much it takes in."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from face3d.core.names import ANATOMICAL
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose
from face3d.methods.gaps import whole_face
from face3d.render.window import Window

Side = Literal["front", "right", "left"]

#: A picture's width over its height.
ASPECT = 0.8

# How far the head turns, in degrees, to show each of its sides.
_TURNS = {"front": 0.0, "right": 90.0, "left": -90.0}
# Every face is drawn as if its model points had this root mean square radius, an adult's.
_RADIUS_MM = 50.0
_HEIGHT_MM = 230.0
# Deep enough for a head, but not for the wall behind it or the person beside it.
_CLIP_MM = (-170.0, 130.0)


@dataclass(frozen=True, eq=False)
class View:
    """A parallel projection.

    Attributes
    ----------
    scan_to_view : (4, 4) array
        A similarity to x right, y up and z towards the viewer, from the picture's centre. It scales the
        subject to an adult's head in millimetres.
    side : {"front", "right", "left"}
        The subject's side that faces the viewer.
    clip : (float, float)
        The range of z that is drawn.
    """

    scan_to_view: np.ndarray
    side: Side = "front"
    clip: tuple[float, float] = _CLIP_MM


def window_of(rows: float) -> Window:
    """Return the pixels of a view that is `rows` high."""
    return Window(round(rows), round(ASPECT * rows), _HEIGHT_MM / round(rows), _HEIGHT_MM / 2)


def face_view(result: Result, side: Side = "front", turn_deg: float | None = None) -> View:
    """Frame a face upright, however its scan lies. `turn_deg` looks from between the front and the side."""
    scan_to_head = np.linalg.inv(result.pose)
    points = apply(scan_to_head, whole_face(result).points)
    scale = _RADIUS_MM / np.sqrt(points.var(axis=0).sum())
    # Above the points there is a forehead to show, and below them only the neck.
    centre = (points.min(axis=0) + points.max(axis=0)) / 2 * scale + (0.0, 12.0, -12.0)
    turn = _turned(_TURNS[side] if turn_deg is None else turn_deg)
    return View(turn @ compose(np.eye(3), -centre, scale) @ scan_to_head, side)


def framed_points(result: Result) -> np.ndarray:
    """Return (K, 3) points that span a face from brows to chin, however few of them a method placed."""
    return whole_face(result).picked(ANATOMICAL).points


def whole_view(scan: Scan, side: Side = "front", from_camera: bool = False) -> View:
    """Frame all of a scan along its own axes, for want of a face to go by."""
    points = scan.vertices[:: max(1, len(scan.vertices) // 5000)]
    points = points[np.isfinite(points).all(axis=1)]
    low, high = np.quantile(points, [0.005, 0.995], axis=0) if len(points) else np.zeros((2, 3))
    scale = 0.9 * _HEIGHT_MM / (((high - low) / (ASPECT, 1, ASPECT)).max() or 1.0)
    upright = compose(np.diag([1, -1, -1]) if from_camera else np.eye(3))
    centred = compose(np.eye(3), -scale * (low + high) / 2, scale)
    return View(_turned(_TURNS[side]) @ upright @ centred, side, (-np.inf, np.inf))


def better_side(result: Result) -> Side:
    """Return the side on which more points were seen."""
    marks = result.landmarks
    seen = [name[-2:] for name, visible in zip(marks.names, marks.visible, strict=True) if visible]
    # A point or two must not turn some of a study's profiles the other way.
    return "left" if seen.count("_l") > seen.count("_r") + 5 else "right"


def _turned(degrees: float) -> np.ndarray:
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return compose([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])

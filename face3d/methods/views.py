"""What a published method is given: one face as a range image, with its colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from face3d.align.icp import icp
from face3d.core.camera import Photo
from face3d.core.names import INDEX
from face3d.core.transform import apply, compose, scale_of
from face3d.preprocess.subjects import FACE_CENTRE
from face3d.render.color_map import color_map
from face3d.render.height_map import Surface, sample
from face3d.render.projection import project_photo
from face3d.render.window import COARSE, Window
from face3d.shape.face_map import FaceMap, face_map, rough_map

#: The face as the scanner saw it, turned as it was.
AS_SEEN = Window(144, 128, 1.5, 108.0)
#: The face from the front, once ICP has laid it on the average face.
ALIGNED = Window(144, 128, 1.25, 72.0)

#: Where the as-seen view has the middle of the face: the middle of the face box.
BOX_CENTRE = np.array([0.0, 0.0, -60.0])

_BRIGHT = 220.0


@dataclass(frozen=True, eq=False)
class View:
    """A face at the average face's size, in millimetres: x right, y up, z towards the viewer.

    Attributes
    ----------
    relief : FaceMap
        The cleaned range image and its window.
    color : (rows, columns, 3) float32 array or None
        RGB from 0 to 255 on the same pixels; NaN off the surface.
    """

    relief: FaceMap
    color: np.ndarray | None

    def lifted(self, xy: np.ndarray) -> np.ndarray:
        """Return the (K, 3) points of the range image at (K, 2) places; z is NaN where it has none."""
        return np.c_[xy, sample(self.relief.height, self.relief.window.pixels(xy))]


class Sample(NamedTuple):
    """A view to learn from, with its (85, 3) model points in the view's frame; NaN where not labelled."""

    view: View
    points: np.ndarray

    def named(self, names: Sequence[str]) -> np.ndarray:
        """Return the (K, 3) points with these names."""
        return self.points[columns(names)]


def columns(names: Sequence[str]) -> list[int]:
    """Return where the named landmarks are among the model points."""
    return [INDEX[name] for name in names]


def aligned_by_icp(surface: Surface, scan_to_head: np.ndarray) -> np.ndarray:
    """Refine a rough (4, 4) pose on the part of the face that shows from the front."""
    on_face = np.hypot(COARSE.xy[..., 0], COARSE.xy[..., 1] - 10) < 70
    for _ in range(2):
        points = rough_map(surface, scan_to_head, COARSE).points[on_face]
        scan_to_head = icp(points[np.isfinite(points[:, 2])], np.eye(4)[None], 15)[0][0] @ scan_to_head
    return scan_to_head


def as_seen(scan_to_head: np.ndarray, scan_to_viewer: np.ndarray) -> np.ndarray:
    """Return the (4, 4) similarity that centres a detected face for a viewer with this (3, 3) rotation."""
    centre, scale = apply(np.linalg.inv(scan_to_head), FACE_CENTRE), scale_of(scan_to_head)
    return compose(scan_to_viewer, BOX_CENTRE - scale * scan_to_viewer @ centre, scale)


def view_poses(scan_to_head: np.ndarray, scan_to_viewer: np.ndarray) -> dict[str, np.ndarray]:
    """Return the (4, 4) similarity from the scan to each kind of view."""
    return {"as_seen": as_seen(scan_to_head, scan_to_viewer), "aligned": scan_to_head}


def window_of(kind: str) -> Window:
    """Return the window of a kind of view."""
    return {"as_seen": AS_SEEN, "aligned": ALIGNED}[kind]


def view_of(
    surface: Surface, scan_to_view: np.ndarray, window: Window, texture: bool, photo: Photo | None = None
) -> View:
    """Render a view at a (4, 4) similarity; with `texture`, from the photograph or the scan's colour."""
    relief = face_map(surface, scan_to_view, window)
    if not texture:
        return View(relief, None)
    if photo is None:
        color = color_map(surface, scan_to_view, window)
    else:
        color = project_photo(photo, surface, scan_to_view, relief.height_on(window), window)
    if color is None or not _shows_something(color):
        return View(relief, None)
    if photo is not None and photo.image.dtype != np.uint8:  # Infrared and float images have any range.
        color = np.clip(color * np.float32(_BRIGHT / np.nanquantile(color, 0.98)), 0, 255)
    return View(relief, color)


def _shows_something(color: np.ndarray) -> bool:
    """Tell an image from the one colour that exporters give to a scan without any."""
    seen = color[np.isfinite(color).all(axis=2)]
    return len(seen) > 0 and bool((seen.std(axis=0, dtype=float) > 0.01 * seen.mean()).any())

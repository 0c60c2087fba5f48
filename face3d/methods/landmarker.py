"""A published method as a landmarker: the detector that all of them share, then its own `locate`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from os import PathLike

import numpy as np

from face3d.core.closest import closest_points
from face3d.core.errors import InputError, NoColorError
from face3d.core.grid import mesh_of_grid
from face3d.core.landmarks import Landmarks
from face3d.core.scan import Scan
from face3d.methods.detector import Detection, detect
from face3d.methods.gaps import listed_by
from face3d.methods.store import ERRORS, OFFSETS, code_of, read_model
from face3d.methods.views import View, as_seen, view_of, viewer_of, window_of
from face3d.models import DETECTOR, method_file
from face3d.preprocess.subjects import FrameSubject, Subject
from face3d.render.height_map import sample
from face3d.render.raster import to_screen
from face3d.shape.landmarker import Images, Placement, colors_or_note

_FARTHEST_SURFACE_MM = 8.0
# Enough pixels to outvote the inside of a head, which shows through a hole.
_NEIGHBOURS = 120


class MethodLandmarker:
    """One of `face3d.METHODS`, with its shipped model or the one in a folder.

    Methods with the same folder detect the same faces, so one `detect` serves them all.
    """

    def __init__(self, method: str, model: str | PathLike[str] | None = None) -> None:
        self.method, self._code = method, code_of(method)
        own, shared = method_file(method, model), method_file(DETECTOR, model)
        self.needs_color = self._code.NEEDS_COLOR
        self._detector, self._model = read_model(shared), read_model(own)

    def detect(self, subject: Subject, scales: Sequence[float]) -> list[Detection]:
        """Find faces by their noses and ICP, with no neural network."""
        return detect(subject, scales, self._detector)

    def locate(self, face: Detection, subject: Subject, images: Images) -> Placement | None:
        """Render the method's view, let it place its points, and put them on the surface."""
        code, model = self._code, self._model
        if images.detections is not None:
            raise InputError(
                f"Received detections for {self.method}, but only the default takes them. Leave one out."
            )
        view, scan_to_view, notes = rendered(face, subject, code.VIEW, images)
        if code.NEEDS_COLOR and view.color is None:
            raise NoColorError(
                f"{face.surface.scan.name}: expected colour for the method {self.method}, but there is none "
                "or it is switched off. Choose a method that reads shape, or pass a photograph."
            )
        points = code.locate(view, model)
        if points is None or not np.isfinite(points[:, :2]).all(axis=1).any():
            return None
        if OFFSETS in model:
            points = points + model[OFFSETS] @ (scan_to_view @ np.linalg.inv(face.scan_to_head))[:3, :3].T
        errors = model.get(ERRORS, np.full(len(points), np.nan))
        landmarks = _landmarks_of(code.NAMES, points, errors, view, face.surface.scan, scan_to_view)
        return Placement(landmarks, scan_to_view, face.scan_to_head, notes, listed_by(self.method))


def rendered(
    face: Detection, subject: Subject, kind: str, images: Images
) -> tuple[View, np.ndarray, tuple[str, ...]]:
    """Return the "aligned" or "as_seen" view, the (4, 4) similarity from the scan to it, and notes."""
    pose, window = face.scan_to_head, window_of(kind)
    about_viewer: tuple[str, ...] = ()
    if kind == "as_seen":
        scan_to_viewer, about_viewer = viewer_of(pose, camera=isinstance(subject, FrameSubject))
        pose = as_seen(pose, scan_to_viewer)
    view, notes = colors_or_note(lambda: view_of(face.surface, pose, window, images.texture, images.photo))
    return view or view_of(face.surface, pose, window, texture=False), pose, notes + about_viewer


def _landmarks_of(
    names: Sequence[str],
    points: np.ndarray,
    errors: np.ndarray,
    view: View,
    scan: Scan,
    scan_to_view: np.ndarray,
) -> Landmarks:
    """Return those of a method's (K, 3) points that it found, with their (K,) errors, in the view's frame."""
    mesh = None if scan.is_cloud else (to_screen(scan.vertices, scan_to_view), scan.triangles)
    points, visible = snapped(points, view, mesh)
    if view.color is None:  # Brows are hair, which only an image shows.
        visible &= [not name.startswith("brow_") for name in names]
    found = np.isfinite(points[:, 0])
    landmarks = Landmarks.from_points(list(compress(names, found)), points[found], visible[found])
    return replace(landmarks, sigma_mm=errors[found].astype(float))


def snapped(
    points: np.ndarray, view: View, mesh: tuple[np.ndarray, np.ndarray] | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Move (K, 3) points onto a mesh in the view's frame, by default the range image's own.

    Returns the points, NaN where the method found none, and a (K,) mask of those that have surface. The
    others stay where they are, or if they lack a depth, take that of the measured pixels nearby.
    """
    range_image, found = view.range_image, np.isfinite(points[:, :2]).all(axis=1)
    placed, visible = np.full(points.shape, np.nan), np.zeros(len(points), bool)
    if found.any() and range_image.measured.any():
        points = _with_depth(points[found].astype(float), view)
        vertices, triangles = mesh or mesh_of_grid(range_image.points, range_image.window.step_mm)
        nearest = closest_points(vertices, triangles, points, _FARTHEST_SURFACE_MM)
        measured = sample(range_image.measured.astype(np.float32), range_image.window.pixels(points)) > 0.3
        visible[found] = measured & np.isfinite(nearest[:, 0])
        placed[found] = np.where(visible[found, None], nearest, points)
    return placed, visible


def _with_depth(points: np.ndarray, view: View) -> np.ndarray:
    surface = view.range_image.points[view.range_image.measured]
    for row in np.flatnonzero(~np.isfinite(points[:, 2])):
        nearest = np.linalg.norm(surface[:, :2] - points[row, :2], axis=1).argsort()[:_NEIGHBOURS]
        points[row, 2] = np.median(surface[nearest, 2])
    return points

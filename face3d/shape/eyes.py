"""Pupils and gaze, from the eye network's points and the edge of each iris."""

import math
from functools import cache

import cv2
import numpy as np

from face3d.core.camera import Photo
from face3d.core.eyes import Eyes
from face3d.core.jit import loop, subroutine
from face3d.core.least_squares import solve
from face3d.core.names import Names
from face3d.core.transform import inverse_of
from face3d.models import Models
from face3d.render.color_map import color_map
from face3d.render.height_map import Surface
from face3d.render.window import Window
from face3d.shape.expert import Prediction
from face3d.shape.parts import EYE_RADIUS_MM, PATCH_PIXELS, PartPoints, patch_colors, patches_of, read_parts

_AROUND_EYES = Window(42, 96, 1.35, 71.35)
_LEAST_OPENING_MM, _WORST_ERROR_MM = 3.5, 2.3
_IRIS_MM, _LID_MM, _RAYS = 5.9, 0.5, 28
# How far the iris may lie from the network's pupil, in x and y, and how far its radius from the usual.
_PRIORS_MM = 1.0, 1.8, 0.4
_EDGE_WEIGHT, _FAINT_EDGE = 1.0, 0.3
# For x and y, what the iris, the network's pupil and the corners, each from the eyeball's middle, add to the
# gaze. Least squares on simulated people gave them.
_GAZE_FACTORS = (0.49, 0.6, -0.57), (0.25, 0.73, -0.19)
_PATCHES = PATCH_PIXELS[[1, 0]]


def find_eyes(surface: Surface, prediction: Prediction, photo: Photo | None, models: Models) -> Eyes | None:
    """Return a face's eyes, on its prediction's map, from the photograph or else the scan's colour."""
    seen, map_to_scan = prediction.seen, inverse_of(prediction.scan_to_head)
    if photo is not None:
        halved = cv2.resize(seen.height, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        colors = patch_colors(photo, halved, seen.window.finer(0.5), map_to_scan)
    else:
        image = color_map(surface, prediction.scan_to_head, _AROUND_EYES)
        colors = None if image is None else patches_of(image, _AROUND_EYES)
    if colors is None:
        return None
    return eyes_of(read_parts(patches_of(seen.height, seen.window), colors, models, with_mouth=False))


def eyes_of(parts: PartPoints) -> Eyes | None:
    """Return the open eyes that the colour shows; None if there is none."""
    pupils, sigma, gaze = np.empty((2, 3)), np.empty(2), np.empty(3)
    errors, rows = (parts.errors, parts.movement_errors), _rows(parts.names)
    any_seen = _read_eyes(
        parts.brightness, parts.points[rows], *errors, rows, np.empty((3, 4)), pupils, sigma, gaze
    )
    return Eyes(pupils, sigma, gaze) if any_seen and parts.has_colors else None


@cache
def _rows(names: Names) -> np.ndarray:
    stems = "pupil", "eyeball", "palpebrale_superius", "palpebrale_inferius", "endocanthion", "exocanthion"
    return np.array([names.rows_of(f"{stem}_{side}" for stem in stems) for side in "rl"])


@loop
def _read_eyes(
    image: np.ndarray,
    eyes: np.ndarray,
    errors: np.ndarray,
    movement_errors: np.ndarray,
    rows: np.ndarray,
    system: np.ndarray,
    pupils: np.ndarray,
    sigma: np.ndarray,
    gaze: np.ndarray,
) -> bool:
    """Fill the pupils, their errors and the gaze from both eyes' (6, 3) `_rows`. Tell whether one is open."""
    gaze[0] = gaze[1] = total = 0.0
    for side in range(2):
        eye, error = eyes[side], movement_errors[rows[side, 0]]
        pupils[side, 0] = pupils[side, 1] = pupils[side, 2] = sigma[side] = np.nan
        if eye[2, 1] - eye[3, 1] > _LEAST_OPENING_MM and error < _WORST_ERROR_MM:
            pupils[side, 0], pupils[side, 1] = _iris_centre(image, _PATCHES[side], eye, system)
            pupils[side, 2], sigma[side], total = eye[0, 2], errors[rows[side, 0]], total + error**-2
            for axis in range(2):
                of_iris, of_pupil, of_corners = _GAZE_FACTORS[axis]
                middle, corners = eye[1, axis], (eye[4, axis] + eye[5, axis]) / 2
                offset = of_iris * (pupils[side, axis] - middle) + of_pupil * (eye[0, axis] - middle)
                gaze[axis] += (offset + of_corners * (corners - middle)) / (EYE_RADIUS_MM * error**2)
    x, y = gaze[0] / total, gaze[1] / total
    z = math.sqrt(max(1 - x * x - y * y, 0.1))
    length = math.sqrt(x * x + y * y + z * z)
    gaze[0], gaze[1], gaze[2] = x / length, y / length, z / length
    return total > 0


@subroutine
def _iris_centre(
    image: np.ndarray, patch: np.ndarray, eye: np.ndarray, system: np.ndarray
) -> tuple[float, float]:
    """Fit a circle to the iris's edge, starting from the network's pupil."""
    dx = dy = grown = 0.0
    for _ in range(4):
        system[:] = 0.0
        for a, offset in enumerate((dx, dy, grown)):
            system[a, a], system[a, 3] = _PRIORS_MM[a] ** -2, -offset * _PRIORS_MM[a] ** -2
        for ray in range(_RAYS):
            cos, sin = math.cos(2 * math.pi * ray / _RAYS), math.sin(2 * math.pi * ray / _RAYS)
            x, y = eye[0, 0] + dx + (_IRIS_MM + grown) * cos, eye[0, 1] + dy + (_IRIS_MM + grown) * sin
            if _is_between_lids(eye, x + 0.7 * cos, y + 0.7 * sin):
                gap, weight = _edge(image, patch, x, y, cos, sin)
                row = cos, sin, 1.0, gap
                for a in range(3):
                    for b in range(a, 4):
                        system[a, b] += weight * row[a] * row[b]
        solve(system)
        dx, dy, grown = dx + system[0, 3], dy + system[1, 3], grown + system[2, 3]
    return eye[0, 0] + dx, eye[0, 1] + dy


@subroutine
def _is_between_lids(eye: np.ndarray, x: float, y: float) -> bool:
    along = (x - eye[4, 0]) / (eye[5, 0] - eye[4, 0])
    corners, middle, arch = (
        eye[4, 1] + along * (eye[5, 1] - eye[4, 1]),
        (eye[4, 1] + eye[5, 1]) / 2,
        4 * along * (1 - along),
    )
    return (
        arch > 0
        and arch * (eye[3, 1] - middle) + _LID_MM < y - corners < arch * (eye[2, 1] - middle) - _LID_MM
    )


@subroutine
def _edge(
    image: np.ndarray, patch: np.ndarray, x: float, y: float, cos: float, sin: float
) -> tuple[float, float]:
    """Return how far along a direction from a place the image brightens, and how clearly."""
    total, moment, before = 1e-6, 0.0, 0.0
    for step in range(-3, 4):
        u, v = patch[0] + patch[2] * (x + 0.8 * step * cos), patch[1] + patch[3] * (y + 0.8 * step * sin)
        if not (0 <= u < image.shape[1] - 1 and patch[4] <= v < patch[5]):
            return 0.0, 0.0
        column, row = int(u), int(v)
        upper = image[row, column] + (u - column) * (image[row, column + 1] - image[row, column])
        lower = image[row + 1, column] + (u - column) * (image[row + 1, column + 1] - image[row + 1, column])
        value = upper + (v - row) * (lower - upper)
        rise = max(value - before, 0.0) ** 2 if step > -3 else 0.0
        total, moment, before = total + rise, moment + rise * 0.8 * (step - 0.5), value
    return moment / total, _EDGE_WEIGHT * total / (total + _FAINT_EDGE)

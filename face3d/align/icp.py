"""Robust point-to-plane ICP, between any two surfaces or against the average face."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from face3d.align.point_to_plane import equation, plane_step, take_step
from face3d.align.surface_index import surface_index
from face3d.core.checks import checked_numbers, checked_samples
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.jit import loop, subroutine, summing
from face3d.core.least_squares import add_up
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose
from face3d.models import Models
from face3d.preprocess.resample import resample

_GOOD_FIT_MM, _HEAD_MM = 2.5, 200.0
_MOST_POINTS = 4000
_STEPS_TO_AVERAGE, _STEPS_TO_TARGET = 12, 60
_LANES = 32  # Loops over a multiple of this many points run wholly in vector instructions.


def icp(
    points: Scan | Frame | ArrayLike,
    starts: ArrayLike | None = None,
    steps: int | None = None,
    models: Models | None = None,
    *,
    target: Scan | Frame | ArrayLike | None = None,
    scale: bool = False,
) -> tuple[np.ndarray, Any]:
    """Align a surface to another, or to the average face.

    Parameters
    ----------
    points : Scan, Frame or (N, 3) array
        The surface that moves. Parts that the target lacks lose their weight.
    starts : (4, 4) or (S, 4, 4) array, optional
        From the points' coordinates to the target's, within about 30 degrees. Each is refined on its own.
        By default, the better of no motion and the shift that joins the surfaces' middles.
    steps : int, optional
        At most; 12 for the average face, and 60 for a `target`.
    models : Models, optional
    target : Scan, Frame or (N, 3) array, optional
        A mesh or cloud in any unit. By default the average face, in millimetres in the head's frame.
    scale : bool
        Whether to fit a scale to a `target` too. To the average face, one is always fitted.

    Returns
    -------
    poses : (4, 4) or (S, 4, 4) array
    fit : float or (S,) array
        About the share of the points that lie on the target: within 2.5 mm, if it is as large as a head.
    """
    if steps is not None and not (isinstance(steps, Integral) and steps >= 0):
        raise InputError(f"Expected a whole number of steps, received {steps!r:.40}.")
    many = isinstance(starts, np.ndarray | list | tuple) and np.ndim(starts[:1]) == 3
    if starts is not None:
        remedy = "Pass another surface as target=."
        starts = checked_numbers(starts, (None, 4, 4)[not many :], "starts", remedy).reshape(-1, 4, 4)
    if steps is None:
        steps = _STEPS_TO_AVERAGE if target is None else _STEPS_TO_TARGET
    if target is None:
        is_surface = isinstance(points, Scan | Frame)
        moving = _spread(_scan_of(points, "points")) if is_surface else checked_samples(points)
        poses, fit = to_average_face(moving, np.eye(4)[None] if starts is None else starts, steps, models)
    else:
        poses, fit = _to_surface(_scan_of(points, "points"), _scan_of(target, "target"), starts, steps, scale)
    return (poses, fit) if many else (poses[fit.argmax()], float(fit.max()))


def _scan_of(surface: Any, label: str) -> Scan:
    if not isinstance(surface, Scan | Frame):
        remedy = "Make a Scan of a file or mesh with face3d.io.scans.as_scan."
        surface = Scan(checked_numbers(surface, (None, 3), label, remedy, finite=False), name=label)
    scan = surface.to_scan() if isinstance(surface, Frame) else surface
    if not scan.extent > 0:
        raise InputError(f"Expected a surface for {label}, but it has no two different finite points.")
    return scan


def _spread(scan: Scan) -> np.ndarray:
    """Return a few thousand (N, 3) points all over a surface."""
    points = resample(scan, scan.extent / 150)
    return points[:: len(points) // _MOST_POINTS + 1]


def _to_surface(
    moving: Scan, fixed: Scan, starts: np.ndarray | None, steps: int, scale: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Work in a frame in which the fixed surface is as large as a head in millimetres."""
    points, size = _spread(moving), _HEAD_MM / fixed.extent
    centre, own_centre = np.median(_spread(fixed), axis=0), np.median(points, axis=0)
    if starts is None:
        factor = fixed.extent / moving.extent if scale else 1.0
        starts = np.array([np.eye(4), compose(np.eye(3), centre - factor * own_centre, factor)])
    to_work = compose(np.eye(3), -size * centre, size)
    vertices = apply(to_work, fixed.vertices)
    index = surface_index(vertices, fixed.triangles, np.isfinite(vertices).all(axis=1))
    if index is None:
        raise InputError("Expected a surface for target, but none of its triangles is finite.")
    poses, fit = to_work @ starts, []
    for pose in poses:
        reach = _HEAD_MM / 3
        for _ in range(steps):
            found = index.closest(moved := apply(pose, points), reach)
            if not (matched := found.beneath).any():
                break
            gaps = np.abs(found.heights)
            usual = max(np.median(gaps[matched]), 0.02)
            weights, reach = matched / (1 + (gaps / (2 * usual)) ** 2) ** 2, min(reach, 10 * usual + 5)
            step = plane_step(moved, found.normals, found.heights, weights, scale)
            pose[:] = step @ pose
            if np.abs(apply(step, moved) - moved).max() < 2e-3:
                break
        fit.append(index.closest(apply(pose, points), _GOOD_FIT_MM).found.mean())
    return np.linalg.inv(to_work) @ poses, np.array(fit)


def to_average_face(
    points: np.ndarray, starts: np.ndarray, steps: int, models: Models | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Do `icp` of (N, 3) points from (S, 4, 4) starts, unchecked, on a grid of the average face's points."""
    average, poses = (models or Models()).arrays("average"), np.array(starts, float)
    columns = np.array(np.reshape(points, (-1, 3)).T, float, order="C")
    count = columns.shape[1]
    padded = -(-count // _LANES) * _LANES
    work = np.zeros((9, padded), np.float32), np.zeros(padded, np.int32), np.empty((7, 8))
    grid = (*average["corner"].tolist(), float(average["cube"]), *map(float, average["nearest"].shape))
    fit = np.empty(len(poses))
    _refine(columns, poses, steps, average["surface"], average["nearest"].ravel(), grid, *work, fit)
    return poses, fit / max(count, 1)


@loop
def _refine(
    points: np.ndarray,
    poses: np.ndarray,
    steps: int,
    surface: np.ndarray,
    nearest: np.ndarray,
    grid: tuple[float, ...],
    rows: np.ndarray,
    cubes: np.ndarray,
    system: np.ndarray,
    fit: np.ndarray,
) -> None:
    """Each stage is a loop of its own over the points, which are the columns of `points` and `rows`."""
    for start in range(len(poses)):
        pose, reach = poses[start], 10.0
        for step in range(steps + 1):
            _place(points, pose, grid, rows, cubes)
            for n in range(points.shape[1]):
                match = nearest[np.uint32(cubes[n] if cubes[n] > 0 else 0)]
                for a in range(6):
                    rows[3 + a, n] = surface[match, a]
            half_weight_mm = reach if step < steps else _GOOD_FIT_MM
            fit[start] = _to_equations(rows, cubes, np.float32(grid[3]), np.float32(half_weight_mm))
            if step < steps:
                add_up(rows, len(cubes), system)
                take_step(pose, system, np.float64(points.shape[1]))
            reach = max(0.75 * reach, 3.0)


@subroutine
def _place(
    points: np.ndarray, pose: np.ndarray, grid: tuple[float, ...], rows: np.ndarray, cubes: np.ndarray
) -> None:
    """Move the points into the first three rows, and find each one's cube of the grid: -1 outside it."""
    left, bottom, back, cube, width, height, depth = grid
    for axis in range(3):
        a, b, c, d = pose[axis, 0], pose[axis, 1], pose[axis, 2], pose[axis, 3]
        for n in range(points.shape[1]):
            rows[axis, n] = a * points[0, n] + b * points[1, n] + c * points[2, n] + d
    for n in range(len(cubes)):
        i, j = np.floor((rows[0, n] - left) / cube), np.floor((rows[1, n] - bottom) / cube)
        k = np.floor((rows[2, n] - back) / cube)
        inside = (i >= 0) & (i < width) & (j >= 0) & (j < height) & (k >= 0) & (k < depth)
        cubes[n] = (i * height + j) * depth + k if inside & (n < points.shape[1]) else -1.0


@summing
def _to_equations(rows: np.ndarray, cubes: np.ndarray, cube: float, half_weight: float) -> np.float32:
    """Turn each point, match and normal into an equation and its weight. Return the weights' sum."""
    total, one, zero = np.float32(0), np.float32(1), np.float32(0)
    for n in range(len(cubes)):
        matched = cubes[n] >= 0
        x, y, z, u, v, w = rows[0, n], rows[1, n], rows[2, n], rows[3, n], rows[4, n], rows[5, n]
        nx, ny, nz = rows[6, n], rows[7, n], rows[8, n]
        gap = (u - x) * nx + (v - y) * ny + (w - z) * nz
        squared = max(gap * gap, (u - x) * (u - x) + (v - y) * (v - y) + (w - z) * (w - z) - cube * cube)
        weight = one / (one + squared / (half_weight * half_weight)) if matched else zero
        # Growth is taken at the match, or shrinking everything would count as a better fit.
        row = equation((x, y, z), (nx, ny, nz), u * nx + v * ny + w * nz, gap)
        for a in range(8):
            rows[a, n] = row[a] if matched else zero
        rows[8, n] = weight
        total += weight
    return total

"""Gökberk's average face model, laid on the scan by ICP and corrected by local shape.

Gökberk, İrfanoğlu and Akarun, "3D shape-based face representation and feature extraction for face
recognition", 2006. The average face's ten landmarks are the start. Each then moves to the point nearby whose
Gaussian and mean curvature, normal and distance from the symmetry plane suit it best.

Departures: ICP also fits a scale, and starts from several yaws. A logistic regression for each landmark,
on curvature at two scales, replaces hand-made rules. The philtrum's point is its top, subnasale. The symmetry
plane enters as the frame in which a point's distance from its usual place is weighed.
"""

from collections.abc import Sequence

import numpy as np

from face3d.align.icp import icp
from face3d.core.names import both_sides
from face3d.core.transform import apply, compose, scale_of
from face3d.methods.relief.experts import fit_experts, log_odds, with_products
from face3d.methods.relief.layout import Layout, layout_of
from face3d.methods.relief.lessons import lessons, some
from face3d.methods.relief.peaks import summit
from face3d.methods.relief.surface import Relief
from face3d.methods.relief.symmetry import to_symmetry_plane
from face3d.methods.relief.turning import facing
from face3d.methods.store import Arrays
from face3d.methods.views import BOX_CENTRE, Sample, View
from face3d.models import Models
from face3d.preprocess.subjects import FACE_CENTRE
from face3d.shape.pose import to_head

NAMES = (
    "pronasale",
    "nasion",
    "subnasale",
    "pogonion",
    *both_sides("endocanthion", "exocanthion", "cheilion"),
)
VIEW = "as_seen"
NEEDS_COLOR = False

_YAWS = (0, -25, 25, -50, 50, -75, 75)
_FACE_RADIUS_MM = 75.0
_RADII_MM = (6.0, 12.0)
_LEAST_FIT, _LEAST_SHOWN, _SCALES = 0.25, 4, (0.7, 1.4)


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn how far each landmark lies from the average face's after ICP, and what it looks like."""
    faces, average = some(samples, 200, rng), Models().arrays("average")["landmarks"]
    poses = {relief: _refined(relief, to_head(sample.points, average)[None])[0] for sample, relief in faces}
    shapes = np.array([apply(poses[relief], sample.named(NAMES)) for sample, relief in faces])
    taught = lessons(faces, NAMES, lambda _, relief, at: _describe(relief, at, poses[relief]), rng)
    return fit_experts(taught) | layout_of(shapes)


def locate(view: View, model: Arrays) -> np.ndarray | None:
    """Return the (10, 3) landmarks in the view's frame, or None if the average face does not fit."""
    if (relief := Relief(view)).is_blank:
        return None
    starts = np.array([compose(np.eye(3), FACE_CENTRE) @ facing(yaw, BOX_CENTRE) for yaw in _YAWS])
    pose, fit = _refined(relief, starts)
    if fit < _LEAST_FIT or not _SCALES[0] < scale_of(pose) < _SCALES[1]:
        return None
    layout, points = Layout.of(model), apply(pose, relief.points)
    placed, shown = layout.mean.copy(), 0  # a hidden landmark stays where the average face has it
    for k, name in enumerate(NAMES):
        misfit = layout.misfit(k, points)
        if (misfit < 4).any():
            shown += 1
            near = np.flatnonzero(misfit < 16)
            placed[k] = summit(
                points[near], log_odds(model, name, _describe(relief, near, pose)) - misfit[near] / 2
            )
    return apply(np.linalg.inv(pose), placed) if shown >= _LEAST_SHOWN else None


def _refined(relief: Relief, starts: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the best (4, 4) ICP pose from (S, 4, 4) starts, squared to the symmetry plane, and its fit."""
    samples = relief.samples(4.0)
    near = np.linalg.norm(samples - BOX_CENTRE, axis=1) < _FACE_RADIUS_MM
    poses, fits = icp(samples[near] if near.any() else samples, starts, 20)
    pose = poses[np.argmax(fits)]
    on_face = apply(pose, relief.points)
    on_face = on_face[np.linalg.norm(on_face, axis=1) < _FACE_RADIUS_MM]
    return (to_symmetry_plane(on_face) @ pose if len(on_face) else pose), float(fits.max())


def _describe(relief: Relief, at: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """Describe points in the head's frame, those on the right as their mirror images."""
    side, parts = np.sign(apply(pose, relief.points[at])[:, 0]), []
    for radius in _RADII_MM:
        shape = relief.curvature(relief.points[at], radius)
        normals = shape.normals @ pose[:3, :3].T / scale_of(pose)
        bending = np.arcsinh(2 * radius * shape.mean), np.arcsinh(4 * radius**2 * shape.gaussian)
        parts += [*bending, 2 * side * normals[:, 0], 2 * normals[:, 1]]
    return with_products(np.transpose(parts))

"""Nair and Cavallaro's point distribution model, fitted to candidates from curvature.

Nair and Cavallaro, "3D face detection, localization, landmark, and registration using a point distribution
model", 2009. Shape index and curvedness give candidates for the nose tip and the eyes' corners. Each
plausible nose tip with two inner corners places the model; it takes in the candidates near its other points,
and settles on the surface within its subspace. The fit that deviates least from the mean shape wins.

Departures: the model is face3d's own. Its 35 points of the eyes and nose stand for the paper's 49 of the
upper face; its brow points follow the hair, which range does not show. Logistic regressions at three scales
replace thresholds on the two indices, also offer candidates for the nose's root and base and the upper lids,
and add to the score by which a fit wins.
"""

from collections.abc import Sequence

import numpy as np

from face3d.core.names import MODEL_POINTS, both_sides, indices
from face3d.core.transform import apply, procrustes
from face3d.methods.relief.arranging import best_posed, fields_of, noses_with_eyes
from face3d.methods.relief.experts import fit_experts, log_odds, with_products
from face3d.methods.relief.layout import Layout, fit_layout
from face3d.methods.relief.lessons import lessons, some
from face3d.methods.relief.peaks import candidates
from face3d.methods.relief.surface import Relief
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View, columns
from face3d.models import Models
from face3d.shape.point_model import fit_points

_UPPER_FACE = indices(
    *("glabella", "nasion", "sellion", "bridge", "pronasale", "subnasale", "alar", "subalare", "nos"),
    *("exocanthion", "endocanthion", "palpebrale", "upper_lid", "lower_lid"),
)
NAMES = tuple(MODEL_POINTS[index] for index in _UPPER_FACE)
VIEW = "as_seen"
NEEDS_COLOR = False

_GUIDES = (
    "pronasale",
    *both_sides("endocanthion"),
    "sellion",
    "subnasale",
    *both_sides("alar_curvature", "exocanthion", "palpebrale_superius"),
)
_RADII_MM = (4.5, 8.0, 16.0)
_SPACING_MM = 2.0
_CANDIDATES, _TRIANGLES = 24, 5
_GUIDE_VARIANCE, _SURFACE_VARIANCE = 1.5, 6.0  # square millimetres
_HIDDEN_MM = 7.0  # a model point this far from the surface is not drawn to it
_STEPS = 4


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn the guiding landmarks' shape index and curvedness, and their layout."""
    faces = some(samples, 400, rng)
    taught = lessons(faces, _GUIDES, lambda _, relief, at: _describe(relief, relief.points[at]), rng, 45.0)
    return fit_experts(taught) | fit_layout(samples, _GUIDES)


def locate(view: View, model: Arrays) -> np.ndarray | None:
    """Return the (35, 3) landmarks in the view's frame, or None if no candidates make a nose with eyes."""
    if (relief := Relief(view)).is_blank:
        return None
    points = relief.samples(_SPACING_MM)
    rows = _describe(relief, points)
    scores, layout = np.array([log_odds(model, name, rows) for name in _GUIDES]), Layout.of(model)
    offered = {k: candidates(points, scores[k], _CANDIDATES) for k in range(3)}
    triangles, loose = noses_with_eyes(layout, offered, _TRIANGLES), layout.loosened(3.0, 0.12)
    poses = [procrustes(triangle, layout.mean[:3], scale=False) for triangle in triangles]
    guides = best_posed(loose, poses, [fields_of(loose, apply(pose, points), scores) for pose in poses])
    return None if guides is None else _fitted(relief, guides)[_UPPER_FACE]


def _describe(relief: Relief, at: np.ndarray) -> np.ndarray:
    parts = []
    for radius in _RADII_MM:
        shape = relief.curvature(at, radius)
        parts += [2 * shape.shape_index, np.log(radius * shape.curvedness + 0.1)]
    return with_products(np.transpose(parts))


def _fitted(relief: Relief, guides: np.ndarray) -> np.ndarray:
    """Fit the model to the guides, then also to the surface; return all its points in the view's frame."""
    mean = Models().arrays("points")["mean"].reshape(-1, 3)
    known = columns(_GUIDES)
    pose = procrustes(guides, mean[known])
    evidence, variance = mean.astype(float), np.full(len(mean), np.inf)
    for _ in range(_STEPS):
        evidence[known], variance[known] = apply(pose, guides), _GUIDE_VARIANCE
        shape = apply(np.linalg.inv(pose), fit_points(evidence, variance).points)
        closest = relief.points[relief.nearest(shape[_UPPER_FACE])]
        seen = np.linalg.norm(closest - shape[_UPPER_FACE], axis=1) < _HIDDEN_MM
        evidence[_UPPER_FACE] = apply(pose, closest)
        variance[_UPPER_FACE] = np.where(seen, _SURFACE_VARIANCE, np.inf)
    return shape

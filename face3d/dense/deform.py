"""Laying the fitted model onto the scan, without folding it."""

from functools import cache

import numpy as np
from scipy.sparse import csr_array, diags_array

from face3d.core.errors import InputError
from face3d.dense.mesh import FOLD_DEGREES, area_vectors, lengths
from face3d.dense.target import Target
from face3d.dense.template import Template

# Each round's reach in millimetres on the cheeks, where it climbs a lump; its reach elsewhere, where a far
# surface is hair or the wrong lip; and how many times its moves are smoothed.
_ROUNDS = ((7.0, 3.0, 12), (7.0, 2.5, 4), (6.0, 2.0, 2), (4.0, 1.5, 1))
#: A vertex with no scan this near, once the mesh has settled, is not covered.
COVERED_WITHIN_MM = 1.5
# Folds are opened well before they count as such, so that rounding in a file makes none.
_CREASE_DEGREES = FOLD_DEGREES - 10
_MOST_ATTEMPTS = 60
# Corners that land on one edge of the scan leave a triangle without area, which may face either way.
_LEAST_AREA_SHARE = 0.02


@cache
def _averaging(template: Template) -> csr_array:
    """Return the (V, V) weighted mean over each vertex and its neighbours, of which the near count most."""
    weights = template.edge_lengths.power(-1)
    total = weights.sum(axis=1)
    return (diags_array(0.75 / total) @ weights + diags_array(np.full(len(total), 0.25))).tocsr()


def deform(template: Template, target: Target, vertices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the (V, 3) vertices moved onto the target, and the (V,) mask of those that it covers."""
    topology, averaging = template.topology, _averaging(template)
    _, y, z = template.vertices.T
    cheeks = (template.areas > 5) & (y < 25) & (y > -70) & (z > -80)  # The mesh is finer around features.
    cheeks |= (template.areas > 12) & ~template.on_face
    for far, near, passes in _ROUNDS:
        match = target.match(vertices, topology.normals(vertices), far)
        reach = np.where(cheeks, far, near)
        trust = match.found * np.maximum(1 - (lengths(match.offsets) / reach) ** 2, 0) ** 2
        moves = np.column_stack([match.offsets * trust[:, None], trust])
        for _ in range(passes):
            moves = averaging @ moves
        vertices = vertices + moves[:, :3] / (moves[:, 3:] + 0.02)
    vertices = unfolded(template, vertices)
    match = target.match(vertices, topology.normals(vertices), COVERED_WITHIN_MM)
    # A vertex whose neighbours found nothing has met debris, or the wall of a hole.
    covered = match.found & (averaging @ match.found > 0.5)
    return _landed(template, vertices, match.offsets * covered[:, None]), covered


def unfolded(template: Template, vertices: np.ndarray) -> np.ndarray:
    """Open any folds by evening out how far the vertices around them have moved from the template."""
    topology, moves = template.topology, vertices - template.vertices
    for attempt in range(1, _MOST_ATTEMPTS + 1):
        folded = topology.folded(template.vertices + moves, _CREASE_DEGREES)
        if len(folded) == 0:
            return template.vertices + moves
        near = np.zeros(len(vertices), bool)
        near[topology.triangles[folded]] = True
        for _ in range(attempt // 4):
            near |= topology.neighbours @ near > 0
        region = np.flatnonzero(near)
        averaging = _averaging(template)[region]
        for _ in range(attempt):
            moves[region] = averaging @ moves
    raise InputError("Expected a face that the template fits without folding. Check the landmarks.")


def _landed(template: Template, vertices: np.ndarray, moves: np.ndarray) -> np.ndarray:
    """Make each move of an unfolded mesh's vertices in full, or as far as no triangle folds or collapses."""
    topology, triangles, share = template.topology, template.topology.triangles, np.ones(len(vertices))
    least_areas = _LEAST_AREA_SHARE * lengths(area_vectors(vertices, triangles))
    while True:
        moved = vertices + share[:, None] * moves
        spoilt = lengths(area_vectors(moved, triangles)) < least_areas
        spoilt[topology.folded(moved, _CREASE_DEGREES)] = True
        corners = np.unique(triangles[spoilt])
        if not share[corners].any():
            return moved
        share[corners] = np.maximum(share[corners] - 0.5, 0)

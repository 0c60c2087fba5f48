"""Akagündüz and Ulusoy's components of peaks, pits and saddles across scales, matched by a graph.

Akagündüz and Ulusoy, "3D object representation using transform and scale invariant 3D features", 2007. The
signs of mean and Gaussian curvature are thresholded at each level of a pyramid. A connected component of one
type in that volume, of two image axes and scale, is a node. The eye pits, the nose's peak, the saddle at its
root and the chin's peak are the nodes whose graph is most like a face's.

Departures: each level fits quadrics of a larger radius instead of blurring the image, so that it does not
depend on the pose. Components that run together are split between their strongest points. The paper only
suggests the graph: ours is a Gaussian model of the nodes' places, sizes and strengths. Each landmark lies at
a learned offset from its node.
"""

from collections.abc import Sequence

import numpy as np

from face3d.core.names import both_sides
from face3d.core.transform import apply, procrustes
from face3d.methods.relief.arranging import arrange, noses_with_eyes
from face3d.methods.relief.components import PEAK, PIT, SADDLE, Nodes, scale_space_nodes
from face3d.methods.relief.experts import fit_experts, log_odds, with_products
from face3d.methods.relief.layout import Layout, fit_layout, view_to_head
from face3d.methods.relief.lessons import kind, some
from face3d.methods.relief.offsets import median_offsets
from face3d.methods.relief.peaks import Candidates
from face3d.methods.relief.surface import Relief
from face3d.methods.store import Arrays
from face3d.methods.views import Sample, View

NAMES = ("pronasale", *both_sides("endocanthion"), "sellion", "pogonion")
VIEW = "as_seen"
NEEDS_COLOR = False

_TYPES = {"pronasale": PEAK, "endocanthion": PIT, "sellion": SADDLE, "pogonion": PEAK}
_OWN_NODE_MM = 12.0
_CANDIDATES, _TRIANGLES = 12, 6


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn what each landmark's node is like, how far from it the landmark lies, and their layout."""
    faces = some(samples, 100, rng)
    offsets = np.full((len(faces), len(NAMES), 3), np.nan)
    rows: dict[str, list[np.ndarray]] = {one: [] for one in _TYPES}
    labels: dict[str, list[np.ndarray]] = {one: [] for one in _TYPES}
    for face, (sample, relief) in enumerate(faces):
        nodes, rotation = scale_space_nodes(relief), view_to_head(sample)[:3, :3]
        own = {one: np.zeros(len(nodes[shape].centres), bool) for one, shape in _TYPES.items()}
        for k, (name, target) in enumerate(zip(NAMES, sample.named(NAMES), strict=True)):
            typed = nodes[_TYPES[kind(name)]]
            if len(near := np.flatnonzero(np.linalg.norm(typed.centres - target, axis=1) < _OWN_NODE_MM)):
                node = near[np.argmax(typed.attributes[near, 0])]
                own[kind(name)][node], offsets[face, k] = True, rotation @ (target - typed.centres[node])
        for one, shape in _TYPES.items():
            rows[one].append(with_products(nodes[shape].attributes))
            labels[one].append(own[one])
    experts = fit_experts({one: (np.vstack(rows[one]), np.concatenate(labels[one])) for one in _TYPES})
    return experts | fit_layout(samples, NAMES) | {"to_landmarks": median_offsets(offsets, NAMES)}


def locate(view: View, model: Arrays) -> np.ndarray | None:
    """Return the (5, 3) landmarks in the view's frame, or None if no nodes make a nose with eyes."""
    if (relief := Relief(view)).is_blank:
        return None
    nodes, landmarks = scale_space_nodes(relief), Layout.of(model)
    graph = Layout(landmarks.mean - model["to_landmarks"], landmarks.covariance)
    offered = [_likeliest(nodes[_TYPES[kind(name)]], model, name) for name in NAMES]
    triangles = noses_with_eyes(graph, dict(enumerate(offered[:3])), _TRIANGLES)
    matches = [_matched(graph, offered, triangle, model["to_landmarks"]) for triangle in triangles]
    return max(matches, key=lambda match: match[0], default=(0.0, None))[1]


def _likeliest(nodes: Nodes, model: Arrays, name: str) -> Candidates:
    scores = log_odds(model, name, with_products(nodes.attributes))
    best = np.argsort(-scores)[:_CANDIDATES]
    return Candidates(nodes.centres[best], scores[best])


def _matched(
    graph: Layout, offered: list[Candidates], triangle: np.ndarray, offsets: np.ndarray
) -> tuple[float, np.ndarray | None]:
    """Return the score and the (K, 3) landmarks of the best graph around a nose with two eye pits."""
    pose = procrustes(triangle, graph.mean[:3], scale=False)
    upright = {k: Candidates(apply(pose, at), odds) for k, (at, odds) in enumerate(offered)}
    found = arrange(graph.loosened(3.0, 0.1), upright)
    if len(found.chosen) < 3:
        return -np.inf, None
    return found.score, apply(np.linalg.inv(pose), found.layout.mean + offsets)

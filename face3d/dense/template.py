"""The mesh that every face is given: the head model's skin from brow to throat and from ear to ear."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from face3d.core.names import INDEX, indices
from face3d.dense.head_model import HeadModel
from face3d.dense.mesh import Topology, lengths
from face3d.models import SHIPPED

# The head model lists the face first, then a surround that holds the ears and the throat.
_FACE, _SURROUND = 6706, 9409
# A vertex of the last ring that shows, for the lips and for each eye. The rings within line the opening.
_OPENINGS = ("stomion_superius", "palpebrale_superius_r", "palpebrale_superius_l")
# Sharper turns are where the skin tucks into the corners of the eyes and mouth.
_TUCK_DEGREES = 80.0


@dataclass(frozen=True, eq=False)
class Template:
    """The average face, exactly symmetric, in the head's frame and millimetres.

    Attributes
    ----------
    vertices : (V, 3) array
    topology : Topology
    mirror : (V,) int array
        Each vertex's partner on the other side.
    head_vertices : (V,) int array
        Each vertex's number in the head model.
    identity, expression : (I, V, 3) and (E, V, 3) float32 arrays
        Identity's weights are standard normal, and its last three are ages. Expression's run from 0 to 1.
    landmarks : (K, 3) array
        All model points.
    """

    vertices: np.ndarray
    topology: Topology
    mirror: np.ndarray
    head_vertices: np.ndarray
    identity: np.ndarray
    expression: np.ndarray
    landmarks: np.ndarray

    @cached_property
    def edge_lengths(self) -> csr_array:
        """The (V, V) length of each edge."""
        edges = self.topology.neighbours.tocoo()
        return csr_array((lengths(self.vertices[edges.row] - self.vertices[edges.col]), edges.coords))

    @cached_property
    def areas(self) -> np.ndarray:
        """The (V,) area that each vertex stands for."""
        return self.topology.areas(self.vertices)

    @cached_property
    def to_landmarks(self) -> csr_array:
        """The (K, V) blend of vertices that carries each model point along."""
        distance, nearest = KDTree(self.vertices).query(self.landmarks, 3)
        weights = 1 / (distance + 1e-3) ** 2
        blend = np.zeros((len(self.landmarks), len(self.vertices)))
        np.put_along_axis(blend, nearest, weights / weights.sum(axis=1, keepdims=True), axis=1)
        blend[INDEX["stomion"]] = blend[indices("stomion_")].mean(axis=0)
        return csr_array(blend)

    def landmarks_on(self, vertices: np.ndarray) -> np.ndarray:
        """Return the (K, 3) model points of a face with these (V, 3) vertices, in the template's frame."""
        return self.landmarks + self.to_landmarks @ (vertices - self.vertices)

    def spread(self, spacing: np.ndarray) -> np.ndarray:
        """Return the numbers of vertices that lie about their (V,) `spacing` apart, symmetrically."""
        tree, x = KDTree(self.vertices), self.vertices[:, 0]
        free, chosen = (x == 0) | (x > spacing / 2), []
        for vertex in np.argsort(x != 0, kind="stable"):
            if free[vertex]:
                chosen.append(vertex)
                free[tree.query_ball_point(self.vertices[vertex], spacing[vertex])] = False
        return np.union1d(chosen, self.mirror[chosen])


@cache
def load_template() -> Template:
    """Return the shipped model's template. Its arrays are shared: do not change them."""
    return template_of(HeadModel.load(SHIPPED / "head.npz"))


def template_of(model: HeadModel) -> Template:
    """Cut the template from a head model."""
    skin = model.mean[:_SURROUND].astype(float)
    mirror = KDTree(skin).query(skin * (-1, 1, 1))[1]
    skin = (skin + skin[mirror] * (-1, 1, 1)) / 2
    left = model.triangles[(model.triangles < _SURROUND).all(axis=1)]
    left = left[skin[left, 0].sum(axis=1) > 0]
    whole = Topology(np.vstack([left, mirror[left[:, ::-1]]]).astype(np.int32), _SURROUND)
    wanted = _within_outline(skin) & ~_lining(skin, whole, model.mean_landmarks)
    triangles = whole.triangles[wanted[whole.triangles].all(axis=1)]
    triangles = np.delete(triangles, Topology(triangles, _SURROUND).folded(skin, _TUCK_DEGREES), axis=0)
    triangles = _largest_sheet(triangles)
    kept = np.unique(triangles)
    ages = model.groups.mean(axis=1)[:, kept]
    return Template(
        skin[kept],
        Topology(np.searchsorted(kept, triangles).astype(np.int32), len(kept)),
        np.searchsorted(kept, mirror[kept]),
        kept,
        np.concatenate([model.identity[:, kept], 0.5 * (ages[[0, 1, 3]] - ages[2])]),
        model.expression[:, kept],
        model.mean_landmarks,
    )


def _largest_sheet(triangles: np.ndarray) -> np.ndarray:
    """Leave out scraps, and the slivers that would join two stretches of rim at one vertex."""
    while (pinched := Topology(triangles, _SURROUND).rims > 1).any():
        triangles = triangles[~pinched[triangles].any(axis=1)]
    hinges = Topology(triangles, _SURROUND).hinges
    piece = connected_components(csr_array((np.ones(len(hinges)), hinges.T), (len(triangles),) * 2))[1]
    return triangles[piece == np.bincount(piece).argmax()]


def _within_outline(skin: np.ndarray) -> np.ndarray:
    """Select the face, and the strip beside it that reaches the front of the ear and the angle of the jaw."""
    _, y, z = skin.T
    rear = np.interp(y, (-80, -50, -22, -8, 0, 12, 24, 55), (-88, -106, -108, -112, -118, -118, -113, -95))
    return (np.arange(len(skin)) < _FACE) | ((z > rear) & (y > -80) & (y < 55))


def _lining(skin: np.ndarray, topology: Topology, landmarks: np.ndarray) -> np.ndarray:
    """Select the insides of the lips and lids, which no scanner sees."""
    rim = topology.rims > 0
    rings, _, nearest_rim = dijkstra(
        topology.neighbours, indices=np.flatnonzero(rim), min_only=True, return_predecessors=True
    )
    rims = topology.neighbours * rim * rim[:, None]
    rims.eliminate_zeros()
    opening = connected_components(rims)[1][nearest_rim]
    shown = KDTree(skin).query(landmarks[[INDEX[name] for name in _OPENINGS]])[1]
    return np.any([(opening == opening[vertex]) & (rings < rings[vertex]) for vertex in shown], axis=0)

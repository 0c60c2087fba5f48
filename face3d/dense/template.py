"""The meshes that faces are given, each a sheet of the head model's skin."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.sparse import csr_array
from scipy.spatial import KDTree

from face3d.core.names import INDEX, indices
from face3d.dense.head_model import load_head_model
from face3d.dense.mesh import Topology, lengths
from face3d.dense.sheet import SKIN, cut_face, cut_head, symmetric_skin

#: "face" runs from brow to throat and from ear to ear. "head" adds the ears, the cranium and the neck.
TEMPLATES = ("face", "head")

# These shapes look like others, or move the skin too little for a fit to tell them.
_NOT_FITTED = ("cheekSquint", "eyeLook", "mouthClose")


@dataclass(frozen=True, eq=False)
class Template:
    """A part of the average head, exactly symmetric, in the head's frame and millimetres.

    Attributes
    ----------
    head_vertices : (V,) int array
        Each vertex's number in the head model, by which files name it.
    topology : Topology
    """

    head_vertices: np.ndarray
    topology: Topology

    def __reduce__(self) -> tuple:
        return template_of, (self.head_vertices, self.topology.triangles)

    @cached_property
    def vertices(self) -> np.ndarray:
        """The (V, 3) places of the vertices."""
        return symmetric_skin()[0][self.head_vertices]

    def rows_of(self, head_vertices: np.ndarray) -> np.ndarray:
        """Return this mesh's numbers for some of the head model's vertices; -1 for one that it lacks."""
        rows = np.full(SKIN, -1)
        rows[self.head_vertices] = np.arange(len(self.head_vertices))
        return rows[head_vertices]

    @cached_property
    def mirror(self) -> np.ndarray:
        """The (V,) number of each vertex's partner on the other side."""
        return self.rows_of(symmetric_skin()[1][self.head_vertices])

    @cached_property
    def on_face(self) -> np.ndarray:
        """The (V,) mask of the vertices that the face's template has too."""
        return load_template().rows_of(self.head_vertices) >= 0

    @cached_property
    def identity(self) -> np.ndarray:
        """The (I, V, 3) modes of identity, for standard normal weights. The last three are ages."""
        model = load_head_model()
        ages = model.groups.mean(axis=1)
        return np.concatenate([model.identity, 0.5 * (ages[[0, 1, 3]] - ages[2])])[:, self.head_vertices]

    @cached_property
    def expression(self) -> np.ndarray:
        """The (E, V, 3) shapes of the head model that a fit uses, for weights from 0 to 1."""
        model = load_head_model()
        fitted = np.array([not name.startswith(_NOT_FITTED) for name in model.expression_names])
        return model.expression[np.ix_(fitted, self.head_vertices)]

    @cached_property
    def blend_shapes(self) -> np.ndarray:
        """The (52, V, 3) shapes of `BLEND_SHAPES`."""
        return load_head_model().blend_shapes[:, self.head_vertices]

    @property
    def landmarks(self) -> np.ndarray:
        """All (K, 3) model points."""
        return load_head_model().mean_landmarks

    @property
    def uv(self) -> np.ndarray:
        """The (U, 2) texture coordinates: each vertex's, then the second ones of those on a seam."""
        return self._unwrapped[0]

    @property
    def triangle_uv(self) -> np.ndarray:
        """The (T, 3) row of `uv` for each corner."""
        return self._unwrapped[1]

    @cached_property
    def _unwrapped(self) -> tuple[np.ndarray, np.ndarray]:
        model, triangles, count = load_head_model(), self.topology.triangles, len(self.head_vertices)
        # The model's face fills one square of the texture, and the back of its head the next.
        corner_uv, squares = model.uv[model.triangle_uv], np.full((2, len(model.mean), 2), np.nan)
        is_skin = (model.triangles < SKIN).all(axis=1)
        squares[corner_uv[is_skin, :, 0].astype(int), model.triangles[is_skin]] = corner_uv[is_skin]
        front, back = squares[:, self.head_vertices]
        behind = np.isnan(front[triangles, 0]).any(axis=1, keepdims=True)
        on_seam = behind & np.isfinite(front[triangles, 0])
        seam = np.unique(triangles[on_seam])
        uv = np.vstack([np.where(np.isnan(front), back, front), back[seam]])
        triangle_uv = np.where(on_seam, count + np.searchsorted(seam, triangles), triangles)
        return uv / (1 + behind.any(), 1), triangle_uv.astype(np.int32)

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

    def spread(self, spacing: np.ndarray) -> np.ndarray:
        """Return the numbers of vertices that lie about their (V,) `spacing` apart, symmetrically."""
        tree, x = KDTree(self.vertices), self.vertices[:, 0]
        free, chosen = (x == 0) | (x > spacing / 2), []
        for vertex in np.argsort(x != 0, kind="stable"):
            if free[vertex]:
                chosen.append(vertex)
                free[tree.query_ball_point(self.vertices[vertex], spacing[vertex])] = False
        return np.union1d(chosen, self.mirror[chosen])


def load_template(name: str = "face") -> Template:
    """Return one of the `TEMPLATES`. Its arrays are shared: do not change them."""
    return _shipped(name)


@cache
def _shipped(name: str) -> Template:
    triangles = cut_face()
    kept = np.unique(triangles)
    if name == "head":  # The face comes first, so that its vertices have the same numbers in both.
        triangles = cut_head(triangles)
        kept = np.r_[kept, np.setdiff1d(triangles, kept)]
    order = np.argsort(kept)
    return Template(
        kept, Topology(order[np.searchsorted(kept[order], triangles)].astype(np.int32), len(kept))
    )


def template_of(head_vertices: np.ndarray, triangles: np.ndarray) -> Template:
    """Return the template of (V,) vertices of the head model and (T, 3) triangles among them.

    Raises
    ------
    ValueError
        If they are no symmetric part of the head model's skin.
    """
    for shipped in map(load_template, TEMPLATES):
        if np.array_equal(shipped.head_vertices, head_vertices) and np.array_equal(
            shipped.topology.triangles, triangles
        ):
            return shipped
    whole_numbers = head_vertices.dtype.kind == triangles.dtype.kind == "i"
    if whole_numbers and head_vertices.ndim == 1 and triangles.shape[1:] == (3,) and len(triangles):
        template = Template(head_vertices, Topology(triangles.astype(np.int32), len(head_vertices)))
        known = len(np.intersect1d(head_vertices, np.arange(SKIN))) == len(head_vertices)
        if known and np.array_equal(np.unique(triangles), np.sort(template.mirror)):
            return template
    raise ValueError("it has another template, which is no part of the head model")


def shared_template(templates: list[Template]) -> Template:
    """Return the part of the smallest template that all of them have."""
    smallest = min(templates, key=lambda template: len(template.head_vertices))
    shared = np.all([other.rows_of(smallest.head_vertices) >= 0 for other in templates], axis=0)
    if shared.all():
        return smallest
    triangles = smallest.topology.triangles
    kept, triangles = np.unique(triangles[shared[triangles].all(axis=1)], return_inverse=True)
    return template_of(smallest.head_vertices[kept], triangles)

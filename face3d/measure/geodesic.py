"""Shortest paths along a mesh."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

# A path along edges comes first. Each later one may also cross edges at so many places, near the last path.
_CROSSINGS = (0, 2, 2, 2, 4, 4, 10)
_MOST_UNCOVERED = 0.05


@dataclass(frozen=True, eq=False)
class Skin:
    """A mesh of (V, 3) vertices and (T, 3) triangles, with the (V,) mask of those that a scan covered."""

    vertices: np.ndarray
    triangles: np.ndarray
    covered: np.ndarray

    def geodesic(self, places: np.ndarray) -> tuple[float, bool]:
        """Return the length of the shortest path through (N, 3) places, and whether the scan covered it."""
        length, uncovered = np.sum([self._leg(a, b) for a, b in pairwise(places)], axis=0)
        return float(length), bool(uncovered <= _MOST_UNCOVERED * length)

    def _leg(self, start: np.ndarray, end: np.ndarray) -> tuple[float, float]:
        """Return a path's length, and how much of it is not covered."""
        ends = np.array([start, end])
        nearest = np.linalg.norm(self.vertices - ends[:, None], axis=2).argmin(axis=1)
        corridor = self.triangles
        for crossings in _CROSSINGS:
            path, edges = _shortest(self.vertices, corridor, crossings, ends, nearest)
            if not len(edges):
                return np.inf, np.inf
            corridor = self._around(self._around(np.r_[edges.ravel(), nearest]))
        steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
        bare = 1 - self.covered[edges].mean(axis=1)
        return float(steps.sum()), float(bare @ (steps[:-1] + steps[1:]) / 2)

    def _around(self, vertices: np.ndarray) -> np.ndarray:
        return self.triangles[np.isin(self.triangles, vertices).any(axis=1)]


def _shortest(
    vertices: np.ndarray, triangles: np.ndarray, crossings: int, ends: np.ndarray, nearest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a path's (N + 2, 3) points, and the (N, 2) edge that each but the ends lies on."""
    places, edges, nodes = _nodes(vertices, triangles.astype(np.int64), crossings)
    count = len(places) + 2
    places = np.vstack([places, ends])
    one, other = (nodes[:, column].ravel() for column in np.triu_indices(nodes.shape[1], 1))
    links = [np.minimum(one, other) * count + np.maximum(one, other)]
    for number, vertex in enumerate(nearest, count - 2):
        links.append(nodes[(triangles == vertex).any(axis=1)].ravel() * count + number)
    # Asking for the counts makes NumPy sort, which is quicker here than its hashing.
    one, other = np.divmod(np.unique(np.concatenate(links), return_counts=True)[0], count)
    lengths = np.linalg.norm(places[one] - places[other], axis=1) + 1e-12
    graph = csr_array((lengths, (one.astype(np.int32), other.astype(np.int32))), (count, count))
    before = dijkstra(graph, directed=False, indices=count - 2, return_predecessors=True)[1]
    route = [count - 1]
    while before[route[-1]] >= 0:
        route.append(before[route[-1]])
    return places[route], edges[route[1:-1]]


def _nodes(vertices: np.ndarray, triangles: np.ndarray, crossings: int) -> tuple[np.ndarray, ...]:
    """Return the places of the vertices and the crossings, each one's edge, and those of each triangle."""
    sides = np.sort(np.stack([triangles, np.roll(triangles, -1, axis=1)], axis=2), axis=2)
    keys, numbers = np.unique(sides[..., 0] * len(vertices) + sides[..., 1], return_inverse=True)
    edges = np.repeat(np.column_stack(np.divmod(keys, len(vertices))), crossings, axis=0)
    along = np.tile(np.arange(1, crossings + 1) / (crossings + 1), len(keys))[:, None]
    places = (1 - along) * vertices[edges[:, 0]] + along * vertices[edges[:, 1]]
    on_sides = len(vertices) + numbers.reshape(-1, 3, 1) * crossings + np.arange(crossings)
    corners = np.arange(len(vertices)).repeat(2).reshape(-1, 2)
    nodes = np.hstack([triangles, on_sides.reshape(len(triangles), 3 * crossings)])
    return np.vstack([vertices, places]), np.vstack([corners, edges]), nodes

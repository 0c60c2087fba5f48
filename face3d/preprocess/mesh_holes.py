"""Hole filling on meshes."""

from dataclasses import replace

import numpy as np

from face3d.core.scan import Scan
from face3d.preprocess.range_images import STEEPEST_FILLED_RIM


def with_mesh_holes_filled(scan: Scan, largest: float) -> Scan:
    """Close each rim up to `largest` across with a fan of triangles, unless the surface falls towards it."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    rims = _rim_edges(scan)
    if len(rims) == 0:
        return scan
    graph = coo_array((np.ones(len(rims)), (rims[:, 0], rims[:, 1])), (len(scan.vertices),) * 2)
    hole_of = connected_components(graph, directed=False)[1][rims[:, 0]]
    order = np.argsort(hole_of)
    holes = np.split(rims[order], np.flatnonzero(np.diff(hole_of[order])) + 1)
    holes = [hole for hole in holes if _is_fillable(scan.vertices[hole], largest)]
    if not holes:
        return scan

    def with_centres(values: np.ndarray) -> np.ndarray:
        return np.vstack([values, *(values[hole[:, 0]].mean(axis=0).astype(values.dtype) for hole in holes)])

    fans = np.vstack(
        [np.c_[hole[:, 1::-1], np.full(len(hole), len(scan.vertices) + n)] for n, hole in enumerate(holes)]
    )
    texture = scan.texture and replace(
        scan.texture,
        triangle_uv=np.pad(scan.texture.triangle_uv, ((0, len(fans)), (0, 0))),
        triangle_image=np.pad(scan.texture.triangle_image, (0, len(fans)), constant_values=-1),
    )
    colors = None if scan.colors is None else with_centres(scan.colors)
    return replace(
        scan,
        vertices=with_centres(scan.vertices),
        triangles=np.vstack([scan.triangles, fans]),
        colors=colors,
        texture=texture,
    )


def _rim_edges(scan: Scan) -> np.ndarray:
    """Return the (E, 3) ends and far corner of each edge that has one triangle. Equal vertices are one."""
    _, first, place_of = np.unique(scan.vertices, axis=0, return_index=True, return_inverse=True)
    triangles = first[place_of.ravel()][
        scan.triangles[np.isfinite(scan.vertices).all(axis=1)[scan.triangles].all(axis=1)]
    ]
    edges = np.vstack([np.roll(triangles, turn, axis=1) for turn in range(3)])
    keys = edges[:, :2].min(axis=1) * len(scan.vertices) + edges[:, :2].max(axis=1)
    _, index, uses = np.unique(keys, return_index=True, return_counts=True)
    return edges[index[uses == 1]]


def _is_fillable(corners: np.ndarray, largest: float) -> bool:
    rim, beyond = corners[:, :2].mean(axis=1), corners[:, 2]
    centre = rim.mean(axis=0)
    if len(rim) < 3 or 2 * np.linalg.norm(rim - centre, axis=1).max() > largest:
        return False
    normal = np.linalg.svd(rim - centre, full_matrices=False)[2][2]
    rise = (beyond - rim) @ normal
    run = np.linalg.norm(beyond - rim - np.outer(rise, normal), axis=1)
    # The outline of a scrap of debris has its surface inside it.
    surrounds = np.linalg.norm(beyond - centre, axis=1).mean() > np.linalg.norm(rim - centre, axis=1).mean()
    return bool(surrounds and abs(rise.sum()) < STEEPEST_FILLED_RIM * run.sum())

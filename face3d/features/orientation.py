"""Which side of a surface is its outside, without trusting any winding."""

import numpy as np

from face3d.core.scan import Scan
from face3d.preprocess.patches import fit_patches, protrusion
from face3d.preprocess.resample import resample


def outward_directions(scan: Scan, radius: float) -> np.ndarray:
    """Return a rough (N, 3) outward normal for each vertex, judged at about the given scale.

    Normals are made to agree along the smoothest paths (Hoppe et al., 1992). Each separate piece then faces
    the way in which it mostly bulges.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import breadth_first_order, connected_components, minimum_spanning_tree
    from scipy.spatial import KDTree

    spacing = max(radius / 2.5, scan.extent / 150)
    points = resample(scan, spacing)
    if len(points) < 2:
        return np.zeros_like(scan.vertices)
    normals, tree = np.nan_to_num(fit_patches(points, points, 2.5 * spacing).normals), KDTree(points)

    def agreement(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        chord = points[a] - points[b]
        chord /= np.linalg.norm(chord, axis=1, keepdims=True) + 1e-300
        # On a circle, two normals are each other's reflection.
        reflected = normals[b] - 2 * np.vecdot(normals[b], chord)[:, None] * chord
        return np.vecdot(normals[a], reflected)

    nearest = tree.query(points, min(9, len(points)))[1].astype(np.int32)  # as older SciPy needs
    a, b = np.repeat(nearest[:, 0], nearest.shape[1] - 1), nearest[:, 1:].ravel()
    roughness = 2.001 - np.abs(agreement(a, b)) - np.abs(np.vecdot(normals[a], normals[b]))
    paths = minimum_spanning_tree(coo_array((roughness, (a, b)), (len(points),) * 2))
    piece = connected_components(paths, directed=False)[1]
    sides = np.ones(len(points))
    for root in np.unique(piece, return_index=True)[1]:
        order, parent = breadth_first_order(paths, root, directed=False)
        for point, agrees in zip(order[1:], agreement(order[1:], parent[order[1:]]) > 0, strict=True):
            sides[point] = sides[parent[point]] * (1 if agrees else -1)

    reach = max(scan.extent / 3, 2 * radius)
    bulge = np.vecdot(normals, protrusion(resample(scan, reach / 6), points, reach))
    sides *= np.where(np.bincount(piece, sides * bulge) < 0, -1, 1)[piece]
    places = np.where(np.isfinite(scan.vertices), scan.vertices, points[0])
    return (normals * sides[:, None])[tree.query(places)[1]]

"""The plane about which a face is symmetric."""

import numpy as np

from face3d.core.transform import compose

_REACH_MM = 4.0


def to_symmetry_plane(points: np.ndarray) -> np.ndarray:
    """Return the rigid (4, 4) motion that makes (N, 3) points, nearly symmetric about x = 0, most so.

    Points without a mirror image do not count, and half a face is left as it is.
    """
    from scipy.spatial import KDTree
    from scipy.spatial.transform import Rotation

    tree, probes = KDTree(points), points[:: len(points) // 500 + 1]
    normal, offset = np.array([1.0, 0.0, 0.0]), 0.0
    for _ in range(10):
        images = probes - 2 * np.outer(probes @ normal - offset, normal)
        distances, partners = tree.query(images, distance_upper_bound=_REACH_MM)
        if (paired := np.isfinite(distances)).mean() < 0.3:
            break
        own, other = probes[paired], points[partners[paired]]
        across = (np.sign(own @ normal - offset) @ (own - other)) / len(own)
        normal = across / np.linalg.norm(across)
        offset = float(np.mean((own + other) / 2 @ normal))
    return compose(Rotation.align_vectors([1, 0, 0], normal)[0].as_matrix(), (-offset, 0, 0))

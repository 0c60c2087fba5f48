"""Connected peaks, pits and saddles in a volume of two image axes and scale."""

from typing import NamedTuple

import numpy as np

from face3d.methods.relief.surface import Relief

PEAK, PIT, SADDLE = range(3)

_RADII_MM = np.array([9.0, 12.0, 16.0, 21.0])
_STRIDE = 2
# Of the Gaussian curvature's root times the radius, which does not change when a shape is enlarged.
_THRESHOLD = 0.12
_HIGH_PASS = 0.5  # of the higher summit


class Nodes(NamedTuple):
    """Components' (C, 3) centres, and (C, 4) attributes: volume, strength, scale and mean curvature."""

    centres: np.ndarray
    attributes: np.ndarray


def scale_space_nodes(relief: Relief) -> list[Nodes]:
    """Return the components of each type: `PEAK`, `PIT` and `SADDLE`."""
    inside = relief.inside[::_STRIDE, ::_STRIDE]
    points = relief.view.relief.window.xy[::_STRIDE, ::_STRIDE][inside]
    points = np.c_[points, relief.view.relief.height[::_STRIDE, ::_STRIDE][inside]]
    levels = [relief.curvature(points, radius) for radius in _RADII_MM]
    mean = np.array([level.mean for level in levels]) * _RADII_MM[:, None]
    gaussian = np.array([level.gaussian for level in levels]) * _RADII_MM[:, None] ** 2
    # Quadrics fit badly where the surface turns away, and most of all at its rim.
    strength = np.sqrt(np.minimum(np.abs(gaussian), 4)) * np.array(
        [level.normals[:, 2] > 0.25 for level in levels]
    )
    types = (gaussian > 0) & (mean > 0), (gaussian > 0) & (mean < 0), gaussian < 0
    return [_nodes(inside, points, strength * of_type, mean) for of_type in types]


def _nodes(inside: np.ndarray, points: np.ndarray, strength: np.ndarray, mean: np.ndarray) -> Nodes:
    volume = np.zeros((len(_RADII_MM), *inside.shape))
    volume[:, inside] = strength * (strength > _THRESHOLD)
    labels = _split_components(volume)[:, inside]
    level, pixel = np.nonzero(labels)
    node, own = np.unique(labels[level, pixel], return_inverse=True)[1], strength[level, pixel]

    def averaged(values: np.ndarray) -> np.ndarray:
        return np.bincount(node, own**3 * values) / np.bincount(node, own**3)

    attributes = (
        np.log(np.bincount(node, own)) / 2,
        2 * averaged(own),
        averaged(level),
        averaged(mean[level, pixel]),
    )
    return Nodes(np.transpose([averaged(axis) for axis in points[pixel].T]), np.transpose(attributes))


def _split_components(volume: np.ndarray) -> np.ndarray:
    """Label the connected parts of a (scales, rows, columns) volume that are not zero, from 1 up.

    Features that a coarse scale or a thin ridge joins are parted again: each pixel goes with the summit
    that it climbs to in the sum over the scales, and two summits are one only if the pass between is high.
    """
    from scipy import ndimage

    total = ndimage.gaussian_filter(volume.sum(axis=0), 0.8)
    components = ndimage.label(volume > 0)[0].astype(np.int64)
    return np.where(components > 0, components * total.size + _hills(total), 0)


def _hills(height: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    index, level = np.arange(height.size), height.ravel()
    padded = np.pad(index.reshape(height.shape), 1, "edge")
    around = np.lib.stride_tricks.sliding_window_view(padded, (3, 3)).reshape(-1, 9)
    top = around[index, level[around].argmax(axis=1)]
    for _ in range(6):
        top = top[top]
    passes = np.minimum(level[:, None], level[around])
    pixel, neighbour = np.nonzero(passes > _HIGH_PASS * np.maximum(level[top, None], level[top[around]]))
    links = coo_array((np.ones(len(pixel)), (top[pixel], top[around[pixel, neighbour]])), (height.size,) * 2)
    return connected_components(links, directed=False)[1][top].reshape(height.shape)

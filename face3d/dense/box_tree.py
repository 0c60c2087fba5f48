"""A tree of bounding boxes, for the closest points of a mesh to thousands of places."""

from typing import NamedTuple

import numpy as np

from face3d.core.jit import kernel
from face3d.shape.closest import _dot, _nearest_to_origin, _relative

_LEAF = 4


class BoxTree(NamedTuple):
    """A mesh with its triangles in tree order, and the (low, high) corners of each node. The root is 1."""

    vertices: np.ndarray
    triangles: np.ndarray
    boxes: np.ndarray


def box_tree(vertices: np.ndarray, triangles: np.ndarray) -> BoxTree:
    """Index (T, 3) triangles of finite vertices, within a few hundred units of the origin."""
    triangles = triangles.take(np.argsort(_z_order(vertices, triangles)), axis=0)
    return BoxTree(vertices, triangles, _boxes(vertices, triangles))


@kernel
def _z_order(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    codes = np.zeros(len(triangles), np.int64)
    for t in range(len(triangles)):
        for axis in range(3):
            total = 0.0
            for corner in range(3):
                total += vertices[triangles[t, corner], axis]
            cell = int(total + 1024)
            for bit in range(11):
                codes[t] |= (cell >> bit & 1) << (3 * bit + axis)
    return codes


@kernel
def _boxes(vertices: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    leaves = 1
    while leaves * _LEAF < len(triangles):
        leaves *= 2
    boxes = np.empty((2 * leaves, 2, 3), np.float32)
    boxes[:, 0], boxes[:, 1] = 1e9, -1e9
    for t in range(len(triangles)):
        node = leaves + t // _LEAF
        for corner in range(3):
            for axis in range(3):
                value = vertices[triangles[t, corner], axis]
                boxes[node, 0, axis] = min(boxes[node, 0, axis], value)
                boxes[node, 1, axis] = max(boxes[node, 1, axis], value)
    for node in range(leaves - 1, 0, -1):
        for axis in range(3):
            boxes[node, 0, axis] = min(boxes[2 * node, 0, axis], boxes[2 * node + 1, 0, axis])
            boxes[node, 1, axis] = max(boxes[2 * node, 1, axis], boxes[2 * node + 1, 1, axis])
    return boxes


@kernel
def _squared_gap(boxes: np.ndarray, node: int, x: float, y: float, z: float) -> float:
    x = max(boxes[node, 0, 0] - x, x - boxes[node, 1, 0], 0.0)
    y = max(boxes[node, 0, 1] - y, y - boxes[node, 1, 1], 0.0)
    z = max(boxes[node, 0, 2] - z, z - boxes[node, 1, 2], 0.0)
    return x * x + y * y + z * z


@kernel
def closest(tree: BoxTree, places: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the (N, 3) way to the mesh from each place, and the (N,) triangle there, or -1 beyond `reach`."""
    vertices, triangles, boxes = tree
    offsets, found = np.zeros((len(places), 3)), np.full(len(places), -1)
    leaves, nodes, gaps = len(boxes) // 2, np.empty(64, np.int64), np.empty(64)
    for k in range(len(places)):
        place, best, waiting = places[k], reach * reach, 1
        nodes[0], gaps[0] = 1, 0.0
        while waiting:
            waiting -= 1
            node = nodes[waiting]
            if gaps[waiting] >= best:
                continue
            if node < leaves:
                first = _squared_gap(boxes, 2 * node, place[0], place[1], place[2])
                second = _squared_gap(boxes, 2 * node + 1, place[0], place[1], place[2])
                nodes[waiting], gaps[waiting] = 2 * node + (first < second), max(first, second)
                nodes[waiting + 1], gaps[waiting + 1] = nodes[waiting] ^ 1, min(first, second)
                waiting += 2
                continue
            for t in range((node - leaves) * _LEAF, min((node - leaves + 1) * _LEAF, len(triangles))):
                offset = _nearest_to_origin(
                    _relative(vertices, triangles[t, 0], place),
                    _relative(vertices, triangles[t, 1], place),
                    _relative(vertices, triangles[t, 2], place),
                )
                if _dot(offset, offset) < best:
                    best, found[k] = _dot(offset, offset), t
                    offsets[k, 0], offsets[k, 1], offsets[k, 2] = offset
    return offsets, found

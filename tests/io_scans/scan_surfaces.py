"""Surfaces to save, and a way to tell whether two scans are the same surface."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.spatial import cKDTree

from face3d.core.grid import mesh_of_grid
from face3d.core.scan import Scan


class Grid(NamedTuple):
    """(H, W, 3) points, NaN where empty, with the bottom left one at x = y = 0; and their colours."""

    points: np.ndarray
    colors: np.ndarray

    def scan(self):
        vertices, triangles = mesh_of_grid(self.points)
        return Scan(vertices, triangles, self.colors.reshape(-1, 3)).subset(np.isfinite(vertices[:, 2]))


def bumpy_grid(rows=7, columns=9):
    """A surface with a hole and with no symmetry, in random colours."""
    rng = np.random.default_rng(0)
    row, column = np.indices((rows, columns))
    points = np.dstack([2.0 * column, 2.0 * row[::-1], 20 + 0.3 * column + rng.random((rows, columns))])
    points[2, 3] = np.nan
    return Grid(points, rng.integers(0, 256, (rows, columns, 3), np.uint8))


def front_view(scan, pixel):
    """Sample a coloured mesh on a grid, looking down z. Return the grid and its offset from the mesh."""
    offset = np.array([0, 0, 1]) - scan.vertices.min(axis=0)
    corners = ((scan.vertices + offset) / [pixel, pixel, 1])[scan.triangles]
    edges = (corners[:, 1:, :2] - corners[:, :1, :2]).transpose(0, 2, 1)
    low, high = np.ceil(corners[..., :2].min(axis=1)).astype(int), corners[..., :2].max(axis=1).astype(int)
    spans = (high - low + 1) * (np.abs(np.linalg.det(edges)) > 1e-9)[:, None]
    counts = spans.prod(axis=1)
    owner = np.repeat(np.arange(len(counts)), counts)
    rank = np.arange(len(owner)) - np.repeat(np.cumsum(counts) - counts, counts)
    xy = low[owner] + np.stack(np.divmod(rank, spans[owner, 1]), axis=1)
    weights = np.linalg.solve(edges[owner], (xy - corners[owner, 0, :2])[..., None])[..., 0]
    weights = np.c_[1 - weights.sum(axis=1), weights]
    values = np.einsum(
        "nk,nkc->nc", weights, np.dstack([corners[..., 2], scan.colors[scan.triangles]])[owner]
    )
    order = np.argsort(values[:, 0])
    order = order[(weights[order] >= 0).all(axis=1)]
    image = np.full((*(high.max(axis=0)[::-1] + 1), 4), np.nan)
    image[xy[order, 1], xy[order, 0]] = values[order]
    row, column = np.indices(image.shape[:2])
    points = np.where(
        np.isnan(image[..., :1]), np.nan, np.dstack([column * pixel, row * pixel, image[..., 0]])
    )
    return Grid(points[::-1], np.nan_to_num(image[::-1, :, 1:]).round().astype(np.uint8)), offset


def remembered(function):
    """Cache a function of an array, since many forms write the same rows."""
    answers = {}

    def recall(rows, *others):
        rows = np.asarray(rows)
        key = rows.tobytes(), rows.shape, rows.dtype, others
        return answers[key] if key in answers else answers.setdefault(key, function(rows, *others))

    return recall


def encoded(pixels, kind="PNG"):
    Image.fromarray(pixels).save(file := io.BytesIO(), kind, compress_level=1)
    return file.getvalue()


def atlas(scan, triangles, kind="PNG"):
    """Paint the vertex colours into an image, 2 x 2 pixels a triangle. Return it and the (T, 3, 2) uv."""
    side = int(np.ceil(np.sqrt(len(triangles))))
    cells = np.stack(np.divmod(np.arange(len(triangles)), side), axis=1)
    pixels = 2 * cells[:, None] + [(0, 0), (0, 1), (1, 0), (1, 1)]
    a, b, c = scan.colors[triangles].astype(int).transpose(1, 0, 2)
    image = np.zeros((2 * side, 2 * side, 3), np.uint8)
    image[pixels[..., 0], pixels[..., 1]] = np.stack([a, b, c, b + c - a], axis=1).clip(0, 255)
    row, column = ((pixels[:, :3] + 0.5) / (2 * side)).transpose(2, 0, 1)
    return encoded(image, kind), np.stack([column, 1 - row], axis=2)


@remembered
def with_quads(triangles):
    """Join most neighbouring triangles into quadrilaterals whose first diagonal is their shared edge."""
    unpaired, polygons = {}, dict(enumerate(triangles.tolist()))
    for index, (a, b, c) in enumerate(triangles.tolist()[:-3]):
        for start, end, third in ((a, b, c), (b, c, a), (c, a, b)):
            other, fourth = unpaired.get((end, start), (None, None))
            if len(polygons.get(other, ())) == 3:
                polygons[other] = [start, fourth, end, third]
                del polygons[index]
                break
            unpaired[start, end] = index, third
    return list(polygons.values())


def samples(scan):
    """Return a position for each point, or each corner of each triangle, and its colour if it has one."""
    if scan.is_cloud:
        return scan.vertices, scan.colors
    corners = scan.vertices[scan.triangles]
    positions = np.dstack([corners, np.repeat(corners.mean(axis=1, keepdims=True), 3, axis=1)]).reshape(-1, 6)
    if scan.texture is None:
        return positions, None if scan.colors is None else scan.colors[scan.triangles].reshape(-1, 3)
    colors = np.zeros(corners.shape)
    for index, load in enumerate(scan.texture.images):
        image, own = load(16384), scan.texture.triangle_image == index
        u, v = scan.texture.uv[scan.texture.triangle_uv[own]].transpose(2, 0, 1) % 1
        colors[own] = image[((1 - v) * image.shape[0]).astype(int), (u * image.shape[1]).astype(int)]
    return positions, colors.reshape(-1, 3)


def assert_same(scan, clean, colored=True, tolerance=1e-3):
    (positions, colors), (clean_positions, clean_colors) = samples(scan), samples(clean)
    assert positions.shape == clean_positions.shape
    distances, nearest = cKDTree(positions).query(clean_positions)
    assert distances.max() < tolerance
    if colored:
        np.testing.assert_allclose(colors[nearest], clean_colors, atol=1)
    else:
        assert colors is None


def save(files, folder):
    """Write {name: text or bytes}, and return the first file's path."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(as_bytes(content))
    return folder / next(iter(files))


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


@remembered
def lines(rows, template):
    return (template + "\n") * len(rows) % tuple(np.ravel(rows).tolist())

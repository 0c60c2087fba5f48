"""What the readers share to turn a file's polygons and colours into a Scan."""

from collections.abc import Sequence

import numpy as np

from face3d.core.grid import mesh_of_grid
from face3d.core.scan import ImageLoader, Scan, Texture
from face3d.io.scans.limits import check_limit, malformed

GREY = 128


def as_indices(values: np.ndarray) -> np.ndarray:
    """Return int32 indices. A value that cannot be one becomes an index that no array has."""
    if np.can_cast(values.dtype, np.int32):
        return values.astype(np.int32, copy=False)
    if values.dtype == np.uint32:
        return values.view(np.int32)
    indices = values.astype(np.int32)
    indices[indices != values] = np.iinfo(np.int32).max
    return indices


def ranks(sizes: np.ndarray) -> np.ndarray:
    """Count from zero within each group: sizes 2, 3 give 0, 1, 0, 1, 2."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


class Polygons:
    """Cuts polygons or triangle strips, given by their numbers of corners, into triangles."""

    def __init__(self, sizes: np.ndarray, strips: bool = False) -> None:
        self._face: np.ndarray | slice = slice(None)
        self._corners = None
        if (sizes == 3).all():
            check_limit(len(sizes), "triangles")
            return
        counts = np.maximum(sizes.astype(np.int64) - 2, 0)
        check_limit(counts.sum(), "triangles")
        self._face = np.repeat(np.arange(len(sizes), dtype=np.int32), counts)
        first, rank = as_indices(np.cumsum(sizes) - sizes)[self._face], as_indices(ranks(counts))
        self._corners = np.stack([first + rank * strips, first + rank + 1, first + rank + 2], axis=1)
        if strips:
            self._corners[rank % 2 == 1] = self._corners[rank % 2 == 1, ::-1]

    def of_corners(self, values: np.ndarray) -> np.ndarray:
        """Return (T, 3) values from one for each corner of each polygon."""
        return values.reshape(-1, 3) if self._corners is None else values.reshape(-1)[self._corners]

    def of_faces(self, values: np.ndarray) -> np.ndarray:
        """Return (T, ...) values from one for each polygon."""
        return values[self._face]


def terminated_sizes(indices: np.ndarray) -> np.ndarray:
    """Return the lengths of the runs that -1 ends; the last needs no ending."""
    ends = np.flatnonzero(indices == -1)
    if len(indices) and indices[-1] != -1:
        ends = np.append(ends, len(indices))
    return np.diff(ends, prepend=-1) - 1


def as_colors(values: np.ndarray) -> np.ndarray:
    """Return (..., 3) uint8 RGB from colours that run to 1, 255 or 65535."""
    values = values[..., :3]
    if values.dtype == np.uint8:
        return values
    colors = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    top = colors.max(initial=0)
    colors *= 255 if top < 2 else 1 if top < 512 else 1 / 257  # blending can overshoot a range a little
    return np.rint(colors.clip(0, 255)).astype(np.uint8)


def painted(mesh: Scan, corner_colors: np.ndarray) -> Scan:
    """Return the mesh with vertex colours, from (T, 3, 3) for each corner or (T, 1, 3) for each triangle."""
    colors = np.full((len(mesh.vertices), 3), GREY, np.uint8)
    colors[mesh.triangles] = as_colors(corner_colors)
    return Scan(mesh.vertices, mesh.triangles, colors, mesh.texture)


def texture_of(
    uv: np.ndarray, triangle_uv: np.ndarray, images: Sequence[ImageLoader | None], slots: np.ndarray | int = 0
) -> Texture | None:
    """Return a texture, or None if no triangle has both coordinates and an image.

    `slots` gives each triangle's entry in `images`, which holds None for a plain or missing material.
    """
    distinct = {image: index for index, image in enumerate(dict.fromkeys(filter(None, images)))}
    if not distinct or uv.size == 0 or triangle_uv.size == 0:
        return None
    image_of_slot = np.array([*(distinct[image] if image else -1 for image in images), -1], np.int32)
    slots = np.broadcast_to(slots, len(triangle_uv))
    triangle_image = image_of_slot[np.where((slots >= 0) & (slots < len(images)), slots, -1)]
    if triangle_uv.min() < 0 or triangle_uv.max() >= len(uv) or not np.isfinite(uv).all():
        inside = triangle_uv.clip(0, len(uv) - 1)
        usable = (inside == triangle_uv) & np.isfinite(uv).all(axis=1)[inside]
        triangle_image[~usable.all(axis=1)] = -1
        uv, triangle_uv = np.nan_to_num(uv, posinf=0, neginf=0), inside
    if triangle_image.max() < 0:
        return None
    uv, triangle_uv = (
        np.require(uv, np.float32, ["C", "W", "A"]),
        np.require(triangle_uv, np.int32, ["C", "W", "A"]),
    )
    return Texture(uv, triangle_uv, triangle_image, tuple(distinct))


def grid_scan(points: np.ndarray, colors: np.ndarray | None = None, spacing: float | None = None) -> Scan:
    """Return the mesh of (H, W, 3) points, in which NaN or three zeros mark a pixel without data."""
    check_limit(points.size // 3, "vertices")
    if points.size == 0:
        raise malformed("a grid of points", f"{points.shape[0]} x {points.shape[1]}")
    points = np.where(points.any(axis=2, keepdims=True), points, np.nan)
    return Scan(*mesh_of_grid(points, spacing), None if colors is None else as_colors(colors).reshape(-1, 3))


def grid_texture(shape: tuple[int, ...], triangles: np.ndarray, image: ImageLoader | None) -> Texture | None:
    """Return the texture of an image that covers the same area as an (H, W) grid, top row first."""
    rows, columns = np.indices(shape, np.float32).reshape(2, -1) + 0.5
    return texture_of(np.stack([columns / shape[1], 1 - rows / shape[0]], axis=1), triangles, [image])

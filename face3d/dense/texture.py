"""A scan's colour, baked onto a registered mesh's texture coordinates."""

from dataclasses import replace
from typing import Protocol

import cv2
import numpy as np
from scipy.spatial import KDTree

from face3d.core.box_tree import box_tree, closest
from face3d.core.camera import Photo
from face3d.core.frame import Frame
from face3d.core.scan import Scan
from face3d.core.transform import apply
from face3d.dense.mesh import barycentric, lengths
from face3d.pictures.surface import has_color
from face3d.render.color_map import look_up, raster_colors
from face3d.render.raster import Raster, rasterise

TEXTURE_SIDE = 1024

_REACH_MM, _HEAD_MM, _HIDDEN_MM = 3.0, 290.0, 6.0
_MOST_PIXELS_IN_DEPTH = 512


class Unwrapped(Protocol):
    """A registered mesh with texture coordinates."""

    @property
    def vertices(self) -> np.ndarray: ...  # noqa: D102
    @property
    def triangles(self) -> np.ndarray: ...  # noqa: D102
    @property
    def covered(self) -> np.ndarray: ...  # noqa: D102
    @property
    def uv(self) -> np.ndarray | None: ...  # noqa: D102
    @property
    def triangle_uv(self) -> np.ndarray | None: ...  # noqa: D102


def baked(
    mesh: Unwrapped, source: Scan | Frame | None, to_template: np.ndarray, shape: tuple[int, int]
) -> np.ndarray | None:
    """Return an (H, W, 3) uint8 texture, or None without colour. Gaps take the colour around them."""
    if mesh.uv is None or mesh.triangle_uv is None or source is None or not has_color(source):
        return None
    # Where texture coordinates overlap, what the scan covers is drawn on top.
    texels = np.column_stack(
        [mesh.uv * (shape[1], -shape[0]) + (-0.5, shape[0] - 0.5), np.zeros(len(mesh.uv))]
    )
    texels[mesh.triangle_uv, 2] = mesh.covered[mesh.triangles]
    raster = rasterise(texels, mesh.triangle_uv, shape)
    vertices = apply(to_template, mesh.vertices)
    layers = raster.blend(mesh.triangles, np.column_stack([vertices, mesh.covered]))
    places, wanted = layers[..., :3], layers[..., 3] > 0.01
    if source.photo:
        to_camera = source.photo.scan_to_camera @ np.linalg.inv(to_template)
        image = _from_photo(source.photo, to_camera, places, vertices, mesh.triangles)
    else:
        assert isinstance(source, Scan)
        colors_at = _from_cloud if source.is_cloud else _from_mesh
        image = colors_at(source.transformed(to_template), places, wanted)
    known = wanted & np.isfinite(image).all(axis=2)
    if not known.any():
        return None
    filled = _filled(np.where(known[..., None], image, 0).astype(np.float32), known.astype(np.float32))
    return filled.round().clip(0, 255).astype(np.uint8)


def _from_mesh(scan: Scan, places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    near = np.flatnonzero((lengths(scan.vertices) < _HEAD_MM)[scan.triangles].all(axis=1))
    # With corners of its own, a triangle is still known after the tree has sorted it.
    corners = scan.vertices[scan.triangles[near]]
    tree = box_tree(corners.reshape(-1, 3), np.arange(3 * len(near), dtype=np.int32).reshape(-1, 3))
    points = places[wanted].astype(float)
    offsets, found = closest(tree, points, _REACH_MM)
    rows = tree.triangles[found, 0] // 3
    raster = Raster(places[..., 2], np.full(wanted.shape, -1, np.int32), np.zeros_like(places))
    raster.triangle[wanted] = np.where(found >= 0, near[rows], -1)
    raster.weights[wanted] = barycentric(corners[rows], points + offsets)
    image = raster_colors(scan, raster)
    assert image is not None
    return image


def _from_cloud(scan: Scan, places: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    scan, image = scan.subset(lengths(scan.vertices) < _HEAD_MM), np.full(places.shape, np.nan, np.float32)
    assert scan.colors is not None
    distances, rows = KDTree(scan.vertices).query(places[wanted], 3)
    weights = 1 / (distances + 0.1) ** 2
    image[wanted] = np.einsum("nk,nkc->nc", weights / weights.sum(axis=1, keepdims=True), scan.colors[rows])
    return image


def _from_photo(
    photo: Photo, to_camera: np.ndarray, places: np.ndarray, vertices: np.ndarray, triangles: np.ndarray
) -> np.ndarray:
    """Return the photograph's colour at (H, W, 3) places; NaN where the face itself hides them."""
    eye, corners = np.linalg.inv(to_camera)[:3, 3], photo.camera.project(apply(to_camera, vertices))
    pixels = photo.camera.project(apply(to_camera, places))
    low, zoom = corners.min(axis=0), (_MOST_PIXELS_IN_DEPTH - 1) / np.ptp(corners, axis=0).max()
    screen = np.column_stack([(corners - low) * zoom, -lengths(vertices - eye)])
    nearest = -look_up(
        rasterise(screen, triangles, (_MOST_PIXELS_IN_DEPTH,) * 2).height, (pixels - low) * zoom
    )
    seen = np.linalg.norm(places - eye, axis=2) < nearest + _HIDDEN_MM
    seen &= ((pixels >= 0) & (pixels <= np.subtract(photo.image.shape[1::-1], 1))).all(axis=2)
    return np.where(seen[..., None], replace(photo, scan_to_camera=to_camera).colors_at(places), np.nan)


def _filled(sums: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return (H, W, 3) weighted colours with their gaps filled from ever coarser copies."""
    if min(weights.shape) <= 2:
        return np.broadcast_to(sums.sum(axis=(0, 1)) / weights.sum(), sums.shape).astype(np.float32)
    coarse = cv2.pyrUp(_filled(cv2.pyrDown(sums), cv2.pyrDown(weights)), dstsize=weights.shape[::-1])
    share = np.minimum(4 * weights, 1)[..., None]
    return share * sums / np.maximum(weights, 1e-20)[..., None] + (1 - share) * coarse

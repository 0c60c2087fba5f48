"""Open3D geometry from face3d's scans and frames."""

from typing import Any

import cv2
import numpy as np
import open3d as o3d

import face3d

CLAY = (206, 200, 194)

_TEXTURE_SIDE = 2048


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return (..., 3) points moved by a (4, 4) matrix."""
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def vectors(rows: np.ndarray) -> Any:
    """Return (N, 3) numbers in Open3D's container."""
    return o3d.utility.Vector3dVector(np.require(rows, np.float64, ["C", "W"]))


def photo_colors(photo: face3d.Photo, points: np.ndarray) -> np.ndarray:
    """Return the (N, 3) uint8 colours that a photograph has at (N, 3) points, and clay outside it."""
    seen = moved(points, photo.scan_to_camera)
    with np.errstate(all="ignore"):
        pixels = photo.camera.project(seen) + 0.5
    inside = (seen[:, 2] > 0) & ((pixels >= 0) & (pixels < photo.image.shape[1::-1])).all(axis=1)
    columns, rows = pixels[inside].astype(int).T
    found = np.nan_to_num(photo.image[rows, columns])
    if found.dtype != np.uint8 and found.size:  # Infrared has any range, and a few glints far above the rest.
        found = (found * (230 / (np.quantile(found, 0.98) or 1))).clip(0, 255)
    colors = np.full((len(points), 3), CLAY, np.uint8)
    colors[inside] = found if found.ndim == 2 else found[:, None]
    return colors


def plain(scan: face3d.Scan, colors: np.ndarray | None = None, normals: np.ndarray | None = None) -> Any:
    """Return a mesh or cloud in (N, 3) colours from 0 to 255. Open3D lights only what has normals."""
    if scan.is_cloud:
        geometry = o3d.geometry.PointCloud(vectors(scan.vertices))
        geometry.colors = vectors(
            np.broadcast_to(CLAY if colors is None else colors, scan.vertices.shape) / 255
        )
        if normals is not None:
            geometry.normals = vectors(normals)
        return geometry
    geometry = o3d.geometry.TriangleMesh(vectors(scan.vertices), o3d.utility.Vector3iVector(scan.triangles))
    if colors is not None:
        geometry.vertex_colors = vectors(colors / 255)
    return geometry


def lit(scan: face3d.Scan, colors: np.ndarray | None = None) -> Any:
    """Return a shaded mesh or cloud, as clay or in (N, 3) colours."""
    geometry = plain(scan, colors)
    if scan.is_cloud:
        geometry.estimate_normals(o3d.geometry.KDTreeSearchParamKNN(16))
    else:
        geometry.compute_vertex_normals()
    return geometry


def in_own_colors(scan: face3d.Scan) -> Any:
    """Return a scan in its colours, or None if it has none. Raises InputError on a broken image."""
    if scan.photo:
        return plain(scan, photo_colors(scan.photo, scan.vertices))
    if not (texture := scan.texture):
        return None if scan.colors is None else plain(scan, scan.colors)
    images = [load(_TEXTURE_SIDE) for load in texture.images] + [np.full((4, 4, 3), CLAY, np.uint8)]
    # Open3D's v runs down the image, and its textures do not repeat.
    uv = np.nan_to_num(texture.uv[texture.triangle_uv]) * (1, -1)
    uv -= np.floor(uv.mean(axis=1, keepdims=True))
    uv[texture.triangle_image < 0] = 0.5
    mesh = plain(scan)
    mesh.textures = [o3d.geometry.Image(np.array(image, order="C")) for image in images]
    mesh.triangle_uvs = o3d.utility.Vector2dVector(uv.reshape(-1, 2))
    mesh.triangle_material_ids = o3d.utility.IntVector(texture.triangle_image.astype(np.int32) % len(images))
    return mesh


def wire(vertices: np.ndarray, triangles: np.ndarray, color: tuple[int, int, int]) -> Any:
    """Return a mesh's edges."""
    lines = o3d.geometry.LineSet.create_from_triangle_mesh(plain(face3d.Scan(vertices, triangles)))
    return lines.paint_uniform_color(np.array(color) / 255)


def grid_normals(grid: np.ndarray) -> np.ndarray:
    """Return the (H, W, 3) unit normals of (H, W, 3) points, smoothed over a depth camera's noise."""
    known = np.isfinite(grid[..., :1]).astype(np.float32)
    totals = cv2.GaussianBlur(np.dstack([np.nan_to_num(grid), known]).astype(np.float32), (0, 0), 1.2)
    smooth = totals[..., :3] / (totals[..., 3:] + 1e-9)
    normals = np.cross(*np.gradient(smooth, axis=(0, 1)))
    return normals / (np.linalg.norm(normals, axis=2, keepdims=True) + 1e-9)

"""A lit picture of a surface, in its own colours or as clay."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from face3d.core.frame import Frame
from face3d.core.jit import kernel
from face3d.core.result import Result
from face3d.core.scan import ImageLoader, Scan
from face3d.core.transform import scale_of
from face3d.pictures.views import View
from face3d.preprocess.depth import frame_points, surface_around
from face3d.preprocess.resample import face_surface, spacing_of
from face3d.render.color_map import paint_texture
from face3d.render.height_map import Surface
from face3d.render.projection import project_photo
from face3d.render.raster import Raster, rasterise, to_screen
from face3d.render.splat import splat_colors
from face3d.render.window import Window

#: Behind a surface, and between pictures.
BACKGROUND, BAND = (30, 35, 44), (15, 18, 23)

_CLAY = (226.0, 219.0, 211.0)
# A key light from the upper left, and a weaker one that keeps the other cheek out of the dark.
_LIGHTS = ((-0.30, 0.36, 0.52), (0.22, -0.04, 0.14))
_AMBIENT = 0.18
# Photographed skin has its own light already, and takes only half of ours.
_OWN_LIGHT = 0.63
_DIMMEST = 120.0
_HEAD_REACH_MM = 190.0


def surface_of(source: Scan | Frame, result: Result | None, texture_side: int) -> Surface | None:
    """Return what to draw around a face, or all of the source. None if a frame has no depth there."""
    if isinstance(source, Frame):
        return _frame_surface(source, result)
    if source.texture:
        images = [_decoded_once(load, texture_side) for load in source.texture.images]
        source = replace(source, texture=replace(source.texture, images=images))
    if result is None:
        return _whole(source)
    return face_surface(source, result.pose[:3, 3], result.unit.mm_per_unit)


def _frame_surface(frame: Frame, result: Result | None) -> Surface | None:
    if result is not None:
        surface = surface_around(frame, result.pose[:3, 3], _HEAD_REACH_MM, 0.7)
    else:
        points = frame_points(frame)
        surface = replace(_whole(Scan(points)), seen_from_origin=True) if len(points) else None
    if surface is None:
        return None
    # Pixels spread out on a surface that slants away from the camera.
    return replace(surface, scan=replace(surface.scan, photo=frame.photo), spacing=1.4 * surface.spacing)


def _whole(scan: Scan) -> Surface:
    return Surface(scan, spacing_of(scan.vertices, scan.extent / 30) if scan.is_cloud and scan.extent else 0)


def _decoded_once(load: ImageLoader, side: int) -> ImageLoader:
    decoded = cache(partial(load, side))
    return lambda _: decoded()


def has_color(scan: Scan) -> bool:
    """Return whether a scan has a photograph, a texture or vertex colours."""
    return any(layer is not None for layer in (scan.photo, scan.texture, scan.colors))


def draw_surface(surface: Surface, view: View, window: Window, textured: bool = True) -> np.ndarray:
    """Return an (H, W, 3) uint8 RGB picture. Raises InputError if the texture does not decode."""
    render, photo = _cloud if surface.scan.is_cloud else _mesh, surface.scan.photo
    screen = to_screen(surface.scan.vertices, window.head_to_screen @ view.scan_to_view)
    height, normals, colors = render(surface, screen, view, window, textured and not photo)
    if textured and photo:
        colors = project_photo(photo, surface, view.scan_to_view, height, window)
    if colors is None:
        return _lit(height, normals, np.full_like(normals, np.nan))
    any_range = bool(photo and photo.image.dtype != np.uint8)
    return _lit(
        height, normals, colors * _exposure(colors[::8, ::8][np.isfinite(height[::8, ::8])], any_range)
    )


@kernel
def _lit(height: np.ndarray, normals: np.ndarray, colors: np.ndarray) -> np.ndarray:
    picture = np.empty(normals.shape, np.uint8)
    for row, column in np.ndindex(height.shape):
        x, y, z = normals[row, column, 0], normals[row, column, 1], normals[row, column, 2]
        light, length = _AMBIENT, np.sqrt(x * x + y * y + z * z) + 1e-20
        for lamp in _LIGHTS:
            light += max(x * lamp[0] + y * lamp[1] + z * lamp[2], 0) / length
        for channel in range(3):
            color = colors[row, column, channel]
            if np.isnan(height[row, column]):
                color = BACKGROUND[channel]
            else:
                color = _CLAY[channel] * light if np.isnan(color) else color * (_OWN_LIGHT + light / 2)
            picture[row, column, channel] = min(max(color, 0), 255)
    return picture


Layers = tuple[np.ndarray, np.ndarray, np.ndarray | None]


def _mesh(surface: Surface, screen: np.ndarray, view: View, window: Window, colored: bool) -> Layers:
    scan = surface.scan
    raster = rasterise(screen, scan.triangles, window.shape, view.clip)
    normals = raster.blend(scan.triangles, _vertex_normals(screen, scan.triangles, raster, window))
    if not (colored and has_color(scan)):
        return raster.height, normals, None
    unknown = np.full(normals.shape, np.nan, np.float32)
    colors = unknown if scan.colors is None else raster.blend(scan.triangles, scan.colors)
    if scan.texture:
        paint_texture(colors, scan.texture, raster)
    return raster.height, normals, colors


def _vertex_normals(screen: np.ndarray, triangles: np.ndarray, raster: Raster, window: Window) -> np.ndarray:
    """Sum the normals of the triangles in sight, each turned to the viewer, so that any winding serves."""
    shown = triangles[np.flatnonzero(np.bincount(raster.triangle.ravel() + 1)[1:])]
    a, b, c = screen[shown.T] * np.array([window.step_mm, -window.step_mm, 1], np.float32)
    normals = np.cross(b - a, c - a)
    normals *= np.sign(normals[:, 2:])
    sums = [np.bincount(shown.ravel(), axis.repeat(3), len(screen)) for axis in normals.T]
    return np.column_stack(sums)


def _cloud(surface: Surface, screen: np.ndarray, view: View, window: Window, colored: bool) -> Layers:
    scale, colors = scale_of(view.scan_to_view), None
    height = surface.heights(screen, window, scale, view.clip)
    if colored and surface.scan.colors is not None:
        colors = splat_colors(screen, surface.scan.colors, height, *surface.splat_size(scale, window.step_mm))
    down, right = (np.nan_to_num(slope) for slope in np.gradient(height, window.step_mm))
    return height, np.dstack([-right, down, np.ones_like(down)]), colors


def _exposure(colors: np.ndarray, any_range: bool) -> float:
    """Return the gain that lifts a dim face off the background, or fits infrared and the like to bytes."""
    known = colors[np.isfinite(colors)]
    gain = _DIMMEST / float(np.quantile(known, 0.95) or _DIMMEST) if len(known) else 1.0
    return 1.6 * gain if any_range else min(max(gain, 1.0), 1.6)

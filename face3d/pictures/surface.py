"""A lit picture of a surface, in its own colours or as clay."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import cv2
import numpy as np

from face3d.core.frame import Frame
from face3d.core.jit import kernel, loop
from face3d.core.result import Result
from face3d.core.scan import ImageLoader, Scan
from face3d.core.transform import scale_of
from face3d.pictures.views import View
from face3d.preprocess.depth import frame_points, surface_around
from face3d.preprocess.resample import face_surface, spacing_of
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


def has_color(source: Scan | Frame) -> bool:
    """Return whether a frame has an image, or a scan a photograph, a texture or vertex colours."""
    if isinstance(source, Frame):
        return source.photo is not None
    return any(layer is not None for layer in (source.photo, source.texture, source.colors))


class Rendering(NamedTuple):
    """A view of a surface, as N samples: its pixels or, which is quicker, a mesh's vertices.

    Attributes
    ----------
    height : (H, W) float32 array
        NaN where there is no surface.
    light : (N,) float32 array
        NaN for a sample that is out of sight.
    colors : callable
        Returns (N, 3) float32 RGB, NaN where it is not known. Raises InputError on a broken texture.
    mesh : (Raster, (T, 3) array), optional
        What each pixel shows and the triangles, if the samples are vertices.
    """

    height: np.ndarray
    light: np.ndarray
    colors: Callable[[], np.ndarray]
    mesh: tuple[Raster, np.ndarray] | None = None

    def picture(self, colored: bool, background: tuple[int, int, int] = BACKGROUND) -> np.ndarray:
        """Return the (H, W, 3) uint8 RGB picture, in the surface's own colours or as clay."""
        colors = self.colors().reshape(-1, 3) if colored else np.empty((0, 3), np.float32)
        some = np.s_[:: len(colors) // 4000 | 1]
        gain = _exposure(colors[some][np.isfinite(self.light[some])]) if colored else 1.0
        samples = np.empty((len(self.light), 3), np.uint8)
        _compose(self.light, colors, gain, background, samples)
        if self.mesh is None:
            return samples.reshape(*self.height.shape, 3)
        (raster, triangles), picture = self.mesh, np.empty((*self.height.shape, 3), np.uint8)
        _fill(raster.triangle, raster.weights, triangles, samples, background, picture)
        return picture


def render(surface: Surface, view: View, window: Window) -> Rendering:
    """Render a mesh or a cloud."""
    screen = to_screen(surface.scan.vertices, window.head_to_screen @ view.scan_to_view)
    rendering = (_cloud if surface.scan.is_cloud else _mesh)(surface, screen, view, window)
    if surface.scan.photo:
        return rendering._replace(colors=partial(_photo_colors, surface, view, rendering.height, window))
    return rendering


def _mesh(surface: Surface, screen: np.ndarray, view: View, window: Window) -> Rendering:
    triangles = surface.scan.triangles
    raster = rasterise(screen, triangles, window.shape, view.clip)
    normals, done = np.zeros_like(screen), np.zeros(len(triangles), bool)
    _sum_normals(screen, triangles, raster.triangle.ravel(), window.step_mm, done, normals)
    scan, light = surface.scan, _light(normals)
    if not (scan.texture or scan.photo):
        return Rendering(
            raster.height, light, partial(np.asarray, scan.colors, np.float32), (raster, triangles)
        )
    light = np.where(raster.triangle >= 0, raster.blend(triangles, light[:, None])[..., 0], np.nan)
    return Rendering(raster.height, light.ravel(), partial(_mesh_colors, scan, raster))


def _mesh_colors(scan: Scan, raster: Raster) -> np.ndarray:
    if scan.colors is None:
        colors = np.full(raster.weights.shape, np.nan, np.float32)
    else:
        colors = raster.blend(scan.triangles, scan.colors)
    if texture := scan.texture:
        uv = raster.blend(texture.triangle_uv, np.add(np.nan_to_num(texture.uv * (1, -1)), (0, 1)))
        source = np.append(texture.triangle_image, -1).take(raster.triangle)
        for index in np.flatnonzero(np.bincount(source.ravel() + 1)[1:]):
            image = texture.images[int(index)](max(raster.triangle.shape))
            to_texels = np.array([[image.shape[1], 0, -0.5], [0, image.shape[0], -0.5]])
            found = cv2.remap(
                image, cv2.transform(uv, to_texels), None, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP
            )
            cv2.copyTo(found.astype(np.float32), (source == index).view(np.uint8), colors)
    return colors


def _cloud(surface: Surface, screen: np.ndarray, view: View, window: Window) -> Rendering:
    scale = scale_of(view.scan_to_view)
    height = surface.heights(screen, window, scale, view.clip)
    down, right = (np.nan_to_num(slope) for slope in np.gradient(height, window.step_mm))
    light = _light(np.dstack([-right, down, 1 + 0 * height]).reshape(-1, 3))
    size = surface.splat_size(scale, window.step_mm)
    return Rendering(
        height, light, lambda: splat_colors(screen, np.asarray(surface.scan.colors), height, *size)
    )


def _photo_colors(surface: Surface, view: View, height: np.ndarray, window: Window) -> np.ndarray:
    assert surface.scan.photo
    colors = project_photo(surface.scan.photo, surface, view.scan_to_view, height, window)
    if surface.scan.photo.image.dtype == np.uint8:
        return colors
    return colors * np.float32(1.6 * _DIMMEST / _brightness(colors[::8, ::8]))  # Infrared has any range.


def _exposure(colors: np.ndarray) -> float:
    """Return the gain that lifts a dim face off the background."""
    return min(max(_DIMMEST / _brightness(colors), 1.0), 1.6)


def _brightness(colors: np.ndarray) -> float:
    known = colors[np.isfinite(colors)]
    return float(np.quantile(known, 0.95) or _DIMMEST) if len(known) else _DIMMEST


@loop
def _sum_normals(
    screen: np.ndarray,
    triangles: np.ndarray,
    shown: np.ndarray,
    step_mm: float,
    done: np.ndarray,
    normals: np.ndarray,
) -> None:
    """Sum the normals of the triangles in sight, each turned to the viewer, so that any winding serves."""
    for t in shown:
        if t >= 0 and not done[t]:
            done[t] = True
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            ux, uy, uz = screen[b, 0] - screen[a, 0], screen[a, 1] - screen[b, 1], screen[b, 2] - screen[a, 2]
            vx, vy, vz = screen[c, 0] - screen[a, 0], screen[a, 1] - screen[c, 1], screen[c, 2] - screen[a, 2]
            x, y, z = uy * vz - uz * vy, uz * vx - ux * vz, (ux * vy - uy * vx) * step_mm
            sign = 1 if z > 0 else -1
            for vertex in (a, b, c):
                normals[vertex, 0] += sign * x
                normals[vertex, 1] += sign * y
                normals[vertex, 2] += sign * z


@kernel
def _light(normals: np.ndarray) -> np.ndarray:
    """Return the (N,) light that falls on surfaces with (N, 3) normals; NaN where one is zero."""
    light = np.empty(len(normals), np.float32)
    for i in range(len(normals)):
        x, y, z = normals[i, 0], normals[i, 1], normals[i, 2]
        light[i], length = _AMBIENT, np.sqrt(x * x + y * y + z * z)
        for lamp in _LIGHTS:
            light[i] += max(x * lamp[0] + y * lamp[1] + z * lamp[2], 0) / length
    return light


@loop
def _compose(
    light: np.ndarray, colors: np.ndarray, gain: float, background: tuple[int, int, int], samples: np.ndarray
) -> None:
    for i in range(len(light)):
        if np.isnan(light[i]):
            for channel in range(3):
                samples[i, channel] = background[channel]
        elif len(colors) == 0 or np.isnan(colors[i, 0]):
            for channel in range(3):
                samples[i, channel] = min(_CLAY[channel] * light[i], 255)
        else:
            for channel in range(3):
                samples[i, channel] = min(
                    max(colors[i, channel] * gain * (_OWN_LIGHT + light[i] / 2), 0), 255
                )


@loop
def _fill(
    shown: np.ndarray,
    weights: np.ndarray,
    triangles: np.ndarray,
    colors: np.ndarray,
    background: tuple[int, int, int],
    picture: np.ndarray,
) -> None:
    for row in range(shown.shape[0]):
        for column in range(shown.shape[1]):
            t = shown[row, column]
            if t < 0:
                for channel in range(3):
                    picture[row, column, channel] = background[channel]
                continue
            a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            u, v, w = weights[row, column, 0], weights[row, column, 1], weights[row, column, 2]
            for channel in range(3):
                mixed = u * colors[a, channel] + v * colors[b, channel] + w * colors[c, channel]
                picture[row, column, channel] = mixed + np.float32(0.5)

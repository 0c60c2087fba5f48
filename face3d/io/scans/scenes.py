"""The parts of a scene, joined into one Scan."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from face3d.core.errors import InputError
from face3d.core.scan import ImageLoader, Scan, Texture
from face3d.io.scans.limits import check_limit
from face3d.io.scans.meshes import GREY, texture_of


@dataclass
class Tally:
    """The size of a scene so far. Parts can share their data, so the file's size does not bound it."""

    vertices: int = 0
    triangles: int = 0

    def add(self, vertices: np.ndarray, triangles: np.ndarray) -> None:
        """Count a part, and raise InputError if it passes a limit."""
        self.vertices += len(vertices)
        self.triangles += len(triangles)
        check_limit(self.vertices, "vertices")
        check_limit(self.triangles, "triangles")


def placed(instances: Sequence[tuple[Scan, np.ndarray]]) -> Scan:
    """Return one scan from a scene's meshes, each with its (4, 4) matrix to the scene's coordinates."""
    tally = Tally()
    for part, _ in instances:
        tally.add(part.vertices, part.triangles)
    return _merged([part if (to == np.eye(4)).all() else part.transformed(to) for part, to in instances])


def _merged(parts: Sequence[Scan]) -> Scan:
    if not parts:
        raise InputError("expected a mesh or point cloud, but it holds neither. Export the surface itself.")
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.vertices) for part in parts)]).tolist()
    triangles = np.concatenate([part.triangles + start for part, start in zip(parts, starts, strict=False)])
    colors = None
    if any(part.colors is not None for part in parts):
        colors = np.full((starts[-1], 3), GREY, np.uint8)
        for part, start in zip(parts, starts, strict=False):
            if part.colors is not None:
                colors[start : start + len(part.colors)] = part.colors
    return Scan(np.concatenate([part.vertices for part in parts]), triangles, colors, _merged_texture(parts))


def _merged_texture(parts: Sequence[Scan]) -> Texture | None:
    uv, triangle_uv, slots = [np.empty((0, 2), np.float32)], [], []
    images: list[ImageLoader] = []
    rows = 0
    for part in parts:
        if part.texture is None:
            triangle_uv.append(np.zeros_like(part.triangles))
            slots.append(np.full(len(part.triangles), -1))
            continue
        uv.append(part.texture.uv)
        triangle_uv.append(part.texture.triangle_uv + rows)
        slots.append(np.where(part.texture.triangle_image < 0, -1, part.texture.triangle_image + len(images)))
        images += part.texture.images
        rows += len(part.texture.uv)
    return texture_of(np.concatenate(uv), np.concatenate(triangle_uv), images, np.concatenate(slots))

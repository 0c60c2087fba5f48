"""PLY meshes and clouds, text or binary."""

import re
from collections.abc import Sequence

import numpy as np

from face3d.core.scan import ImageLoader, Scan, Texture
from face3d.io.scans.folder import Folder
from face3d.io.scans.limits import malformed
from face3d.io.scans.meshes import Polygons, as_colors, as_indices, painted, terminated_sizes, texture_of
from face3d.io.scans.ply_elements import Element, read_elements

_COLORS = ("red green blue", "diffuse_red diffuse_green diffuse_blue", "r g b")
_UV = ("s t", "u v", "texture_u texture_v", "texture_s texture_t")
_TEXTURE_FILE = re.compile(r"\w+\s+texture_?file\s+(.+)", re.IGNORECASE)
_CONSTANT_HARMONIC = 0.5 / np.sqrt(np.pi)


def read(data: bytes, folder: Folder) -> Scan:
    """Read vertices, polygons or strips, and colour by vertex, face or texture."""
    elements, comments = read_elements(data)
    points, faces = elements.get("vertex", Element(0)), elements.get("face", Element(0))
    vertices = _columns(points, ["x y z"], np.float64)
    if vertices is None:
        raise malformed("vertices with x, y and z", f"{points.count} vertices with {' '.join(points.values)}")
    polygons, triangles, corner_list = _triangles(faces, elements.get("tristrips"))
    texture = None
    if names := [match[1] for match in map(_TEXTURE_FILE.match, comments) if match]:
        texture = _texture(points, faces, polygons, triangles, corner_list, [folder.image(n) for n in names])
    scan = Scan(vertices, triangles, _vertex_colors(points, folder), texture)
    if scan.colors is None and corner_list and (colors := _columns(faces, _COLORS)) is not None:
        return painted(scan, polygons.of_faces(colors)[:, None])
    return scan


def _columns(element: Element, spellings: Sequence[str], dtype: type | None = None) -> np.ndarray | None:
    """Return side by side the first set of single-valued properties that the element has."""
    for names in map(str.split, spellings):
        if all(name in element.values and name not in element.sizes for name in names):
            return np.stack([element.values[name] for name in names], axis=1, dtype=dtype)
    return None


def _triangles(faces: Element, strips: Element | None) -> tuple[Polygons, np.ndarray, str | None]:
    """Return how the faces were cut, the (T, 3) triangles, and the name of the faces' index list."""
    for name in ("vertex_indices", "vertex_index"):
        if name in faces.sizes:
            polygons = Polygons(faces.sizes[name])
            return polygons, polygons.of_corners(as_indices(faces.values[name])), name
    if faces.count:
        raise malformed("faces with a vertex_indices list", " ".join(faces.values))
    indices = sizes = np.empty(0, np.int32)
    if strips and "vertex_indices" in strips.sizes:
        ends = np.cumsum(strips.sizes["vertex_indices"])
        indices = np.insert(as_indices(strips.values["vertex_indices"]).reshape(-1), ends, -1)
        sizes = terminated_sizes(indices)
    polygons = Polygons(sizes, strips=True)
    return polygons, polygons.of_corners(indices[indices != -1]), None


def _vertex_colors(points: Element, folder: Folder) -> np.ndarray | None:
    if (colors := _columns(points, _COLORS)) is not None:
        return as_colors(colors)
    if (harmonics := _columns(points, ["f_dc_0 f_dc_1 f_dc_2"])) is not None:
        folder.notes.append(
            "These are Gaussian splats, whose centres lie only roughly on the skin; export a mesh."
        )
        return as_colors((0.5 + _CONSTANT_HARMONIC * harmonics).clip(0, 1))
    return None


def _texture(
    points: Element,
    faces: Element,
    polygons: Polygons,
    triangles: np.ndarray,
    corner_list: str | None,
    images: Sequence[ImageLoader | None],
) -> Texture | None:
    numbers = _columns(faces, ["texnumber"])
    slots = 0 if numbers is None else polygons.of_faces(as_indices(numbers[:, 0]))
    if corner_list is None or "texcoord" not in faces.sizes:
        uv = _columns(points, _UV)
        return None if uv is None else texture_of(uv, triangles, images, slots)
    sizes, given = faces.sizes[corner_list], faces.sizes["texcoord"]
    if ((given != 2 * sizes) & (given != 0)).any():
        raise malformed("two texture coordinates for each corner", given[given != 2 * sizes].max())
    mapped = np.repeat(given > 0, sizes)
    corner_uv = np.where(mapped, np.cumsum(mapped, dtype=np.int32) - 1, -1)
    return texture_of(faces.values["texcoord"].reshape(-1, 2), polygons.of_corners(corner_uv), images, slots)

"""A registered mesh as the files that graphics tools read."""

import io
import re
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from PIL import Image

from face3d.core.blend_shapes import BLEND_SHAPES
from face3d.core.transform import apply
from face3d.dense.mesh import vertex_normals
from face3d.dense.texture import Unwrapped
from face3d.io import files

_VERSION = 1
_CLAY = (200, 190, 180, 255)
# The codes that glTF has for 32-bit floats, and for buffers of vertices and of indices.
_FLOAT, _VERTICES, _INDICES = 5126, 34962, 34963


class Rigged(Unwrapped, Protocol):
    """A registered mesh with its texture and the head model's weights."""

    @property
    def texture(self) -> np.ndarray | None: ...  # noqa: D102
    @property
    def blend_shapes(self) -> np.ndarray: ...  # noqa: D102
    @property
    def identity(self) -> np.ndarray: ...  # noqa: D102
    @property
    def expression(self) -> dict[str, float]: ...  # noqa: D102


def save_obj(path: Path, mesh: Rigged) -> None:
    """Write Wavefront OBJ, with any texture in two files beside it.

    trimesh would split the vertices on a seam, and so lose their order.
    """
    stem, contents = re.sub(r"\s", "_", path.stem), {}  # OBJ ends a name at a space.
    lines = [f"v {x!r} {y!r} {z!r}\n" for x, y, z in mesh.vertices.tolist()]
    if mesh.texture is not None:
        material = f"newmtl skin\nKd 1 1 1\nKs 0 0 0\nmap_Kd {stem}.texture.jpg\n"
        contents[path.with_name(f"{stem}.texture.jpg")] = _jpeg(mesh.texture)
        contents[path.with_name(f"{stem}.mtl")] = material.encode()
        lines = [f"mtllib {stem}.mtl\n", *lines, "usemtl skin\n"]
    if mesh.uv is None or mesh.triangle_uv is None:
        lines += [f"f {a} {b} {c}\n" for a, b, c in (mesh.triangles + 1).tolist()]
    else:
        lines += [f"vt {u:.7g} {v:.7g}\n" for u, v in mesh.uv.tolist()]
        corners = np.dstack([mesh.triangles, mesh.triangle_uv]).reshape(-1, 6) + 1
        lines += ["f {}/{} {}/{} {}/{}\n".format(*row) for row in corners.tolist()]
    contents[path] = "".join(lines).encode()
    files.write_all(contents)


def _jpeg(texture: np.ndarray) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(texture).save(buffer, "JPEG", quality=95, subsampling=0)
    return buffer.getvalue()


def save_glb(path: Path, mesh: Rigged, scan_to_upright: np.ndarray) -> None:
    """Write binary glTF, upright and in metres as that format wants, with the 52 morph targets at rest."""
    import trimesh

    to_metres = np.diag([1e-3, 1e-3, 1e-3, 1]) @ scan_to_upright
    vertices = apply(to_metres, mesh.vertices)
    rows, triangles, uv = _split_at_seams(mesh)
    image = None if mesh.texture is None else Image.open(io.BytesIO(_jpeg(mesh.texture)))
    material = trimesh.visual.material.PBRMaterial(
        "skin",
        baseColorTexture=image,
        baseColorFactor=None if image else _CLAY,
        metallicFactor=0.0,
        roughnessFactor=0.8,
    )
    normals = vertex_normals(vertices, mesh.triangles)
    normals[~normals.any(axis=1)] = 0, 0, 1
    visual = trimesh.visual.TextureVisuals(uv, material)
    surface = trimesh.Trimesh(
        vertices[rows], triangles, vertex_normals=normals[rows], visual=visual, process=False
    )
    targets = (mesh.blend_shapes @ to_metres[:3, :3].T)[:, rows].astype("<f4")
    facts = {
        "format_version": _VERSION,
        "targetNames": list(BLEND_SHAPES),
        "identity": mesh.identity.tolist(),
        "expression": mesh.expression,
        "to_scan": np.linalg.inv(to_metres).tolist(),
    }

    def add_targets(buffers: dict[str, bytes], tree: dict[str, Any]) -> None:
        first = len(tree["accessors"])
        for name, target in zip(BLEND_SHAPES, targets, strict=True):
            extent = {"min": target.min(axis=0).tolist(), "max": target.max(axis=0).tolist()}
            layout = {"bufferView": len(buffers), "componentType": _FLOAT, "type": "VEC3", "count": len(rows)}
            tree["accessors"][name], buffers[name] = layout | extent, target.tobytes()
        tree["meshes"][0] |= {"extras": facts, "weights": [0.0] * len(targets)}
        tree["meshes"][0]["primitives"][0]["targets"] = [{"POSITION": first + n} for n in range(len(targets))]

    def label_views(tree: dict[str, Any]) -> None:
        for accessor in tree["accessors"]:
            tree["bufferViews"][accessor["bufferView"]]["target"] = (
                _INDICES if accessor["type"] == "SCALAR" else _VERTICES
            )

    scene = trimesh.Scene()
    scene.add_geometry(surface, "face", "face")
    content = trimesh.exchange.gltf.export_glb(
        scene, include_normals=True, buffer_postprocessor=add_targets, tree_postprocessor=label_views
    )
    files.write(path, content)


def _split_at_seams(mesh: Rigged) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return each new vertex's old one, the triangles and one uv a vertex. A seam's copies come last."""
    count = len(mesh.vertices)
    if mesh.uv is None or mesh.triangle_uv is None:
        return np.arange(count), mesh.triangles, None
    places, place_of = np.unique(mesh.uv, axis=0, return_inverse=True)
    corner_uv, first = place_of.ravel()[mesh.triangle_uv], np.zeros(count, int)
    first[mesh.triangles] = corner_uv
    other = corner_uv != first[mesh.triangles]
    copies, numbers = np.unique(np.c_[mesh.triangles[other], corner_uv[other]], axis=0, return_inverse=True)
    triangles = mesh.triangles.copy()
    triangles[other] = count + numbers.ravel()
    return np.r_[np.arange(count), copies[:, 0]], triangles, places[np.r_[first, copies[:, 1]]]

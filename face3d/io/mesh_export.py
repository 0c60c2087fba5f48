"""Mesh files, written by trimesh."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.errors import InputError
from face3d.io import files

SUFFIXES = (".ply", ".glb", ".obj", ".stl")


def check_mesh_path(path: Path) -> None:
    """Raise InputError unless a mesh can be written at the path."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(
            f"{path}: expected a name that ends in one of {', '.join(SUFFIXES)}. Choose another."
        )
    files.check_replaceable(path)


def save_mesh(path: Path, mesh: Any) -> None:
    """Write trimesh's mesh or cloud in the format that the suffix names, with any companion files."""
    check_mesh_path(path)
    kind, textured = path.suffix.lower()[1:], getattr(mesh.visual, "kind", None) == "texture"
    if kind == "stl" and not hasattr(mesh, "faces"):
        raise InputError(f"{path}: STL holds triangles, and this is a point cloud. Save it as .ply.")
    if kind != "obj" and np.abs(mesh.vertices).max() > 1000 * mesh.extents.max() > 0:
        raise InputError(
            f"{path}: the scan lies too far from the origin for 32-bit numbers. Save it as .obj."
        )
    if textured and kind == "ply":
        mesh.visual = mesh.visual.to_color()
    if textured and kind == "glb":
        mesh.visual.material = mesh.visual.material.to_pbr()
        mesh.visual.material.metallicFactor = 0.0
    contents = _obj_files(path, mesh) if textured and kind == "obj" else {path: mesh.export(file_type=kind)}
    files.write_all(contents)


def _obj_files(path: Path, mesh: Any) -> dict[Path, str | bytes]:
    stem = mesh.visual.material.name = re.sub(r"\s", "_", path.stem)  # OBJ ends a name at a space.
    text, companions = mesh.export(file_type="obj", return_texture=True, mtl_name=f"{stem}.mtl")
    return {path.with_name(name): content for name, content in companions.items()} | {path: text}

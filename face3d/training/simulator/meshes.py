"""The pieces that scenes are put together from, and objects that are not faces."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from face3d.core.grid import mesh_of_grid
from face3d.core.scan import Scan
from face3d.core.transform import apply, compose
from face3d.dense.head_model import Material


@dataclass(frozen=True, eq=False)
class Mesh:
    """(V, 3) vertices and (T, 3) triangles, with a colour and a material for each vertex."""

    vertices: np.ndarray
    triangles: np.ndarray
    colors: np.ndarray
    material: np.ndarray

    @classmethod
    def plain(cls, vertices: np.ndarray, triangles: np.ndarray, color: ArrayLike, material: Material) -> Self:
        """Make a mesh of one colour and material."""
        colors = np.broadcast_to(np.asarray(color, np.float32), vertices.shape)
        return cls(vertices, triangles, colors, np.full(len(vertices), material, np.uint8))

    @classmethod
    def joined(cls, meshes: Sequence[Self]) -> Self:
        """Put meshes into one."""
        starts = np.cumsum([0, *(len(mesh.vertices) for mesh in meshes)]).tolist()
        return cls(
            np.concatenate([mesh.vertices for mesh in meshes], dtype=float),
            np.concatenate(
                [mesh.triangles + start for mesh, start in zip(meshes, starts, strict=False)], dtype=np.int32
            ),
            np.concatenate([mesh.colors for mesh in meshes], dtype=np.float32),
            np.concatenate([mesh.material for mesh in meshes]),
        )

    def moved(self, old_to_new: np.ndarray) -> Self:
        """Return the mesh moved by a (4, 4) matrix."""
        return replace(self, vertices=apply(old_to_new, self.vertices))

    def as_scan(self) -> Scan:
        """Return the surface as a faultless scan."""
        return Scan(self.vertices, self.triangles, np.clip(self.colors, 0, 255).astype(np.uint8))


def random_pose(rng: np.random.Generator, at: ArrayLike) -> np.ndarray:
    """Return a (4, 4) pose at a place, turned any way."""
    return compose(Rotation.from_quat(rng.normal(size=4)).as_matrix(), at)


def draw_object(rng: np.random.Generator, size: float) -> Mesh:
    """Draw a box, can, ball, ring, lump or crumpled sheet that reaches about `size` from the origin."""
    u, v = np.meshgrid(np.linspace(-np.pi, np.pi, 37), np.linspace(-np.pi / 2, np.pi / 2, 37))
    kind = rng.choice(["block", "ring", "lump", "sheet"], p=[0.35, 0.1, 0.35, 0.2])

    def boxy(values: np.ndarray, power: float) -> np.ndarray:
        return np.sign(values) * np.abs(values) ** power

    if kind == "ring":
        radius = 1 + (tube := rng.uniform(0.1, 0.5)) * np.cos(2 * v)
        points = np.dstack([radius * np.cos(u), radius * np.sin(u), tube * np.sin(2 * v)])
    elif kind == "sheet":
        points = np.dstack([u / 2, v, 0 * u])
    else:
        around, along = rng.choice([0.1, 0.5, 1.0, 1.6], 2) if kind == "block" else (1.0, 1.0)
        ring = (
            np.dstack([boxy(np.cos(u), around), boxy(np.sin(u), around)]) * boxy(np.cos(v), along)[..., None]
        )
        points = np.dstack([ring, boxy(np.sin(v), along)])
    vertices, triangles = mesh_of_grid(points, np.inf)
    if kind in ("lump", "sheet"):
        waves = np.sin(vertices @ rng.normal(0, rng.uniform(1.5, 4), (3, 10)) + rng.uniform(0, 7, 10))
        vertices = vertices + waves @ rng.normal(0, rng.uniform(0.015, 0.08), (10, 3))
        for centre in vertices[rng.integers(len(vertices), size=rng.integers(0, 7))]:
            knob = np.exp(-(((vertices - centre) / rng.uniform(0.1, 0.35, 3)) ** 2).sum(axis=1))
            vertices += np.outer(
                knob, (centre if kind == "lump" else np.array([0, 0, 1])) * rng.normal(0.1, 0.25)
            )
    vertices = vertices * size * rng.uniform(0.45, 1.2, 3)
    return Mesh.plain(vertices, triangles, rng.uniform(10, 245, 3), Material.OTHER)


def draw_wall(rng: np.random.Generator, pose: np.ndarray, size: float) -> Mesh:
    """Make a square that reaches `size` each way in the x-y plane of a (4, 4) pose."""
    x, y = np.meshgrid(*[np.linspace(-size, size, 17)] * 2)
    vertices, triangles = mesh_of_grid(np.dstack([x, y, 0 * x]), np.inf)
    return Mesh.plain(vertices, triangles, rng.uniform(40, 240) + rng.normal(0, 8, 3), Material.OTHER).moved(
        pose
    )

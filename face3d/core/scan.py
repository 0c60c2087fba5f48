"""A triangle mesh or point cloud, with its colour."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np

from face3d.core.camera import Photo
from face3d.core.checks import checked_numbers
from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.core.transform import apply
from face3d.core.units import Unit

#: Given the longest side wanted, in pixels, returns (H, W, 3) uint8 RGB at least that large if the source
#: is. Decoding is put off because it can cost more than landmarking. Raises InputError on a broken image.
ImageLoader = Callable[[int], np.ndarray]

_ATLAS_SIDE = 4096


@dataclass(frozen=True, eq=False)
class Texture:
    """Images mapped onto a mesh.

    Attributes
    ----------
    uv : (U, 2) float array
        Texture coordinates; u runs right, v up, and both repeat outside 0..1.
    triangle_uv : (T, 3) int array
        For each corner of each triangle, its row in `uv`.
    triangle_image : (T,) int array
        For each triangle, its entry in `images`, or -1 for none.
    images : sequence of ImageLoader
    """

    uv: np.ndarray
    triangle_uv: np.ndarray
    triangle_image: np.ndarray
    images: Sequence[ImageLoader]

    def of_triangles(self, keep: np.ndarray) -> Self:
        """Return the texture of the triangles that `keep` selects."""
        return replace(self, triangle_uv=self.triangle_uv[keep], triangle_image=self.triangle_image[keep])

    def atlas(self) -> tuple[np.ndarray, np.ndarray]:
        """Return all images as one (H, W, 3) array, and each corner's (T, 3, 2) texture coordinates in it.

        Triangles without an image get a grey one.
        """
        uv, (used, slot) = self.uv[self.triangle_uv], np.unique(self.triangle_image, return_inverse=True)
        images = [self.images[n](_ATLAS_SIDE) if n >= 0 else np.full((4, 4, 3), 180, np.uint8) for n in used]
        if len(images) == 1:
            return images[0], uv
        sizes = np.array([image.shape[1::-1] for image in images])
        lefts, (width, height) = np.cumsum(sizes[:, 0]) - sizes[:, 0], (sizes[:, 0].sum(), sizes[:, 1].max())
        size = sizes[slot, None]
        texels = np.clip((uv - np.floor(uv.mean(axis=1, keepdims=True))) * size, 0.5, size - 0.5)
        texels[..., 0] += lefts[slot, None]
        images = [np.pad(image, ((height - len(image), 0), (0, 0), (0, 0)), "edge") for image in images]
        return np.hstack(images), texels / (width, height)

    def decoded_once(self) -> Self:
        """Return the texture with images that are kept once decoded, for stages that each draw the face."""
        return replace(
            self, images=[one if isinstance(one, _KeptImage) else _KeptImage(one) for one in self.images]
        )


@dataclass(eq=False)
class _KeptImage:
    load: ImageLoader
    side: int = 0
    image: np.ndarray | None = None

    def __call__(self, side: int) -> np.ndarray:
        if self.image is None or self.side < 0.7 * side:
            self.side = round(1.4 * side)  # the whole face is drawn first, and finer patches after it
            self.image = self.load(self.side)
        return self.image


@dataclass(frozen=True, eq=False)
class Scan:
    """A surface in its own coordinates and unit.

    Attributes
    ----------
    vertices : (N, 3) float64 array
        Rows that are not finite are ignored, with the triangles that use them.
    triangles : (T, 3) int32 array
        Any winding. Empty for a point cloud.
    colors : (N, 3) uint8 array, optional
        RGB for each vertex.
    texture : Texture, optional
    photo : Photo, optional
        A registered photograph. It is used before `texture`, and that before `colors`.
    name : str
        Where the scan came from, for messages and results.
    notes : tuple of str
        What the reader had to leave out, such as a missing texture file.
    coordinates : str
        "scan", or for a volume, its world: "RAS" or "LPS".
    unit : Unit, optional
        If the file states it, as a volume does.
    """

    vertices: np.ndarray
    triangles: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int32))
    colors: np.ndarray | None = None
    texture: Texture | None = None
    photo: Photo | None = None
    name: str = "scan"
    notes: tuple[str, ...] = ()
    coordinates: str = "scan"
    unit: Unit | None = None

    def __post_init__(self) -> None:
        vertices = self._rows("vertices", self.vertices, "fiu")
        triangles = self._rows("triangles", self.triangles, "iu")
        if len(vertices) == 0:
            raise InputError(f"{self.name}: expected a mesh or point cloud, but it has no vertices.")
        if len(triangles) and not 0 <= triangles.min() <= triangles.max() < len(vertices):
            raise InputError(
                f"{self.name}: expected vertex indices from 0 to {len(vertices) - 1}, received "
                f"{triangles.min()} to {triangles.max()}. Export the scan again."
            )
        object.__setattr__(self, "vertices", np.require(vertices, np.float64, ["C", "W", "A", "E"]))
        object.__setattr__(self, "triangles", np.require(triangles, np.int32, ["C", "W", "A", "E"]))
        if self.colors is not None:
            colors = self._rows("colors", self.colors, "fiu")
            if len(colors) != len(vertices) or colors.dtype != np.uint8:
                raise InputError(
                    f"{self.name}: expected {len(vertices)} uint8 colours, one for each vertex, received "
                    f"{len(colors)} of {colors.dtype}. Scale them to 0..255 and cast."
                )
            object.__setattr__(self, "colors", np.require(colors, np.uint8, ["C", "W", "A", "E"]))

    def _rows(self, label: str, values: np.ndarray, kinds: str) -> np.ndarray:
        values = np.asarray(values)
        if values.size == 0:
            return np.empty((0, 3), np.int32)
        if values.ndim != 2 or values.shape[1] != 3 or values.dtype.kind not in kinds:
            raise InputError(
                f"{self.name}: expected {label} as an (N, 3) array of "
                f"{'numbers' if 'f' in kinds else 'integers'}, received shape {values.shape} "
                f"of {values.dtype}."
            )
        return values

    @property
    def is_cloud(self) -> bool:
        """Whether the scan has points only."""
        return len(self.triangles) == 0

    @property
    def extent(self) -> float:
        """The diameter of the ball that holds most of the vertices, so that debris does not count."""
        some = self.vertices[:: max(1, len(self.vertices) // 2000)]
        some = some[np.isfinite(some).all(axis=1)]
        if len(some) == 0:
            return 0.0
        return 2 * float(np.quantile(np.linalg.norm(some - np.median(some, axis=0), axis=1), 0.9))

    def transformed(self, old_to_new: np.ndarray) -> Self:
        """Return the scan moved by a (4, 4) matrix."""
        old_to_new = checked_numbers(old_to_new, (4, 4), "old_to_new")
        photo = self.photo and replace(
            self.photo, scan_to_camera=self.photo.scan_to_camera @ np.linalg.inv(old_to_new)
        )
        return replace(
            self, vertices=apply(old_to_new, self.vertices), photo=photo, coordinates="scan", unit=None
        )

    def decoded_once(self) -> Self:
        """Return the scan with a texture whose images are kept once decoded."""
        return replace(self, texture=self.texture.decoded_once()) if self.texture else self

    def subset(self, keep: np.ndarray) -> Self:
        """Return the vertices that the (N,) mask `keep` selects, with the triangles among them."""
        if (keep := np.asarray(keep)).dtype != bool or keep.shape != (len(self.vertices),):
            raise InputError(
                f"Expected a mask of {len(self.vertices)} True or False values, one a vertex, received "
                f"shape {keep.shape} of {keep.dtype}."
            )
        whole = keep[self.triangles].all(axis=1)
        return replace(
            self,
            vertices=self.vertices[keep],
            triangles=(np.cumsum(keep) - 1)[self.triangles[whole]],
            colors=None if self.colors is None else self.colors[keep],
            texture=self.texture and self.texture.of_triangles(whole),
        )

    def to_trimesh(self) -> Any:
        """Return a `trimesh.Trimesh` with the texture or else the colours; for a cloud, a `PointCloud`.

        Vertices keep their order, but those that are not finite go, and a texture's seams split theirs.
        """
        import trimesh
        from PIL import Image

        scan = self._finite()
        if scan.is_cloud:
            return trimesh.PointCloud(scan.vertices, scan.colors)
        if scan.texture is None:
            return trimesh.Trimesh(scan.vertices, scan.triangles, vertex_colors=scan.colors, process=False)
        image, uv = scan.texture.atlas()
        corners, triangles = np.unique(
            np.c_[scan.triangles.ravel(), uv.reshape(-1, 2)], axis=0, return_inverse=True
        )
        white = trimesh.visual.material.SimpleMaterial(Image.fromarray(image), diffuse=[255] * 4)
        visual = trimesh.visual.TextureVisuals(corners[:, 1:], white)
        vertices = scan.vertices[corners[:, 0].astype(int)]
        return trimesh.Trimesh(vertices, triangles.reshape(-1, 3), visual=visual, process=False)

    def to_open3d(self) -> Any:
        """Return Open3D's `TriangleMesh` or `PointCloud` of the finite vertices, with colours and texture."""
        o3d, scan = require("open3d", "viewer"), self._finite()
        vectors = o3d.utility.Vector3dVector
        colors = vectors() if scan.colors is None else vectors(scan.colors / 255)
        if scan.is_cloud:
            cloud = o3d.geometry.PointCloud(vectors(scan.vertices))
            cloud.colors = colors
            return cloud
        mesh = o3d.geometry.TriangleMesh(vectors(scan.vertices), o3d.utility.Vector3iVector(scan.triangles))
        mesh.vertex_colors = colors
        if scan.texture:
            image, uv = scan.texture.atlas()
            mesh.textures = [o3d.geometry.Image(image[::-1].copy())]  # It keeps the bottom row first.
            mesh.triangle_uvs = o3d.utility.Vector2dVector(uv.reshape(-1, 2).astype(float))
            mesh.triangle_material_ids = o3d.utility.IntVector(np.zeros(len(uv), np.int32))
        return mesh

    def save(self, path: str | PathLike[str]) -> None:
        """Write the scan in its own coordinates and unit.

        Parameters
        ----------
        path : path
            .glb and .obj keep a texture, the OBJ's in two files beside it; .ply turns it into vertex colours;
            .stl has no colour.

        Raises
        ------
        InputError
            If a file is there that face3d did not write, or that changed since.
        """
        from face3d.io.mesh_export import save_mesh

        save_mesh(Path(path), self.to_trimesh())

    def _finite(self) -> Self:
        return self.subset(np.isfinite(self.vertices).all(axis=1))

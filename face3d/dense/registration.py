"""A face as the template's vertices, as users meet it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.blend_shapes import BLEND_SHAPES
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.head_planes import frankfort
from face3d.core.landmarks import Landmarks
from face3d.core.names import ANATOMICAL, FIRST_POINTS, MODEL_POINTS, both_sides
from face3d.core.scan import Scan
from face3d.core.transform import apply, procrustes, scale_of
from face3d.dense import archive, midline
from face3d.dense.maps import save_map
from face3d.dense.mesh_files import save_glb, save_obj
from face3d.dense.regions import OwnRegions, regions_of, save_regions
from face3d.dense.side_points import SIGMA_MM, place_weights, side_weights
from face3d.dense.template import Template, load_template, shared_template
from face3d.dense.texture import TEXTURE_SIDE, baked
from face3d.face import Face
from face3d.measure.axes import scan_to_upright
from face3d.measure.calipers import SIDE_POINTS
from face3d.pictures.source import source_at_hand


def scan_to_template(face: Face) -> np.ndarray:
    """Return the (4, 4) similarity that gives a face the template's place and size."""
    held = face.result.landmarks
    needed = [name for name in ANATOMICAL if name in FIRST_POINTS]  # older faces lack any later point
    if missing := [name for name in needed if name not in held.names]:
        raise InputError(
            f"{face.source}: the dense model needs all {len(needed)} anatomical points, but these "
            f"landmarks lack {len(missing)}, such as {missing[0]}. Landmark the scan without a method."
        )
    points = held.picked(MODEL_POINTS).points
    weights = MODEL_POINTS.pose_weights * np.isfinite(points[:, 0])
    return procrustes(np.nan_to_num(points), load_template().landmarks, weights)


def known_mm_per_unit(face: Face) -> float:
    """Return the millimetres in a face's unit, or raise InputError if its scale was only estimated."""
    if face.unit.basis == "estimated":
        raise InputError(
            f"{face.source}: expected a known unit for millimetres, but the scale was only estimated. "
            "State it with unit= or --unit."
        )
    return face.mm_per_unit


@dataclass(frozen=True, eq=False, repr=False)
class Registration:
    """One face in dense correspondence: vertex `i` is the same place on every face.

    ``registration["gonion_l"]`` is a (3,) point: tragion, zygion, gonion, or any of `face`'s.

    Attributes
    ----------
    vertices : (V, 3) array
        In the input's own coordinates and unit.
    covered : (V,) bool array
        False where the scan has no surface, and the vertex is only the model's estimate.
    face : Face
        The landmarks that drove the fit.
    template : Template
        The mesh: the face's, or the whole head's.
    found_in : Scan or Frame, optional
        What was registered, if that has no file. It is kept for `texture`, and left out of a pickle.
    """

    vertices: np.ndarray
    covered: np.ndarray
    face: Face
    template: Template = field(default_factory=load_template)
    found_in: Scan | Frame | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"found_in": None}

    def __repr__(self) -> str:
        return f"<Registration of {self.face.source}: {self.covered.sum()} of {len(self.covered)} covered>"

    def __getitem__(self, name: str) -> np.ndarray:
        return self.landmarks[name].copy() if name in SIDE_POINTS else self.face[name]

    @property
    def triangles(self) -> np.ndarray:
        """The (T, 3) triangles, the same for every face, anticlockwise from outside."""
        return self.template.topology.triangles.copy()

    @property
    def mirror(self) -> np.ndarray:
        """The (V,) number of each vertex's partner on the other side; its own on the midline."""
        return self.template.mirror.copy()

    @property
    def normals(self) -> np.ndarray:
        """The (V, 3) outward unit normals."""
        return self.template.topology.normals(self.vertices)

    @cached_property
    def landmarks(self) -> Landmarks:
        """Tragion, zygion and gonion, each right then left: the face's own, or else the mesh's."""
        to_template = scan_to_template(self.face)
        # By the saved pose, so that a later model's landmarks do not move these.
        upright = self.vertices @ self.face.pose[:3, :3] * scale_of(to_template)
        weights = side_weights(self.template, upright)
        seen = weights @ self.covered > 0.5
        sigma = np.array([SIGMA_MM[name[:-2]] for name in SIDE_POINTS])
        size = self.face.mm_per_unit / scale_of(to_template)
        points = Landmarks.from_points(SIDE_POINTS, weights @ self.vertices, seen)
        points = replace(points, sigma_mm=size * np.where(seen, *sigma.T))
        return points.joined(self.face.result.landmarks).picked(SIDE_POINTS)

    @property
    def uv(self) -> np.ndarray:
        """The (U, 2) texture coordinates, the same for every face: each vertex's, then any of a seam."""
        return self.template.uv.copy()

    @property
    def triangle_uv(self) -> np.ndarray:
        """The (T, 3) row of `uv` for each corner. On the face's template, which has no seam, `triangles`."""
        return self.template.triangle_uv.copy()

    def surface(self) -> Scan | Frame | None:
        """Return what was registered, or its file's scan; None if that is gone or has changed."""
        return source_at_hand(self.face.result, self.found_in or self.face.found_in)

    @cached_property
    def texture(self) -> np.ndarray | None:
        """The scan's colour as an (H, W, 3) uint8 image for `uv`; None without colour or a `surface`."""
        source, squares = self.surface(), 1 if self.template.on_face.all() else 2
        return baked(self, source, scan_to_template(self.face), (TEXTURE_SIDE, squares * TEXTURE_SIDE))

    @cached_property
    def _weights(self) -> tuple[np.ndarray, np.ndarray]:
        from face3d.dense.weights import model_weights

        face = self.on_template(shared_template([self.template, load_template()]))
        return model_weights(face.template, face.vertices, face.covered)

    @property
    def identity(self) -> np.ndarray:
        """The head model's (23,) weights, in standard deviations: 20 of shape, then 3 of age."""
        return self._weights[0].copy()

    @property
    def expression(self) -> dict[str, float]:
        """The weight, from 0 to 1, that each of ARKit's 52 blend shapes has in the scan."""
        return dict(zip(BLEND_SHAPES, self._weights[1].tolist(), strict=True))

    @property
    def blend_shapes(self) -> np.ndarray:
        """The (52, V, 3) moves of those shapes on this face, in its coordinates and unit."""
        return self.template.blend_shapes @ np.linalg.inv(scan_to_template(self.face))[:3, :3].T

    def neutral(self) -> "Registration":
        """Return the mesh with its `expression` taken out, and with the same texture."""
        rested = replace(self, vertices=self.vertices - np.tensordot(self._weights[1], self.blend_shapes, 1))
        vars(rested).update(texture=self.texture, _weights=(self.identity, 0 * self._weights[1]))
        return rested

    def regions(self, own: OwnRegions = None) -> dict[str, np.ndarray]:
        """Return the (V,) mask of each named region, such as "chin", with any `own` from a file."""
        return regions_of(self.template, own)

    def save_regions(
        self, path: str | PathLike, masks: Mapping[str, np.ndarray], *, update: bool = False
    ) -> None:
        """Write named (V,) masks as a .json file, which gives the same regions on any face.

        With `update`, the file keeps its other regions and whatever lies beyond this mesh, and an empty mask
        removes its region.
        """
        save_regions(Path(path), self.template, masks, update)

    def scan_to_upright(self, axes: str = "face") -> np.ndarray:
        """Return the (4, 4) similarity to millimetres along the subject's left, up and forward.

        With `axes` "frankfort", the head is tipped until that plane is level.
        """
        return scan_to_upright(self.face.result, axes, self.frankfort)

    @cached_property
    def frankfort(self) -> np.ndarray | None:
        """The Frankfort plane's (4, 4) pose: the face's, or else the mesh's. None without an ear."""
        if (own := frankfort(self.face.result.landmarks)) is not None:
            return own
        weights = np.vstack([place_weights(self.template, stem) for stem in ("tragion", "orbitale")])
        names = both_sides("tragion", "orbitale")
        return frankfort(Landmarks.from_points(names, weights @ self.vertices, weights @ self.covered > 0.5))

    def _side_view(self, to_upright: np.ndarray) -> np.ndarray:
        return np.where(self.covered[:, None], apply(to_upright, self.vertices)[:, :0:-1], np.nan)

    def trace(self, to_upright: np.ndarray) -> np.ndarray:
        """Return the midline's (N, 2) millimetres forward and up, from the top; NaN where not covered."""
        return midline.trace(self.template, self._side_view(to_upright))

    @cached_property
    def profile_points(self) -> Landmarks:
        """Columella, cervicale, and the "submental" and "throat" ends of its angle, where covered."""
        to_template = scan_to_template(self.face)
        nose = self.face.result.landmarks.picked(("subnasale", "pronasale"))
        places = self._side_view(to_template)
        rows = midline.neck(self.template, places)
        if nose.visible.all():
            rows |= midline.columella(self.template, places, *apply(to_template, nose.points)[:, :0:-1])
        return Landmarks.from_points(list(rows), self.vertices[list(rows.values())])

    def on_template(self, template: Template) -> "Registration":
        """Return the part of the registration that a smaller template holds."""
        rows = self.template.rows_of(template.head_vertices)
        return replace(self, vertices=self.vertices[rows], covered=self.covered[rows], template=template)

    def save(self, path: str | PathLike) -> None:
        """Write the registration, in the input's own coordinates and unit.

        Parameters
        ----------
        path : path
            Its suffix chooses the format: .npz (all of it, for `load_registration`), .ply (the mesh, dark
            where it is not covered), .csv (a row for each vertex), .obj (the mesh with its texture) or .glb
            (that with the morph targets; upright and in metres, as glTF wants).

        Raises
        ------
        InputError
            If a file is there that face3d did not write, or that changed since.
        """
        path = Path(path)
        match path.suffix.lower():
            case ".npz":
                saved = self.face._saved.linked(self.face._file, path.parent)
                archive.save(path, archive.Stored(self.vertices, self.covered, saved, self.template))
            case ".obj":
                save_obj(path, self)
            case ".glb":
                save_glb(path, self, self.scan_to_upright())
            case _:
                columns, shade = {"covered": self.covered}, np.where(self.covered, 0.0, np.nan)
                save_map(path, self.template, self.vertices, columns, shade, (".glb", ".npz", ".obj"))


def on_shared_template(registrations: Sequence[Registration]) -> list[Registration]:
    """Return the registrations with the vertices that all of them have, in one order."""
    template = shared_template([one.template for one in registrations])
    return [one if one.template is template else one.on_template(template) for one in registrations]


def load_registration(path: str | PathLike) -> Registration:
    """Read the .npz file that `Registration.save` or ``face3d register`` wrote."""
    stored = archive.load(Path(path))
    return Registration(stored.vertices, stored.covered, Face._from_saved(stored.saved), stored.template)


def average_face(face: Face) -> Scan:
    """Return the average face as a mesh with a face's pose and size, in that face's coordinates and unit."""
    template = load_template()
    average = Scan(template.vertices, template.topology.triangles.copy(), name="average face")
    return average.transformed(np.linalg.inv(scan_to_template(face)))

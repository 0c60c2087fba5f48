"""One face's landmarks, and what users can do with them."""

from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from face3d.core.facts import Facts
from face3d.core.landmarks import Landmarks
from face3d.core.result import Result
from face3d.core.schemes import Scheme, adapted, check_scheme_of_method, result_in_scheme

if TYPE_CHECKING:
    from PIL.Image import Image

    from face3d.core.frame import Frame
    from face3d.core.scan import Scan
    from face3d.io.landmarks import Saved
    from face3d.measure.calipers import Registered
    from face3d.measure.definitions import Definitions
    from face3d.measure.measurements import Measurements
    from face3d.pictures.maps import Maps
    from face3d.shape.face_mesh import FaceMesh


class Face(Facts):
    """The landmarks and pose of one face.

    ``face["pronasale"]`` is a (3,) point in the input's own coordinates and unit; any name in
    `face3d.core.names.MODEL_POINTS` serves, or from a published method, any that it found. `names`, `points`
    and the mappings cover the anatomical points, and `scheme` gives the same facts for other sets. `_r` and
    `_l` are the subject's sides.

    Attributes
    ----------
    found_in : Scan or Frame or None
        The mesh, array or frame that the face was found in, which `picture`, `show` and `register` use. It is
        None for a file, which they read again, for a tracked face, and in a pickle. Set it to None to free
        the memory.
    """

    _file: Path | None = None

    def __init__(self, result: Result, found_in: "Scan | Frame | None" = None) -> None:
        super().__init__(result)
        self.found_in = found_in

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"found_in": None}

    @cached_property
    def expression(self) -> dict[str, float]:
        """ARKit's 52 blend shape weights by name, from 0 to 1. Left and right are the subject's.

        A tracked face's are measured against the person's own neutral face, as learnt so far. For a single
        frame or scan, the neutral is the likeliest one.
        """
        from face3d.shape.expression import expression_of

        return expression_of(self.result)

    @cached_property
    def mesh(self) -> "FaceMesh":
        """The dense face, with `vertices` in the input's coordinates and unit, `triangles` and `uv`.

        It is fitted to the landmarks when first asked for. `face3d.register` fits the same mesh to the skin.
        """
        from face3d.shape.face_mesh import mesh_of

        return mesh_of(self.result, self.expression)

    def scheme(self, name: Scheme, scan: Any = None) -> Landmarks:
        """Return the points of a scheme.

        Parameters
        ----------
        name : str or path
            "anatomical", "ibug68", "ibug51", "now7", "bosphorus22", "m7", "m17", or a file from
            ``face3d adapt``.
        scan : path, Scan, geometry or array, optional
            The surface to put a file's points on; by default the file that this face came from. With
            neither, they are placed from the landmarks alone and may lie off the skin.

        Raises
        ------
        InputError
            If the scheme needs points that the face's `method` did not place.
        """
        return result_in_scheme(self._result_for(name, scan), name)

    def _result_for(self, scheme: Scheme, scan: Any = None) -> Result:
        if (own := adapted(scheme)) is None:
            return self.result
        check_scheme_of_method(scheme, self.method, self.result.landmarks.names)
        from face3d.io.scans import as_scan
        from face3d.measure.adapted_points import with_own_points

        return with_own_points(self.result, own, None if scan is None else as_scan(scan))

    def _saved_for(self, scheme: Scheme) -> "Saved":
        return replace(self._saved, result=self._result_for(scheme))

    def measurements(
        self,
        definitions: "Definitions" = (),
        *,
        registration: "Registered | None" = None,
        scheme: Scheme | None = None,
        unit: str | float | None = None,
        axes: str = "face",
    ) -> "Measurements":
        """Return the standard distances, angles and ratios by name.

        Each value is a float with a `sigma`, a `unit`, and the `unseen` points that it rests on. There are
        no millimetres if the scale was only estimated; `withheld` says what is left out, and why.

        Parameters
        ----------
        definitions : path or iterable of Definition
            Measurements to add.
        registration : Registration, optional
            ``face3d.register(face)``, for tragion, zygion, gonion and distances along the skin.
        scheme : str or path, optional
            A scheme whose names the definitions use. A lab's points replace face3d's of the same name.
        unit : {"mm", "cm", "m", "in"} or float, optional
            The input's unit, or its millimetres per unit, in place of the one that was taken.
        axes : {"face", "frankfort"}
            Along which heights, depths and slants are taken: the face's own, or with that plane level.
        """
        from face3d.measure.calipers import measure
        from face3d.measure.stated_unit import in_unit

        face = Face(in_unit(self.result, unit))
        return measure(
            face.result, definitions, None if scheme is None else face.scheme(scheme), registration, axes
        )

    def picture(self, source: Any = None, *, texture: bool = True, rows: int = 400) -> "Image":
        """Draw the face from the front and both sides, with its landmarks. A notebook shows this unasked.

        Parameters
        ----------
        source : path, Scan, Frame or geometry, optional
            What the face was found in. By default `found_in` or its file, if unchanged; failing that, the
            face's outlines are drawn.
        texture : bool
            Whether to draw the source's colour.
        rows : int
            The height of a view, from 200 to 2000 pixels.
        """
        from face3d.pictures import screenshot
        from face3d.pictures.source import source_at_hand

        source = source_at_hand(self.result, self.found_in) if source is None else source
        return screenshot(source, [self], texture=texture, rows=rows)

    def maps(
        self, source: Any = None, *, size: int = 128, mm_per_pixel: float = 1.5, texture: bool = True
    ) -> "Maps":
        """Return pose-normalised, cropped images of depth, normals, curvature, shape index and colour.

        Parameters
        ----------
        source : path, Scan, Frame or geometry, optional
            What the face was found in. By default `found_in` or its file.
        size : int
            The images' width and height, in pixels.
        mm_per_pixel : float
        texture : bool
            Whether to render the colour.
        """
        from face3d.pictures.maps import checked_window, maps_of
        from face3d.pictures.source import source_of

        window = checked_window(size, mm_per_pixel)
        return maps_of(self.result, source_of(self.result, source, self.found_in), window, texture)

    def _repr_png_(self) -> bytes:
        from face3d.pictures.screenshots import encoded

        return encoded(self.picture(), "PNG")

    @cached_property
    def _saved(self) -> "Saved":
        from face3d.io.landmarks import Saved, SlicerSpace

        return Saved(self.result, SlicerSpace.of(Path(self.source), self.coordinates))

    @classmethod
    def _from_saved(cls, saved: "Saved") -> "Face":
        face = cls(saved.result)
        face._saved = saved
        return face

    def save(
        self, path: str | PathLike, *, scheme: Scheme = "anatomical", include_inferred: bool = False
    ) -> None:
        """Write the landmarks, in the input's own coordinates and unit.

        Parameters
        ----------
        path : path
            Its suffix chooses the format: .json (all of the result, for `load_face`), .csv, .mrk.json, .fcsv,
            .pp, .tps, .txt (Morphologika), .ljson, .pts or .npy.
        scheme : str
            Which points to write. A method that lacks some anatomical points writes its own by default.
        include_inferred : bool
            Write the model's estimate of a point that was not seen, instead of marking it as missing.

        Raises
        ------
        InputError
            If a file is there that face3d did not write, or that changed since.
        """
        from face3d.io.landmarks import save

        save(Path(path), self._saved_for(scheme), scheme, include_inferred, alone=True)

    def corrected(self, path: str | PathLike, *, scheme: Scheme = "anatomical") -> "Face":
        """Return the face with the points that a person moved, placed or unset in a landmark file.

        Parameters
        ----------
        path : path
            A file with named points, as 3D Slicer and MeshLab save.
        scheme : str
            The scheme that it was exported in.
        """
        from face3d.io.landmarks.corrections import corrected

        face = self._from_saved(corrected(self._saved_for(scheme), [Path(path)], scheme))
        face.found_in = self.found_in
        return face

    def show(self, source: Any = None, *, reference: str | PathLike | None = None) -> "Face":
        """Open the face in the viewer, and when that is closed, return it with any corrections.

        Corrections are also saved: in its file if `load_face` read it, and else in a new one in landmarks/.

        Parameters
        ----------
        source : anything that `face3d.landmark` takes, optional
            What the face was found in, if that is no longer at hand.
        reference : path, optional
            A file of landmarks to compare with.
        """
        import face3d  # The viewer builds on `Face`, so it is reached by its public name.

        return face3d.show(self, source, reference)


def load_face(path: str | PathLike) -> Face:
    """Read the JSON file that `Face.save` or ``face3d landmark`` wrote."""
    from face3d.io.landmarks import load

    face = Face._from_saved(load(Path(path)))
    face._file = Path(path).absolute()
    return face

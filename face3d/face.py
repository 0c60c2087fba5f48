"""One face's landmarks, as users meet them."""

import math
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from face3d.core.landmarks import RADIUS95_PER_SIGMA, Landmarks
from face3d.core.names import ANATOMICAL
from face3d.core.result import Result
from face3d.core.schemes import Scheme, adapted, result_in_scheme
from face3d.core.units import Unit

if TYPE_CHECKING:
    from PIL.Image import Image

    from face3d.analysis.definitions import Definitions
    from face3d.analysis.measurements import Measurements
    from face3d.analysis.measuring import Registered
    from face3d.core.frame import Frame
    from face3d.core.scan import Scan
    from face3d.io.landmarks import Saved

#: `Face.quality` counts a point as good when it is this near the truth.
QUALITY_RADIUS_MM = 3.0

# A face that looks straight at a camera has its y and z against the camera's.
_CAMERA_TO_FACING = np.diag([1.0, -1.0, -1.0])


class Angles(NamedTuple):
    """A head's rotation in degrees: right-handed turns about its y, then its x, then its z.

    Positive yaw turns to the subject's left, pitch looks down, and roll leans to the right shoulder.
    """

    yaw: float
    pitch: float
    roll: float


class Evidence(NamedTuple):
    """The shares, summing to 1, that the surface, the image and a user's 2D detector had in a point."""

    shape: float
    texture: float
    detector: float


class Face:
    """The landmarks and pose of one face.

    ``face["pronasale"]`` is a (3,) point in the input's own coordinates and unit; any name in
    `face3d.core.names.MODEL_POINTS` serves. `names`, `points` and the mappings cover the anatomical
    points, and `scheme` gives the same facts for other sets. `_r` and `_l` are the subject's sides.

    Attributes
    ----------
    result : Result
        The plain record behind all of this.
    """

    _file: Path | None = None

    _found_in: "weakref.ref[Scan | Frame] | None" = None
    _relief: tuple[np.ndarray, np.ndarray] | None = None

    def __init__(
        self,
        result: Result,
        found_in: "Scan | Frame | None" = None,
        relief: tuple[np.ndarray, np.ndarray] | None = None,
    ) -> None:
        self.result = result
        # For `picture`. The reference is weak, so that a list of faces does not keep all of their scans.
        self._found_in, self._relief = None if found_in is None else weakref.ref(found_in), relief

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_found_in", "_relief")}

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise KeyError(f"Expected a landmark such as {', '.join(self.names)}; received {name!r}.")
        return self.result.landmarks[name].copy()

    def __contains__(self, name: object) -> bool:
        return name in self.result.landmarks.names

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __repr__(self) -> str:
        seen = f"{sum(self.visible.values())} of {len(self.names)} points seen"
        return f"<Face in {self.source}: {seen}, unit {self.unit}, quality {self.quality:.2f}>"

    def _by_name(self, values: np.ndarray) -> dict[str, Any]:
        return dict(zip(self.names, values[: len(self.names)].tolist(), strict=True))

    @property
    def names(self) -> tuple[str, ...]:
        """The anatomical points, or all that a published method placed, in the order of `points`."""
        return self.result.landmarks.names if self.method else ANATOMICAL

    @property
    def points(self) -> np.ndarray:
        """The (K, 3) anatomical points, in the input's own coordinates and unit."""
        return self.result.landmarks.points[: len(self.names)].copy()

    @cached_property
    def sigma_mm(self) -> dict[str, float]:
        """Each point's expected (root mean square) error. NaN for a point that a person placed."""
        return self._by_name(self.result.landmarks.sigma_mm)

    @cached_property
    def radius95_mm(self) -> dict[str, float]:
        """For each point, the distance within which the true point lies 95 times in 100."""
        return self._by_name(RADIUS95_PER_SIGMA * self.result.landmarks.sigma_mm)

    @cached_property
    def visible(self) -> dict[str, bool]:
        """Whether each point was seen, or else inferred by the model.

        The brow points are never seen without colour, nor is stomion when the mouth is open.
        """
        return self._by_name(self.result.landmarks.visible)

    @cached_property
    def evidence(self) -> dict[str, Evidence]:
        """What placed each point."""
        texture, detector = self.result.landmarks.texture_share, self.result.landmarks.detector_share
        shares = self._by_name(np.column_stack([1 - texture - detector, texture, detector]))
        return {name: Evidence(*row) for name, row in shares.items()}

    @property
    def pose(self) -> np.ndarray:
        """The rigid (4, 4) transform from the head's frame to the input's coordinates, in the input's unit.

        The head's x points to the subject's left, y up and z out of the face, from near the nose tip.
        """
        return self.result.pose.copy()

    @property
    def angles_deg(self) -> Angles:
        """Yaw, pitch and roll: 0 when facing a camera, or when a scan's axes are the head's."""
        rotation = self.result.pose[:3, :3]
        if self.coordinates != "scan":
            rotation = _CAMERA_TO_FACING @ rotation
        (xx, _, xz), (yx, yy, yz), (zx, _, zz) = rotation.tolist()
        level = math.hypot(yx, yy)
        # Straight up or down, as in a z-up scan, yaw and roll share an axis: yaw takes it all.
        yaw, roll = (math.atan2(xz, zz), math.atan2(yx, yy)) if level > 1e-9 else (math.atan2(-zx, xx), 0.0)
        return Angles(math.degrees(yaw), math.degrees(math.atan2(-yz, level)), math.degrees(roll))

    @property
    def unit(self) -> Unit:
        """The unit taken for the input, and whether it was given, recognised or only estimated."""
        return self.result.unit

    @property
    def mm_per_unit(self) -> float:
        """Millimetres in one unit of the input's coordinates."""
        return self.result.unit.mm_per_unit

    @property
    def confidence(self) -> float:
        """The probability that this is a face, well aligned."""
        return self.result.confidence

    @property
    def quality(self) -> float:
        """From 0 to 1: `confidence` times the share of the points expected within 3 mm of the truth."""
        sigma_mm = np.maximum(self.result.landmarks.sigma_mm[: len(self.names)], 1e-6)
        # Errors lie along the surface, so their lengths follow Rayleigh's distribution.
        near = 1 - np.exp(-((QUALITY_RADIUS_MM / sigma_mm) ** 2))
        return self.confidence * float(np.nan_to_num(near, nan=1.0).mean())  # A person's point has no sigma.

    @property
    def rejected(self) -> bool:
        """Whether a person judged the scan unfit for use, in the viewer."""
        return self.result.rejected

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know, such as a missing texture file."""
        return self.result.notes

    @property
    def source(self) -> str:
        """The scan's path or name."""
        return self.result.source

    @property
    def coordinates(self) -> str:
        """Whose coordinates the points are in: "scan", or a camera's name (x right, y down, z forward)."""
        return self.result.coordinates

    @property
    def time_s(self) -> float | None:
        """The frame's capture time."""
        return self.result.time_s

    @property
    def id(self) -> int | None:
        """The tracker's number for this person."""
        return self.result.id

    @property
    def method(self) -> str | None:
        """The published method that placed the points; None for face3d's own."""
        return self.result.method

    def scheme(self, name: Scheme, scan: Any = None) -> Landmarks:
        """Return the points of a scheme.

        Parameters
        ----------
        name : str or path
            "anatomical", "ibug68", "bosphorus22", "m7", "m17", or a file from ``face3d adapt``.
        scan : path, Scan, geometry or array, optional
            The surface to put a file's points on; by default the file that this face came from. With
            neither, they are placed from the landmarks alone and may lie off the skin.
        """
        return result_in_scheme(self._result_for(name, scan), name)

    def _result_for(self, scheme: Scheme, scan: Any = None) -> Result:
        if (own := adapted(scheme)) is None:
            return self.result
        from face3d.analysis.own_points import with_own_points
        from face3d.io.scans import as_scan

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
        """
        from face3d.analysis.measuring import in_unit, measure

        face = Face(in_unit(self.result, unit))
        return measure(
            face.result, definitions, None if scheme is None else face.scheme(scheme), registration
        )

    def picture(self, source: Any = None, *, texture: bool = True, rows: int = 400) -> "Image":
        """Draw the face from the front and both sides, with its landmarks. A notebook shows this unasked.

        Parameters
        ----------
        source : path, Scan, Frame or geometry, optional
            What the face was found in. By default that itself if it is still at hand and unchanged; failing
            that, a relief of the face or its outlines.
        texture : bool
            Whether to draw the source's colour.
        rows : int
            The height of a view, from 200 to 2000 pixels.
        """
        from face3d.pictures import screenshot
        from face3d.pictures.recall import recalled

        source = recalled(self.result, self._found_in, self._relief) if source is None else source
        return screenshot(source, [self], texture=texture, rows=rows)

    def _repr_png_(self) -> bytes:
        from face3d.pictures.sheet import encoded

        return encoded(self.picture(), "PNG")

    @cached_property
    def _saved(self) -> "Saved":
        from face3d.io.landmarks import Saved, SlicerSpace

        return Saved(self.result, SlicerSpace.of(Path(self.source)))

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
            .pp, .tps, .txt (Morphologika), .ljson or .pts.
        scheme : str
            Which points to write.
        include_inferred : bool
            Write the model's estimate of a point that was not seen, instead of marking it as missing.

        Raises
        ------
        InputError
            If a file is there that face3d did not write, or that changed since.
        """
        from face3d.io.landmarks import save

        save(Path(path), self._saved_for(scheme), scheme, include_inferred)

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
        face._found_in, face._relief = self._found_in, self._relief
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
        from face3d.study.showing import show_face

        return show_face(self, source, reference)


def load_face(path: str | PathLike) -> Face:
    """Read the JSON file that `Face.save` or ``face3d landmark`` wrote."""
    from face3d.io.landmarks import load

    face = Face._from_saved(load(Path(path)))
    face._file = Path(path).absolute()
    return face

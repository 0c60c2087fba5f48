"""The usual face of each age and sex among a lab's controls, and one face's z-score map against it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from face3d.core.errors import InputError
from face3d.core.transform import apply, procrustes, scale_of
from face3d.dense.alignment import check_shared, root_mean_square
from face3d.dense.cohorts import Superimposition
from face3d.dense.maps import FIGURES, save_map
from face3d.dense.mesh import dot
from face3d.dense.pipeline import as_registration
from face3d.dense.registration import Registration
from face3d.dense.template import Template, shared_template, template_of
from face3d.io.npz import open_npz, write_npz
from face3d.measure.growth import LEAST_CONTROLS, windows
from face3d.measure.norms import sex_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure, FigureBase

FORMAT, VERSION = "face3d-shape-norms", 1
#: The file's name in a folder from `face3d norms`.
NAME = "shape.npz"

_RANGE_SD, _UNUSUAL_SD = 4.0, 2.0
# The alignment gives up on skin this many deviations off, so that a deformity does not spread over the map.
_OUTLIER_SD, _SD_PER_MEDIAN, _ROUNDS = 4.685, 1.48, 8
_LEAST_SD_MM = 0.1
_MOST_MB = 128
_ARRAYS = ("sexes", "ages", "counts", "means", "deviations")


@dataclass(frozen=True, eq=False, repr=False)
class ZScoreMap:
    """How far each part of a face lies outside the usual face of its age and sex, with size left out.

    Attributes
    ----------
    registration : Registration
    z : (V,) array
        In the controls' standard deviations, positive where the face is fuller. NaN where the scan, or too
        many of the controls, have no surface.
    expected : (V, 3) array
        The usual face, with this one's pose and size, in its coordinates and unit.
    distance_mm : (V,) array
        Along that face's normals. NaN throughout if the scale was only estimated.
    controls : int
        How many controls the usual face rests on.
    """

    registration: Registration
    z: np.ndarray
    expected: np.ndarray
    distance_mm: np.ndarray
    controls: int

    def __repr__(self) -> str:
        return f"<ZScoreMap of {self.registration.face.source}: root mean square {self.rms:.2f}>"

    @property
    def rms(self) -> float:
        """The root mean square of `z` over the face; about 1 for a face like the controls'."""
        return root_mean_square(self.z, self.registration.template.areas)

    @property
    def unusual_share(self) -> float:
        """The share of the area beyond two deviations; about 0.05 for a face like the controls'."""
        areas = self.registration.template.areas
        return float(areas @ (np.abs(self.z) > _UNUSUAL_SD) / (areas @ np.isfinite(self.z)))

    def draw(self, figure: "FigureBase") -> None:
        """Draw the map's views and colour bar on a Matplotlib figure or subfigure."""
        from face3d.dense.figures import draw_map

        label = "flatter (blue) or fuller (red) than usual, in standard deviations"
        draw_map(figure, self.registration, self.z, _RANGE_SD, label)

    def figure(self, title: str | None = None) -> "Figure":
        """Return a page with the map."""
        from face3d.dense.figures import page

        method = (
            f"Against {self.controls} controls, with size left out. Root mean square {self.rms:.2f}, and "
            f"{self.unusual_share:.0%} of the area beyond 2; a control has about 1 and 5%."
        )
        figure = page("Z-scores", title or Path(self.registration.face.source).name, method, (8.27, 5.5))
        self.draw(figure)
        return figure

    def save(self, path: str | PathLike) -> None:
        """Write the `figure` as .png, .pdf or .svg, or the map as .csv or .ply."""
        if Path(path).suffix.lower() in FIGURES:
            from face3d.dense.figures import save_figure

            return save_figure(Path(path), self.figure())
        one, columns = self.registration, {"z_score": self.z, "distance_mm": self.distance_mm}
        return save_map(Path(path), one.template, one.vertices, columns, self.z / _RANGE_SD, FIGURES)


@dataclass(frozen=True, eq=False, repr=False)
class ShapeNorms:
    """The controls' mean face, and their spread about it, for W ages and sexes. It holds no control's face.

    Attributes
    ----------
    template : Template
    sexes, ages, counts : (W,) arrays
        An empty sex fits everyone, and so does a NaN age. Ages are years, and rise within each sex.
    means : (W, V, 3) array
        In millimetres, at the controls' mean size.
    deviations : (W, V) array
        Along the normals; NaN where too few controls have a surface.
    """

    template: Template
    sexes: np.ndarray
    ages: np.ndarray
    counts: np.ndarray
    means: np.ndarray
    deviations: np.ndarray

    @property
    def options(self) -> dict[str, Any]:
        """What `register` needs to give a face all of these vertices."""
        return {} if self.template.on_face.all() else {"template": "head"}

    def z_map(self, source: Any, age: float | None = None, sex: str = "", **options: Any) -> ZScoreMap:
        """Map one face against the usual face of its age and sex.

        Parameters
        ----------
        source : Registration, or anything that `register` takes
        age : float, optional
            In years.
        sex : str
        **options
            Those of `register`.

        Raises
        ------
        InputError
            If the controls include too few people like this one.
        """
        mean, sd, count = self._usual(age, sex)
        one = as_registration(source, **self.options | options)
        template = shared_template([self.template, one.template])
        one, rows = one.on_template(template), self.template.rows_of(template.head_vertices)
        mean, sd = mean[rows], np.where(one.covered, sd[rows], np.nan)
        check_shared(np.isfinite(sd), f"that {one.face.source} shares with the controls", "Scan more of it.")
        normals, z = template.topology.normals(mean), 0 * sd
        for _ in range(_ROUNDS):
            # On a face that is unusual all over, a fixed limit would settle on one side and invent asymmetry.
            limit = _OUTLIER_SD * max(1.0, _SD_PER_MEDIAN * np.nanmedian(np.abs(z)))
            weights = template.areas * np.nan_to_num(np.maximum(1 - (z / limit) ** 2, 0.03) ** 2)
            to_scan = procrustes(mean, one.vertices, weights)
            z = dot(apply(np.linalg.inv(to_scan), one.vertices) - mean, normals) / sd
        size = math.nan if one.face.unit.basis == "estimated" else scale_of(to_scan) * one.face.mm_per_unit
        return ZScoreMap(one, z, apply(to_scan, mean), z * sd * size, count)

    def _usual(self, age: float | None, sex: str) -> tuple[np.ndarray, np.ndarray, int]:
        """Return the mean face, its deviations and their count, between the two nearest ages."""
        rows = np.flatnonzero(np.isin(self.sexes, ("", sex_of(sex))))
        ages, place = self.ages[rows], 0.0 if len(rows) else math.nan
        if np.isfinite(ages).any():
            place = np.interp(math.nan if age is None else age, ages, range(len(rows)), math.nan, math.nan)
        pair = rows[:0] if math.isnan(place) else rows[[math.floor(place), math.ceil(place)]]
        if not len(pair) or (count := int(self.counts[pair].min())) < LEAST_CONTROLS:
            spans = map(self._span, np.unique(self.sexes).tolist())
            raise InputError(
                f"Expected an age and sex that enough controls have ({'; '.join(spans)}, less any gaps), "
                f"received age {age} and sex {sex or None}. State both, or add such controls."
            )
        shares = np.array([1 - place % 1, place % 1])
        return np.tensordot(shares, self.means[pair], 1), shares @ self.deviations[pair], count

    def _span(self, sex: str) -> str:
        """Return a sex with its controls' ages, in words."""
        ages = self.ages[self.sexes == sex]
        years = f" from {ages[0]:g} to {ages[-1]:g} years" if np.isfinite(ages[0]) else ""
        return (sex or "anyone") + years

    def save(self, path: str | PathLike) -> None:
        """Write the .npz file that `load_shape_norms` reads."""
        mesh = {"head_vertices": self.template.head_vertices, "triangles": self.template.topology.triangles}
        write_npz(Path(path), FORMAT, VERSION, {name: getattr(self, name) for name in _ARRAYS} | mesh)


def shape_norms(controls: Superimposition, ages: Sequence[float], sexes: Sequence[str]) -> ShapeNorms:
    """Fit the mean face and the spread about it to the controls' ages, for each sex."""
    fitted = []
    for window in windows(ages, sexes):
        mean, sd = controls.mean, np.full(len(controls.mean), np.nan)
        if len(window.rows):
            whole = controls.shapes[window.rows]
            shapes = np.where(controls.seen[window.rows, :, None], whole, np.nan)
            mean = window.fit(shapes.reshape(len(shapes), -1))[0].reshape(-1, 3)
            # Where too few have a surface, the model's estimates keep the mesh whole.
            mean = np.where(np.isnan(mean), np.average(whole, 0, window.weights), mean)
            sd = window.fit(np.vecdot(shapes - mean, controls.template.topology.normals(mean)))[1]
        sd = np.maximum(sd, _LEAST_SD_MM)
        fitted.append(
            (window.sex, window.age, len(window.rows), mean.astype(np.float32), sd.astype(np.float32))
        )
    if not fitted:
        raise InputError(f"Expected at least {LEAST_CONTROLS} registered controls of one sex. Add more.")
    return ShapeNorms(controls.template, *map(np.array, zip(*fitted, strict=True)))


def load_shape_norms(path: str | PathLike) -> ShapeNorms:
    """Read the file that ``face3d norms --dense`` wrote, or the one in its folder."""
    file = Path(path, NAME) if Path(path).is_dir() else Path(path)
    expected = "a file from `face3d norms --dense`"
    with open_npz(file, FORMAT, VERSION, _MOST_MB, expected, "Run that again.") as arrays:
        template = template_of(arrays["head_vertices"], arrays["triangles"])
        norms = ShapeNorms(template, *(arrays[name] for name in _ARRAYS))
        if norms.means.shape != (len(norms.ages), *template.vertices.shape):
            raise ValueError("its faces do not fit its mesh")
    return norms

"""A face's plane of symmetry, and how far the face departs from its mirror image."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from face3d.core.names import opposite
from face3d.core.transform import apply
from face3d.dense.alignment import align, check_shared, heights, root_mean_square
from face3d.dense.maps import FIGURES, RANGE_MM, save_map, shade_of
from face3d.dense.mesh import normalised
from face3d.dense.pipeline import as_registration
from face3d.dense.regions import LEAST_COVERED, OwnRegions
from face3d.dense.registration import Registration, known_mm_per_unit
from face3d.measure.titles import title_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure, FigureBase

# The plane rests on the face above this height of the average head, for a deviated jaw is symmetric too.
_ABOVE_JAWS = -15.0
# On a whole head it rests on the ears too, but not on the vault, whose lean is what is sought.
_EAR_TOP, _EAR_BACK = 40.0, -150.0


class RegionAsymmetry(NamedTuple):
    """One region against its mirror image. All but `covered` are NaN if under a third of it is paired.

    Attributes
    ----------
    rms_mm : float
        The root mean square of the distance.
    mean_mm, volume_ml : float
        By how much the left side is the fuller.
    covered : float
        The share of the region that is covered on both sides.
    """

    rms_mm: float
    mean_mm: float
    volume_ml: float
    covered: float


@dataclass(frozen=True, eq=False, repr=False)
class Asymmetry:
    """A face against its mirror image, in the input's own coordinates and unit.

    `regions` and the names that end in `_mm` raise InputError if the scan's scale was only estimated.

    Attributes
    ----------
    registration : Registration
    point, normal : (3,) arrays
        The plane of symmetry. Its unit normal points to the subject's left.
    distance : (V,) array
        How far the surface stands outside the mirrored other side. NaN unless both sides are covered.
    shift : (V, 3) array
        From the mirrored partner to each vertex, which includes movement along the skin. NaN likewise.
    masks : dict of str to (V,) bool array
        The vertices of each of `regions`, on the left side.
    """

    registration: Registration
    point: np.ndarray
    normal: np.ndarray
    distance: np.ndarray
    shift: np.ndarray
    masks: dict[str, np.ndarray]

    def __repr__(self) -> str:
        return f"<Asymmetry of {self.registration.face.source}: {self.score_percent:.2f}% of interocular>"

    @cached_property
    def _areas(self) -> np.ndarray:
        return self.registration.template.topology.areas(self.registration.vertices)

    @property
    def score(self) -> float:
        """The root mean square of `distance` over the area."""
        return root_mean_square(self.distance, self._areas)

    @property
    def _interocular(self) -> float:
        face = self.registration.face
        right, left = (face[f"exocanthion_{side}"] + face[f"endocanthion_{side}"] for side in "rl")
        return float(np.linalg.norm(left - right) / 2)

    @property
    def score_percent(self) -> float:
        """`score` as a percentage of the interocular distance, which needs no unit."""
        return 100 * self.score / self._interocular

    @property
    def distance_mm(self) -> np.ndarray:
        """`distance` in millimetres."""
        return self.distance * known_mm_per_unit(self.registration.face)

    @property
    def score_mm(self) -> float:
        """`score` in millimetres."""
        return self.score * known_mm_per_unit(self.registration.face)

    @cached_property
    def regions(self) -> dict[str, RegionAsymmetry]:
        """The asymmetry of each named region, such as "cheek" or "nose"."""
        distance, areas = self.distance_mm, self._areas * self.registration.face.mm_per_unit**2
        found = {}
        for name, mask in self.masks.items():
            known = mask & np.isfinite(distance)
            share = float(areas[known].sum() / areas[mask].sum()) if mask.any() else 0.0
            found[name] = RegionAsymmetry(np.nan, np.nan, np.nan, share)
            if share >= LEAST_COVERED:
                rms, volume = root_mean_square(distance[known], areas[known]), areas[known] @ distance[known]
                found[name] = RegionAsymmetry(rms, float(volume / areas[known].sum()), volume / 1000, share)
        return found

    @cached_property
    def _seen_mm(self) -> dict[str, np.ndarray]:
        """The landmarks that were seen, in millimetres to the left of the plane, up and forward."""
        face = self.registration.face
        forward = np.cross(self.normal, face.pose[:3, 1])
        axes = normalised(np.array([self.normal, np.cross(forward, self.normal), forward]))
        marks = face.result.shown
        points = (marks.points - self.point) @ axes.T * known_mm_per_unit(face)
        return {marks.names[row]: points[row] for row in np.flatnonzero(marks.visible)}

    @property
    def deviations_mm(self) -> dict[str, float]:
        """How far each midline landmark that was seen lies to the subject's left of the plane."""
        return {name: float(point[0]) for name, point in self._seen_mm.items() if name == opposite(name)}

    @property
    def differences_mm(self) -> dict[str, np.ndarray]:
        """For each pair that was seen, the (3,) left point less the right: from the plane, up and forward."""
        at = self._seen_mm
        paired = (name for name in at if name.endswith("_l") and opposite(name) in at)
        return {name[:-2]: at[name] - at[opposite(name)] * (-1, 1, 1) for name in paired}

    def draw(self, figure: "FigureBase", range_mm: float | None = None) -> None:
        """Draw the map's views and colour bar on a Matplotlib figure or subfigure."""
        from face3d.dense.figures import draw_map

        label = "this side flatter (blue) or fuller (red) than the other, mm"
        draw_map(figure, self.registration, self.distance_mm, range_mm, label)

    def figure(self, range_mm: float | None = None, title: str | None = None) -> "Figure":
        """Return a page with the map, the midline's deviations and the differences between the sides."""
        from face3d.dense import figures

        method = (
            f"Against the mirror image about the plane of the upper and middle face: {self.score_mm:.2f} mm "
            "root mean square.\nLeft and right are the subject's. A dash means not covered on both sides."
        )
        figure = figures.page("Asymmetry", title or Path(self.registration.face.source).name, method)
        top, middle, bottom = figure.subfigures(3, 1, height_ratios=(3.6, 2.9, 3.6), squeeze=False)[:, 0]
        self.draw(top, range_mm)
        rows = [
            [
                title_of(name),
                *figures.cells([one.rms_mm], ".1f"),
                *figures.cells([one.mean_mm, one.volume_ml]),
                f"{one.covered:.0%}",
            ]
            for name, one in self.regions.items()
        ]
        header = ["Region", "root mean square, mm", "left fuller by, mm", "left fuller by, ml", "paired"]
        figures.table(middle.subplots(), header, rows)
        midline, pairs = bottom.subplots(1, 2, width_ratios=(2, 3), gridspec_kw={"wspace": 0.1})
        deviations = [[title_of(name), figures.to_side(mm)] for name, mm in self.deviations_mm.items()]
        differences = [[title_of(name), *figures.cells(mm)] for name, mm in self.differences_mm.items()]
        figures.table(midline, ["Off the midline", "mm"], deviations, 18)
        figures.table(pairs, ["Left less right, mm", "outward", "up", "forward"], differences, 18)
        return figure

    def save(self, path: str | PathLike, range_mm: float | None = None, title: str | None = None) -> None:
        """Write the `figure` as .png, .pdf or .svg, or the map as .csv or .ply, as `Change.save` does."""
        if Path(path).suffix.lower() in FIGURES:
            from face3d.dense.figures import save_figure

            return save_figure(Path(path), self.figure(range_mm, title))
        face = self.registration.face
        columns = {"distance_percent": 100 * self.distance / self._interocular}
        if face.unit.basis != "estimated":
            columns["distance_mm"] = self.distance_mm
        shade = shade_of(self.distance * face.mm_per_unit, RANGE_MM if range_mm is None else range_mm)
        return save_map(
            Path(path), self.registration.template, self.registration.vertices, columns, shade, FIGURES
        )


def asymmetry(source: Any, *, regions: OwnRegions = None, **options: Any) -> Asymmetry:
    """Find the plane about which most of the upper and middle face is symmetric, and map what is not.

    Parameters
    ----------
    source : Registration, or anything that `register` takes
    regions : path or dict of str to (V,) bool array, optional
        Regions to add to the standard ones. Each counts with its mirror image.
    **options
        Those of `register`.

    Raises
    ------
    InputError
        If the scan shows too little of both sides.
    """
    registration = as_registration(source, **options)
    mirror, mm_per_unit = registration.mirror, registration.face.mm_per_unit
    paired = registration.covered & registration.covered[mirror]
    template = registration.template
    _, y, z = template.vertices.T
    usable = paired & (y > _ABOVE_JAWS) & (template.on_face | ((y < _EAR_TOP) & (z > _EAR_BACK)))
    check_shared(usable, f"covered on both sides of {registration.face.source}", "Use a frontal scan.")
    vertices = registration.vertices * mm_per_unit
    flipped = vertices * (-1, 1, 1)
    images = apply(align(template, flipped[mirror], vertices, usable).moving_to_fixed, flipped)
    point, normal = _plane_between(vertices[usable], images[usable])
    normal *= np.sign(normal @ registration.face.pose[:3, 0])
    mirrored = (vertices - 2 * np.outer((vertices - point) @ normal, normal))[mirror]
    unit_or_nan = np.where(paired, 1 / mm_per_unit, np.nan)
    distance = heights(template, mirrored, vertices) * unit_or_nan
    shift = (vertices - mirrored) * unit_or_nan[:, None]
    return Asymmetry(registration, point / mm_per_unit, normal, distance, shift, _left(registration, regions))


def _left(registration: Registration, own: OwnRegions) -> dict[str, np.ndarray]:
    """Return the left half of each region with its mirror image; a right and a left are one region."""
    masks, mirror = registration.regions(own), registration.mirror
    left = registration.template.vertices[:, 0] > 0
    halves: dict[str, np.ndarray] = {}
    for name, mask in masks.items():
        stem = name[:-2] if name != opposite(name) and opposite(name) in masks else name
        halves[stem] = halves.get(stem, False) | (mask | mask[mirror]) & left
    if np.array_equal(halves["cheeks"], halves["cheek"]):
        del halves["cheeks"]
    return halves


def _plane_between(points: np.ndarray, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a point and the normal of the plane that best reflects (N, 3) points to their images."""
    centre = (points + images).mean(axis=0) / 2
    moments = (points - centre).T @ (images - centre)
    return centre, np.linalg.eigh(moments + moments.T)[1][:, 0]

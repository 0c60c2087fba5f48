"""What changed between two scans of one person."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from face3d.core.errors import InputError
from face3d.core.names import MODEL_POINTS
from face3d.core.transform import apply, compose
from face3d.dense.alignment import check_shared, heights, root_mean_square
from face3d.dense.maps import FIGURES, RANGE_MM, save_map, shade_of
from face3d.dense.pipeline import as_registration
from face3d.dense.regions import LEAST_COVERED, OwnRegions
from face3d.dense.registration import Registration, known_mm_per_unit, on_shared_template
from face3d.dense.stable_regions import Stable, align_on_stable
from face3d.measure.titles import title_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase

#: Two scans of one person agree this closely on the stable regions, and two people do not.
TOLERANCE_MM = 0.5

#: The landmarks whose movements a printed page lists.
LISTED_POINTS = (
    *("glabella", "pronasale", "subnasale", "alare_r", "alare_l", "labiale_superius", "cheilion_r"),
    *("cheilion_l", "labiale_inferius", "sublabiale", "pogonion", "gnathion"),
)
# How well a vertex's place along the skin is known, and at best its height.
_ALONG_SKIN_MM, _HEIGHT_MM = 0.5, 0.05


class RegionChange(NamedTuple):
    """What changed in one region. All but `covered` are NaN if the scans share under a third of it.

    Attributes
    ----------
    volume_ml, gained_ml, lost_ml : float
        The net volume, and the two that it is the difference of.
    mean_mm, farthest_mm : float
        The mean distance outwards, and the largest in either direction.
    shift_mm : (3,) array
        The mean movement: to the subject's left, up and forward.
    area_cm2, covered : float
        The area that both scans cover, and its share of the region.
    """

    volume_ml: float
    gained_ml: float
    lost_ml: float
    mean_mm: float
    farthest_mm: float
    shift_mm: np.ndarray
    area_cm2: float
    covered: float


@dataclass(frozen=True, eq=False, repr=False)
class Change:
    """The later face against the earlier one, at each vertex that both scans cover; NaN elsewhere.

    Attributes
    ----------
    before, after : Registration
    after_to_before : (4, 4) array
        From the later scan's coordinates and unit to the earlier one's.
    distance_mm : (V,) array
        How far the later surface lies outside the earlier: positive for a swelling.
    shift_mm : (V, 3) array
        Each vertex's movement along the earlier scan's axes, which includes movement along the skin.
    stable : (V,) bool array
        The vertices that the alignment rests on.
    stable_regions : dict of str to (V,) bool array
        The regions among which those were sought.
    masks : dict of str to (V,) bool array
        The vertices of each of `regions`.
    axes : {"face", "frankfort"}
        Which up and forward `regions` and `movements` use.
    """

    before: Registration
    after: Registration
    after_to_before: np.ndarray
    distance_mm: np.ndarray
    shift_mm: np.ndarray
    stable: np.ndarray
    stable_regions: dict[str, np.ndarray]
    masks: dict[str, np.ndarray]
    axes: str = "face"

    def __repr__(self) -> str:
        return (
            f"<Change from {self.before.face.source} to {self.after.face.source}: {self.volume_ml:+z.1f} ml>"
        )

    @cached_property
    def to_upright(self) -> tuple[np.ndarray, np.ndarray]:
        """The (4, 4) similarities from each scan to the earlier face's upright millimetres."""
        before_to_upright = self.before.scan_to_upright(self.axes)
        return before_to_upright, before_to_upright @ self.after_to_before

    @cached_property
    def _surfaces(self) -> tuple[np.ndarray, np.ndarray]:
        return apply(self.to_upright[0], self.before.vertices), apply(self.to_upright[1], self.after.vertices)

    @cached_property
    def _areas(self) -> np.ndarray:
        return self.before.template.topology.areas(np.mean(self._surfaces, axis=0))

    @property
    def rms_mm(self) -> float:
        """The root mean square of `distance_mm` over the area."""
        return root_mean_square(self.distance_mm, self._areas)

    @property
    def stable_rms_mm(self) -> float:
        """The same over the stable part alone. A change that is not well above this may be noise."""
        return root_mean_square(np.where(self.stable, self.distance_mm, np.nan), self._areas)

    @property
    def volume_ml(self) -> float:
        """The volume gained, less the volume lost, between the two surfaces."""
        return float(np.nansum(self._areas * self.distance_mm)) / 1000

    @cached_property
    def regions(self) -> dict[str, RegionChange]:
        """What changed in each named region, such as "chin"."""
        earlier, later = self._surfaces
        normals = self.before.template.topology.normals((earlier + later) / 2)
        return {name: self._within(mask, normals, later - earlier) for name, mask in self.masks.items()}

    def _within(self, mask: np.ndarray, normals: np.ndarray, shifts: np.ndarray) -> RegionChange:
        known = mask & np.isfinite(self.distance_mm)
        areas, distances, normals = self._areas[known], self.distance_mm[known], normals[known]
        share = float(areas.sum() / self._areas[mask].sum()) if mask.any() else 0.0
        if share < LEAST_COVERED:
            return RegionChange(np.nan, np.nan, np.nan, np.nan, np.nan, np.full(3, np.nan), np.nan, share)
        gained, lost = (float(areas @ np.maximum(sign * distances, 0)) / 1000 for sign in (1, -1))
        shift = _mean_shift(areas / areas.sum(), normals, distances, shifts[known])
        mean, farthest = np.average(distances, weights=areas), distances[np.abs(distances).argmax()]
        area = float(areas.sum()) / 100
        return RegionChange(gained - lost, gained, lost, float(mean), float(farthest), shift, area, share)

    @cached_property
    def movements(self) -> dict[str, np.ndarray]:
        """The (3,) millimetres by which each landmark seen in both scans moved left, up and forward."""
        earlier = self.before.face.result.shown
        later = self.after.face.result.landmarks.picked(earlier.names)
        moves = apply(self.to_upright[1], later.points) - apply(self.to_upright[0], earlier.points)
        return {earlier.names[row]: moves[row] for row in np.flatnonzero(earlier.visible & later.visible)}

    @property
    def excursion_mm(self) -> dict[str, float]:
        """How far the mouth's corner moved on side "r" and on side "l"; NaN where it was not seen."""
        return {side: float(np.linalg.norm(self.movements.get(f"cheilion_{side}", np.nan))) for side in "rl"}

    @property
    def warnings(self) -> list[str]:
        """What was seen that makes the figures mislead: a smile, an open mouth or closed eyes in one scan."""
        earlier, later = (set(one.face.state.changing(MODEL_POINTS)) for one in (self.before, self.after))
        states = ", ".join(sorted(earlier ^ later))
        return [f"The visits differ in expression ({states}), which counts as change."] if states else []

    def draw(self, figure: "FigureBase", range_mm: float | None = None) -> None:
        """Draw the map's views and colour bar on a Matplotlib figure or subfigure."""
        from face3d.dense.figures import draw_map

        label = "later surface inside (blue) or outside (red) the earlier, mm"
        draw_map(figure, self.before, self.distance_mm, range_mm, label)

    def draw_profiles(self, axes: "Axes") -> None:
        """Draw the traced profiles before and after on Matplotlib axes."""
        from face3d.dense import figures

        nasion = apply(self.to_upright[0], self.before.face["nasion"])[:0:-1]
        visits = zip(("before", "after"), (self.before, self.after), self.to_upright, strict=True)
        for (name, registration, to_upright), color in zip(visits, (figures.FAINT, figures.RED), strict=True):
            axes.plot(*(registration.trace(to_upright) - nasion).T, color=color, linewidth=1, label=name)
        axes.legend(fontsize=8, frameon=False, loc="upper left", bbox_to_anchor=(1.05, 1))
        figures.millimetre_axes(axes)

    def figure(self, range_mm: float | None = None, title: str | None = None) -> "Figure":
        """Return a page with the map, both profiles, and the regions' and landmarks' changes."""
        from face3d.dense import figures

        pair = " to ".join(Path(one.face.source).name for one in (self.before, self.after))
        level = ", with the Frankfort plane level" * (self.axes == "frankfort")
        method = (
            f"Aligned on: {', '.join(map(title_of, self.stable_regions))}, which agree to "
            f"{self.stable_rms_mm:.2f} mm. Movements are to the subject's left, up and forward{level}.\n"
            "Expression, posture and weight count as change. A dash: not seen in both scans.\n"
            "A third of the nose is the lining of its nostrils, which few scans cover."
        )
        figure = figures.page("Change", title or pair, method)
        figure.text(0.05, 0.947, " ".join(self.warnings), va="top", **figures.small(figures.RED))
        top, middle, bottom = figure.subfigures(3, 1, height_ratios=(3.6, 3.3, 3.2), squeeze=False)[:, 0]
        self.draw(top, range_mm)
        rows = [[title_of(name), *_region_cells(one)] for name, one in self.regions.items()]
        header = ["Region", "gain, ml", "loss, ml", "net, ml", "out, mm", "farthest", "left", "up", "forward"]
        total = ["all that is covered", "", "", f"{self.volume_ml:+z.2f}"]
        figures.table(middle.subplots(), [*header, "covered"], [*rows, total])
        drawing, table = bottom.subplots(1, 2, width_ratios=(1, 1.15))
        self.draw_profiles(drawing)
        moves = [
            [title_of(name), *figures.cells(self.movements.get(name, np.full(3, np.nan)))]
            for name in LISTED_POINTS
        ]
        lengths = zip(("right", "left"), figures.cells(list(self.excursion_mm.values()), ".1f"), strict=True)
        corners = [[f"{side} mouth corner: {mm} mm in all", "", "", ""] for side, mm in lengths]
        figures.table(table, ["Landmark's movement, mm", "left", "up", "forward"], [*moves, *corners], 17)
        return figure

    def save(self, path: str | PathLike, range_mm: float | None = None, title: str | None = None) -> None:
        """Write the `figure` as .png, .pdf or .svg, or the map on the earlier face as .csv or .ply.

        Colours run from blue at `-range_mm` to red: by default 3, or in a figure as much as the change needs.
        """
        if Path(path).suffix.lower() in FIGURES:
            from face3d.dense.figures import save_figure

            return save_figure(Path(path), self.figure(range_mm, title))
        shifts = {f"shift_{axis}_mm": values for axis, values in zip("xyz", self.shift_mm.T, strict=True)}
        columns = {"distance_mm": self.distance_mm, **shifts, "stable": self.stable}
        shade = shade_of(self.distance_mm, RANGE_MM if range_mm is None else range_mm)
        return save_map(Path(path), self.before.template, self.before.vertices, columns, shade, FIGURES)


def _region_cells(region: RegionChange) -> list[str]:
    from face3d.dense.figures import cells

    volumes = cells([region.gained_ml, region.lost_ml], "z.2f") + cells([region.volume_ml], "+z.2f")
    return [*volumes, *cells([region.mean_mm, region.farthest_mm, *region.shift_mm]), f"{region.covered:.0%}"]


def _mean_shift(
    weights: np.ndarray, normals: np.ndarray, distances: np.ndarray, shifts: np.ndarray
) -> np.ndarray:
    """Return a region's (3,) movement. As far as it moved in one piece, its heights tell that best."""
    spread, pull = (normals.T * weights) @ normals, (normals.T * weights) @ distances
    misfit = weights @ (distances - normals @ np.linalg.lstsq(spread, pull)[0]) ** 2
    trust = (misfit + _HEIGHT_MM**2) / _ALONG_SKIN_MM**2
    return np.linalg.solve(spread + trust * np.eye(3), pull + trust * weights @ shifts)


def change(
    before: Any,
    after: Any,
    *,
    stable: Stable = None,
    regions: OwnRegions = None,
    tolerance_mm: float = TOLERANCE_MM,
    axes: str = "face",
    **options: Any,
) -> Change:
    """Align two scans of one person on a part that did not change, and measure the rest.

    Parameters
    ----------
    before, after : Registration, or anything that `register` takes
        Their poses and units may differ.
    stable : region name, list of names or (V,) bool array, optional
        What to align on; by default the forehead and the nasal root, steadied by what is
        unchanged of the nose and the temples.
    regions : path or dict of str to (V,) bool array, optional
        Regions to add to the standard ones.
    tolerance_mm : float
        How closely most of each stable region must agree.
    axes : {"face", "frankfort"}
        Whether movements are along the earlier face's own axes, or with its Frankfort plane level.
    **options
        Those of `register`.

    Raises
    ------
    InputError
        If a scale was only estimated, or a stable region is not covered by both scans or does not agree.
    """
    if not tolerance_mm > 0:
        raise InputError(f"Expected the tolerance as a positive distance, received {tolerance_mm}.")
    before, after = on_shared_template([as_registration(one, **options) for one in (before, after)])
    before.scan_to_upright(axes)  # Wrong axes are refused now, not when a figure is first asked for.
    before_to_mm, after_to_mm = (compose(np.eye(3), scale=known_mm_per_unit(r.face)) for r in (before, after))
    template, masks, shared = before.template, before.regions(regions), before.covered & after.covered
    check_shared(shared, "covered by both scans", "Compare scans of the same side.")

    earlier, later = apply(before_to_mm, before.vertices), apply(after_to_mm, after.vertices)
    alignment, chosen = align_on_stable(template, earlier, later, shared, masks, stable, tolerance_mm)
    later = apply(alignment.moving_to_fixed, later)
    distance = np.where(shared, heights(template, earlier, later), np.nan)
    shift = np.where(shared[:, None], later - earlier, np.nan)
    after_to_before = np.linalg.inv(before_to_mm) @ alignment.moving_to_fixed @ after_to_mm
    return Change(before, after, after_to_before, distance, shift, alignment.stable, chosen, masks, axes)

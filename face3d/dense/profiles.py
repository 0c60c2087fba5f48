"""A face's traced profile, and the angles that are read from it."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from face3d.core.errors import InputError
from face3d.core.names import opposite
from face3d.core.transform import apply
from face3d.dense.maps import FIGURES, save_rows
from face3d.dense.pipeline import as_registration
from face3d.dense.registration import Registration, known_mm_per_unit
from face3d.measure.definitions import KINDS
from face3d.measure.titles import title_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

#: Each angle, at the second of its three points.
ANGLES = {
    "nasofrontal": ("glabella", "nasion", "pronasale"),
    "nasolabial": ("columella", "subnasale", "labiale_superius"),
    "mentolabial": ("labiale_inferius", "sublabiale", "pogonion"),
    "cervicomental": ("submental", "cervicale", "throat"),
    "facial_convexity": ("glabella", "subnasale", "pogonion"),
    "total_convexity": ("glabella", "pronasale", "pogonion"),
}
# A drawing leaves out the cranium, which would dwarf the face.
_BACK_MM, _TOP_MM = -125.0, 70.0


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """The midline seen from the subject's right, in millimetres forward and up from nasion.

    Attributes
    ----------
    registration : Registration
    points : (N, 2) array
        From the top down. A row is NaN where the scan has no surface, and between parted lips.
    landmarks : dict of str to (2,) array
        The midline's points that were seen. Columella and cervicale are read from the trace unless the face
        has them; "submental" and "throat" end the two legs of the cervicomental angle.
    on_frankfort : bool
        Whether the Frankfort plane is level.
    """

    registration: Registration
    points: np.ndarray
    landmarks: dict[str, np.ndarray]
    on_frankfort: bool

    def __repr__(self) -> str:
        return f"<Profile of {self.registration.face.source}>"

    @cached_property
    def angles(self) -> dict[str, float]:
        """The degrees of each of `ANGLES` whose points were seen, and of those to the Frankfort plane.

        A convexity is over 180 on a concave face. "facial_angle" lies between the plane and nasion-pogonion,
        and is 90 when the chin is plumb below nasion. "nasofacial" lies between the vertical and the nose.
        """
        at = {name: np.r_[0, point[::-1]] for name, point in self.landmarks.items()}
        angles = {}
        for name, of in ANGLES.items():
            if set(of) <= set(at):
                kind = KINDS["convexity" if name.endswith("convexity") else "angle"]
                angles[name] = float(kind.formula(*map(at.get, of)))
        for name, end, level in (("facial_angle", "pogonion", 90), ("nasofacial", "pronasale", 0)):
            if self.on_frankfort and {"nasion", end} <= set(at):
                _, rise, run = at[end] - at["nasion"]
                angles[name] = level + float(np.degrees(np.arctan2(run, -rise)))
        return angles

    def draw(self, axes: "Axes") -> None:
        """Draw the trace, its points and its angles on Matplotlib axes."""
        from face3d.dense import figures

        at, angles = self.landmarks, self.angles
        in_view = (self.points[:, 0] > _BACK_MM) & (self.points[:, 1] < _TOP_MM)
        at = {name: point for name, point in at.items() if point[0] > _BACK_MM and point[1] < _TOP_MM}
        axes.plot(*np.where(in_view[:, None], self.points, np.nan).T, color=figures.INK, linewidth=1.3)
        if self.on_frankfort and (plane := self.registration.frankfort) is not None:
            to_upright = self.registration.scan_to_upright("frankfort")
            level = (to_upright[:3, :3] @ (plane[:3, 3] - self.registration.face["nasion"]))[1]
            axes.axhline(level, color=figures.FAINT, linewidth=0.6, linestyle="--")
            axes.text(
                0.01,
                level + 1,
                "Frankfort plane",
                transform=axes.get_yaxis_transform(),
                **figures.small(figures.FAINT),
            )
        for name in ("nasofrontal", "nasolabial", "mentolabial", "cervicomental"):
            if name in angles and set(ANGLES[name]) <= set(at):
                axes.plot(
                    *np.transpose([at[point] for point in ANGLES[name]]), color=figures.RED, linewidth=0.8
                )
                below = name == "cervicomental"
                axes.annotate(
                    f"{name} {angles[name]:.0f}°",
                    tuple(at[ANGLES[name][1]]),
                    (6, -14) if below else (-8, 0),
                    textcoords="offset points",
                    ha="left" if below else "right",
                    **figures.small(figures.RED),
                )
        named = sorted((n for n in at if n not in ("submental", "throat")), key=lambda name: -at[name][1])
        # Names keep a line apart where their points crowd.
        line_mm = 11 * np.ptp(axes.get_ylim()) / (72 * axes.bbox.height / axes.figure.dpi)
        front, height = np.nanmax(self.points[:, 0], initial=0) + 10, np.inf
        for name in (name for name in named if at[name][0] > -40 and name != "cervicale"):
            height = min(at[name][1], height - line_mm)
            axes.plot((at[name][0], front - 1), (at[name][1], height), color=figures.FAINT, linewidth=0.3)
            axes.text(front, height, title_of(name), va="center", **figures.small(figures.INK))
        axes.plot(*np.reshape([at[name] for name in named], (-1, 2)).T, ".", markersize=4, color=figures.BLUE)
        axes.update_datalim(
            [(front + 7 * line_mm, 0), (min([0, *(at[name][0] for name in named)]) - 11 * line_mm, 0)]
        )
        figures.millimetre_axes(axes)

    def figure(self) -> "Figure":
        """Return a Matplotlib figure of the profile."""
        from face3d.dense import figures

        method = "The Frankfort plane is level." if self.on_frankfort else "In the face's own axes."
        figure = figures.page("Profile", Path(self.registration.face.source).name, method, (8.27, 6.5))
        drawing, table = figure.subplots(1, 2, width_ratios=(5, 2))
        self.draw(drawing)
        figures.table(
            table, ["Angle", "degrees"], [[title_of(n), f"{a:.1f}"] for n, a in self.angles.items()], 24
        )
        return figure

    def save(self, path: str | PathLike) -> None:
        """Write the `figure` as .png, .pdf or .svg, or the trace and its named points as .csv."""
        if Path(path).suffix.lower() in FIGURES:
            from face3d.dense.figures import save_figure

            return save_figure(Path(path), self.figure())
        if Path(path).suffix.lower() != ".csv":
            raise InputError(f"{path}: expected a name that ends in {', '.join(FIGURES)} or .csv.")
        named = [*(("", point) for point in self.points), *self.landmarks.items()]
        return save_rows(Path(path), ({"name": n, "forward_mm": z, "up_mm": y} for n, (z, y) in named))


def profile(source: Any, *, axes: str | None = None, **options: Any) -> Profile:
    """Trace a face's midline, and read the profile's angles from it.

    Parameters
    ----------
    source : Registration, or anything that `register` takes
    axes : {"frankfort", "face"}, optional
        By default the Frankfort plane is level if the scan shows an ear; else the face keeps its own axes.
    **options
        Those of `register`. The template is "head", which reaches the ears and the neck.

    Raises
    ------
    InputError
        If the scale was only estimated.
    """
    registration = as_registration(source, **{"template": "head"} | options)
    known_mm_per_unit(registration.face)
    axes = axes or ("face" if registration.frankfort is None else "frankfort")
    to_upright = registration.scan_to_upright(axes)
    to_upright[:3, 3] -= apply(to_upright, registration.face["nasion"])
    marks = registration.profile_points.joined(registration.face.result.shown)
    at = {
        name: apply(to_upright, point)[:0:-1]
        for name, point, seen in zip(marks.names, marks.points, marks.visible, strict=True)
        if seen and name == opposite(name)
    }
    return Profile(registration, registration.trace(to_upright), at, axes == "frankfort")

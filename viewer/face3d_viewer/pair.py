"""The window for two scans of one person: side by side or in turn, with the map of what changed."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import face3d
from face3d.pictures import abbreviation
from face3d_viewer import geometry, marks, side_panels, theme
from face3d_viewer.app import App
from face3d_viewer.layers import Legend, colors_of
from face3d_viewer.overlay import Overlay
from face3d_viewer.panel import Box, Command, Panel, Scroll
from face3d_viewer.surface import Surface
from face3d_viewer.tools import Click, Section
from face3d_viewer.window import Window

_LAYERS = ("Colour", "Shaded", "Change")


class Visit(NamedTuple):
    """A scan with its landmarks, and where files about it go, without a suffix."""

    stem: Path
    source: face3d.Scan | face3d.Frame
    face: face3d.Face

    @classmethod
    def of(cls, case: face3d.ReviewCase) -> "Visit":
        """Take an open case, or raise InputError with what it lacks."""
        if case.source is None or case.face is None:
            raise face3d.InputError(f"{case.scan}: {case.problem}")
        return cls(case.path.with_suffix(""), case.source, case.face)


def show_pair(before: Visit, after: Visit, **options: Any) -> None:
    """Show two scans until the window is closed. Options are those of `face3d.change`."""
    with Window("face3d") as window:
        PairView(window, before, after, **options).run()


class PairView(App):
    """Both scans turn together, each about its own middle.

    Attributes
    ----------
    change : Change or None
        None if the scans could not be aligned, and only stand in the same pose.
    """

    right_width = 316

    def __init__(self, window: Window, before: Visit, after: Visit, **options: Any) -> None:
        super().__init__(window)
        self._visits, self.change, self._problem = (before, after), None, ""
        try:
            fits = (face3d.register(one.source, face=one.face) for one in self._visits)
            self.change = face3d.change(*fits, **options)
            self._problem = " ".join(self.change.warnings)
        except face3d.InputError as error:
            self._problem = f"Not aligned, so nothing is measured. {error}"
        earlier = Surface(before.source, before.face)
        aligned = earlier.to_scene @ self.change.after_to_before if self.change else None
        self._surfaces = [earlier, Surface(after.source, after.face, aligned)]
        middle, self._height_mm = earlier.framing()
        self._middle = np.array([*middle[:2], min(middle[2], -0.25 * self._height_mm)])
        for surface in self._surfaces:  # Shoulders and walls would reach into the other's half.
            surface.crop(self._middle, 0.6 * self._height_mm)
        self.point_mm = earlier.point_mm
        self._alone: int | None = None
        self._legend: Legend | None = None
        self._named, self._rows = False, Scroll()
        try:
            self._switch("Colour")
        except face3d.InputError as error:  # a broken texture
            self._switch("Shaded")
            self.say(str(error), alarming=True)
        self.next_view()

    def framing(self) -> tuple[np.ndarray, float]:
        """Return the faces' middle, and a height at which both fit."""
        return self._middle, self._height_mm * max(1.0, 2.05 * self.stage.height / self.stage.width)

    def commands(self) -> list[Command]:
        """Return the commands."""
        return [
            Command(("Space",), "One at a time" if self._alone is None else "The other", self._flip),
            Command(("T",), "Side by side", partial(setattr, self, "_alone", None)),
            *([] if self.tool else [Command(("K",), "Section", self._start_section)]),
            Command(("V",), "Next view", self.next_view),
            Command(("N",), "Names", partial(setattr, self, "_named", not self._named)),
            Command(("Q", "Esc"), "Close", self.close),
        ]

    def other_commands(self) -> list[Command]:
        """Return the layers' commands."""
        return [
            Command((str(key),), title, partial(self._switch, title)) for key, title in enumerate(_LAYERS, 1)
        ]

    def titles(self) -> tuple[str, str, str]:
        """Return both names, and what the alignment rests on."""
        name = " to ".join("/".join(Path(one.face.source).parts[-2:]) for one in self._visits)
        if not (change := self.change):
            return name, "", "not aligned"
        regions = " and ".join(change.stable_regions).replace("_", " ")
        return (
            name,
            f"{change.volume_ml:+z.1f} ml",
            f"aligned on the {regions}, to {change.stable_rms_mm:.2f} mm",
        )

    def side_panels(self) -> list[Panel]:
        """Draw the layers, and below them a section or the changes."""
        width, height = self.window.size
        panel = Panel(Box(width - self.right_width, 0, self.right_width, height), self.window.scale)
        y = side_panels.layers(panel, self.other_commands(), {self._layer}, self._legend)
        if self._problem:
            y = panel.paragraph(y, self._problem, theme.WARNING) + 14
        if self.tool:
            self.tool.report(panel, y)
        elif self.change:
            side_panels.changes(panel, y, self.change, self._rows)
        return [panel]

    def draw(self, overlay: Overlay) -> None:
        """Put each scan in its place, with its landmarks; on the later one, lines show how they moved."""
        for index, surface in enumerate(self._surfaces):
            surface.aside_mm = (index - 0.5) * 0.95 * self._height_mm if self._alone is None else 0.0
            surface.is_shown = self._alone in (None, index)
            self._place(index)
            if surface.is_shown:
                self._draw_landmarks(overlay, index)
                title = theme.tag(
                    f" {('Before', 'After')[index]} ", 1.5 * overlay.scale, theme.EDGE, theme.VISITS[index]
                )
                left = self.stage.x + self.stage.width / 2 * (index if self._alone is None else 0)
                overlay.picture((left + 14, self.stage.y + 14), title)

    def _place(self, index: int) -> None:
        surface, mesh = self._surfaces[index], self._meshes[index]
        shift = surface.aside_mm * self.orbit.axes[0]
        if not np.array_equal(shift, self._shifts[index]):
            self.window.show(f"visit {index}", None)
            mesh.translate(shift - self._shifts[index])
            self._shifts[index] = shift
        self.window.show(f"visit {index}", mesh if surface.is_shown else None)

    def _draw_landmarks(self, overlay: Overlay, index: int) -> None:
        surface, shown = self._surfaces[index], self._visits[index].face.result.shown
        orbit, points = surface.view(self.orbit), surface.in_scene(shown.points)
        rows = np.flatnonzero(shown.visible & ~surface.hides_landmarks(shown, self.orbit))
        if index and self.change:
            moved = [row for row in rows if shown.names[row] in self.change.movements]
            earlier = self._visits[0].face.result.landmarks.picked([shown.names[row] for row in moved])
            starts = orbit.to_screen(self._surfaces[0].in_scene(earlier.points))
            marks.draw_line(overlay, starts, orbit.to_screen(points[moved]), theme.BRIGHT)
        places = orbit.to_screen(points[rows])
        for at in places:
            marks.draw_mark(overlay, at, "seen", theme.VISITS[index], 0.6)
        labels = [
            marks.Label(at, abbreviation(shown.names[row])) for row, at in zip(rows, places, strict=True)
        ]
        marks.draw_labels(overlay, labels * self._named, orbit.to_screen(np.zeros(3))[0])

    def picked(self, at: np.ndarray) -> Click:
        """Return the point of whichever scan is under a place on the screen."""
        for surface in self._surfaces:
            if surface.is_shown and (point := surface.pick(at, self.orbit)) is not None:
                return Click(point, "", self.orbit.axes[2])
        return super().picked(at)

    def _switch(self, title: str) -> None:
        colored = [title == "Colour" and geometry.in_own_colors(one.scan) for one in self._surfaces]
        meshes = [own or geometry.lit(one.scan) for own, one in zip(colored, self._surfaces, strict=True)]
        legend = None
        if title == "Change":
            if not (change := self.change):
                raise face3d.InputError("The scans could not be aligned, so there is no map.")
            most = max(3.0, float(np.ceil(np.nanquantile(np.abs(change.distance_mm), 0.98))))
            later = face3d.Scan(self._surfaces[1].in_scene(change.after.vertices), change.after.triangles)
            meshes[1] = geometry.lit(later, colors_of(change.distance_mm / most))
            legend = Legend("After, against before", (f"{most:g} mm inside", "0", f"{most:g} mm outside"))
        self._layer, self._legend, self._meshes, self._shifts = title, legend, meshes, np.zeros((2, 3))

    def _flip(self) -> None:
        self._alone = 0 if self._alone is None else 1 - self._alone

    def _start_section(self) -> None:
        self.use(Section(self._surfaces, self._visits[1].stem))

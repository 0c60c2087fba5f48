"""The window in which scans are inspected and corrected, one after another."""

from collections.abc import Callable, Mapping
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

import face3d
from face3d.pictures import abbreviation
from face3d_viewer import marks, side_panels, theme
from face3d_viewer.app import App
from face3d_viewer.brush import Brush
from face3d_viewer.layer_choice import EXTRAS, SURFACES, LayerChoice
from face3d_viewer.overlay import Overlay
from face3d_viewer.pair import PairView, Visit
from face3d_viewer.panel import Box, Command, Panel, Scroll
from face3d_viewer.scene import Scene
from face3d_viewer.tools import Calipers, Click, Section, Tool
from face3d_viewer.window import Window

_NAMINGS: tuple[Callable[[str], str], ...] = (abbreviation, str, lambda _: "")
_CLICKS = ("the outer corner of one eye", "the outer corner of the other eye", "the tip of the nose")
_HOW = "To correct a landmark, click it, then click its right place."


def show_review(
    review: face3d.Review,
    references: face3d.References | None = None,
    regions: Path = Path("regions.json"),
    **options: Any,
) -> None:
    """Show a review until its window is closed. Each change is on disk as soon as it is made.

    `regions` is the file to paint in. It and the options go to `face3d.change`, for two scans of a subject.
    """
    with Window("face3d") as window:
        Inspector(window, review, references, regions, options).run()


class Inspector(App):
    """Turns keys and clicks into changes of a `face3d.ReviewCase`."""

    left_width, right_width = 244, 316

    def __init__(
        self,
        window: Window,
        review: face3d.Review,
        references: face3d.References | None,
        regions: Path,
        options: Mapping[str, Any],
    ) -> None:
        super().__init__(window)
        self._review, self._regions, self._options = review, regions, options
        self._tool_title = self._point_name = self._region_name = ""
        self._layers = LayerChoice(window, references)
        self._namings = cycle(_NAMINGS)
        self._naming = next(self._namings)
        self._landmark_rows, self._measurement_rows = Scroll(), Scroll()
        self._selected: str | None = None
        self._hovered: str | None = None
        self._clicks: list[np.ndarray] | None = None
        self._open_case(0)

    def commands(self) -> list[Command]:
        """Return the commands that suit the case."""
        looking = [Command(("V",), "Next view", self.next_view), Command(("N",), "Names", self._next_naming)]
        if self.tool:
            return [*looking, Command(("Q",), "Close", self.close)]
        fit = [Command(("F",), "Fit from 3 clicks", self._start_fit)] * self._case.can_be_fitted
        steps = [
            Command(("Left",), "Previous scan", partial(self._step, -1)),
            Command(("Right",), "Next scan", partial(self._step, 1)),
        ]
        return [
            Command(("U", "Ctrl+Z"), "Undo", self._undo),
            Command(("M", "Delete"), "Mark missing", self._mark_missing),
            Command(("X",), "Accept scan" if self._case.rejected else "Reject scan", self._reject),
            *fit,
            Command(("Esc",), "Cancel", self._cancel),
            Command(("S", "Ctrl+S"), "Save", self._save),
            *looking,
            Command(("Down",), "Next point", partial(self._select_next, 1)),
            *(steps if len(self._review) > 1 else []),
            Command(("Q",), "Close", self.close),
        ]

    def other_commands(self) -> list[Command]:
        """Return the layers' and the tools' commands, and one that is not listed."""
        previous = Command(("Up",), "Previous point", partial(self._select_next, -1))
        return [*self._layer_commands(), *self._tool_commands(), previous]

    def _layer_commands(self) -> list[Command]:
        titles = zip("1234567890", (*SURFACES, *EXTRAS), strict=True)
        return [Command((key,), title, partial(self._switch, title)) for key, title in titles]

    def _tool_commands(self) -> list[Command]:
        surface, stem = self._scene.surface, self._case.path.with_suffix("")
        tools: dict[str, tuple[str, Callable[[], object]]] = {
            "C": ("Calipers", lambda: self.use(Calipers(surface, 2))),
            "G": ("Angle", lambda: self.use(Calipers(surface, 3))),
            "K": ("Section", lambda: self.use(Section([surface], stem))),
            "A": (
                "Add a point",
                lambda: self.ask_for_name("The new point's name:", self._point_name, self._add),
            ),
            "B": (
                "Paint a region",
                lambda: self.ask_for_name("The region's name:", self._region_name, self._paint),
            ),
            "T": ("Two visits", self._compare_visits),
        }
        return [
            Command((key,), title, partial(self._start, title, start))
            for key, (title, start) in tools.items()
        ]

    def framing(self) -> tuple[np.ndarray, float]:
        """Return the middle of the face, and the height that shows all of it."""
        return self._scene.surface.framing()

    def use(self, tool: Tool | None) -> None:
        """Take up a tool, or put it down."""
        was_painting = isinstance(self.tool, Brush)
        self._selected = self._clicks = None
        super().use(tool)
        if was_painting:
            self._show_layers()

    def titles(self) -> tuple[str, str, str]:
        """Return the scan's name, its place in the study, and its facts."""
        case, face = self._case, self._case.face
        facts = ["no landmarks"]
        if face:
            facts = [f"quality {face.quality:.2f}", f"{sum(face.visible.values())} of {len(face.names)} seen"]
            facts.append(f"unit {face.unit}")
        facts += [f"method {case.method}"] if case.method else []
        facts += [f"{key} {value}" for key, value in case.labels.items() if value]
        place = f"{self._index + 1} of {len(self._review)}" if len(self._review) > 1 else ""
        return case.name, place, "  ·  ".join(facts)

    def side_panels(self) -> list[Panel]:
        """Draw the landmarks at the left, and the layers and measurements at the right."""
        (width, height), face = self.window.size, self._case.face
        left = Panel(Box(0, 0, self.left_width, height), self.window.scale)
        right = Panel(Box(width - self.right_width, 0, self.right_width, height), self.window.scale)
        y = side_panels.layers(right, self._layer_commands(), self._layers.shown, self._layers.legend)
        lit = {self._tool_title} if self.tool else set()
        y = side_panels.buttons(right, y, "Tools", self._tool_commands(), lit) + 34
        y = side_panels.remarks(right, y, self._case)
        self._listed = None
        if face:
            errors = self._scene.comparison and self._scene.comparison.errors_mm
            self._listed = side_panels.landmarks(
                left, face, errors, self._landmark_rows, self._selected, self._select
            )
        if self.tool:
            self.tool.report(right, y)
        elif face:
            side_panels.measurements(
                right, y, face.measurements(), self._first_measurements, self._measurement_rows
            )
        return [left, right]

    def draw(self, overlay: Overlay) -> None:
        """Draw the landmarks, and the clicks towards a fit."""
        if self._clicks is None:
            self._scene.draw(overlay, self._naming, self._selected, self._hovered)
        for click in self._clicks or ():
            marks.draw_mark(overlay, self.orbit.to_screen(click), "seen", theme.ACCENT, 1.4)
        if self._case.rejected:
            stamp = theme.tag("  REJECTED  ", 2 * overlay.scale, theme.EDGE, theme.WARNING)
            overlay.picture((self.stage.x + 14, self.stage.y + 14), stamp)

    def draw_on_panels(self, overlay: Overlay) -> None:
        """Draw the marks in the list of landmarks."""
        for at, kind, color in self._listed or ():
            marks.draw_mark(overlay, at, kind, color)

    def hover(self) -> bool:
        """Name the landmark under the pointer."""
        before = self._hovered
        self._hovered = (
            self._scene.landmark_at(self.pointer, self.orbit) if self.stage.holds(self.pointer) else None
        )
        return before != self._hovered or isinstance(self.tool, Brush)

    def click(self, at: np.ndarray) -> None:
        """Select a landmark, put the selected one at the click, or add to the three clicks."""
        name = self._scene.landmark_at(at, self.orbit)
        if self._clicks is not None:
            self._add_click(self._clicks, self._on_surface(at))
        elif (new := self._selected) and self._case.face and new not in self._case.face.names:
            self._case.add(new, self._scene.surface.in_source(self._on_surface(at)))
            self._edited(f"Added {new}.")
        elif name and name != self._selected:
            self._select(name)
        elif (name := self._selected) and (face := self._case.face):
            point = self._scene.surface.in_source(self._on_surface(at))
            self._case.move(name, point)
            self._edited(f"Moved {name} by {np.linalg.norm(point - face[name]) * face.mm_per_unit:.1f} mm.")

    def picked(self, at: np.ndarray) -> Click:
        """Return the landmark at a place on the screen, or else the point of the surface."""
        face, painting = self._case.face, isinstance(self.tool, Brush)
        if face and not painting and (name := self._scene.landmark_at(at, self.orbit)):
            return Click(self._scene.surface.in_scene(face[name]), name, self.orbit.axes[2])
        return Click(self._on_surface(at), "", self.orbit.axes[2])

    def _start(self, title: str, start: Callable[[], object]) -> None:
        if self._case.source is None or not (self._case.face or title in ("Calipers", "Angle", "Section")):
            raise face3d.InputError(f"That needs a scan{' with landmarks' * bool(self._case.source)}.")
        self.use(None)
        self._tool_title = title
        start()

    def _add(self, name: str) -> None:
        self._point_name = name
        self._select(name)

    def _paint(self, name: str) -> None:
        self.working("Fitting the mesh")
        self._region_name, show = name, partial(self.window.show, "surface")
        self.use(Brush(self._scene.layers.registration(), self._regions, name, show))

    def _compare_visits(self) -> None:
        self.working("Aligning")
        try:
            visits = [Visit.of(self._review.open(index)) for index in self._review.visits(self._index)]
        finally:
            self._review.open(self._index)
        regions = self._regions if self._regions.exists() else None
        pair = PairView(self.window, *visits, regions=regions, **self._options)
        self.window.clear()
        pair.run()
        self.window.clear()
        self._show_layers()
        self.changed()

    def _open_case(self, index: int) -> None:
        self._index, self._case = index, self._review.open(index)
        self._first_measurements = self._case.face.measurements() if self._case.face else None
        self._selected = self._hovered = self._clicks = None
        self.say(_HOW if self._case.face else "")
        self._build_scene()
        if self._case.can_be_fitted and not (self._case.face or self._case.rejected):
            self._start_fit()

    def _build_scene(self) -> None:
        self._scene = Scene(self._case)
        self.point_mm = self._scene.surface.point_mm
        self.next_view(first=True)
        self._show_layers()

    def _show_layers(self) -> None:
        for problem in self._layers.show(self._scene):
            self.say(problem, alarming=True)

    def _switch(self, title: str) -> None:
        if isinstance(self.tool, Brush):
            self.use(None)
        self.working(title)
        self._layers.switch(self._scene, title)
        self._show_layers()

    def _step(self, by: int) -> None:
        if not 0 <= self._index + by < len(self._review):
            raise face3d.InputError(f"This is the {'last' if by > 0 else 'first'} scan.")
        self.working("Opening")
        self._open_case(self._index + by)

    def _next_naming(self) -> None:
        self._naming = next(self._namings)

    def _select(self, name: str) -> None:
        self.use(None)
        self._selected, is_new = name, not (self._case.face and name in self._case.face.names)
        self.say(
            f"Click the right place for {name}"
            + ("." if is_new else ", or press M if it is not on this scan.")
        )

    def _select_next(self, by: int) -> None:
        if face := self._case.face:
            index = face.names.index(self._selected) + by if self._selected in face.names else min(by, 0)
            self._select(face.names[index % len(face.names)])

    def _cancel(self) -> None:
        self._selected = self._clicks = None
        self.say("")

    def _on_surface(self, at: np.ndarray) -> np.ndarray:
        surface = self.tool.surface if isinstance(self.tool, Brush) else self._scene.surface
        point = surface.pick(at, self.orbit) if self._case.source else None
        return super().picked(at).point if point is None else point

    def _mark_missing(self) -> None:
        if (name := self._selected) is None:
            raise face3d.InputError("Select a landmark first: click it, here or in the list.")
        self._case.mark_missing(name)
        self._edited(f"Marked {name} as missing.")

    def _reject(self) -> None:
        rejected = not self._case.rejected
        self._case.reject(rejected)
        self._edited(
            "Rejected: the study's figures leave this scan out." if rejected else "Back in the study."
        )

    def _undo(self) -> None:
        if self._clicks:
            self._ask_for_click(self._clicks[:-1])
        else:
            self._edited("Undone." if self._case.undo() else "There is nothing to undo on this scan.")

    def _start_fit(self) -> None:
        self._selected = None
        self._ask_for_click([])

    def _ask_for_click(self, clicks: list[np.ndarray]) -> None:
        self._clicks = clicks
        self.say(f"To start a fit, click {_CLICKS[len(clicks)]} ({len(clicks) + 1} of 3).")

    def _add_click(self, clicks: list[np.ndarray], point: np.ndarray) -> None:
        clicks.append(point)
        if len(clicks) < len(_CLICKS):
            self._ask_for_click(clicks)
            return
        self.working("Fitting")
        self._clicks = []  # If the fit fails, the next click is the first again.
        self._case.fit(self._scene.surface.in_source(np.array(clicks)))
        self._edited(f"Fitted. {_HOW}")

    def _edited(self, message: str) -> None:
        self._selected = self._clicks = None
        self._measurement_rows.reset()
        self.say(self._case.warning or message, alarming=bool(self._case.warning))
        if self._scene.is_current:
            self._show_layers()
        else:
            self._first_measurements = self._case.face.measurements() if self._case.face else None
            self._build_scene()

    def _save(self) -> None:
        self.working("Saving")
        warnings = self._review.export(self._case)
        done = f"Saved {self._case.path}, with any exports and tables." if self._case.face else "Saved."
        self.say(" ".join(warnings) or done, alarming=bool(warnings))

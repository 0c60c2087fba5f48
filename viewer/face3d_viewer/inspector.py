"""The window in which scans are inspected and corrected, one after another."""

from collections.abc import Callable
from functools import partial
from itertools import cycle

import numpy as np

import face3d
from face3d_viewer import lists, marks, theme
from face3d_viewer.app import App
from face3d_viewer.layers import Legend
from face3d_viewer.overlay import Overlay
from face3d_viewer.panel import Box, Command, Panel, Scroll
from face3d_viewer.sight import EXTRAS, NOSES, REFERENCE, SURFACES, WIRES, Sight
from face3d_viewer.window import Window

# Yaw and pitch: the front, the subject's right and left, and from below.
_VIEWS = ((0, 0), (-90, 0), (90, 0), (0, -55))
_NAMINGS: tuple[Callable[[str], str], ...] = (marks.short_name, str, lambda _: "")
_CLICKS = ("the outer corner of one eye", "the outer corner of the other eye", "the tip of the nose")
_HOW = "To correct a landmark, click it, then click its right place."


def show_review(review: face3d.Review, references: face3d.References | None = None) -> None:
    """Show a review until its window is closed. Each change is on disk as soon as it is made."""
    with Window("face3d") as window:
        Inspector(window, review, references).run()


class Inspector(App):
    """Turns keys and clicks into changes of a `face3d.Case`."""

    left_width, right_width = 244, 316

    def __init__(self, window: Window, review: face3d.Review, references: face3d.References | None) -> None:
        super().__init__(window)
        self._review, self._references = review, references
        self._surface, self._extras = "Colour", {REFERENCE} if references else set()
        self._namings = cycle(_NAMINGS)
        self._naming = next(self._namings)
        self._landmark_rows, self._measurement_rows = Scroll(), Scroll()
        self._selected: str | None = None
        self._hovered: str | None = None
        self._clicks: list[np.ndarray] | None = None
        self._open_case(0)

    def commands(self) -> list[Command]:
        """Return the commands that suit the case."""
        fit = [] if self._case.method else [Command(("F",), "Fit from 3 clicks", self._start_fit)]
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
            Command(("V",), "Next view", lambda: self._look(next(self._views))),
            Command(("N",), "Names", self._rename),
            Command(("Down",), "Next point", partial(self._select_next, 1)),
            *(steps if len(self._review) > 1 else []),
            Command(("Q",), "Close", self.close),
        ]

    def other_commands(self) -> list[Command]:
        """Return the layers' commands, then one that is not listed."""
        titles = zip("1234567890", (*SURFACES, *EXTRAS), strict=True)
        layers = [Command((key,), title, partial(self._switch, title)) for key, title in titles]
        return [*layers, Command(("Up",), "Previous point", partial(self._select_next, -1))]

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
        y = lists.layers(right, self.other_commands()[:-1], self._shown, self._legend)
        y = lists.remarks(right, y, self._case)
        self._listed = None
        if face:
            errors = self._sight.comparison and self._sight.comparison.errors_mm
            self._listed = lists.landmarks(
                left, face, errors, self._landmark_rows, self._selected, self._select
            )
            lists.measurements(
                right, y, face.measurements(), self._first_measurements, self._measurement_rows
            )
        return [left, right]

    def draw(self, overlay: Overlay) -> None:
        """Draw the landmarks, and the clicks towards a fit."""
        if self._clicks is None:
            self._sight.draw(overlay, self._naming, self._selected, self._hovered)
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
            self._sight.landmark_at(self.pointer, self.orbit) if self.stage.holds(self.pointer) else None
        )
        return before != self._hovered

    def click(self, at: np.ndarray) -> None:
        """Select a landmark, put the selected one at the click, or add to the three clicks."""
        name = self._sight.landmark_at(at, self.orbit)
        if self._clicks is not None:
            self._add_click(self._clicks, self._picked(at))
        elif name and name != self._selected:
            self._select(name)
        elif (name := self._selected) and (face := self._case.face):
            point = self._sight.subject.in_source(self._picked(at))
            self._case.move(name, point)
            self._edited(f"Moved {name} by {np.linalg.norm(point - face[name]) * face.mm_per_unit:.1f} mm.")

    def _open_case(self, index: int) -> None:
        self._index, self._case = index, self._review.open(index)
        self._first_measurements = self._case.face.measurements() if self._case.face else None
        self._selected = self._hovered = self._clicks = None
        self.say(_HOW if self._case.face else "")
        self._build_scene()
        if self._case.source and not (self._case.face or self._case.method or self._case.rejected):
            self._start_fit()

    def _build_scene(self) -> None:
        self._sight = Sight(self._case)
        self.point_mm = 1.5 * self._sight.subject.spacing_mm if self._sight.subject.scan.is_cloud else 1.0
        self._views = cycle(_VIEWS)
        self._look(next(self._views))
        self._show_layers()

    def _look(self, view: tuple[int, int]) -> None:
        middle, height_mm = self._sight.framing()
        self.orbit.look(middle, height_mm / min(self.stage.height, 1.2 * self.stage.width), *view)

    def _show_layers(self) -> None:
        """Show the layers that were chosen, as far as this case has them."""
        sight = self._sight
        self._shown: set[str] = set()
        self._legend: Legend | None = None
        sight.comparison = sight.noses = None
        for title in (self._surface, *self._extras):
            try:
                self._show_layer(title)
            except face3d.Face3dError as error:
                if title != "Colour" or sight.subject.scan.texture:
                    self.say(str(error), alarming=True)
        if self._surface not in self._shown:
            self._show_layer("Shaded")
        for title in WIRES.keys() - self._shown:
            self.window.show(title, None)

    def _show_layer(self, title: str) -> None:
        sight = self._sight
        if title in SURFACES:
            geometry, self._legend = sight.layers.get(SURFACES[title])
            self.window.show("surface", geometry if self._case.source else None)
        elif title in WIRES:
            self.window.show(title, sight.layers.get(WIRES[title]).geometry)
        elif title == NOSES:
            sight.noses = sight.layers.noses
        else:
            sight.compare(self._references)
        self._shown.add(title)

    def _switch(self, title: str) -> None:
        if title in self._extras:
            self._extras.remove(title)
        else:
            self.working(title)
            self._show_layer(title)  # It raises, and changes nothing, if this case cannot have it.
            self._surface = title if title in SURFACES else self._surface
            self._extras |= {title} & set(EXTRAS)
        self._show_layers()

    def _step(self, by: int) -> None:
        if not 0 <= self._index + by < len(self._review):
            raise face3d.InputError(f"This is the {'last' if by > 0 else 'first'} scan.")
        self.working("Opening")
        self._open_case(self._index + by)

    def _rename(self) -> None:
        self._naming = next(self._namings)

    def _select(self, name: str) -> None:
        self._selected, self._clicks = name, None
        self.say(f"Click the right place for {name}, or press M if it is not on this scan.")

    def _select_next(self, by: int) -> None:
        if face := self._case.face:
            index = face.names.index(self._selected) + by if self._selected else min(by, 0)
            self._select(face.names[index % len(face.names)])

    def _cancel(self) -> None:
        self._selected = self._clicks = None
        self.say("")

    def _picked(self, at: np.ndarray) -> np.ndarray:
        if self._case.source is None or (point := self._sight.subject.pick(at, self.orbit)) is None:
            raise face3d.InputError("There is no surface there. Click on the scan, or press Esc.")
        return point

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
        self._case.fit(self._sight.subject.in_source(np.array(clicks)))
        self._edited(f"Fitted. {_HOW}")

    def _edited(self, message: str) -> None:
        self._selected = self._clicks = None
        self._measurement_rows.reset()
        self.say(self._case.warning or message, alarming=bool(self._case.warning))
        if self._sight.is_current:
            self._show_layers()
        else:
            self._first_measurements = self._case.face.measurements() if self._case.face else None
            self._build_scene()

    def _save(self) -> None:
        self.working("Saving")
        warnings = self._review.export(self._case)
        done = f"Saved {self._case.path}, with any exports and tables." if self._case.face else "Saved."
        self.say(" ".join(warnings) or done, alarming=bool(warnings))

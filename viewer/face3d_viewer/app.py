"""What all of the viewer's windows share: the loop, the mouse, and the bars above and below the scene."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

import face3d
from face3d_viewer import theme
from face3d_viewer.orbit import Orbit
from face3d_viewer.overlay import Overlay
from face3d_viewer.panel import MARGIN, Box, Command, Panel
from face3d_viewer.window import Event, Window

_TOP, _BOTTOM = 58, 104
_CLICK_STEPS = 4  # A hand shakes this much in a click.
_IDLE_S = 0.01
_MOUSE = "Drag to turn  ·  right-drag to move  ·  wheel to zoom"


class App(ABC):
    """A scene between panels.

    Attributes
    ----------
    message : str
        For the user, below the scene.
    point_mm : float
        The width with which to draw a cloud's points.
    """

    left_width, right_width = 0, 0

    def __init__(self, window: Window) -> None:
        self.window, self.orbit, self.point_mm = window, Orbit(), 1.0
        self.pointer = np.zeros(2)
        self.message, self._alarming = "", False
        self._panels: list[Panel] | None = None
        self._press: Event | None = None
        self._dragged, self._stale, self._open = False, True, True

    @abstractmethod
    def commands(self) -> list[Command]:
        """Return the commands to list below the scene."""

    @abstractmethod
    def titles(self) -> tuple[str, str, str]:
        """Return a name, a remark for its right, and a line of facts."""

    @abstractmethod
    def side_panels(self) -> list[Panel]:
        """Draw the panels beside the scene."""

    @abstractmethod
    def draw(self, overlay: Overlay) -> None:
        """Draw what lies over the scene."""

    def other_commands(self) -> list[Command]:
        """Return the commands that the side panels list."""
        return []

    def draw_on_panels(self, overlay: Overlay) -> None:  # noqa: B027
        """Draw what lies over the panels."""

    def click(self, at: np.ndarray) -> None:  # noqa: B027
        """Answer a click at a (2,) place in the scene."""

    def hover(self) -> bool:
        """Return whether the pointer's new place changes the picture."""
        return False

    def tick(self) -> None:  # noqa: B027
        """Do what time calls for."""

    @property
    def stage(self) -> Box:
        """The part of the window that shows the scene."""
        width, height = self.window.size
        return Box(
            self.left_width,
            _TOP,
            max(width - self.left_width - self.right_width, 1),
            max(height - _TOP - _BOTTOM, 1),
        )

    def run(self) -> None:
        """Answer the user until the window is closed."""
        layout = None
        while self._open:
            if layout != (layout := (self.window.size, self.window.scale)):
                self.changed()
            if self._stale:
                self._redraw()
            self._open &= self.window.refresh()
            for event in self.window.events():  # Also the last ones before closing, which may be edits.
                self.attempt(lambda event=event: self._answer(event))
            self.attempt(self.tick)
            if not self._stale:
                time.sleep(_IDLE_S)

    def attempt(self, action: Callable[..., object]) -> None:
        """Do something; if it fails in a way that a user can mend, say so and go on."""
        try:
            action()
        except (face3d.Face3dError, OSError) as error:
            self.say(str(error), alarming=True)

    def close(self) -> None:
        """End the loop."""
        self._open = False

    def changed(self) -> None:
        """Have the panels and the scene drawn again."""
        self._panels, self._stale = None, True

    def say(self, message: str, alarming: bool = False) -> None:
        """Show a message below the scene."""
        self.message, self._alarming = message, alarming
        self.changed()

    def working(self, message: str) -> None:
        """Show a message at once, before something slow."""
        self.say(f"{message}…")
        self._redraw()
        self._open &= self.window.refresh()
        self.say("")

    def _answer(self, event: Event) -> None:
        drag, self.pointer = event.at - self.pointer, event.at
        if event.kind == "key":
            for command in (*self.commands(), *self.other_commands()):
                if event.name in command.keys:
                    self.changed()
                    command.action()
        elif event.kind == "move":
            self._move(drag)
        elif event.kind == "scroll":
            self._scroll(event.notches)
        elif event.kind == "press":
            self._press, self._dragged = event, False
        else:
            press, self._press = self._press, None
            if press and press.name == "main" and not self._dragged:
                self._click(press.at)

    def _move(self, drag: np.ndarray) -> None:
        if self._press is None:
            self._stale |= self.hover()
            return
        self._dragged |= bool(np.hypot(*(self.pointer - self._press.at)) > _CLICK_STEPS)
        if self._dragged and self.stage.holds(self._press.at):
            (self.orbit.turn if self._press.name == "main" else self.orbit.pan)(drag)
            self._stale = True

    def _scroll(self, notches: float) -> None:
        if not (panel := self._panel_at(self.pointer)):
            self.orbit.zoom(notches, self.pointer)
            self._stale = True
        elif panel.on_scroll:
            panel.on_scroll(notches)
            self.changed()

    def _click(self, at: np.ndarray) -> None:
        panel = self._panel_at(at)
        self.changed()
        (panel or self).click(at)

    def _panel_at(self, at: np.ndarray) -> Panel | None:
        return None if self.stage.holds(at) else next((p for p in self._drawn() if p.box.holds(at)), None)

    def _drawn(self) -> list[Panel]:
        self._panels = self._panels or [self._top_bar(), self._bottom_bar(), *self.side_panels()]
        return self._panels

    def _redraw(self) -> None:
        stage = self.stage
        self.orbit.middle = np.array([stage.x + stage.width / 2, stage.y + stage.height / 2])
        overlay = Overlay(self.window, self.orbit)
        self.draw(overlay)
        for panel in self._drawn():
            overlay.picture(panel.box[:2], panel.image)
        self.draw_on_panels(overlay)
        overlay.present()
        self.window.aim(self.orbit, self.point_mm)
        self._stale = False

    def _top_bar(self) -> Panel:
        panel = Panel(Box(self.stage.x, 0, self.stage.width, _TOP), self.window.scale)
        name, remark, facts = self.titles()
        room = panel.text(-MARGIN, 20, remark, theme.BRIGHT) - 2 * MARGIN
        while len(name) > 2 and panel.width_of(name, 16) > room:
            name = f"…{name[2:]}"
        panel.text(MARGIN, 20, name, theme.BRIGHT, 16)
        panel.text(MARGIN, 42, facts)
        return panel

    def _bottom_bar(self) -> Panel:
        stage = self.stage
        panel = Panel(Box(stage.x, stage.y + stage.height, stage.width, _BOTTOM), self.window.scale)
        if panel.paragraph(17, self.message, theme.WARNING if self._alarming else theme.BRIGHT, 2) < 40:
            panel.text(MARGIN, 35, _MOUSE, theme.FAINT, 12)
        panel.commands(61, self.commands())
        return panel

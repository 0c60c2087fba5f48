"""Tools that measure on a surface: calipers and sections. Points are in the scene, in millimetres."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import count, cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

import face3d
from face3d.pictures import abbreviation
from face3d_viewer import marks, theme
from face3d_viewer.orbit import Orbit
from face3d_viewer.overlay import Overlay
from face3d_viewer.panel import MARGIN, ROW, Box, Command, Panel
from face3d_viewer.surface import Surface

SECTION_VERSION = 1

_PLANES = {"sagittal": (1.0, 0, 0), "axial": (0, 1.0, 0), "coronal": (0, 0, 1.0)}
_MOST_LISTED = 8


class Click(NamedTuple):
    """A (3,) point of the scene, the landmark that it is, if any, and the (3,) direction to the viewer."""

    point: np.ndarray
    name: str
    to_viewer: np.ndarray


class Tool(ABC):
    """While a tool is in use, it gets the clicks on the surface, and the room of the measurements."""

    @property
    @abstractmethod
    def prompt(self) -> str:
        """What to do next."""

    @abstractmethod
    def click(self, click: Click) -> None:
        """Answer a click on the surface."""

    @abstractmethod
    def commands(self) -> list[Command]:
        """Return the tool's own commands."""

    @abstractmethod
    def draw(self, overlay: Overlay) -> None:
        """Draw what lies over the scene."""

    @abstractmethod
    def report(self, panel: Panel, y: float) -> None:
        """Write the results, from `y` down."""

    def stroke(self, start: np.ndarray, end: np.ndarray, orbit: Orbit) -> bool:
        """Answer a drag between two (2,) places on the screen. Return False to have it turn the scene."""
        return False

    def release(self) -> None:  # noqa: B027
        """Finish a drag."""


class Calipers(Tool):
    """Distances between pairs of clicks, or angles at the second of every three."""

    def __init__(self, surface: Surface, clicks_each: int) -> None:
        self._surface, self._each, self._clicks = surface, clicks_each, list[Click]()

    @property
    def prompt(self) -> str:
        """Which click is next."""
        places = (
            ("one end", "the other end") if self._each == 2 else ("one leg", "the corner", "the other leg")
        )
        return f"Click {places[len(self._clicks) % self._each]}: on a landmark, or anywhere on the scan."

    def click(self, click: Click) -> None:
        """Add a point."""
        if len(self._clicks) % self._each and np.allclose(click.point, self._clicks[-1].point):
            raise face3d.InputError("That is the last point again. Click another place.")
        self._clicks.append(click)

    def commands(self) -> list[Command]:
        """Return the command that takes a click back."""
        return [Command(("U", "Ctrl+Z"), "Undo", lambda: self._clicks and self._clicks.pop())]

    @property
    def _sets(self) -> list[list[Click]]:
        return [self._clicks[start : start + self._each] for start in range(0, len(self._clicks), self._each)]

    def value(self, clicks: Sequence[Click]) -> str:
        """Return the distance of two clicks, or the angle of three."""
        first, *last = (click.point - clicks[1].point for click in clicks[::2])
        if not last:
            return self._surface.length(float(np.linalg.norm(first)))
        return f"{np.degrees(np.arctan2(np.linalg.norm(np.cross(first, last[0])), first @ last[0])):.1f}°"

    def draw(self, overlay: Overlay) -> None:
        """Draw the legs, and each value beside them."""
        labels = []
        for clicks in self._sets:
            places = overlay.orbit.to_screen(np.array([click.point for click in clicks]))
            marks.draw_line(overlay, places[:-1], places[1:], theme.MEASURE)
            for at in places:
                marks.draw_mark(overlay, at, "seen", theme.MEASURE, 0.7)
            if len(clicks) == self._each:
                at = places[1] if self._each == 3 else places.mean(axis=0)
                labels.append(marks.Label(at, self.value(clicks), theme.EDGE, theme.MEASURE))
        marks.draw_labels(overlay, labels, 0)

    def report(self, panel: Panel, y: float) -> None:
        """List the values, the latest first; a distance also along the head's axes."""
        panel.heading(y, "Calipers" if self._each == 2 else "Angles")
        for clicks in [one for one in self._sets if len(one) == self._each][::-1][:_MOST_LISTED]:
            y += ROW + 6
            panel.text(MARGIN, y, " - ".join(abbreviation(one.name) or "click" for one in clicks))
            panel.text(-MARGIN, y, self.value(clicks), theme.BRIGHT)
            if self._each == 2 and self._surface.has_millimetres:
                y += ROW - 2
                across, up, deep = np.abs(clicks[1].point - clicks[0].point)
                panel.text(
                    -MARGIN, y, f"width {across:.1f}   height {up:.1f}   depth {deep:.1f}", theme.FAINT, 11
                )


class Section(Tool):
    """The outline in which a plane cuts each of the surfaces."""

    def __init__(self, surfaces: Sequence[Surface], stem: Path) -> None:
        self._surfaces, self._stem, self._clicks = surfaces, stem, list[Click]()
        self._planes, self._origin, self._saved = cycle(_PLANES), np.zeros(3), ""
        self._next_plane()

    @property
    def prompt(self) -> str:
        """What the next click does."""
        steps = (
            "Click two points to cut through them, along your line of sight.",
            "Click the second point.",
            "Click a third point to tilt the plane through it.",
        )
        return f"{self._saved} {steps[len(self._clicks) % 3]}".strip()

    def click(self, click: Click) -> None:
        """Lay the plane through the last two or three clicks."""
        clicks = [*self._clicks, click] if len(self._clicks) < 3 else [click]
        first, *others = (one.point for one in clicks)
        if others:
            normal = np.cross(others[0] - first, others[1] - first if others[1:] else click.to_viewer)
            if np.linalg.norm(normal) < 1e-3:
                raise face3d.InputError("These points lie in one line. Click another place.")
            self._cut(first, normal / np.linalg.norm(normal), "through your clicks")
        self._clicks = clicks

    def commands(self) -> list[Command]:
        """Return the commands that choose, move and save the section."""
        return [
            Command(("K",), "Next plane", self._next_plane),
            Command(("Up",), "Move 1 mm", partial(self._shift, 1)),
            Command(("Down",), "Move back", partial(self._shift, -1)),
            Command(("E",), "Export", self._export),
        ]

    def _next_plane(self) -> None:
        name, origin = next(self._planes), self._clicks[-1].point if self._clicks else self._origin
        self._cut(
            origin - 30 * np.eye(3)[2] * (name == "coronal" and not origin.any()),
            np.array(_PLANES[name]),
            name,
        )

    def _shift(self, by_mm: float) -> None:
        self._cut(self._origin + by_mm * self._normal, self._normal, self._title)

    def _cut(self, origin: np.ndarray, normal: np.ndarray, title: str) -> None:
        self._origin, self._normal, self._title, self._clicks, self._saved = origin, normal, title, [], ""
        self.outlines = [surface.section(origin, normal) for surface in self._surfaces]
        # In the plot up is up, or in a level plane forward is; the face looks to the right.
        up = np.eye(3)[2 if abs(normal[1]) > 0.8 else 1]
        up = (up - normal * (up @ normal)) / np.linalg.norm(up - normal * (up @ normal))
        right = np.cross(up, normal)
        self._axes = np.array([right * np.sign(right[2] if abs(right[2]) > 0.5 else right[0]), up])

    def along_skin_mm(self) -> float | None:
        """Return the length of the first surface's outline between the first two clicks, if it joins them."""
        for line in self.outlines[0] if len(self._clicks) > 1 else ():
            lengths = np.r_[0, np.cumsum(np.linalg.norm(np.diff(line, axis=0), axis=1))]
            places = [_place_on(line, lengths, click.point) for click in self._clicks[:2]]
            if len(line) > 2 and not np.isnan(places).any():
                between = abs(places[1] - places[0])
                return min(between, lengths[-1] - between) if np.allclose(line[0], line[-1]) else between
        return None

    def draw(self, overlay: Overlay) -> None:
        """Draw the outlines where they are in sight, and the clicks."""
        for surface, lines, color in zip(self._surfaces, self.outlines, theme.VISITS, strict=False):
            if surface.is_shown:
                marks.draw_curves(overlay, surface, lines, color)
                for click in self._clicks:
                    marks.draw_mark(
                        overlay, surface.view(overlay.orbit).to_screen(click.point), "seen", color
                    )

    def report(self, panel: Panel, y: float) -> None:
        """Plot the outlines in their plane."""
        panel.heading(y, "Section", self._title)
        if not any(self.outlines):
            panel.text(MARGIN, y + ROW + 6, "The plane misses the scan.")
            return
        width = panel.box.width - 2 * MARGIN
        box = Box(MARGIN, y + 16, width, max(min(1.3 * width, panel.box.height - y - 70), 40))
        drawn = zip(self.outlines, theme.VISITS, strict=False)
        panel.plot(box, [(line @ self._axes.T, color) for lines, color in drawn for line in lines], 10.0)
        y = box.y + box.height + 14
        panel.text(MARGIN, y, f"The grid is {self._surfaces[0].length(10.0)}.", theme.FAINT, 11)
        if (length := self.along_skin_mm()) is not None:
            panel.text(MARGIN, y + ROW, "along the skin between the clicks")
            panel.text(-MARGIN, y + ROW, self._surfaces[0].length(length), theme.BRIGHT)

    def _export(self) -> None:
        rows = ["scan,line,x,y,z,across_mm,up_mm,format_version"]
        for scan, (surface, lines) in enumerate(zip(self._surfaces, self.outlines, strict=True), 1):
            for number, line in enumerate(lines, 1):
                in_plane = (line - self._origin) @ self._axes.T
                for place, (across, up) in zip(surface.in_source(line), in_plane, strict=True):
                    mm = f"{across:.3f},{up:.3f}" if surface.has_millimetres else ","
                    rows.append(
                        f"{scan},{number},{','.join(f'{one:.7g}' for one in place)},{mm},{SECTION_VERSION}"
                    )
        paths = (self._stem.with_name(f"{self._stem.name}-section-{number}.csv") for number in count(1))
        path = next(path for path in paths if not path.exists())
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(rows) + "\n")
        self._saved = f"Saved {path}."


def _place_on(line: np.ndarray, lengths: np.ndarray, point: np.ndarray) -> float:
    """Return how far along a line a point lies, or NaN if it is over 2 mm off it."""
    if len(line) < 2:
        return np.nan
    gaps, shares = gaps_to_segments(point, line[:-1], line[1:])
    best = int(np.argmin(gaps))
    return float(np.interp(best + shares[best], np.arange(len(line)), lengths)) if gaps[best] < 2 else np.nan


def gaps_to_segments(
    points: np.ndarray, starts: np.ndarray, ends: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distances of (..., 3) points from segments, and how far along they lie, from 0 to 1."""
    along = ends - starts
    shares = (np.sum((points - starts) * along, axis=-1) / (np.sum(along**2, axis=-1) + 1e-12)).clip(0, 1)
    return np.linalg.norm(starts + shares[..., None] * along - points, axis=-1), shares

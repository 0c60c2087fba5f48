"""Painting regions on the registered mesh, so that they serve on every face."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

import face3d
from face3d_viewer import geometry, theme
from face3d_viewer.orbit import Orbit
from face3d_viewer.overlay import Overlay
from face3d_viewer.panel import MARGIN, ROW, Command, Panel
from face3d_viewer.surface import Surface
from face3d_viewer.tools import Click, Tool, gaps_to_segments

_RADII_MM = (2.0, 30.0)
_TINTS = np.array([(205, 195, 180), (180, 200, 195), (200, 185, 200), (185, 195, 210), (210, 205, 170)])
_OTHER_OWN = (150, 120, 200)


class Brush(Tool):
    """Paints one region of a file. Each stroke is on disk as soon as it ends.

    Parameters
    ----------
    registration : Registration
    path : Path
        The file of regions, which need not exist yet.
    name : str
        A region of that file, a standard one to change, or a new one.
    show : callable
        Takes the painted mesh whenever it changes.
    """

    def __init__(
        self, registration: face3d.Registration, path: Path, name: str, show: Callable[[Any], None]
    ) -> None:
        self._registration, self._path, self._name, self._show = registration, path, name, show
        self.surface = Surface(face3d.Scan(registration.vertices, registration.triangles), registration.face)
        self._standard = registration.regions()
        self._mask = self._regions().get(name, np.zeros(len(registration.vertices), bool))
        self._history = [self._mask]
        self._radius_mm, self._erasing, self._others = 6.0, False, self._own_regions()
        self._recolor()

    def _regions(self) -> dict[str, np.ndarray]:
        return self._registration.regions(self._path if self._path.exists() else None)

    def _own_regions(self) -> dict[str, np.ndarray]:
        """Return the file's other regions."""
        regions = self._regions().items()
        return {
            n: m for n, m in regions if n != self._name and not np.array_equal(m, self._standard.get(n, ()))
        }

    @property
    def prompt(self) -> str:
        """How to paint."""
        verb = "erase" if self._erasing else "paint"
        return f"Drag on the face to {verb} {self._name}, and beside it to turn."

    def commands(self) -> list[Command]:
        """Return the brush's commands."""
        return [
            Command(("U", "Ctrl+Z"), "Undo", self._undo),
            Command(
                ("E",),
                "Paint" if self._erasing else "Erase",
                partial(setattr, self, "_erasing", not self._erasing),
            ),
            Command(("Up",), "Larger", partial(self._resize, 1.25)),
            Command(("Down",), "Smaller", partial(self._resize, 0.8)),
            Command(("M",), "Mirror", self._mirror),
        ]

    def click(self, click: Click) -> None:
        """Paint one dab."""
        self._paint(click.point, click.point)
        self.release()

    def stroke(self, start: np.ndarray, end: np.ndarray, orbit: Orbit) -> bool:
        """Paint along a drag, as far as it stays on the mesh."""
        places = np.linspace(
            start, end, 2 + int(np.hypot(*(end - start)) * orbit.mm_per_step / self._radius_mm)
        )
        points = [self.surface.pick(at, orbit) for at in places]
        for one, other in pairwise(points):
            if one is not None and other is not None:
                self._paint(one, other)
        return points[0] is not None

    def release(self) -> None:
        """Save what the stroke changed."""
        if not np.array_equal(self._mask, self._history[-1]):
            self._history.append(self._mask)
            self._save()

    def _paint(self, start: np.ndarray, end: np.ndarray) -> None:
        under = gaps_to_segments(self.surface.scan.vertices, start, end)[0] < self._radius_mm
        self._mask = self._mask & ~under if self._erasing else self._mask | under
        self._recolor()

    def _mirror(self) -> None:
        self._mask = self._mask | self._mask[self._registration.mirror]
        self.release()

    def _undo(self) -> None:
        self._history = self._history[:-1] or self._history
        self._mask = self._history[-1]
        self._save()

    def _resize(self, factor: float) -> None:
        self._radius_mm = float(np.clip(self._radius_mm * factor, *_RADII_MM))

    def _save(self) -> None:
        self._recolor()
        self._registration.save_regions(self._path, {self._name: self._mask}, update=True)

    def _recolor(self) -> None:
        colors = np.full((len(self._mask), 3), geometry.CLAY)
        for index, mask in reversed(list(enumerate(self._standard.values()))):
            colors[mask] = _TINTS[index % len(_TINTS)]
        for mask in self._others.values():
            colors[mask] = _OTHER_OWN
        colors[self._mask] = theme.PAINT
        self._show(geometry.lit(self.surface.scan, colors))

    def draw(self, overlay: Overlay) -> None:
        """Draw the brush's outline at the pointer."""
        radius = round(self._radius_mm / overlay.orbit.mm_per_step)
        overlay.ring(overlay.pointer, radius, radius + 1.5, theme.EDGE, 40)

    def report(self, panel: Panel, y: float) -> None:
        """List the file's regions."""
        panel.heading(y, "Regions", f"brush {2 * self._radius_mm:.0f} mm")
        for name, mask in list(({self._name: self._mask} | self._others).items())[:12]:
            y += ROW + 2
            panel.text(MARGIN, y, name, theme.BRIGHT if name == self._name else theme.DIM)
            panel.text(-MARGIN, y, f"{mask.sum()} vertices", theme.FAINT, 11)
        note = (
            f"They are saved in {self._path}; pass it as --regions. The pale patches are the standard ones."
        )
        panel.paragraph(y + 2 * ROW, note, theme.FAINT)

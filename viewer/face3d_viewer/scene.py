"""One case as it is on the screen: its surface, its layers, and the points over them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import face3d
from face3d_viewer import marks, theme
from face3d_viewer.layers import Layers
from face3d_viewer.orbit import Orbit
from face3d_viewer.overlay import Overlay
from face3d_viewer.surface import Surface


class Comparison(NamedTuple):
    """Reference points and face3d's, each (R, 3) in the scene, and their distances by name."""

    theirs: np.ndarray
    ours: np.ndarray
    errors_mm: dict[str, float]


def _pose_of(case: face3d.ReviewCase) -> list[list[float]] | None:
    return case.face.pose.tolist() if case.face else None


class Scene:
    """Draws a case, and tells which landmark is at a place on the screen.

    Attributes
    ----------
    comparison : Comparison or None
    noses : ((M, 3) array, (M,) array) or None
        Nose candidates and their probabilities, if they are shown.
    """

    def __init__(self, case: face3d.ReviewCase) -> None:
        self.case, self._pose = case, _pose_of(case)
        stand_in = face3d.Scan(case.face.points if case.face else np.zeros((1, 3)))
        self.surface = Surface(case.source or stand_in, case.face)
        self.layers = Layers(case, self.surface)
        self.comparison: Comparison | None = None
        self.noses: tuple[np.ndarray, np.ndarray] | None = None
        self._in_sight: dict[str, np.ndarray] = {}

    @property
    def is_current(self) -> bool:
        """Whether the face is still the one that the scene was built around."""
        return self._pose == _pose_of(self.case)

    def compare(self, references: face3d.References | None) -> None:
        """Set the reference's points beside the face's."""
        if references is None:
            raise face3d.InputError("There are no reference landmarks. Name them with --reference.")
        theirs, ours = references.pairs(self.case)
        places = self.surface.in_scene(theirs.points), self.surface.in_scene(ours.points)
        errors = np.linalg.norm(places[0] - places[1], axis=1)
        self.comparison = Comparison(*places, dict(zip(theirs.names, errors.tolist(), strict=True)))

    def landmark_at(self, at: np.ndarray, orbit: Orbit) -> str | None:
        """Return the name of the drawn landmark at a (2,) place on the screen, if there is one."""
        apart = {name: np.hypot(*(orbit.to_screen(point) - at)) for name, point in self._in_sight.items()}
        return min((name for name in apart if apart[name] < marks.REACH), key=apart.__getitem__, default=None)

    def draw(
        self, overlay: Overlay, naming: Callable[[str], str], selected: str | None, hovered: str | None
    ) -> None:
        """Draw the points and their labels."""
        labelled = [*self._draw_references(overlay), *self._draw_noses(overlay)]
        if self.case.face:
            seen = self.case.face.curves_visible
            curves = [
                np.where(seen[name][:, None], one, np.nan) for name, one in self.case.face.curves.items()
            ]
            marks.draw_curves(overlay, self.surface, [*map(self.surface.in_scene, curves)], theme.CURVE)
            landmarks = self.case.face.result.shown
            points = self.surface.in_scene(landmarks.points)
            hidden = self.surface.hides_landmarks(landmarks, overlay.orbit)
            self._in_sight = {}
            for name, point, is_hidden, kind, color in zip(
                landmarks.names,
                points,
                hidden,
                marks.kinds_of(landmarks),
                marks.colors_of(landmarks),
                strict=True,
            ):
                if is_hidden and name != selected:
                    continue
                self._in_sight[name], at = point, overlay.orbit.to_screen(point)
                marks.draw_mark(overlay, at, kind, color)
                if name == selected:
                    overlay.ring(at, 8, 12, theme.EDGE)
                    overlay.ring(at, 9, 11, theme.ACCENT)
                ground = theme.SELECTED if name == selected else theme.PANEL
                text = name if name in (selected, hovered) else self._label(name, naming)
                labelled.append(marks.Label(at, text, theme.BRIGHT, ground, name in (selected, hovered)))
        marks.draw_labels(overlay, labelled, overlay.orbit.to_screen(np.zeros(3))[0])

    def _label(self, name: str, naming: Callable[[str], str]) -> str:
        error = self.comparison.errors_mm.get(name) if self.comparison else None
        return naming(name) if error is None else f"{naming(name)} {error:.1f}".strip()

    def _draw_references(self, overlay: Overlay) -> list[marks.Label]:
        if self.comparison is None:
            return []
        shown = ~self.surface.hides(self.comparison.ours, overlay.orbit)
        theirs, ours = (overlay.orbit.to_screen(points[shown]) for points in self.comparison[:2])
        for start, end in zip(theirs, ours, strict=True):
            overlay.line(start, end, 2, theme.REFERENCE)
            marks.draw_mark(overlay, start, "seen", theme.REFERENCE, 0.8)
        return [marks.Label(at, "") for at in theirs]

    def _draw_noses(self, overlay: Overlay) -> list[marks.Label]:
        labels = []
        for rank, (tip, probability) in enumerate(zip(*self.noses or ((), ()), strict=True), 1):
            at = overlay.orbit.to_screen(tip)
            marks.draw_mark(overlay, at, "inferred", theme.CANDIDATE, 1.2 + probability)
            labels.append(marks.Label(at, f"#{rank} {probability:.0%}", theme.EDGE, theme.CANDIDATE))
        return labels

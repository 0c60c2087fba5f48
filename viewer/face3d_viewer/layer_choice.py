"""Which layers the user has switched on. The choice holds from one scan to the next."""

from collections.abc import Callable

import face3d
from face3d_viewer.layers import Layer, Layers, Legend
from face3d_viewer.scene import Scene
from face3d_viewer.window import Window

#: The layers in the order of their keys. One surface shows at a time, and any of the extras over it.
SURFACES: dict[str, Callable[[Layers], Layer]] = {
    "Colour": Layers.colour,
    "Shaded": Layers.shaded,
    "Shape index": Layers.shape_index,
    "Mean curvature": Layers.mean_curvature,
    "Gaussian curv.": Layers.gaussian_curvature,
    "Asymmetry": Layers.asymmetry,
}
NOSES, REFERENCE = "Nose candidates", "Reference"
WIRES: dict[str, Callable[[Layers], Layer]] = {"Average face": Layers.average, "Fitted model": Layers.fitted}
EXTRAS = (NOSES, *WIRES, REFERENCE)


class LayerChoice:
    """One surface, and any extras over it.

    Attributes
    ----------
    shown : set of str
        The titles of those that the present scan has.
    legend : Legend or None
        The key to the surface's colours.
    """

    def __init__(self, window: Window, references: face3d.References | None) -> None:
        self._window, self._references = window, references
        self._surface, self._extras = "Colour", {REFERENCE} if references else set()
        self.shown: set[str] = set()
        self.legend: Legend | None = None

    def show(self, scene: Scene) -> list[str]:
        """Show the chosen layers as far as a scene has them, and return why it lacks the others."""
        self.shown, self.legend, problems = set(), None, []
        scene.comparison = scene.noses = None
        for title in (self._surface, *self._extras):
            try:
                self._show(scene, title)
            except face3d.Face3dError as error:
                if title != "Colour" or scene.surface.scan.texture:  # Many scans have no colour.
                    problems.append(str(error))
        if self._surface not in self.shown:
            self._show(scene, "Shaded")
        for title in WIRES.keys() - self.shown:
            self._window.show(title, None)
        return problems

    def switch(self, scene: Scene, title: str) -> None:
        """Choose a surface, or turn an extra on or off. Raise Face3dError if the scene cannot have it."""
        if title in self._extras:
            self._extras.remove(title)
            return
        self._show(scene, title)
        if title in SURFACES:
            self._surface = title
        else:
            self._extras.add(title)

    def _show(self, scene: Scene, title: str) -> None:
        if title in SURFACES:
            geometry, self.legend = scene.layers.get(SURFACES[title])
            self._window.show("surface", geometry if scene.case.source else None)
        elif title in WIRES:
            self._window.show(title, scene.layers.get(WIRES[title]).geometry)
        elif title == NOSES:
            scene.noses = scene.layers.noses
        else:
            scene.compare(self._references)
        self.shown.add(title)

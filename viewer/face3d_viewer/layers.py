"""What can be shown on a scan. Each layer is worked out when it is first asked for."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

import face3d
from face3d.detect import nose_candidates
from face3d.features import Curvature, curvature
from face3d_viewer import geometry, theme
from face3d_viewer.surface import Surface

_CURVATURE_RADIUS_MM = 7.0
_NO_VALUE = (88, 92, 100)
_COLD_TO_WARM = np.array([(40, 80, 200), (110, 175, 240), (240, 240, 236), (248, 160, 100), (200, 40, 40)])
_MOST_NOSES = 8
_LIFT_MM = 0.3  # Lines that lay right on the scan would be half hidden by it.


class Legend(NamedTuple):
    """What a surface's colours mean: a title, and words for the low end, the middle and the high end."""

    title: str
    ticks: tuple[str, str, str]


class Layer(NamedTuple):
    """An Open3D geometry, with the key to its colours if they stand for values."""

    geometry: Any
    legend: Legend | None = None


def colors_of(values: np.ndarray) -> np.ndarray:
    """Return the (N, 3) colours of (N,) values from -1 to 1, and grey for NaN."""
    stops = np.linspace(-1, 1, len(_COLD_TO_WARM))
    colors = np.column_stack([np.interp(values, stops, channel) for channel in _COLD_TO_WARM.T])
    return np.where(np.isnan(values)[:, None], _NO_VALUE, colors)


class Layers:
    """The layers of one scan. They raise Face3dError where there is nothing to make them from."""

    def __init__(self, case: face3d.ReviewCase, surface: Surface) -> None:
        self._case, self._surface = case, surface
        self._of_scan: dict[Callable, Layer] = {}
        self._of_face: dict[Callable, Layer] = {}
        self._face = case.face
        self._registered: face3d.Registration | None = None

    def get(self, make: Callable[["Layers"], Layer]) -> Layer:
        """Return the layer that a method makes, anew if a correction has put it out of date."""
        self._forget_old()
        made = self._of_face if make in (Layers.asymmetry, Layers.average, Layers.fitted) else self._of_scan
        if make not in made:
            made[make] = make(self)
        return made[make]

    def _forget_old(self) -> None:
        if self._face is not self._case.face:
            self._face, self._registered, self._of_face = self._case.face, None, {}

    def colour(self) -> Layer:
        """Return the scan as it was photographed."""
        if (colored := geometry.in_own_colors(self._surface.scan)) is None:
            raise face3d.InputError("This scan has no colour.")
        return Layer(colored)

    def shaded(self) -> Layer:
        """Return the scan as clay."""
        return Layer(geometry.lit(self._surface.scan))

    def shape_index(self) -> Layer:
        """Return the kind of each place's bending, whatever its strength."""
        return self._painted(self._curvature.shape_index, Legend("Shape index", ("cup", "saddle", "cap")))

    def mean_curvature(self) -> Layer:
        """Return how far each place bulges or sinks."""
        return self._painted(
            self._curvature.mean / 0.12, Legend("Mean curvature, 1/mm", ("-0.12", "0", "0.12"))
        )

    def gaussian_curvature(self) -> Layer:
        """Return where the surface is a saddle, and where a cup or cap."""
        legend = Legend("Gaussian curvature, 1/mm²", ("-0.006", "0", "0.006"))
        return self._painted(self._curvature.gaussian / 0.006, legend)

    def asymmetry(self) -> Layer:
        """Return the fitted model, coloured by how far it stands outside its mirror image."""
        fitted = self.registration()
        found, face = face3d.asymmetry(fitted), fitted.face
        score = (
            f"{found.score_percent:.1f}%" if face.unit.basis == "estimated" else f"{found.score_mm:.1f} mm"
        )
        mesh = face3d.Scan(self._surface.in_scene(fitted.vertices), fitted.triangles)
        legend = Legend(f"Against its mirror image: RMS {score}", ("3 mm inside", "0", "3 mm outside"))
        return Layer(geometry.lit(mesh, colors_of(found.distance * face.mm_per_unit / 3)), legend)

    def average(self) -> Layer:
        """Return the average face's edges, at this face's pose and size."""
        average = face3d.average_face(self._needed_face())
        return self._wire(average.vertices, average.triangles, (255, 205, 60))

    def fitted(self) -> Layer:
        """Return the edges of the dense model, fitted to this face."""
        fitted = self.registration()
        lifted = fitted.vertices + fitted.normals * _LIFT_MM / fitted.face.mm_per_unit
        return self._wire(lifted, fitted.triangles, theme.FITTED)

    @cached_property
    def noses(self) -> tuple[np.ndarray, np.ndarray]:
        """The (M, 3) likeliest nose tips, and the (M,) probability of each."""
        found = nose_candidates(self._surface.samples)
        return found.tips[:_MOST_NOSES], 0.5 + 0.5 * np.tanh(found.log_odds[:_MOST_NOSES] / 2)

    @cached_property
    def _curvature(self) -> Curvature:
        return curvature(self._surface.scan, _CURVATURE_RADIUS_MM)

    def _painted(self, values: np.ndarray, legend: Legend) -> Layer:
        return Layer(geometry.lit(self._surface.scan, colors_of(values)), legend)

    def _wire(self, vertices: np.ndarray, triangles: np.ndarray, color: tuple[int, int, int]) -> Layer:
        return Layer(geometry.wire(self._surface.in_scene(vertices), triangles, color))

    def _needed_face(self) -> face3d.Face:
        if self._case.face is None or self._case.source is None:
            raise face3d.InputError("That layer needs a scan with landmarks.")
        return self._case.face

    def registration(self) -> face3d.Registration:
        """Return the dense model, fitted to the face as it is now."""
        self._forget_old()
        self._registered = self._registered or face3d.register(self._case.source, face=self._needed_face())
        return self._registered

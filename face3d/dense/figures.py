"""What the printable pages of change, asymmetry and the profile are made of."""

import io
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure, FigureBase
from scipy.spatial.transform import Rotation

from face3d.core.transform import apply
from face3d.dense.maps import colors_of, shade_of
from face3d.dense.mesh import area_vectors
from face3d.dense.registration import Registration
from face3d.io import files
from face3d.render.raster import rasterise

_A4_INCHES = (8.27, 11.69)
INK, FAINT, RED, BLUE = "#1c2330", "#6b7280", "#c32328", "#1e55b9"
_NOT_COVERED = 200
_RANGES_MM = (3, 4, 5, 6, 8, 10, 15, 20, 30)
_ROWS = 560
# How far the head turns to its left, then nods, in degrees.
_FACE_VIEWS = {"subject's right": (60, 0), "front": (0, 0), "subject's left": (-60, 0)}
_HEAD_VIEWS = {"subject's right": (90, 0), "front": (0, 0), "subject's left": (-90, 0)}
_HEAD_VIEWS |= {"back": (180, 0), "top, face down": (0, 90)}
_MOST_ROWS = 25

Rows = Sequence[Sequence[str]]


def save_figure(path: Path, figure: Figure) -> None:
    """Write a figure in the format of the path's suffix."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=path.suffix[1:].lower(), dpi=150)
    files.write(path, buffer.getvalue())


def draw_map(
    figure: FigureBase, registration: Registration, values: np.ndarray, range_mm: float | None, label: str
) -> None:
    """Draw (V,) values on views of a registered face, over a colour bar that by default spans nearly all."""
    if range_mm is None:
        needed = np.nanquantile(np.abs(values), 0.98)
        range_mm = next((one for one in _RANGES_MM if one >= needed), _RANGES_MM[-1])
    shade, upright = shade_of(values, range_mm), apply(registration.scan_to_upright(), registration.vertices)
    views = _FACE_VIEWS if registration.template.on_face.all() else _HEAD_VIEWS
    turned = [Rotation.from_euler("yx", turn, degrees=True).apply(upright) for turn in views.values()]
    side = 1.04 * max(np.ptp(vertices[:, 1]) for vertices in turned)
    pictures = [_picture(registration, vertices, shade, side) for vertices in turned]
    widths = [picture.shape[1] for picture in pictures]
    panels = figure.subplots(1, len(views), width_ratios=widths, gridspec_kw={"wspace": 0.05})
    for axes, name, picture in zip(panels, views, pictures, strict=True):
        axes.imshow(picture, interpolation="antialiased")
        axes.set_title(name, fontsize=8, color=FAINT)
        axes.set_axis_off()
    colors = ListedColormap(colors_of(np.linspace(-1, 1, 255)) / 255)
    scale = ScalarMappable(Normalize(-range_mm, range_mm), colors)
    bar = figure.colorbar(scale, ax=panels, location="bottom", extend="both", shrink=0.6, aspect=40, pad=0.03)
    bar.set_label(f"{label}; hatched is not covered", fontsize=8)
    bar.ax.tick_params(labelsize=8)


def _picture(registration: Registration, vertices: np.ndarray, shade: np.ndarray, side: float) -> np.ndarray:
    """Return the lit map on white, seen along z, in a picture that is `side` high."""
    topology, step = registration.template.topology, side / _ROWS
    columns = int(np.ptp(vertices[:, 0]) / step) + 8
    centred = vertices - (vertices.min(axis=0) + vertices.max(axis=0)) / 2
    screen = centred * (1 / step, -1 / step, 1) + (columns / 2, _ROWS / 2, 0)
    triangles = topology.triangles[area_vectors(vertices, topology.triangles)[:, 2] > 0]
    raster, known = rasterise(screen, triangles, (_ROWS, columns)), np.isfinite(shade)
    light = 0.55 + 0.47 * np.abs(topology.normals(vertices) @ (-0.2, 0.3, 0.93))
    colors = np.where(known[:, None], colors_of(shade), _NOT_COVERED) * light[:, None]
    layers, shown = raster.blend(triangles, np.column_stack([colors, known])), raster.triangle >= 0
    picture = layers[..., :3].astype(np.uint8)
    picture[(layers[..., 3] < 0.5) & (np.add.outer(np.arange(_ROWS), np.arange(columns)) % 8 < 2)] = 110
    pieces = cv2.connectedComponents((~shown).astype(np.uint8))[1]
    picture[~shown] = 120  # the eyes and the mouth
    picture[pieces == pieces[0, 0]] = 255
    return picture


def millimetre_axes(axes: Axes) -> None:
    """Label the axes of a profile, and give both one scale."""
    axes.set_aspect("equal")
    axes.autoscale_view()
    axes.set_xlabel("forward, mm", fontsize=8)
    axes.set_ylabel("up, mm", fontsize=8)
    axes.tick_params(labelsize=7)
    axes.spines[["top", "right"]].set_visible(False)


def page(kind: str, subject: str, method: str, inches: tuple[float, float] = _A4_INCHES) -> Figure:
    """Return an empty page, with a heading and the method at its foot."""
    figure = Figure(inches, facecolor="white")
    figure.set_layout_engine("constrained", rect=(0.04, 0.05, 0.92, 0.92 - 0.4 / inches[1]))
    heading = f"{kind}: {subject if len(subject) < 70 else '...' + subject[-67:]}"
    figure.text(0.05, 0.965, heading, fontsize=13, weight="bold", color=INK, va="top", parse_math=False)
    figure.text(0.05, 0.02, f"{method} face3d {version('face3d')}".strip(), wrap=True, **small(FAINT))
    return figure


def table(axes: Axes, header: Sequence[str], rows: Rows, least_lines: int = 0) -> None:
    """Set text in columns: the first to the left, and the numbers to the right."""
    if (excess := len(rows) - _MOST_ROWS) > 0:  # A user's own regions and any total come last.
        rows = [[f"({excess + 1} rows do not fit)"], *rows[excess + 1 :]]
    axes.set(xlim=(0, 1), ylim=(max(len(rows), least_lines) + 0.5, -0.5))
    axes.set_axis_off()
    ends = np.linspace(min(0.62, 1.7 / len(header)), 0.99, len(header))[1:]
    for line, row in enumerate([header, *rows]):
        style: dict[str, Any] = small(INK) | {
            "va": "center",
            "weight": "normal" if line else "bold",
            "in_layout": False,
        }
        axes.text(0.01, line, row[0][:36], **style)
        for end, text in zip(ends, row[1:], strict=False):
            axes.text(end, line, text, ha="right", **style)
        if line % 2:
            axes.axhspan(line - 0.5, line + 0.5, color="#f1f3f6", linewidth=0, zorder=0)


def to_side(mm: float) -> str:
    """Return a distance to the subject's left as "1.2 left" or "1.2 right"."""
    return f"{abs(mm):.1f} {'left' if mm > 0 else 'right'}" if abs(mm) >= 0.05 else "0.0"


def cells(values: Sequence[float] | np.ndarray, form: str = "+z.1f") -> list[str]:
    """Return numbers as text, with a dash for NaN."""
    return ["-" if np.isnan(value) else format(value, form) for value in values]


def small(color: str) -> dict:
    """Return the style of small text, which is never read as a formula."""
    return {"fontsize": 7.5, "color": color, "parse_math": False}

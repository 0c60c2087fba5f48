"""The lists beside a scan: landmarks, layers, remarks and measurements."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

import face3d
from face3d.pictures import abbreviation, confidence_colors
from face3d_viewer import marks, theme
from face3d_viewer.layers import Legend, colors_of
from face3d_viewer.panel import MARGIN, ROW, Box, Command, Panel, Scroll
from face3d_viewer.theme import Color

#: A mark to draw over a panel: its (2,) place, kind and colour.
Mark = tuple[np.ndarray, marks.Kind, Color]

_KEY_HEIGHT = 112
_KINDS: tuple[marks.Kind, ...] = ("seen", "inferred", "corrected", "missing")
_ERRORS_MM = (1.5, 3.0, 4.5)


def landmarks(
    panel: Panel,
    face: face3d.Face,
    errors_mm: Mapping[str, float] | None,
    scroll: Scroll,
    selected: str | None,
    select: Callable[[str], None],
) -> list[Mark]:
    """List the landmarks with their expected errors, or their errors against a reference, and then a key."""
    points = face.result.shown
    kinds, colors, drawn = marks.kinds_of(points), marks.colors_of(points), []
    if selected in points.names:
        scroll.follow(points.names.index(selected))
    panel.heading(20, "Landmarks", "" if errors_mm else "expected error, mm")
    if errors_mm:
        panel.text(-MARGIN, 20, f"mean error {fmean(errors_mm.values()):.1f} mm", theme.REFERENCE, 11)
    for index, y in scroll.rows(panel, 36, panel.box.height - _KEY_HEIGHT, len(points)):
        name, row = points.names[index], Box(6, y - ROW / 2, panel.box.width - 14, ROW)
        if name == selected:
            panel.fill(row, theme.SELECTED)
        panel.button(row, partial(select, name))
        end = panel.text(MARGIN + 16, y, name, theme.BRIGHT if points.visible[index] else theme.DIM)
        panel.text(end + 6, y, abbreviation(name).removeprefix(name), theme.FAINT, 11)
        if errors_mm:
            panel.text(-MARGIN, y, f"{errors_mm[name]:.1f}" if name in errors_mm else "", theme.REFERENCE)
        elif not points.corrected[index] and not math.isnan(sigma := points.sigma_mm[index]):
            panel.text(-MARGIN, y, f"{sigma:.1f}")
        drawn.append((np.array([MARGIN + 5, y]), kinds[index], colors[index]))
    return drawn + _key(panel, panel.box.height - _KEY_HEIGHT + 22)


def _key(panel: Panel, top: float) -> list[Mark]:
    drawn = []
    for index, kind in enumerate(_KINDS):
        at = np.array([MARGIN + 5 + 110 * (index % 2), top + ROW * (index // 2)])
        panel.text(at[0] + 11, at[1], kind)
        drawn.append((at, kind, theme.BRIGHT if kind == "corrected" else theme.DIM))
    ramp = confidence_colors(np.linspace(_ERRORS_MM[0], _ERRORS_MM[-1], 64))
    _scale(panel, top + 44, ramp, (f"{_ERRORS_MM[0]} mm", "expected error", f"{_ERRORS_MM[-1]} mm"))
    return drawn


def _scale(panel: Panel, top: float, colors: np.ndarray, ticks: Sequence[str]) -> None:
    panel.ramp(Box(MARGIN, top, panel.box.width - 2 * MARGIN, 8), colors)
    for x, tick in zip(
        (MARGIN, (panel.box.width - panel.width_of(ticks[1], 11)) / 2, -MARGIN), ticks, strict=True
    ):
        panel.text(x, top + 19, tick, theme.DIM, 11)


def buttons(panel: Panel, y: float, title: str, commands: Sequence[Command], lit: set[str]) -> float:
    """List commands in two columns under a heading. Returns the y of their last row."""
    panel.heading(y, title)
    width, top = (panel.box.width - 2 * MARGIN) / 2, y + 26
    for index, command in enumerate(commands):
        x, y = MARGIN + width * (index % 2), top + 24 * (index // 2) + 6 * (index >= 6)
        box, is_on = Box(x - 3, y - 11, width - 2, 22), command.title in lit
        if is_on:
            panel.fill(box, theme.SELECTED)
        panel.text(panel.key(x, y, command.keys[0]), y, command.title, theme.BRIGHT if is_on else theme.DIM)
        panel.button(box, command.action)
    return y


def layers(panel: Panel, commands: Sequence[Command], shown: set[str], legend: Legend | None) -> float:
    """List the layers as buttons, and the key to the surface's colours. Returns the y below them."""
    y = buttons(panel, 20, "Layers", commands, shown)
    if legend is None:
        return y + 34
    panel.text(MARGIN, y + 28, legend.title, theme.BRIGHT)
    _scale(panel, y + 41, colors_of(np.linspace(-1, 1, 64)), legend.ticks)
    return y + 90


def changes(panel: Panel, y: float, change: face3d.Change, scroll: Scroll) -> None:
    """List each region's change, then each landmark's movement."""
    volumes = {name: (one.gained_ml, one.lost_ml, one.mean_mm) for name, one in change.regions.items()}
    rows: list[tuple[str, Sequence[str], Color]] = [
        ("REGIONS", ("gain, ml", "loss, ml", "out, mm"), theme.ACCENT)
    ]
    for name, (gained, lost, mean) in volumes.items():
        cells = (
            ("", "", "not covered") if math.isnan(mean) else (f"{gained:.1f}", f"{lost:.1f}", f"{mean:+z.1f}")
        )
        rows.append((name, cells, theme.DIM))
    rows += [("", (), theme.DIM), ("MOVEMENT, MM", ("left", "up", "forward"), theme.ACCENT)]
    rows += [(name, [f"{mm:+z.1f}" for mm in move], theme.DIM) for name, move in change.movements.items()]
    for index, row_y in scroll.rows(panel, y - ROW / 2, panel.box.height - 8, len(rows)):
        name, texts, color = rows[index]
        size = 11 if color == theme.ACCENT else theme.TEXT_SIZE
        panel.text(MARGIN, row_y, name[:21], color, size)
        for right, text in zip((104, 52, 0), texts, strict=False):
            panel.text(-MARGIN - right, row_y, text, theme.FAINT if size == 11 else theme.BRIGHT, size)


def remarks(panel: Panel, y: float, case: face3d.ReviewCase) -> float:
    """Write what is wrong with a case, and its notes. Returns the y below them."""
    notes = (case.reason, *case.notes) if case.status == "doubtful" else case.notes if case.face else ()
    for text in filter(None, (case.warning, case.problem, *notes)):
        y = (
            panel.paragraph(y, text[0].upper() + text[1:], theme.DIM if text in notes else theme.WARNING, 8)
            + 10
        )
    return y


def measurements(
    panel: Panel, y: float, values: Mapping[str, Any], before: Mapping[str, Any] | None, scroll: Scroll
) -> None:
    """List the measurements; first those that differ from `before`, with their change."""
    changes = {name: value - before[name] for name, value in values.items() if before and name in before}
    moved = {name for name, change in changes.items() if abs(change) > 1e-6}
    names = sorted(values, key=lambda name: name not in moved)
    panel.heading(y, "Measurements", "* rests on an unseen point" * any(v.unseen for v in values.values()))
    for index, row_y in scroll.rows(panel, y + 16, panel.box.height - 8, len(names)):
        name, value = names[index], values[names[index]]
        color = theme.ACCENT if name in moved else theme.FAINT if value.unseen else theme.BRIGHT
        marks = " *" * bool(value.unseen) + "".join(f" ({state})" for state in value.changed_by[:1])
        panel.text(MARGIN, row_y, name.replace("_", " ") + marks, theme.DIM)
        panel.text(-MARGIN - 68, row_y, value.rounded(value), color)
        panel.text(panel.box.width - MARGIN - 65, row_y, value.unit.replace("deg", "°"), theme.FAINT, 11)
        if name in moved:
            panel.text(
                -MARGIN, row_y, "+" * (changes[name] > 0) + value.rounded(changes[name]), theme.ACCENT, 11
            )
        else:
            panel.text(-MARGIN, row_y, f"±{value.rounded(value.sigma)}", theme.FAINT, 11)

"""Pictures for print, with the landmarks named in the margins."""

import numpy as np

from face3d.core.names import opposite
from face3d.measure.titles import landmark_title
from face3d.pictures.marks import Mark, abbreviation
from face3d.pictures.portraits import Portrait
from face3d.report.markup import Markup, data_address, element, svg_path

# In shares of the picture's height.
_FRONT_MARGIN, _FRONT_TEXT = 0.27, 0.0195
_SIDE_MARGIN, _SIDE_TEXT = 0.06, 0.032
_LINE_SPACING = 1.3
_BAR_MM = 20


def front_plate(portrait: Portrait, pixels_per_mm: float | None) -> Markup:
    """Return the front view: pairs of points are named in full at the left, the midline's at the right."""
    shown = {mark.name for mark in portrait.marks}
    named = [m for m in portrait.marks if not (m.name.endswith("_l") and opposite(m.name) in shown)]
    paired = [mark for mark in named if mark.name.endswith("_r")]
    width, height = portrait.picture.size
    size, parts = _FRONT_TEXT * height, []
    for marks, side in ((paired, -1), ([mark for mark in named if mark not in paired], 1)):
        parts += _names(
            marks,
            [_full_name(mark.name, opposite(mark.name) in shown) for mark in marks],
            side,
            size,
            portrait,
        )
    if pixels_per_mm:
        x, y = width + size, height - size / 2
        parts.append(element("path.bar", d=f"M{x} {y}h{_BAR_MM * pixels_per_mm}", stroke_width=size / 5))
        parts.append(element("text", f"{_BAR_MM} mm", x=x, y=y - size / 2, font_size=size))
    return _plate(portrait, _FRONT_MARGIN * height, size, parts)


def side_plate(portrait: Portrait) -> Markup:
    """Return another view, with the profile's abbreviations before the face, and the others behind."""
    width, height = portrait.picture.size
    size, parts = _SIDE_TEXT * height, []
    on_midline = {mark.name: mark.x for mark in portrait.marks if mark.name == opposite(mark.name)}
    forward = 1 if np.median([*on_midline.values()] or 0) > width / 2 else -1

    def margin_of(mark: Mark) -> int:
        return forward if mark.name in on_midline and (mark.x - width / 2) * forward > 0 else -forward

    for side in (-1, 1):
        marks = [mark for mark in portrait.marks if margin_of(mark) == side]
        parts += _names(marks, [abbreviation(mark.name) for mark in marks], side, size, portrait)
    return _plate(portrait, _SIDE_MARGIN * height + 1.5 * size, size, parts)


def head_plate(portrait: Portrait) -> Markup:
    """Return a view of the whole head, with each point named in full in the margin that it is nearer to."""
    width, height = portrait.picture.size
    size, parts = _FRONT_TEXT * height, []
    for side in (-1, 1):
        marks = [mark for mark in portrait.marks if (mark.x > width / 2) == (side > 0)]
        parts += _names(marks, [_full_name(mark.name, True) for mark in marks], side, size, portrait)
    return _plate(portrait, _FRONT_MARGIN * height, size, parts)


def for_print(portrait: Portrait) -> str:
    """Return the address of the bare picture."""
    return data_address(portrait.picture, "jpeg", quality=93)


def _full_name(name: str, sideless: bool) -> str:
    title = landmark_title(name)
    title = title.partition(" ")[2] if sideless and name != opposite(name) else title
    return title if abbreviation(name) in (name, title) else f"{title} ({abbreviation(name)})"


def _names(marks: list[Mark], texts: list[str], side: int, size: float, portrait: Portrait) -> list[Markup]:
    """Set names down one margin, each as near its point's height as the others allow."""
    if not marks:
        return []
    width, height = portrait.picture.size
    order = np.argsort([mark.y for mark in marks])
    size = min(size, height / (len(marks) + 1) / _LINE_SPACING)
    steps = _LINE_SPACING * size * np.arange(len(marks))
    wanted = [marks[index].y for index in order] - steps
    rows = (np.maximum.accumulate(wanted) + np.minimum.accumulate(wanted[::-1])[::-1]) / 2
    rows = rows.clip(size / 2, height - size - steps[-1]) + steps
    edge, parts = width * (side > 0), []
    for index, y in zip(order.tolist(), rows.tolist(), strict=True):
        path = f"M{marks[index].x + side * size / 5:.1f} {marks[index].y:.1f}L{edge} {y:.1f}"
        parts.append(element("path.halo", d=path, stroke_width=size / 8))
        parts.append(element("path.leader", d=path, stroke_width=size / 24))
        place = {
            "x": edge + side * size / 3,
            "y": y + size / 3,
            "text_anchor": "start" if side > 0 else "end",
        }
        parts.append(element("text", texts[index], font_size=size, **place))
    return parts


def _plate(portrait: Portrait, margin: float, size: float, parts: list[Markup]) -> Markup:
    width, height = portrait.picture.size
    image = element("image", href=for_print(portrait), x=-0.5, y=-0.5, width=width, height=height)
    marks = [_mark(mark, size / 5) for mark in portrait.marks]
    curves = [element("path.curve", d=svg_path(curve), stroke_width=size / 12) for curve in portrait.curves]
    return element(
        "svg", image, *curves, *parts, *marks, viewBox=f"{-margin} 0 {width + 2 * margin} {height}"
    )


def _mark(mark: Mark, r: float) -> Markup:
    if mark.kind == "corrected":
        r *= 1.5
        path = f"M{mark.x - r} {mark.y}l{r} {r}l{r} {-r}l{-r} {-r}z"
        return element("path.corrected", d=path, stroke_width=r / 5)
    radius, line = (r, r / 4) if mark.kind == "seen" else (1.4 * r, r / 2)
    return element(f"circle.{mark.kind}", cx=mark.x, cy=mark.y, r=radius, stroke_width=line)

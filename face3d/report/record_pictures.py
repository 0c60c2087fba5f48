"""A record's pictures of the scans, with their landmarks."""

from dataclasses import replace

import numpy as np

from face3d.core.transform import scale_of
from face3d.pictures.views import FACE_VIEWS, Side, better_side, face_view, window_of
from face3d.report.markup import Markup, element, note
from face3d.report.plates import for_print, front_plate, head_plate, side_plate
from face3d.report.record_visit import FRONT_ROWS, HEAD_ONLY, VAULT_STEMS, Visit

_PAPER = (255, 255, 255)
_SIDE_ROWS = 680
_SIDES: tuple[Side, ...] = ("right", "left")
_TOP: Side = "top"


def face_pictures(visit: Visit, texture: bool) -> list[str]:
    """Return the face from the front, with its points named, and from both sides."""
    result = visit.face_alone
    large, small = (visit.portraits.resized(rows, result) for rows in (FRONT_ROWS, _SIDE_ROWS))
    view = large.view("front")
    pixels_per_mm = scale_of(view.scan_to_view) / window_of(FRONT_ROWS).step_mm / result.unit.mm_per_unit
    front = front_plate(
        large.portrait(view, texture, _PAPER), pixels_per_mm if visit.has_millimetres else None
    )
    sides = [
        _captioned(side_plate(small.portrait(small.view(side), texture, _PAPER)), FACE_VIEWS[side])
        for side in _SIDES
    ]
    return [
        element("figure.front", front),
        element("div.row.sides", *sides),
        note("A dot was seen, a ring inferred, and a diamond placed by a person. Sides are the subject's."),
    ]


def head_pictures(visit: Visit, texture: bool) -> list[str]:
    """Return the whole head from its better side and from above."""
    portraits, sides = visit.portraits, (better_side(visit.registration.face.result), _TOP)
    side, top = (portraits.portrait(portraits.view(one), texture, _PAPER) for one in sides)
    side = side._replace(marks=[mark for mark in side.marks if mark.name in HEAD_ONLY])
    top = top._replace(marks=[mark for mark in top.marks if mark.name.startswith(VAULT_STEMS)], curves=[])
    return [
        _captioned(head_plate(side), FACE_VIEWS[sides[0]], "figure.front"),
        element("div.row.sides", _captioned(side_plate(top), FACE_VIEWS[_TOP])),
    ]


def aligned_pictures(
    visit: Visit, previous: Visit, now_to_previous: np.ndarray, texture: bool
) -> list[Markup]:
    """Return both scans from one side, as a (4, 4) similarity aligns them."""
    view = face_view(previous.face_alone, better_side(previous.face_alone))
    aligned = replace(view, scan_to_view=view.scan_to_view @ now_to_previous)
    figures = []
    for caption, one, seen in (("Last visit", previous, view), ("Now", visit, aligned)):
        portrait = one.portraits.resized(_SIDE_ROWS).portrait(seen, texture, _PAPER)
        figures.append(_captioned(element("img", src=for_print(portrait), alt=""), caption))
    return figures


def _captioned(picture: Markup, caption: str, selector: str = "figure") -> Markup:
    return element(selector, picture, element("figcaption", caption))

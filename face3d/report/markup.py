"""HTML and SVG elements, in which text stays text."""

import base64
import html
from collections.abc import Iterable, Sequence

import numpy as np
from PIL.Image import Image

from face3d.pictures.screenshots import encoded


class Markup(str):
    """Finished markup. Any other string is escaped when it goes into an element."""


def element(selector: str, *children: str, **attributes: object) -> Markup:
    """Return an element. A selector is "tag" or "tag.class.class", and `_` in an attribute's name is `-`."""
    tag, *classes = selector.split(".")
    attributes |= {"class": " ".join(classes)} if classes else {}
    values = {name: f"{one:.6g}" if isinstance(one, float) else str(one) for name, one in attributes.items()}
    opening = "".join(f' {name.replace("_", "-")}="{html.escape(one)}"' for name, one in values.items())
    content = "".join(child if isinstance(child, Markup) else html.escape(child) for child in children)
    return Markup(f"<{tag}{opening}>" + ("" if tag in ("img", "meta") else f"{content}</{tag}>"))


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """Return a table, or nothing if it would have no rows."""
    body = [element("tr", *(element("td", cell) for cell in row)) for row in rows]
    head = element("thead", element("tr", *(element("th", cell) for cell in header)))
    return element("div", element("table", head, element("tbody", *body))) if body else Markup()


def halves(rows: Sequence[Sequence[str]]) -> tuple[Sequence[Sequence[str]], ...]:
    """Split rows between two tables that stand side by side."""
    return rows[: (len(rows) + 1) // 2], rows[(len(rows) + 1) // 2 :]


def note(text: str) -> Markup:
    """Return a paragraph of small print."""
    return element("p.note", text)


def svg_path(points: np.ndarray) -> str:
    """Return the line through (N, 2) points, as a path's `d`."""
    return "M" + " ".join(f"{one:.1f}" for one in points.ravel().tolist())


def data_address(picture: Image, image_format: str, **options: int) -> str:
    """Return a picture as an address that holds it. Options are Pillow's, for "jpeg", "png" or "webp"."""
    content = base64.b64encode(encoded(picture, image_format, **options)).decode()
    return f"data:image/{image_format};base64,{content}"

"""The HTML file: its style, script, data and pictures, all in one."""

import base64
import hashlib
import html
import json
import re
from importlib.resources import files as package_files
from string import Template
from typing import Any

from face3d.pictures.marks import SCALE

FORMAT, VERSION = "face3d-report", 1

_PICTURES = re.compile(r'<script type="application/json" id="pictures">([^<]*)</script>')


def page_html(title: str, study: dict[str, Any], pictures: dict[str, str]) -> str:
    """Return the page. `pictures` has base64 WebP under the keys that the study's scans give."""
    template, style, script = (
        (package_files(__package__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "css", "js")
    )
    colors = [f"rgb{color}" for color in SCALE.values()]
    style += f":root {{ --sure: {colors[0]}; --scale: linear-gradient(to right, {', '.join(colors)}); }}\n"
    return Template(template).substitute(
        generator=f"{FORMAT} {VERSION}",
        title=html.escape(title),
        # The browser itself then refuses any other code, and any request.
        policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
        style=style,
        script=script,
        least_mm=min(SCALE),
        most_mm=max(SCALE),
        study=_inert_json(study),
        pictures=_inert_json(pictures),
    )


def pictures_in(page: str) -> dict[str, str]:
    """Return the pictures that `page_html` put in a page."""
    found = _PICTURES.search(page)
    return json.loads(found[1]) if found else {}


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"


def _inert_json(value: Any) -> str:
    """Return JSON in which no text can end the element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")

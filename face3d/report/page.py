"""HTML files that hold their own style, script, data and pictures."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Mapping
from importlib.resources import files as package_files
from pathlib import Path
from string import Template
from typing import Any

from face3d.core.errors import InputError
from face3d.io import files
from face3d.pictures.marks import SCALE, Color

FORMAT, VERSION = "face3d-report", 2

_SCRIPTS = ("study.js", "pictures.js", "views.js", "report.js")
_PICTURE = '<script type="application/json" id="picture-{}">{}</script>'


def asset(name: str) -> str:
    """Return the text of a template, style sheet or script."""
    return (package_files(__package__) / "assets" / name).read_text("utf-8")


def check_page_path(path: Path) -> None:
    """Raise InputError unless a page may be written there."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"{path}: expected a name for the page that ends in .html. A browser prints it to PDF."
        )
    files.check_replaceable(path)


def policy(style: str, script: str = "") -> str:
    """Return the policy under which the browser itself refuses any other code, and any request."""
    allowed = f"default-src 'none'; img-src data:; style-src {_hash(style)}"
    return f"{allowed}; script-src {_hash(script)}" if script else allowed


def page_html(title: str, study: dict[str, Any], pictures: Mapping[str, str]) -> str:
    """Return a study's page. `pictures` has `inert_json` of views, under the keys that the scans give."""
    colors = list(map(css_color, SCALE.values()))
    style = asset("report.css")
    style += f":root {{ --sure: {colors[0]}; --scale: linear-gradient(to right, {', '.join(colors)}); }}\n"
    script = "\n".join(['"use strict";', *map(asset, _SCRIPTS)])
    return Template(asset("report.html")).substitute(
        generator=f"{FORMAT} {VERSION}",
        title=html.escape(title),
        policy=policy(style, script),
        style=style,
        script=script,
        least_mm=min(SCALE),
        most_mm=max(SCALE),
        study=inert_json(study),
        pictures="\n".join(_PICTURE.format(*picture) for picture in pictures.items()),
    )


def pictures_in(page: str) -> dict[str, str]:
    """Return the pictures that `page_html` put in a page."""
    return dict(re.findall(_PICTURE.format(r"(\w+)", "([^<]*)"), page))


def inert_json(value: Any) -> str:
    """Return JSON in which no text can end the element that holds it."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")


def css_color(color: Color) -> str:
    """Return RGB bytes as #rrggbb."""
    return f"#{bytes(color).hex()}"


def _hash(code: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()}'"

"""The two formats called .pts: ibug's, which is read and written, and Landmark Editor's, which is read."""

import re

from face3d.io.landmarks.specimen import (
    Specimen,
    coordinate_lines,
    counted,
    filled_lines,
    landmarks_from,
    numbers,
)


def encode(specimen: Specimen) -> str:
    """Return ibug's layout with three columns, in the scan's own coordinates."""
    points = specimen.landmarks.points
    return "\n".join(["version: 1", f"n_points: {len(points)}", "{", *coordinate_lines(points), "}", ""])


def decode(text: str) -> list[Specimen]:
    """Return the file's one set of points."""
    return [_ibug(text) if "{" in text else _landmark_editor(filled_lines(text))]


def _ibug(text: str) -> Specimen:
    header, _, rest = text.partition("{")
    body, closed, _ = rest.partition("}")
    count = re.search(r"(?i)n_points[ \t]*:(.*)", header)
    if not count or not closed:
        raise ValueError("it lacks n_points or the closing brace")
    rows = [numbers(line) for line in counted(filled_lines(body), count[1])]
    # Image points count pixels from 1.
    return Specimen(landmarks_from([[row[0] - 1, row[1] - 1] if len(row) == 2 else row for row in rows]))


def _landmark_editor(lines: list[str]) -> Specimen:
    if len(lines) < 2 or not lines[0].lower().startswith("version"):
        raise ValueError("it does not begin with a version and a count")
    entries = [re.split(r"\s+", f"{line} ", maxsplit=1) for line in counted(lines[2:], lines[1])]
    rows = [numbers(place) for _, place in entries]
    names = [name for name, _ in entries]
    return Specimen(landmarks_from(rows, names))

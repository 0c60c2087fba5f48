"""MeshLab's picked points, .pp."""

import html
from xml.etree import ElementTree

from face3d.io.landmarks.specimen import MISSING, Specimen, decimal, landmarks_from, number


def encode(specimen: Specimen) -> str:
    """Return one point a line, as Morpho's reader needs. A point without a position is inactive."""
    lines = ["<!DOCTYPE PickedPoints>", "<PickedPoints>"]
    for name, position, _ in specimen.entries():
        x, y, z = map(decimal, position or (0.0, 0.0, 0.0))
        label = html.escape(name)
        lines.append(f' <point x="{x}" y="{y}" z="{z}" active="{int(bool(position))}" name="{label}"/>')
    return "\n".join([*lines, "</PickedPoints>", ""])


def decode(text: str) -> list[Specimen]:
    """Return the file's one set of points."""
    if "<!ENTITY" in text:
        raise ValueError("it defines XML entities, which MeshLab never does")
    root = ElementTree.fromstring(text.strip())
    if root.tag != "PickedPoints":
        raise ValueError(f"its root is {root.tag[:40]!r}, not 'PickedPoints'")
    points = [point.attrib for point in root.findall("point")]
    rows = [MISSING if point.get("active") == "0" else [number(point[a]) for a in "xyz"] for point in points]
    return [Specimen(landmarks_from(rows, [point.get("name", str(i)) for i, point in enumerate(points)]))]

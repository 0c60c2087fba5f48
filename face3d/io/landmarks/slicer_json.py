"""3D Slicer markups, .mrk.json."""

import json
from typing import Any

from face3d.io.landmarks.specimen import INFERRED, MISSING, Specimen, landmarks_from, number

# Slicer recognises the format by this exact address; nothing fetches it.
SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/Modules/Loadable/Markups/Resources/Schema/"
    "markups-schema-v1.0.3.json#"
)


def encode(specimen: Specimen) -> str:
    """Return a point list in which a point without a position is undefined, ready to be placed."""
    points = [
        {"id": str(index), "label": name, "description": "" if seen else INFERRED}
        | (
            {"position": position, "positionStatus": "defined"}
            if position
            else {"positionStatus": "undefined"}
        )
        for index, (name, position, seen) in enumerate(specimen.entries(), 1)
    ]
    markup = {"type": "Fiducial", "coordinateSystem": specimen.system, "controlPoints": points}
    return json.dumps({"@schema": SCHEMA, "markups": [markup]}, indent=2) + "\n"


def decode(text: str) -> list[Specimen]:
    """Return each point list in the file."""
    return [_point_list(markup) for markup in json.loads(text)["markups"] if markup["type"] == "Fiducial"]


def _point_list(markup: dict[str, Any]) -> Specimen:
    points = markup["controlPoints"]
    landmarks = landmarks_from(
        [_position(point) for point in points],
        [str(point.get("label", index)) for index, point in enumerate(points)],
        [point.get("description") != INFERRED for point in points],
    )
    return Specimen(landmarks, str(markup.get("name", "")), system=markup.get("coordinateSystem") or "LPS")


def _position(point: dict[str, Any]) -> tuple[float, ...]:
    status = point.get("positionStatus", "defined")
    if status not in ("defined", "undefined", "preview", "missing"):
        raise ValueError(f"a positionStatus is {str(status)[:20]!r}, which Slicer does not write")
    if status != "defined" or "position" not in point:
        return MISSING
    x, y, z = map(number, point["position"])
    return x, y, z

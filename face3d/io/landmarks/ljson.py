"""menpo's .ljson."""

import json
from typing import Any

from face3d.io.landmarks.specimen import Specimen, landmarks_from, number


def encode(specimen: Specimen) -> str:
    """Return version 3, with a label for each point and nulls for one without a position."""
    entries = specimen.entries()
    group = {
        "labels": [{"label": name, "mask": [index]} for index, (name, _, _) in enumerate(entries)],
        "landmarks": {"points": [position or (None,) * 3 for _, position, _ in entries], "connectivity": []},
    }
    return json.dumps({"version": 3, "groups": {"LJSON": group}}, indent=2) + "\n"


def decode(text: str) -> list[Specimen]:
    """Return each group of a file of version 1, 2 or 3."""
    document = json.loads(text)
    match document["version"]:
        case 1:
            points = [mark["point"] for group in document["groups"] for mark in group["landmarks"]]
            return [_group("", {"landmarks": {"points": points}})]
        case 2:
            return [_group("", document)]
        case 3:
            return [_group(name, group) for name, group in document["groups"].items()]
    raise ValueError(f"its version is {str(document['version'])[:20]}, not 1, 2 or 3")


def _group(name: str, group: dict[str, Any]) -> Specimen:
    rows = [[number(value) for value in point] for point in group["landmarks"]["points"]]
    # menpo keeps image points as row, column.
    rows = [row[::-1] if len(row) == 2 else row for row in rows]
    own = {label["mask"][0]: label["label"] for label in group.get("labels", []) if len(label["mask"]) == 1}
    return Specimen(landmarks_from(rows, [str(own.get(index, index)) for index in range(len(rows))]), name)

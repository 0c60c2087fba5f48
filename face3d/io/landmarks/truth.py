"""The `.truth.json` beside a simulated scan: positions by name."""

import json

from face3d.io.landmarks.specimen import MISSING, Specimen, landmarks_from, number

VERSION = 1


def decode(text: str) -> list[Specimen]:
    """Return the points under "landmarks"."""
    document = json.loads(text)
    if document.get("version", VERSION) != VERSION:
        raise ValueError("a newer face3d wrote it")
    places = document["landmarks"]
    return [
        Specimen(landmarks_from([list(map(number, p or MISSING)) for p in places.values()], list(places)))
    ]

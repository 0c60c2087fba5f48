"""face3d's own JSON, which holds all of a result and names its own points.

A new field of `Result` or `Saved` needs a default and a type that `typed_json` knows, and nothing here.
"""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.adapted import OwnPoints
from face3d.core.landmarks import Landmarks
from face3d.core.names import FIRST_POINTS
from face3d.core.result import Result
from face3d.core.schemes import SCHEMES, Scheme
from face3d.core.units import Unit
from face3d.io.files import RESULT_FORMAT
from face3d.io.landmarks.saved import Saved
from face3d.io.landmarks.slicer_space import SlicerSpace
from face3d.io.typed_json import from_plain, record_of, to_plain
from face3d.methods import METHODS
from face3d.methods.gaps import listed_by, listed_points

FORMAT, VERSION = RESULT_FORMAT, 3


def encode(saved: Saved, scheme: Scheme = "anatomical") -> str:
    """Return the JSON, with the points of `scheme` first and the result's others after them."""
    result = saved.result
    chosen = _entries(listed_points(result, scheme))
    # A lab's point may share a name with one of the model's, and yet be another point.
    shown = chosen if scheme in SCHEMES else {}
    document = {
        "format": FORMAT,
        "version": VERSION,
        **_fields(result, "landmarks", "own"),
        "names": result.landmarks.names,
        "scheme": scheme if scheme in SCHEMES else f"file {Path(scheme).name}",
        "landmarks": chosen,
        "other_points": {k: v for k, v in _entries(result.landmarks).items() if k not in shown},
        "slicer_space": saved.space,
        "earlier": list(map(_state, saved.earlier)),
        **_fields(saved, "result", "space", "earlier"),
    }
    if own := result.own:
        document["own"] = {
            "basis": own.basis,
            "points": _entries(own.landmarks) if shown else None,
            "earlier": list(map(_state, own.earlier)),
        }
    return _layout(to_plain(document), levels=2) + "\n"


def _fields(record: Any, *but: str) -> dict[str, Any]:
    return {field.name: getattr(record, field.name) for field in fields(record) if field.name not in but}


def _state(marks: Landmarks) -> dict[str, Any]:
    return {"names": marks.names, "points": marks.points, "visible": marks.visible}


def _entries(marks: Landmarks) -> dict[str, dict[str, Any]]:
    columns = _fields(marks, "names", "points")
    return {
        name: {"position": marks.points[row]} | {key: column[row] for key, column in columns.items()}
        for row, name in enumerate(marks.names)
        if not np.isnan(marks.points[row]).any()
    }


def _layout(value: Any, levels: int, indent: str = "") -> str:
    """Indent only the outer objects, which leaves one line for each point."""
    if not (levels and value and isinstance(value, dict)):
        return json.dumps(value, allow_nan=False)
    lines = (
        f"{indent}  {json.dumps(key)}: {_layout(item, levels - 1, indent + '  ')}"
        for key, item in value.items()
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"


def decode(text: str) -> Saved:
    """Read what `encode` wrote."""
    document = json.loads(text)
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is JSON of another kind (face3d.read_landmarks reads other tools' files)")
    document = _upgraded(document)
    names = from_plain(tuple[str, ...], document["names"], "names")
    if not 0 < len(names) == len(set(names)):
        raise ValueError("its names must be one or more points, each once")
    unit = from_plain(Unit, document["unit"], "unit")
    Unit.given(unit.mm_per_unit)
    result = record_of(
        Result,
        document,
        landmarks=_landmarks(document["landmarks"] | document["other_points"], names),
        pose=_finite(document["pose"], (4, 4), "pose"),
        unit=unit,
        confidence=float(_finite(document["confidence"], (), "confidence")),
        own=_own(document),
    )
    space = from_plain(SlicerSpace, document["slicer_space"], "slicer_space")
    saved = record_of(Saved, document, result=result, space=space, earlier=_earlier(document))
    if saved.origin and saved.origin.clicks:
        _finite(saved.origin.clicks, (3, 3), "clicks")
    for point in (p for file in saved.imported.values() for p in file.points.values() if p is not None):
        _finite(point, (3,), "imported points")
    return saved


def _upgraded(document: dict[str, Any]) -> dict[str, Any]:
    """Return a document of any version with the keys of today's."""
    if (version := document["version"]) == 1:
        return document | {"names": list(FIRST_POINTS)}
    if version == 2:
        if (method := document["method"]) not in METHODS:
            raise ValueError(f"its method, {method!r:.40}, is unknown")
        return document | {"listed": list(listed_by(method))}
    if version != VERSION:
        raise ValueError(f"its version, {version!r:.20}, is unknown; a newer face3d may read it")
    return document


def _finite(values: Any, shape: tuple[int, ...], label: str) -> np.ndarray:
    array = np.array(values, float)
    if array.shape != shape or not np.isfinite(array).all():
        raise ValueError(f"its {label} must be finite numbers of shape {shape}")
    return array


def _own(document: dict[str, Any]) -> OwnPoints | None:
    if not (own := document.get("own")):
        return None
    entries = own["points"] or document["landmarks"]
    return OwnPoints(_landmarks(entries, tuple(entries)), str(own["basis"]), _earlier(own))


def _landmarks(entries: dict[str, dict[str, Any]], names: tuple[str, ...]) -> Landmarks:
    def column(key: str, *shape: int) -> np.ndarray:
        return _finite([entries[name][key] for name in names], (len(names), *shape), key)

    return Landmarks(
        names,
        column("position", 3),
        np.array([from_plain(float, entries[name]["sigma_mm"], "sigma_mm") for name in names]),
        column("visible") != 0,
        column("texture_share"),
        column("detector_share"),
        column("corrected") != 0,
    )


def _earlier(holder: dict[str, Any]) -> tuple[Landmarks, ...]:
    states = []
    for entry in holder["earlier"]:
        names = tuple(map(str, entry.get("names", FIRST_POINTS)))
        points = _finite(entry["points"], (len(names), 3), "earlier points")
        states.append(
            Landmarks.from_points(names, points, _finite(entry["visible"], (len(names),), "earlier points"))
        )
    return tuple(states)

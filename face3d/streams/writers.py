"""Tracking results as JSON Lines or CSV, written frame by frame."""

import csv
import json
from collections.abc import Sequence
from typing import Any, TextIO

import numpy as np

from face3d.core.facts import Angles
from face3d.core.frame import Frame
from face3d.core.schemes import recipe_of
from face3d.face import Face
from face3d.io.sheets import as_text

FORMAT, VERSION = "face3d-track", 1

_ANGLES = [f"{name}_deg" for name in Angles._fields]


class JsonLinesWriter:
    """One object a frame, each complete in itself, so that any part of the file can be read alone."""

    def __init__(self, file: TextIO, scheme: str) -> None:
        self._file, self._scheme = file, scheme

    def write(self, number: int, frame: Frame, faces: Sequence[Face]) -> None:
        """Add a frame, and pass it on to the operating system."""
        line = {"format": FORMAT, "version": VERSION} | _frame_fields(number, frame)
        line["faces"] = [self._face(face) for face in faces]
        self._file.write(json.dumps(line, separators=(",", ":")) + "\n")
        self._file.flush()

    def _face(self, face: Face) -> dict[str, Any]:
        landmarks = {
            name: {"position": position, "sigma_mm": sigma_mm, "visible": visible}
            for name, position, sigma_mm, visible in _points(face, self._scheme)
        }
        return _face_fields(face) | {"pose": _rounded(face.pose, 6), "landmarks": landmarks}


class CsvWriter:
    """One row for each face in each frame. A frame without a face has a row with no id."""

    def __init__(self, file: TextIO, scheme: str) -> None:
        self._file, self._scheme = file, scheme
        columns = ["format_version", "frame", "time_s", "coordinates", "unit", "id", "confidence", *_ANGLES]
        facts = ("x", "y", "z", "sigma_mm", "seen")
        columns += ["head_x", "head_y", "head_z"]
        columns += [as_text(f"{name}_{fact}") for name in recipe_of(scheme) for fact in facts]
        self._width = len(columns)
        self._table = csv.writer(file, lineterminator="\n")
        self._table.writerow(columns)

    def write(self, number: int, frame: Frame, faces: Sequence[Face]) -> None:
        """Add a frame, and pass it on to the operating system."""
        fields = _frame_fields(number, frame) | {"coordinates": as_text(frame.camera_name)}
        start = [VERSION, *fields.values()]
        rows = [start + self._face(face) for face in faces]
        self._table.writerows(rows or [start + [None] * (self._width - len(start))])
        self._file.flush()

    def _face(self, face: Face) -> list[object]:
        cells = [*_face_fields(face).values(), *_rounded(face.pose[:3, 3], 2)]
        for _, position, sigma_mm, visible in _points(face, self._scheme):
            cells += [*position, sigma_mm, int(visible)]
        return cells


WRITERS: dict[str, type[JsonLinesWriter | CsvWriter]] = {"jsonl": JsonLinesWriter, "csv": CsvWriter}


def _frame_fields(number: int, frame: Frame) -> dict[str, Any]:
    time_s = None if frame.time_s is None else _rounded(frame.time_s, 6)
    return {"frame": number, "time_s": time_s, "coordinates": frame.camera_name, "unit": "mm"}


def _face_fields(face: Face) -> dict[str, Any]:
    angles = dict(zip(_ANGLES, _rounded(face.angles_deg, 2), strict=True))
    return {
        "id": None if face.id is None else int(face.id),
        "confidence": _rounded(face.confidence, 3),
    } | angles


def _points(face: Face, scheme: str) -> list[tuple[str, list[float], float | None, bool]]:
    marks = face.scheme(scheme)
    columns = marks.names, _rounded(marks.points, 2), _rounded(marks.sigma_mm, 2), marks.visible.tolist()
    return list(zip(*columns, strict=True))


def _rounded(values: Any, decimals: int) -> Any:
    """Return plain numbers, with None for NaN, which JSON does not have."""
    array = np.asarray(values, float).round(decimals) + 0.0  # Adding zero turns -0.0 into 0.0.
    return np.where(np.isfinite(array), array.astype(object), np.array(None)).tolist()

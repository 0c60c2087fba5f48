"""Rohlf's TPS format, written so that geomorph's `readland.tps` reads it."""

import re
from urllib.parse import unquote

from face3d.io.landmarks.curves import tps_lines
from face3d.io.landmarks.specimen import (
    POINT_NAMES,
    Specimen,
    coordinate_lines,
    counted,
    escaped,
    filled_lines,
    landmarks_from,
    named_by_label,
    numbers,
)

# geomorph finds these anywhere in a line, and some of its versions in any case. A quote can hide lines.
_KEYWORDS = r"""[='"]|LM|ID|IMAGE|COMMENT|CURVES|POINTS|(?i:scale|variables|chain|radii)"""


def encode(*specimens: Specimen) -> str:
    """Return the specimens one after another, with NA for a point without a position."""
    lines = []
    for specimen in specimens:
        lines += [f"LM3={len(specimen.landmarks)}", *coordinate_lines(specimen.landmarks.points)]
        lines += tps_lines(specimen)
        lines.append(f"ID={escaped(specimen.name, _KEYWORDS)}")
        facts = {"unit": specimen.unit, **specimen.labels}
        comment = "; ".join(f"{key}: {value}" for key, value in facts.items() if value)
        lines.append(f"COMMENT={escaped(comment, _KEYWORDS)}")
    return "".join(f"{line}\n" for line in lines)


def decode(text: str) -> list[Specimen]:
    """Return every specimen, scaled by its SCALE. Curves are left out."""
    _, *parts = re.split(r"(?im)^[ \t]*LM3?[ \t]*=(.*)$", text)
    return [_specimen(count, filled_lines(body)) for count, body in zip(parts[::2], parts[1::2], strict=True)]


def _specimen(count: str, lines: list[str]) -> Specimen:
    end = next((index for index, line in enumerate(lines) if "=" in line), len(lines))
    pairs = (line.split("=", 1) for line in lines[end:] if "=" in line)
    fields = {key.strip().upper(): value.strip() for key, value in pairs}
    scale = numbers(fields.get("SCALE", "1"))
    if len(scale) != 1 or not scale[0] > 0:
        raise ValueError(f"its SCALE, {fields['SCALE'][:20]!r}, is not a positive number")
    rows = [[scale[0] * value for value in numbers(line)] for line in counted(lines[:end], count)]
    specimen = Specimen(landmarks_from(rows), unquote(fields.get("ID") or fields.get("IMAGE", "")))
    return named_by_label(specimen, unquote(fields.get("COMMENT", "")).partition(f"; {POINT_NAMES}: ")[2])

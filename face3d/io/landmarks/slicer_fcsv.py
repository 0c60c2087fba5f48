"""3D Slicer's older point lists, .fcsv."""

import csv
import re

from face3d.io.landmarks.specimen import (
    INFERRED,
    MISSING,
    Specimen,
    decimal,
    filled_lines,
    landmarks_from,
    number,
)

_COLUMNS = "id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID"
_LABEL, _DESCRIPTION, _STATUS = 11, 12, 14
_UNDEFINED, _DEFINED = "0", "2"


def encode(specimen: Specimen) -> str:
    """Return a point list with the two columns, status and origin, that Slicer adds past its header."""
    lines = [
        "# Markups fiducial file version = 4.13",
        f"# CoordinateSystem = {specimen.system}",
        f"# columns = {_COLUMNS}",
    ]
    for index, (name, position, seen) in enumerate(specimen.entries(), 1):
        # Readers that know no status column, such as geomorph's, would take zeros for a place.
        place = ",".join(map(decimal, position)) if position else "nan,nan,nan"
        shown, status = (1, _DEFINED) if position else (0, _UNDEFINED)
        label = '"{}"'.format(name.replace('"', '""')) if re.search('[,"]', name) else name
        lines.append(f"{index},{place},0,0,0,1,{shown},1,0,{label},{'' if seen else INFERRED},,{status},0")
    return "\n".join(lines) + "\n"


def decode(text: str) -> list[Specimen]:
    """Return the file's one point list."""
    if not re.search(r"(?i)# *Markups fiducial file version", text):
        raise ValueError("it lacks the version line of Slicer 4 and later")
    declared = re.search(r"(?i)# *CoordinateSystem *= *(\w+)", text)
    system = declared[1].upper() if declared else "LPS"
    lines = [line for line in filled_lines(text) if line.strip(",") and not line.lstrip('"').startswith("#")]
    rows = [[cell.strip() for cell in row] for row in csv.reader(lines, skipinitialspace=True)]
    for row in rows:
        if len(row) <= _DESCRIPTION or any(row[_STATUS + 2 :]):
            raise ValueError(f"a row has {len(row)} comma-separated fields, not 14 or 16")
    landmarks = landmarks_from(
        [[number(cell) for cell in row[1:4]] if _is_defined(row) else MISSING for row in rows],
        [row[_LABEL] for row in rows],
        [row[_DESCRIPTION] != INFERRED for row in rows],
    )
    return [Specimen(landmarks, system={"0": "RAS", "1": "LPS"}.get(system, system))]


def _is_defined(row: list[str]) -> bool:
    return len(row) <= _STATUS or not row[_STATUS] or number(row[_STATUS]) == int(_DEFINED)

"""The BU-3DFE database's .bnd."""

from face3d.io.landmarks.specimen import Specimen, filled_lines, landmarks_from, numbers


def decode(text: str) -> list[Specimen]:
    """Return the points in the file's order, without their vertex indices."""
    rows = [numbers(line) for line in filled_lines(text)]
    if any(len(row) != 4 for row in rows):
        raise ValueError("its rows are not all a vertex index and three coordinates")
    return [Specimen(landmarks_from([row[1:] for row in rows]))]

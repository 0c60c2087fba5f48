"""Faces as tables on the terminal."""

import math
from collections.abc import Iterable, Sequence

import typer

from face3d.cli.terminal import print_table, printable
from face3d.face import Face
from face3d.methods.gaps import listed_points, whole_face

_UNIT_BASIS = {
    "given": "as given",
    "recognised": "recognised from the face's size",
    "estimated": "only estimated from the face's size; pass --unit if you know it",
}


def print_face(face: Face, scheme: str) -> None:
    """Print a face's points in the scan's own coordinates, then its unit, pose, quality and notes."""
    marks, unit = listed_points(face.result, scheme), face.unit
    rows = [["landmark", "x", "y", "z", "error (mm)", "status"]]
    for index, name in enumerate(marks.names):
        sigma_mm = marks.sigma_mm[index]
        status = "inferred" if not marks.visible[index] else "corrected" if marks.corrected[index] else "seen"
        error = "" if math.isnan(sigma_mm) else f"{sigma_mm:.1f}"
        if math.isnan(marks.points[index, 0]):
            rows.append([name, "", "", "", "", "not found"])
        else:
            rows.append([name, *_coordinates(face, marks.points[index]), error, status])
    print_table(rows)
    if face.method:
        typer.echo(f"Method: {face.method}")
    yaw, pitch, roll = map(round, face.angles_deg)
    typer.echo(printable(f"Unit: {unit.label(4)}, {_UNIT_BASIS[unit.basis]}"))
    typer.echo(f"Pose: yaw {yaw}, pitch {pitch}, roll {roll} degrees from the scan's axes")
    typer.echo(f"Quality: {face.quality:.2f}, with {marks.visible.sum()} of {len(marks)} points seen")
    for note in face.notes:
        typer.echo(printable(f"Note: {note}"))


def print_faces(faces: Sequence[Face]) -> None:
    """Print what tells the faces of one scan apart: where each is, and how large."""
    rows = [["--face", "nose tip x", "y", "z", "outer eye corners (mm)", "quality"]]
    for number, face in enumerate(faces):
        whole = whole_face(face.result)
        width_mm = math.dist(whole["exocanthion_r"], whole["exocanthion_l"]) * face.mm_per_unit
        rows.append(
            [str(number), *_coordinates(face, whole["pronasale"]), f"{width_mm:.0f}", f"{face.quality:.2f}"]
        )
    print_table(rows)


def _coordinates(face: Face, point: Iterable[float]) -> list[str]:
    decimals = max(0, round(math.log10(face.mm_per_unit)) + 2)  # To about a hundredth of a millimetre.
    return [f"{value:.{decimals}f}" for value in point]

"""What a study keeps of each scan, and the judgement of which scans to doubt."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from face3d.core.landmarks import Landmarks
from face3d.core.units import Unit
from face3d.face import Angles, Face

#: A scan of lower `Face.quality` is doubtful.
LEAST_QUALITY = 0.6
#: If a larger share of the scales had to be estimated, the rest may fit a unit by chance, as many do.
MOST_ESTIMATED = 0.25

_WORST_FIRST = ("failed", "doubtful", "ok", "rejected")


@dataclass(frozen=True, eq=False, slots=True)
class Row:
    """One scan in a study.

    Attributes
    ----------
    scan : Path
    status : {"ok", "doubtful", "failed", "rejected"}
    reason : str
        Why it is not ok.
    labels : mapping of str to str
        From the manifest.
    name : str
        The path of its files under the output folder, without a suffix.
    quality, unit, angles_deg, notes
        As on `Face`. A failed scan has quality 0 and none of the rest.
    landmarks_mm : Landmarks, optional
        The study's scheme, in millimetres along the scan's own axes. None if the scan failed or was rejected,
        or if its scale is only estimated or its unit is in doubt.
    shape : Landmarks, optional
        The same points at a size that may be wrong. None only if the scan failed or was rejected.
    """

    scan: Path
    status: Literal["ok", "doubtful", "failed", "rejected"]
    reason: str
    labels: Mapping[str, str]
    name: str = ""
    quality: float = 0.0
    unit: Unit | None = None
    angles_deg: Angles | None = None
    notes: tuple[str, ...] = ()
    landmarks_mm: Landmarks | None = None
    shape: Landmarks | None = None

    @classmethod
    def of(cls, face: Face, name: str, labels: Mapping[str, str], scheme: str) -> Self:
        """Make the row of a scan that was landmarked, judged on its own."""
        marks = face.scheme(scheme)
        in_mm = replace(marks, points=marks.points * face.mm_per_unit)
        row = cls(
            Path(face.source),
            "ok",
            "",
            labels,
            name,
            face.quality,
            face.unit,
            face.angles_deg,
            face.notes,
        )
        if face.rejected:
            return replace(row, status="rejected", reason="It was rejected in the viewer.")
        row = replace(row, landmarks_mm=in_mm, shape=in_mm)
        if face.quality < LEAST_QUALITY:
            row = row.doubted(f"Its quality is below {LEAST_QUALITY}.")
        if face.unit.basis == "estimated":
            row = row.unscaled("Its scale is only estimated, so its size is no measurement.")
        return row

    def doubted(self, reason: str) -> Self:
        """Return the row marked as doubtful."""
        return replace(self, status="doubtful", reason=f"{self.reason} {reason}".strip())

    def unscaled(self, reason: str) -> Self:
        """Return the row marked as doubtful, and without millimetres."""
        return replace(self.doubted(reason), landmarks_mm=None)


def judged(rows: Sequence[Row]) -> list[Row]:
    """Return the rows worst first, with no millimetres for a scan whose unit the others put in doubt."""
    # A given unit says nothing of the other scans: it is often given because its scan is the odd one.
    units = [row.unit for row in rows if row.unit and row.unit.basis != "given" and row.status != "rejected"]
    votes = Counter(str(unit.name) for unit in units if unit.basis == "recognised")
    estimated = len(units) - votes.total()
    leaders = sorted(name for name, count in votes.items() if count == max(votes.values()))

    def checked(row: Row) -> Row:
        if row.unit is None or row.unit.basis != "recognised" or row.status == "rejected":
            return row
        if estimated > MOST_ESTIMATED * len(units):
            doubt = f"may fit by chance: no unit fits {estimated} of {len(units)} scans"
        elif len(leaders) > 1:
            doubt = f"is in doubt: {' and '.join(leaders)} are tied as the study's commonest"
        elif leaders != [row.unit.name]:
            doubt = f"disagrees with the study's, {leaders[0]}"
        else:
            return row
        return row.unscaled(f"Its unit, {row.unit}, {doubt}. If you know its unit, give it in a manifest.")

    return sorted(map(checked, rows), key=lambda row: (_WORST_FIRST.index(row.status), row.quality, row.scan))

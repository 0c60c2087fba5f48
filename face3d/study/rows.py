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
        or if its unit disagrees with the study's.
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
            in_mm,
        )
        if face.rejected:
            return replace(row, status="rejected", reason="It was rejected in the viewer.", landmarks_mm=None)
        if face.quality < LEAST_QUALITY:
            row = row.doubted(f"Its quality is below {LEAST_QUALITY}.")
        if face.unit.basis == "estimated":
            row = row.doubted("Its scale is only estimated, so its size is no measurement.")
        return row

    def doubted(self, reason: str) -> Self:
        """Return the row marked as doubtful."""
        return replace(self, status="doubtful", reason=f"{self.reason} {reason}".strip())


def judged(rows: Sequence[Row]) -> list[Row]:
    """Return the rows worst first, with no millimetres for a scan whose unit is not the study's."""
    # Scales without a name count as one kind: in photogrammetry, each scan has its own.
    votes = Counter(row.unit.name for row in rows if row.unit and row.status != "rejected")
    most = max(votes.values(), default=0)
    leaders = [name for name, count in votes.items() if count == most]

    def checked(row: Row) -> Row:
        if row.unit is None or row.status == "rejected":
            return row
        if row.unit.basis == "given" or leaders == [row.unit.name]:
            return row
        other = next(name for name in leaders if name != row.unit.name) or "an arbitrary scale"
        reason = f"Its unit, {row.unit}, disagrees with the study's, {other}. Give its unit in a manifest."
        return replace(row.doubted(reason), landmarks_mm=None)

    return sorted(map(checked, rows), key=lambda row: (_WORST_FIRST.index(row.status), row.quality, row.scan))

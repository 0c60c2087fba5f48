"""One of the scans that a person's record shows."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from face3d.core.errors import InputError
from face3d.core.names import in_groups
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.dense.registration import Registration
from face3d.io.files import checksum
from face3d.measure.measurements import Measurements
from face3d.pictures.portraits import Portraits
from face3d.study.case import Case

#: The height in pixels of the largest picture.
FRONT_ROWS = 1200
#: The points that only the scheme "head" shows, and how the names of those on the cranium start.
HEAD_ONLY = frozenset(in_groups("head"))
VAULT_STEMS = ("vertex", "opisthocranion", "euryon", "frontotemporale")


@dataclass(frozen=True, eq=False)
class Visit:
    """One scan of the person: its file's name and checksum, its labels, any `problem`, and its fit."""

    name: str
    labels: Mapping[str, str]
    problem: str
    scan: Scan
    registration: Registration
    has_millimetres: bool
    checksum: str

    @classmethod
    def of(cls, case: Case, stated: Mapping[str, str]) -> Self:
        """Read and register a case. `stated` labels take the place of its own."""
        try:
            scan = case.read()
        except InputError as error:
            raise InputError(
                f"{case.scan}: {error}" if case.failure or case.rejected else str(error)
            ) from error
        face = case.landmark(scan)
        case = case if case.face else replace(case, saved=face._saved)
        registration = case.register(scan, template="head" if HEAD_ONLY.intersection(face.names) else "face")
        labels = {**stated, **{name: text for name, text in case.labels.items() if name not in stated}}
        known = case.landmarks_mm is not None
        return cls(_name_of(case), labels, case.reason, scan, registration, known, checksum(case.scan))

    @cached_property
    def portraits(self) -> Portraits:
        """Large views with all of the points."""
        return Portraits(self.scan, self.registration.face.result, FRONT_ROWS)

    @cached_property
    def measurements(self) -> Measurements:
        """Every standard measurement that the scan allows."""
        taken = self.registration.face.measurements(registration=self.registration)
        return taken if self.has_millimetres else taken.without_lengths("the unit is uncertain")

    @property
    def states(self) -> set[str]:
        """What the face is seen to do that changes its measurements, such as "smiling"."""
        return {state for value in self.measurements.values() for state in value.changed_by}

    @property
    def has_head(self) -> bool:
        """Whether the face has points of the ears, cranium or neck."""
        return not HEAD_ONLY.isdisjoint(self.registration.face.names)

    @property
    def face_alone(self) -> Result:
        """The result without the points of the head, which have a sheet of their own."""
        result = self.registration.face.result
        return replace(result, listed=tuple(name for name in result.names if name not in HEAD_ONLY))

    def in_millimetres(self) -> Registration:
        """Return the registration, or raise InputError if its unit is in doubt."""
        if not self.has_millimetres:
            raise InputError(
                f"The unit of {self.name} is uncertain. State it in the manifest, or with --unit."
            )
        return self.registration


def _name_of(case: Case) -> str:
    """Return the scan's file name, with as much of its path as tells it from the study's others."""
    return "/".join([*Path(case.name).parts[:-1], case.scan.name])

"""One scan in a study: its labels, its result, and the verdict on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

import face3d
from face3d.core.errors import InputError
from face3d.core.facts import Angles
from face3d.core.landmarks import Landmarks
from face3d.core.scan import Scan
from face3d.core.units import Unit
from face3d.face import Face
from face3d.io.landmarks import Saved
from face3d.io.landmarks.saved import Origin
from face3d.io.scans import read_scan
from face3d.methods.gaps import listed_points
from face3d.methods.views import was_seen_aside
from face3d.study import job
from face3d.study.decisions import NEEDS_REVIEW
from face3d.study.settings import Settings
from face3d.study.surfaces import holds_surface

if TYPE_CHECKING:
    from face3d.dense.registration import Registration

#: A scan of lower `Face.quality` is doubtful, or by a published method, of lower `Face.confidence`.
LEAST_QUALITY = 0.6
REJECTED = "It was rejected in the viewer."
CHANGED = "Its scan has changed since it was landmarked. Run face3d landmark again."
UNFINISHED = "Its run has not come to it. Run face3d landmark again."


@dataclass(eq=False)
class Case:
    """A scan in a study.

    Attributes
    ----------
    scan : Path
        Its file, which may be out of reach if there is a result.
    result : Path, optional
        Where its JSON file is, or belongs.
    settings : Settings
    labels : mapping of str to str
        From the manifest.
    failure : str
        Why it has no landmarks, if so.
    name : str
        Unique in its study: the path of its files under the output folder, without a suffix.
    saved : Saved, optional
        What the JSON file holds. After a `failure`, that is from an earlier run.
    registration_file : Path, optional
    typed : str
        The scan's path as the user typed it.
    rank : int, optional
        Its place in the manifest.
    rejection : Origin, optional
        The surface that a person rejected while it had no landmarks.
    removed : bool
        Whether a run found the scan deleted.
    unit_warning : str
        Why the study's other scans put its unit in doubt.
    study_scans : sequence of Path
        In a review: all of its scans, so that a reference file goes to the right one of two namesakes.
    """

    scan: Path
    result: Path | None = None
    settings: Settings = field(default_factory=Settings)
    labels: Mapping[str, str] = field(default_factory=dict)
    failure: str = ""
    name: str = ""
    saved: Saved | None = field(default=None, repr=False)
    registration_file: Path | None = None
    typed: str = ""
    rank: int | None = None
    rejection: Origin | None = field(default=None, repr=False)
    removed: bool = False
    unit_warning: str = ""
    study_scans: Sequence[Path] = field(default=(), repr=False)

    @property
    def path(self) -> Path:
        """The JSON file that changes are saved in."""
        assert self.result
        return self.result

    @property
    def origin(self) -> Origin | None:
        """What its result was made from, if a run made it."""
        return self.saved.origin if self.saved else None

    @cached_property
    def face(self) -> Face | None:
        """The landmarks as they stand. None if the scan failed, or has not been landmarked."""
        if self.failure or self.saved is None:
            return None
        face = Face._from_saved(replace(self.saved, result=replace(self.saved.result, source=str(self.scan))))
        face._file = self.result and self.result.absolute()
        return face

    @cached_property
    def rejected(self) -> bool:
        """Whether a person left the scan out of its study, with landmarks or without."""
        if self.face:
            return self.face.rejected
        return self.rejection is not None and holds_surface(self.scan, self.rejection)

    @cached_property
    def shape(self) -> Landmarks | None:
        """The study's scheme, at a size that may be wrong. None if the scan has no face or was rejected."""
        if self.face is None or self.rejected:
            return None
        marks = listed_points(self.face._result_for(self.settings.scheme), self.settings.scheme)
        return replace(marks, points=marks.points * self.face.mm_per_unit)

    @property
    def landmarks_mm(self) -> Landmarks | None:
        """The `shape`, if it is in true millimetres along the scan's own axes."""
        return self.shape if self.unit and self.unit.basis != "estimated" and not self.unit_warning else None

    @property
    def status(self) -> Literal["ok", "doubtful", "failed", "rejected", "pending"]:
        """The verdict; "pending" for a scan that is still to be landmarked."""
        if self.rejected or self.failure:
            return "rejected" if self.rejected else "failed"
        return "pending" if self.face is None else "doubtful" if self.reason else "ok"

    @property
    def reason(self) -> str:
        """Why the status is not "ok"."""
        if (face := self.face) is None or (marks := self.shape) is None:
            return REJECTED if self.rejected else self.failure
        # A published method states the same errors for every scan, so its quality would flag all or none.
        figure, value = ("confidence", face.confidence) if face.method else ("quality", face.quality)
        missed = np.isnan(marks.points[:, 0]).sum()
        reasons = {
            NEEDS_REVIEW: NEEDS_REVIEW in face.notes,
            **dict.fromkeys(face.problems, True),
            f"Its {figure} is below {LEAST_QUALITY}.": value < LEAST_QUALITY and not face.problems,
            "The method saw the face from the side.": was_seen_aside(face.notes),
            f"The method did not find {missed} of its {len(marks)} points.": missed,
            "Its scale is only estimated, so its size is no measurement.": face.unit.basis == "estimated",
            self.unit_warning: self.unit_warning,
        }
        return " ".join(reason for reason, holds in reasons.items() if holds)

    @property
    def quality(self) -> float:
        """As on `Face`, or 0."""
        return self.face.quality if self.face else 0.0

    @property
    def unit(self) -> Unit | None:
        """As on `Face`."""
        return self.face.unit if self.face else None

    @property
    def angles_deg(self) -> Angles | None:
        """As on `Face`."""
        return self.face.angles_deg if self.face else None

    @property
    def notes(self) -> tuple[str, ...]:
        """What the user should know, such as a missing texture file."""
        stale = (f"{self.result} is from an earlier run.",) if self.saved else ()
        return tuple(note for note in self.face.notes if note != NEEDS_REVIEW) if self.face else stale

    @property
    def method(self) -> str | None:
        """The published method that placed the points, or that found none; None for face3d's own."""
        return self.face.method if self.face else self.settings.method

    def checked(self) -> Self:
        """Return the case as a failure, if its scan is no longer the surface that its result was made on."""
        if self.failure or not (self.saved and self.origin):
            return self
        holds = holds_surface(self.scan, self.origin, self.saved.result if self.saved.is_decided else None)
        return self if holds else replace(self, failure=CHANGED)

    def anew(self, **settings: Any) -> "Case":
        """Return the scan with its name and labels but no result, to be landmarked with these settings."""
        return Case(self.scan, None, replace(self.settings, **settings), self.labels, name=self.name)

    def titled(self, words: str) -> str:
        """Return a printed page's title, which says whose it is if the manifest does."""
        return ": ".join(filter(None, (self.labels.get("subject"), words)))

    def read(self) -> Scan:
        """Return the scan. Raise InputError if the case failed or was rejected, or its scan is gone."""
        self._check_usable()
        if self.saved and not (self.result or self.registration_file or self.scan.exists()):
            raise InputError("expected a surface, received a file of landmarks. Name the scan instead.")
        if self.saved and not self.scan.exists():
            raise InputError(
                f"{self.result or self.registration_file}: expected its scan at {self.scan}, but that is "
                "gone. Put it back, or landmark it again."
            )
        return read_scan(self.scan)

    def landmark(self, scan: Scan | None = None) -> Face:
        """Return the saved face, or else landmark the scan, which is read unless it is given."""
        self._check_usable()
        return self.face or Face(job.landmark(scan or self.read(), self.settings))

    def register(self, scan: Scan | None = None, **options: Any) -> "Registration":
        """Return the saved registration while it agrees with the landmarks, or else register the scan."""
        if self.registration_file:
            face, stored = self.landmark(), face3d.load_registration(self.registration_file)
            now, then = face.result.landmarks, stored.face.result.landmarks
            enough = options.get("template", "face") == "face" or not stored.template.on_face.all()
            if (
                enough
                and np.array_equal(now.points, then.points)
                and np.array_equal(now.visible, then.visible)
            ):
                return replace(stored, face=face)
        scan = (scan or self.read()).decoded_once()
        return face3d.register(scan, face=self.landmark(scan), **options)

    def hold(self, saved: Saved | None, failure: str = "") -> None:
        """Take another result, or a failure, in place of the present one."""
        self.saved, self.failure = saved, failure
        for cached in ("face", "rejected", "shape"):
            vars(self).pop(cached, None)

    def _check_usable(self) -> None:
        if self.rejected or self.failure:
            raise InputError(self.reason)

"""One scan under review: its result, and a person's changes to it, each on disk as soon as it is made."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from face3d.core.errors import Face3dError, InputError
from face3d.core.frame import Frame
from face3d.core.landmarks import Landmarks
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.face import Face
from face3d.io import files, landmarks
from face3d.io.landmarks import Saved
from face3d.io.landmarks.corrections import edits_in, is_same_face, with_edits
from face3d.io.scans import read_scan
from face3d.methods.gaps import defined_by
from face3d.pictures.recall import lies_on
from face3d.study import job, rejections
from face3d.study.exports import export
from face3d.study.record import record_path
from face3d.study.saving import in_scheme, merged
from face3d.study.store import Store

#: Where, in the home folder, changes go that cannot be written beside their result.
RESCUE_FOLDER = "face3d-rescued"


def unused_name(folder: Path, stem: str) -> str:
    """Return the stem, with a number if need be, under which a folder holds no result."""
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if not (folder / f"{name}.json").exists())


class Case:
    """A scan and its landmarks, to be corrected. `Review.open` gives one.

    Attributes
    ----------
    source : Scan, Frame or None
        None if the scan cannot be read.
    face : Face or None
        With the changes so far. None if no face was found.
    problem : str
        Why there is no `source` or no `face`.
    doubt : str
        Why the study doubted the scan, when the review began.
    warning : str
        Where the last change was saved, if it could not be saved in its place.
    study_scans : tuple of Path
        The files of all of the scans under review, this one's among them.
    """

    def __init__(self, store: Store, doubt: str = "", study_scans: Sequence[Path] = ()) -> None:
        self.study_scans = tuple(study_scans) or (store.scan,)
        self.source: Scan | Frame | None = None
        self.face: Face | None = None
        self.problem, self.doubt, self.warning = "", doubt, ""
        self._store, self._checksum = store, store.checksum()
        self._states: list[Saved] = []
        self._exported: Saved | None = None
        self._earlier: tuple[Landmarks, ...] = ()
        self._rescue: Path | None = None
        self._verdict_is_new = False

    @property
    def name(self) -> str:
        """The scan's name among the results."""
        return self._store.slot.name

    @property
    def scan_path(self) -> Path:
        """Where the scan's file is, if it has one."""
        return self._store.scan

    @property
    def path(self) -> Path:
        """The JSON file that changes are saved in."""
        return self._store.path()

    @property
    def labels(self) -> dict[str, str]:
        """The scan's entries in the study's manifest."""
        return dict(self._store.labels)

    @property
    def method(self) -> str | None:
        """The published method that placed the points, or that found none; None for face3d's own."""
        return self.face.method if self.face else self._store.settings.method

    @property
    def rejected(self) -> bool:
        """Whether the scan is left out of its study, with landmarks or without."""
        return self.face.rejected if self.face else self._store.is_rejected()

    def move(self, name: str, point: ArrayLike) -> None:
        """Put a landmark at a (3,) point in the scan's own coordinates, and mark it as corrected."""
        if np.shape(point) != (3,) or not np.isfinite(point).all():
            raise InputError(f"Expected three finite coordinates for {name}, received {point!r}.")
        self._edit(name, np.array(point, float))

    def mark_missing(self, name: str) -> None:
        """Withdraw a landmark: it counts as unseen, and has no coordinates in tables and exports."""
        self._edit(name, np.full(3, np.nan))

    def reject(self, rejected: bool = True) -> None:
        """Leave the scan out of the study's coordinates and measurements, or take it back in."""
        store = self._store
        if self._states:
            self._change(replace(self._current, result=replace(self._current.result, rejected=rejected)))
        elif not record_path(store.output).is_file():
            raise InputError("This scan has no landmarks and is in no study, so there is nothing to reject.")
        else:
            self._verdict_is_new = True
        # A result says so itself, and must not be overruled by the list.
        rejections.set_rejected(store.output, store.slot.name, store.scan, rejected and not self._states)

    def fit(self, clicks: ArrayLike) -> None:
        """Fit anew from (3, 3) points, as `landmark_from_clicks` does. Reruns start from them too."""
        if self.source is None:
            raise InputError(self.problem)
        if self.method:
            raise InputError(
                f"Three clicks start face3d's own fit, which would not be the method {self.method}'s."
            )
        places, store = np.asarray(clicks, float).tolist(), self._store
        if self._states and self._current.origin is None:  # No run made it, so no run will make it again.
            result = job.landmark_from(places, self.source, store.settings)
            edits = edits_in(self._current.result.landmarks) if self._is_same_face(result) else {}
            saved = replace(
                self._current, result=replace(result, landmarks=with_edits(result.landmarks, edits))
            )
        else:
            task = job.Job(store.scan.absolute(), store.settings, job.model_fingerprint(store.settings))
            done = job.work(replace(task, clicks=places, clicked_checksum=files.checksum(store.scan)))
            assert done.result
            # Corrections to a wrong fit go with it, and come back on undoing.
            shown = self._states[-1] if self._is_same_face(done.result) else None
            saved = merged(store, shown if self._states else self._on_disk(), done)
        self._earlier = self._earlier or saved.earlier
        self._change(self._in_scheme(saved))
        self.problem = self.doubt = ""

    def undo(self) -> bool:
        """Take back the last change. Return whether there was one."""
        if len(self._states) < 2:
            return False
        self._states.pop()
        self._write()
        return True

    @property
    def changed(self) -> bool:
        """Whether there are changes that `export` has not yet taken to the other formats and the tables."""
        return self._current is not self._exported if self._states else self._verdict_is_new

    def export(self) -> list[str]:
        """Write the result, and the other formats that its run wrote. Return any warnings."""
        if not self._states:
            self._verdict_is_new = False
            return []
        self._write()
        if self.warning:
            return [self.warning]
        warnings = export(self._store, self._current, self.changed)
        if self.changed:
            self._earlier, self._exported = (*self._earlier, self._current.result.landmarks), self._current
        return warnings

    def _begin(self, saved: Saved) -> None:
        self._states, self._exported, self.face = [saved], saved, Face._from_saved(saved)
        self._earlier = (*saved.earlier, saved.result.landmarks)

    def _load(self, failure: str, redo: bool) -> None:
        """Read the scan. Take its saved result if that fits it, and else place the landmarks."""
        try:
            before = None if failure else self._on_disk()
            if self._states or failure or (before and not redo and self._is_current(before)):
                if before and not self._states:
                    self._begin(before)
                self.problem, self.source = "" if self._states else failure, read_scan(self.scan_path)
                self._check_scan()
            else:
                self.source, done = job.read_and_work(
                    self._store.job(job.model_fingerprint(self._store.settings))
                )
                self._begin(self._in_scheme(merged(self._store, before, done)))
        except (Face3dError, OSError) as error:
            self.problem = str(error).removeprefix("" if self._states else f"{self.scan_path.absolute()}: ")
            with suppress(Face3dError, OSError):
                self.source = None if self._states else self.source or read_scan(self.scan_path)

    def _on_disk(self) -> Saved | None:
        return landmarks.load(self.path) if self.path.is_file() else None

    def _is_current(self, saved: Saved) -> bool:
        origin, scan = saved.origin, self.scan_path
        return origin is None or not scan.is_file() or origin.scan_checksum == files.checksum(scan)

    def _check_scan(self) -> None:
        """Refuse a scan that a result without checksums does not lie on."""
        if (
            self._states
            and self.source
            and not (self._current.origin or lies_on(self._current.result, self.source))
        ):
            raise InputError(f"The landmarks in {self.path} do not lie on {self.scan_path}.")

    def _is_same_face(self, result: Result) -> bool:
        return bool(self._states) and is_same_face(self._current.result, result)

    @property
    def _current(self) -> Saved:
        if not self._states:
            raise InputError("This scan has no landmarks, so it is not in the study's figures. Fit it first.")
        return self._states[-1]

    def _in_scheme(self, saved: Saved) -> Saved:
        return in_scheme(self._store, saved, self.source if isinstance(self.source, Scan) else None)

    def _edit(self, name: str, point: np.ndarray) -> None:
        result = self._current.result
        if name not in (known := defined_by(result.method)):
            raise InputError(f"Expected a landmark such as {known[0]}, received {name!r}.")
        result = replace(result, landmarks=with_edits(result.landmarks, {name: point}))
        self._change(self._in_scheme(replace(self._current, result=result)))

    def _change(self, saved: Saved) -> None:
        self._states.append(saved)
        self._write()

    def _write(self) -> None:
        saved, scheme = replace(self._current, earlier=self._earlier), self._store.settings.scheme
        self.face = Face._from_saved(saved)
        try:
            if self._store.checksum() != self._checksum:
                raise InputError(f"{self.path} was changed by another program, and was not overwritten.")
            landmarks.save(self.path, saved, scheme)
            self._checksum, self.warning = self._store.checksum(), ""
        except (InputError, OSError) as error:
            folder = Path.home() / RESCUE_FOLDER
            self._rescue = self._rescue or folder / f"{unused_name(folder, self.path.stem)}.json"
            self.warning = f"The changes to {self.name} are not saved. {error}"
            landmarks.save(self._rescue, saved, scheme)
            self.warning = f"The changes are saved in {self._rescue} instead. {error}"

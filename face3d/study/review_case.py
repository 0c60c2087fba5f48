"""A case under review: the changes that a person makes to it, and undoing them."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from face3d.core.errors import Face3dError, InputError
from face3d.core.frame import Frame
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.io import files, landmarks
from face3d.io.landmarks import Saved
from face3d.io.landmarks.corrections import edited, edits_in, is_same_face
from face3d.io.landmarks.saved import Origin
from face3d.io.scans import read_scan
from face3d.study import job
from face3d.study.case import CHANGED, UNFINISHED, Case
from face3d.study.decisions import History, reviewed
from face3d.study.exports import export
from face3d.study.index import result_case
from face3d.study.surfaces import moments_of, with_moments
from face3d.study.tasks import in_scheme, task_of, with_answer


@dataclass(eq=False)
class ReviewCase(Case):
    """A `Case` that a person can correct, as `Review.open` gives it. Each change is on disk at once.

    Attributes
    ----------
    source : Scan, Frame or None
        The surface, while the case is open.
    problem : str
        Why an open case has no `source` or no `face`.
    record_rejection : callable, optional
        Keeps the rejection of a scan without landmarks in its study's index.
    """

    record_rejection: Callable[[Case], None] | None = field(default=None, repr=False)
    source: Scan | Frame | None = field(default=None, init=False, repr=False)
    problem: str = field(default="", init=False)
    _history: History | None = field(default=None, init=False, repr=False)

    @classmethod
    def of(cls, case: Case, **more: Any) -> Self:
        """Return a case as one that can be opened, with `more` fields."""
        return cls(**{one.name: getattr(case, one.name) for one in fields(Case)} | more)

    def open(self, options: Mapping[str, Any]) -> None:
        """Read the scan. The first time, place landmarks if none fit it, or if there are `options`."""
        if self._history:
            if self.source is None:
                with self._noting_problem():
                    self._read_source()
            return
        self.settings, done = replace(self.settings, **options), None
        # Another program may have saved it since the review began.
        if self.face and self.path.is_file() and (saved := result_case(self.path).saved):
            self.hold(saved)
        with self._noting_problem():
            if options or self.failure in (CHANGED, UNFINISHED) or not (self.saved or self.failure):
                done = self._place()
            else:
                self._read_source()
        if self.problem and (options or not self.face):
            self.hold(self.saved, self.failure or self.problem)
            with suppress(Face3dError, OSError):
                self.source = self.source or read_scan(self.scan)
        self.open_on(self.source)
        self._note_replacement(done)

    def open_on(self, source: Scan | Frame | None) -> None:
        """Start the corrections of the result as it stands, on a surface that is at hand."""
        self.source = source
        self._history = History(self.path, self.settings.scheme, self.saved if self.face else None)

    def move(self, name: str, point: ArrayLike) -> None:
        """Put a landmark at a (3,) point in the scan's own coordinates, and mark it as corrected."""
        self.add(self._known(name), point)

    def add(self, name: str, point: ArrayLike) -> None:
        """Place a point under a name of your own, as `move` places one of face3d's."""
        if np.shape(point) != (3,) or not np.isfinite(point).all():
            raise InputError(f"Expected three finite coordinates for {name}, received {point!r}.")
        if not name.isidentifier():
            raise InputError(f"Expected a name of letters, digits and underscores, received {name!r}.")
        self._amend(edited(self._current.result, {name: np.array(point, float)}))

    def mark_missing(self, name: str) -> None:
        """Withdraw a landmark: it counts as unseen, and has no coordinates or measurements."""
        self._amend(edited(self._current.result, {self._known(name): np.full(3, np.nan)}))

    def reject(self, rejected: bool = True) -> None:
        """Leave the scan out of the study's coordinates and measurements, or take it back in."""
        if self.face:
            return self._amend(replace(self._current.result, rejected=rejected))
        if self.record_rejection is None:
            raise InputError("This scan has no landmarks and is in no study, so there is nothing to reject.")
        surface = moments_of(scan) if (scan := self._scan_at_hand) else []
        origin = Origin("", files.checksum(self.scan) if self.scan.exists() else "", "", surface=surface)
        self.record_rejection(replace(self, rejection=origin if rejected else None))
        self.rejection, self.rejected = origin if rejected else None, rejected

    @property
    def can_be_fitted(self) -> bool:
        """Whether `fit` can start from three clicks on it."""
        return self.source is not None and not self.method

    def fit(self, clicks: ArrayLike) -> None:
        """Fit anew, as `landmark_from_clicks` does. Reruns start from the same clicks.

        Parameters
        ----------
        clicks : (3, 3) array
            The two outer eye corners in either order, then the nose tip, in the scan's own coordinates.
        """
        if self.source is None:
            raise InputError(self.problem)
        if not self.can_be_fitted:
            raise InputError(
                f"Three clicks start face3d's own fit, which would not be the method {self.method}'s."
            )
        places, before = np.asarray(clicks, float).tolist(), self.saved
        if self.face and before and before.origin is None:  # No run made it, so no run will make it again.
            result = job.landmark_from(places, self.source, self.settings)
            edits = edits_in(before.result.landmarks) if is_same_face(before.result, result) else {}
            return self._amend(edited(result, edits))
        done = job.work(task_of(self, job.model_fingerprint(self.settings))._replace(clicks=places))
        assert done.result
        # Corrections to a wrong fit go with it, and come back on undoing.
        wrong = self.face and not is_same_face(self.face.result, done.result)
        self._note_replacement(done)
        self._change(with_answer(self, done, None if wrong else before, scan=self._scan_at_hand))
        self.problem = ""

    def undo(self) -> bool:
        """Take back the last change. Return whether there was one."""
        if possible := len(self._under_review.states) > 1:
            self._under_review.states.pop()
            self.hold(self._under_review.write())
        return possible

    @property
    def changed(self) -> bool:
        """Whether there are changes that `export` has not yet taken to the other formats."""
        return bool(self._history and self.face and self.saved is not self._history.exported)

    @property
    def warning(self) -> str:
        """Where the last change was saved, if it could not be saved in its place."""
        return self._history.warning if self._history else ""

    def export(self) -> list[str]:
        """Write the result as one that was looked at, and the formats that its run wrote. Return warnings."""
        if self.face is None:
            return []
        history = self._under_review
        history.states[-1] = reviewed(self._current)
        self.hold(history.write())
        if self.warning:
            return [self.warning]
        warnings = export(self.path, self._current, self.settings, self.labels, self.changed)
        history.note_export()
        return warnings

    @contextmanager
    def _noting_problem(self) -> Iterator[None]:
        try:
            yield
        except (Face3dError, OSError) as error:
            self.problem = str(error).removeprefix(f"{self.scan.absolute()}: ")

    def _place(self) -> job.Done:
        before = landmarks.load(self.path) if self.path.is_file() else None
        self.source, done = job.read_and_work(task_of(self, job.model_fingerprint(self.settings)))
        self.hold(with_answer(self, done, before, scan=self.source))
        return done

    def _read_source(self) -> None:
        from face3d.pictures.source import lies_on

        self.problem, source = self.failure, read_scan(self.scan)
        if self.face and not (self.origin or lies_on(self.face.result, source)):
            raise InputError(f"The landmarks in {self.path} do not lie on {self.scan}.")
        self.source = source

    @property
    def _scan_at_hand(self) -> Scan | None:
        return self.source if isinstance(self.source, Scan) else None

    def _note_replacement(self, done: job.Done | None) -> None:
        if done and not done.same_surface and self.path.is_file():
            before = landmarks.load(self.path)
            self._under_review.replaced = before if before.is_decided and before.origin else None

    @property
    def _under_review(self) -> History:
        if self._history is None:
            raise InputError("This case is not open. Call Review.open with its place to correct it.")
        return self._history

    @property
    def _current(self) -> Saved:
        if self.saved is None or self.failure:
            raise InputError("This scan has no landmarks, so it is not in the study's figures. Fit it first.")
        return self.saved

    def _known(self, name: str) -> str:
        if name not in (known := self._current.result.defined):
            raise InputError(f"Expected a landmark such as {known[0]}, received {name!r}.")
        return name

    def _amend(self, result: Result) -> None:
        self._change(replace(self._current, result=result))

    def _change(self, saved: Saved) -> None:
        saved = with_moments(saved, scan) if (scan := self._scan_at_hand) else saved
        self._under_review.states.append(reviewed(in_scheme(self, saved, scan)))
        self.hold(self._under_review.write())

"""From a case to its job, and from the job's answer to the result that is saved."""

from collections.abc import Sequence
from dataclasses import replace

from face3d.core.scan import Scan
from face3d.core.schemes import adapted
from face3d.io import files
from face3d.io.landmarks.saved import Origin, Saved
from face3d.study import job
from face3d.study.case import Case
from face3d.study.decisions import NEEDS_REVIEW, merged
from face3d.study.surfaces import is_same_surface


def task_of(case: Case, model_fingerprint: str, others: Sequence[Saved] = ()) -> job.Job:
    """Return the scan's job. Its path is absolute, as a worker may have started in any folder."""
    origins = [one.origin for one in others if one.origin and _could_be(case, one.origin)]
    return job.Job(case.scan.absolute(), case.settings, model_fingerprint, case.saved, origins)


def with_answer(
    case: Case, done: job.Done, own: Saved | None, others: Sequence[Saved] = (), scan: Scan | None = None
) -> Saved:
    """Return a job's answer with the decisions on its surface, from the `own` result or the `others`."""
    alike = (one for one in others if one.origin and _could_be(case, one.origin))
    other = next((one for one in alike if one.origin and is_same_surface(one.origin, done.origin)), None)
    origin = replace(done.origin, scan_path=files.path_from(case.path.parent, case.scan))
    saved = merged(case.path, done._replace(origin=origin), own, other)
    result = replace(saved.result, source=case.typed or str(case.scan))
    if case.rejection and case.face is None:
        notes = result.notes if case.rejected else tuple(dict.fromkeys((*result.notes, NEEDS_REVIEW)))
        result = replace(result, rejected=result.rejected or case.rejected, notes=notes)
    return in_scheme(case, replace(saved, result=result), scan)


def in_scheme(case: Case, saved: Saved, scan: Scan | None = None) -> Saved:
    """Bring an adapted scheme's points up to date with the model's, on the `scan` or else its file."""
    if (scheme := adapted(case.settings.scheme)) is None:
        return saved
    from face3d.measure.adapted_points import with_own_points

    result = replace(saved.result, source=str(case.scan))
    own = with_own_points(result, scheme, scan).own
    return replace(saved, result=replace(saved.result, own=own))


def _could_be(case: Case, other: Origin) -> bool:
    """Tell whether another file's result is of the same face in its scan, and by the same method."""
    theirs = other.options.get("face") or 0, other.options.get("method")
    return theirs == (case.settings.face or 0, case.settings.method)

"""The work on one scan, which is all that a worker does. Workers read; only the main process writes."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import face3d
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.names import HEAD_POINTS
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.schemes import needs_head
from face3d.core.units import Unit
from face3d.io import files
from face3d.io.landmarks import Saved, SlicerSpace
from face3d.io.landmarks.saved import Origin
from face3d.io.scans import read_with_companions
from face3d.study.settings import Settings
from face3d.study.surfaces import is_same_surface, lies_exactly_on, moments_of


class Job(NamedTuple):
    """A scan to landmark, unless `saved` is up to date.

    The fit starts from `clicks`, or else from those made before on this surface, in `saved` or `others`.
    """

    scan: Path
    settings: Settings
    model_fingerprint: str
    saved: Saved | None = None
    others: Sequence[Origin] = ()
    clicks: Sequence[list[float]] = ()


class Done(NamedTuple):
    """A job's answer: a new result or None, and whether the saved one was made on the same surface."""

    result: Result | None
    space: SlicerSpace
    origin: Origin
    same_surface: bool


def model_fingerprint(settings: Settings) -> str:
    """Return what tells this machine's model and code from any other."""
    from face3d.models import fingerprint

    return f"{version('face3d')} {fingerprint(settings.model, settings.method)}"


def work(job: Job) -> Done:
    """Landmark a scan if it, its textures, the options or the model changed."""
    return read_and_work(job)[1]


def read_and_work(job: Job) -> tuple[Scan, Done]:
    """Do the `work`, and return the scan too."""
    if not job.scan.exists():
        raise InputError(f"{job.scan}: expected a scan, but there is no such file. Check the path.")
    # Taken first, so that a scan which changes meanwhile is done again next time.
    checksum = files.checksum(job.scan)
    scan, companions = read_with_companions(job.scan)
    inputs = _inputs_checksum(job, [checksum, *sorted(map(files.checksum, companions))])
    own = job.saved.origin if job.saved else None
    if own and own.scan_checksum == checksum:
        moments = own.surface
    else:
        moments = moments_of(scan) if job.others or (own and own.surface) else []
    origin = Origin("", checksum, inputs, job.settings.as_options(), surface=moments)
    same = bool(own and is_same_surface(own, origin))
    if job.saved and job.saved.is_decided and not same and not (own and own.surface):
        same = lies_exactly_on(job.saved.result, scan)
    earlier = own if same else next((one for one in job.others if is_same_surface(one, origin)), None)
    clicks = list(job.clicks or (earlier.clicks if earlier else ()))
    origin, space = replace(origin, clicks=clicks), SlicerSpace.of(job.scan, scan.coordinates)
    if own and own.inputs_checksum == inputs and not job.clicks:
        return scan, Done(None, space, origin, same)
    return scan, Done(place(job, scan, clicks), space, origin, same)


def place(job: Job, scan: Scan, clicks: Sequence[list[float]]) -> Result:
    """Run the pipeline on a job's scan, from three clicks if there are any."""
    settings = _placing(job)
    return landmark_from(clicks, scan, settings) if clicks else landmark(scan, settings)


def landmark_from(clicks: Sequence[list[float]], source: Scan | Frame, settings: Settings) -> Result:
    """Run the pipeline from three clicks."""
    return face3d.landmark_from_clicks(source, clicks, **settings.of_pipeline("face", "method")).result


def landmark(scan: Scan, settings: Settings) -> Result:
    """Run the pipeline."""
    return face3d.landmark(scan, **settings.of_pipeline()).result


def _placing(job: Job) -> Settings:
    """Return the settings, with the head if the last result has it: its points may hold corrections."""
    last = job.saved.result if job.saved else None
    has_head = last and last.method == job.settings.method and set(HEAD_POINTS) <= set(last.landmarks.names)
    return replace(job.settings, scheme="head") if has_head else job.settings


def _inputs_checksum(job: Job, file_checksums: list[str]) -> str:
    settings = _placing(job)
    mm_per_unit = None if settings.unit is None else Unit.given(settings.unit).mm_per_unit
    inputs = [file_checksums, settings.texture, mm_per_unit, settings.face, job.model_fingerprint]
    # These count only where they are set, since saved checksums lack them otherwise.
    inputs += filter(None, [settings.method, needs_head(settings.scheme)])
    return hashlib.sha256(repr(inputs).encode()).hexdigest()

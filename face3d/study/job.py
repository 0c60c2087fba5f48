"""The work on one scan, which is all that a worker does. Workers read; only the main process writes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import face3d
from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.units import Unit
from face3d.io import files
from face3d.io.landmarks import SlicerSpace
from face3d.io.scans import read_with_companions
from face3d.study.settings import Settings


@dataclass(frozen=True)
class Job:
    """A scan to landmark, unless `done_checksum`, that of its saved result's inputs, still holds.

    The fit starts from the three `clicks`, if the scan's file still has `clicked_checksum`.
    """

    scan: Path
    settings: Settings
    model_fingerprint: str
    done_checksum: str | None = None
    clicks: Sequence[list[float]] = ()
    clicked_checksum: str = ""


class Done(NamedTuple):
    """A job's answer. `result` is None if the saved one is up to date."""

    result: Result | None
    space: SlicerSpace
    scan_checksum: str
    inputs_checksum: str
    clicks: Sequence[list[float]] = ()


def model_fingerprint(settings: Settings) -> str:
    """Return what tells this machine's model and code from any other."""
    from face3d.models import fingerprint

    return f"{version('face3d')} {fingerprint(settings.model, settings.method)}"


def work(job: Job) -> Done:
    """Landmark a scan if it, its textures, the options or the model changed."""
    return read_and_work(job)[1]


def read_and_work(job: Job) -> tuple[Scan, Done]:
    """Do the `work`, and return the scan too."""
    if not job.scan.is_file():
        raise InputError(f"{job.scan}: expected a scan, but there is no such file. Check the path.")
    # Taken first, so that a scan which changes meanwhile is done again next time.
    scan_checksum = files.checksum(job.scan)
    scan, companions = read_with_companions(job.scan)
    inputs_checksum = _inputs_checksum(job, [scan_checksum, *sorted(map(files.checksum, companions))])
    clicks, result = job.clicks if job.clicked_checksum == scan_checksum else (), None
    if inputs_checksum != job.done_checksum:
        result = landmark_from(clicks, scan, job.settings) if clicks else landmark(scan, job.settings)
    return scan, Done(result, SlicerSpace.of(job.scan), scan_checksum, inputs_checksum, clicks)


def landmark_from(clicks: Sequence[list[float]], source: Scan | Frame, settings: Settings) -> Result:
    """Run the pipeline from three clicks."""
    return face3d.landmark_from_clicks(
        source, clicks, texture=settings.texture, unit=settings.unit, model=settings.model
    ).result


def landmark(scan: Scan, settings: Settings) -> Result:
    """Run the pipeline."""
    return face3d.landmark(
        scan,
        texture=settings.texture,
        unit=settings.unit,
        model=settings.model,
        face=settings.face,
        method=settings.method,
    ).result


def _inputs_checksum(job: Job, file_checksums: list[str]) -> str:
    settings = job.settings
    mm_per_unit = None if settings.unit is None else Unit.given(settings.unit).mm_per_unit
    inputs = [file_checksums, settings.texture, mm_per_unit, settings.face, job.model_fingerprint]
    inputs += [settings.method] if settings.method else []  # Saved checksums of the default's hold none.
    return hashlib.sha256(repr(inputs).encode()).hexdigest()

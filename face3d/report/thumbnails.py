"""The front and side pictures of each scan. Workers draw them."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from face3d.core.errors import Face3dError
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.io import files
from face3d.io.landmarks import Saved
from face3d.io.scans import read_scan
from face3d.pictures.portraits import Portraits, side_by_side
from face3d.pictures.recall import lies_on
from face3d.pictures.sheet import encoded
from face3d.pictures.views import better_side
from face3d.report.entries import Entry
from face3d.study.workers import Failure, local_workers, worker_count

ROWS = 400

# Starting a worker takes as long as drawing this many scans.
_SCANS_PER_WORKER = 12
_ONLY_OUTLINES = "Only the outlines are drawn"


class Thumbnail(NamedTuple):
    """A scan's views as base64 WebP, or nothing, with what could not be drawn.

    `key` stands for all that went into a faultless picture, and is empty for any other.
    """

    webp: str = ""
    problem: str = ""
    key: str = ""


class _Job(NamedTuple):
    scan: Path | None
    saved: Saved | None
    texture: bool


def thumbnails(
    entries: Sequence[Entry], texture: bool, jobs: int | None, earlier: Mapping[str, str]
) -> Iterator[tuple[int, Thumbnail]]:
    """Yield each entry's index and picture, as they are done. `earlier` has finished pictures by key."""
    most_workers = worker_count(jobs)
    pending, this_version = {}, version("face3d")
    for index, entry in enumerate(entries):
        job = _Job(entry.scan and entry.scan.absolute(), entry.saved, texture)
        key = _key(job, this_version)
        # A scan that is gone or changed must not live on in the new report.
        if key in earlier and not _mismatch(job):
            yield index, Thumbnail(earlier[key], key=key)
        else:
            pending[index] = job, key
    indices, count = list(pending), min(most_workers, len(pending) // _SCANS_PER_WORKER)
    for turn, drawn in _drawn([job for job, _ in pending.values()], count):
        yield indices[turn], drawn._replace(key="" if drawn.problem else pending[indices[turn]][1])


def _drawn(jobs: list[_Job], count: int) -> Iterator[tuple[int, Thumbnail]]:
    if count == 0:
        yield from enumerate(map(_draw, jobs))
        return
    with local_workers(count) as workers:
        for turn, answer in workers.map(_draw, jobs):
            yield (
                turn,
                Thumbnail(problem=f"No picture: {answer.reason}") if isinstance(answer, Failure) else answer,
            )


def _key(job: _Job, this_version: str) -> str:
    if not (job.saved and job.saved.origin):
        return ""
    result, marks = job.saved.result, job.saved.result.landmarks
    arrays = (result.pose, marks.points, marks.sigma_mm, marks.visible, marks.corrected)
    inputs = [this_version, job.texture, job.saved.origin.inputs_checksum, *(one.tobytes() for one in arrays)]
    return hashlib.sha256(repr(inputs).encode()).hexdigest()[:24]


def _mismatch(job: _Job) -> str:
    """Say why the scan's file is not the one that was landmarked, if so."""
    try:
        if not (job.scan and job.scan.is_file()):
            return "the scan is no longer where it was"
        if job.saved and job.saved.origin and files.checksum(job.scan) != job.saved.origin.scan_checksum:
            return "the scan has changed since it was landmarked"
    except OSError as error:
        return f"the scan cannot be read ({error.strerror})"
    return ""


def _scan_of(job: _Job) -> tuple[Scan | None, str]:
    if (mismatch := _mismatch(job)) or job.scan is None:
        return None, mismatch
    try:
        scan = read_scan(job.scan)
    except Face3dError as error:
        return None, str(error).rstrip(".")
    if job.saved and not job.saved.origin and not lies_on(job.saved.result, scan):
        return None, "the landmarks do not lie on the scan of that name"
    return scan, ""


def _draw(job: _Job) -> Thumbnail:
    result: Result | None = job.saved.result if job.saved else None
    scan, missing = _scan_of(job)
    if scan is None and result is None:
        return Thumbnail()  # Its failure has the reason.
    portraits = Portraits(scan, result, ROWS)
    views = [portraits.view("front"), portraits.view(better_side(result) if result else "right")]
    picture = side_by_side([portraits.draw(view, job.texture) for view in views], gap=2)
    webp = base64.b64encode(encoded(picture, "WEBP", quality=78, method=2)).decode()
    return Thumbnail(webp, f"{_ONLY_OUTLINES}: {missing}." if missing else " ".join(portraits.notes))

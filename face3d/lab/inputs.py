"""The faces that a command is given: scans to landmark, or saved results with their corrections."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import joblib

from face3d.analysis.measuring import in_unit
from face3d.analysis.own_points import scheme_warnings
from face3d.core.errors import Face3dError, InputError
from face3d.core.scan import Scan
from face3d.face import Face, load_face
from face3d.io import files, landmarks
from face3d.io.scans import is_scan_file, read_scan
from face3d.study import job
from face3d.study.batch import with_progress
from face3d.study.finding import files_at
from face3d.study.manifest import Manifest, read_manifest
from face3d.study.opening import is_result
from face3d.study.settings import Settings
from face3d.study.workers import Failure, local_workers

T = TypeVar("T")
AnyPath = str | PathLike
Paths = AnyPath | Iterable[AnyPath]

# Fewer faces than this are done before other processes would have started.
_WORTH_PROCESSES = 24


@dataclass(frozen=True)
class Item:
    """One face: its scan, which may be out of reach if there is a saved result, and how to treat it."""

    scan: Path
    result: Path | None = None
    settings: Settings = field(default_factory=Settings)
    labels: Mapping[str, str] = field(default_factory=dict)

    def read(self) -> Scan:
        """Return the scan, which must still be the one that the saved result was made from."""
        origin = self.result and landmarks.load(self.result).origin
        if self.result and not (
            self.scan.is_file() and (not origin or files.checksum(self.scan) == origin.scan_checksum)
        ):
            raise InputError(
                f"{self.result}: expected its scan at {self.scan}, but that is gone or has changed. "
                "Put it back, or landmark it again."
            )
        return read_scan(self.scan)

    def face(self, scan: Scan | None = None) -> Face:
        """Return the saved face, or else landmark the scan, which is read unless it is given."""
        if self.result is None:
            return Face(job.landmark(scan or self.read(), self.settings))
        return Face(
            in_unit(replace(load_face(self.result).result, source=str(self.scan)), self.settings.unit)
        )


def _as_paths(paths: Paths) -> list[Path]:
    """Return one path, or several, as a list."""
    return [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]


def find_items(paths: Paths, settings: Settings, leave_out: Iterable[AnyPath | None] = ()) -> list[Item]:
    """Return each face once. Where a scan and its result are both named, the result counts."""
    scans, results, skipped = {}, {}, {os.path.realpath(path) for path in leave_out if path}
    for path in _as_paths(paths):
        found = [
            file
            for file in files_at(path)
            if os.path.realpath(file) not in skipped
            and (file == path or is_result(file) or (is_scan_file(file) and not files.was_written(file)))
        ]
        if not found:
            raise InputError(
                f"{path}: expected scans or face3d's results, but found none there. Check the path."
            )
        for file in found:
            if is_result(file):
                results[os.path.realpath(file)] = Item(_scan_of(file), file, settings)
            else:
                scans[os.path.realpath(file)] = Item(file, None, settings)
    for item in results.values():
        scans.pop(os.path.realpath(item.scan), None)
    if not scans and not results:
        raise InputError("Expected at least one scan, result, folder or pattern; received none.")
    if results and (settings.model or not settings.texture or settings.face is not None):
        raise InputError(
            f"{next(iter(results))} is a saved result, on which --model, --no-texture and --face have no "
            "effect. Name the scans instead."
        )
    return sorted([*scans.values(), *results.values()], key=lambda item: item.scan.absolute())


def _scan_of(result: Path) -> Path:
    saved = landmarks.load(result)
    if saved.origin:
        scan = (result.parent.resolve() / saved.origin.scan_path).resolve()
        return scan.relative_to(Path.cwd()) if scan.is_relative_to(Path.cwd()) else scan
    return Path(saved.result.source) if Path(saved.result.source).suffix else result


def with_manifest(items: Sequence[Item], manifest: AnyPath | None) -> tuple[list[Item], list[str]]:
    """Give each item its labels and options. Also return the manifest's warnings, and the scheme's."""
    scans = list(dict.fromkeys(item.scan for item in items))
    joined = read_manifest(Path(manifest), scans) if manifest else Manifest()
    fresh = [item.settings for item in items if item.result is None and item.scan.is_file()]
    doubts = scheme_warnings(fresh[0].scheme, fresh[0].model) if fresh else []
    entries = [joined.entry(item.scan) for item in items]
    return [
        replace(item, settings=replace(item.settings, **entry.options), labels=entry.labels)
        for item, entry in zip(items, entries, strict=True)
    ], [*doubts, *joined.warnings]


def run_all(function: Callable[[Any], T], tasks: Sequence[Any], jobs: int | None) -> list[T | Failure]:
    """Return each task's answer, or the `Failure` that says why it has none."""
    if jobs is not None and jobs < 1:
        raise InputError(f"Expected at least 1 job, received {jobs}.")
    count = jobs or (joblib.cpu_count() if len(tasks) >= _WORTH_PROCESSES else 1)
    if count == 1:
        here = ((index, _attempt(function, task)) for index, task in enumerate(tasks))
        return [answer for _, answer in with_progress(here, len(tasks), "Working")]
    with local_workers(count) as workers:
        calls = [(Path.cwd(), function, task) for task in tasks]
        answers = dict(with_progress(workers.map(_in_folder, calls), len(tasks), "Working"))
    return [answers[index] for index in range(len(tasks))]


def _attempt(function: Callable[[Any], T], task: Any) -> T | Failure:
    try:
        return function(task)
    except (Face3dError, OSError) as error:
        return Failure(str(error))


def _in_folder(call: tuple[Path, Callable[[Any], T], Any]) -> T:
    folder, function, task = call
    os.chdir(folder)  # A worker may live on from a run in another folder.
    return function(task)

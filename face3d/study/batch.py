"""A whole study, from paths to tables."""

from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from face3d.core.errors import Face3dError, InputError
from face3d.face import Face
from face3d.io import files
from face3d.study import job
from face3d.study.cluster import cluster_workers
from face3d.study.exports import unmatched_corrections
from face3d.study.finding import find_scans
from face3d.study.inheriting import with_inheritance
from face3d.study.manifest import Manifest, read_manifest
from face3d.study.progress import with_progress
from face3d.study.record import Member, read_record, write_record
from face3d.study.rows import Row, judged
from face3d.study.saving import method_warnings, update
from face3d.study.settings import Settings
from face3d.study.store import Store, open_stores
from face3d.study.tables import table_paths, write_tables
from face3d.study.workers import Failure, Workers, local_workers, worker_count

AnyPath = str | PathLike


@dataclass(frozen=True)
class Study:
    """What a run came to.

    Attributes
    ----------
    rows : list of Row
        One for each scan, the worst first.
    tables : list of Path
        The CSV table, then the others.
    reused : int
        How many scans had a saved result that was up to date.
    warnings : list of str
        Such as edited files that were kept, and rows of the manifest that met no scan.
    """

    rows: list[Row]
    tables: list[Path]
    reused: int
    warnings: list[str]

    @property
    def failed(self) -> list[Row]:
        """The scans that have no landmarks; each row's `reason` says why."""
        return [row for row in self.rows if row.status == "failed"]


def landmark_study(
    paths: AnyPath | Iterable[AnyPath],
    output: AnyPath = "landmarks",
    *,
    manifest: AnyPath | None = None,
    corrections: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    **settings: Any,
) -> Study:
    """Landmark many scans, and write each one's results and the study's tables.

    Scans whose saved results are up to date are not done again. A scan that fails does not raise: see
    `Study.failed`.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, folders and glob patterns.
    output : path
        The folder to write into.
    manifest : path, optional
        CSV with a `file` column, and labels such as subject, visit, age, sex and group.
    corrections : path, optional
        A folder of landmark files that a person edited, named like the results.
    jobs : int, optional
        How many processes to use; by default, one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers are used instead.
    progress : bool
        Show a progress bar, if standard error is a terminal.
    **settings
        `texture`, `unit`, `model`, `face`, `method`, `formats`, `scheme` and `include_inferred`: see
        `Settings`.
    """
    shared, output = Settings(**settings), Path(output)
    tables = table_paths(output, shared)
    for table in tables:
        files.check_replaceable(table)
    named = [paths] if isinstance(paths, str | PathLike) else paths
    scans = find_scans(map(Path, named), leave_out=[Path(manifest)] if manifest else [])
    if not scans:
        raise InputError("Expected at least one scan, folder or pattern; received none.")
    joined = read_manifest(Path(manifest), scans) if manifest else Manifest()
    stores = open_stores(scans, output, shared, joined, Path(corrections) if corrections else None)
    fingerprint = job.model_fingerprint(shared)
    replaced = method_warnings(stores) + ([] if manifest else _lost_labels(output))
    stores, warnings = with_inheritance(stores, output)
    members, rows, reused = list(map(Member, stores)), [], 0
    with _workers(shared, jobs, scheduler, len(scans)) as workers:
        answers = workers.map(job.work, [store.job(fingerprint) for store in stores])
        for index, answer in with_progress(answers, len(scans), "Landmarking") if progress else answers:
            row, failure, kept = _save(stores[index], answer)
            members[index] = Member(stores[index], failure)
            rows.append(row)
            warnings += kept
            reused += not failure and answer.result is None
    if corrections:
        warnings += unmatched_corrections(Path(corrections), stores)
    write_record(output, shared, members)
    rows = judged(rows)
    warnings += write_tables(rows, output, shared)
    return Study(rows, tables, reused, [*replaced, *joined.warnings, *sorted(warnings)])


def _lost_labels(output: Path) -> list[str]:
    """Return a warning if the last run into the folder had a manifest's labels."""
    with suppress(InputError):  # This run replaces a damaged record.
        if (record := read_record(output)) and any(member.store.labels for member in record.members):
            return [
                f"The tables in {output} no longer have the last run's labels. Give its --manifest again."
            ]
    return []


def _workers(
    settings: Settings, jobs: int | None, scheduler: str | None, scans: int
) -> AbstractContextManager[Workers]:
    if scheduler:
        return cluster_workers(scheduler, partial(job.model_fingerprint, settings))
    return local_workers(min(worker_count(jobs), scans))


def _save(store: Store, answer: job.Done | Failure) -> tuple[Row, str, list[str]]:
    """Save a job's answer. Return the scan's row, why it has no landmarks if so, and any warnings."""
    if not isinstance(answer, Failure):
        try:
            result, warnings = update(store, answer)
        except (Face3dError, OSError) as error:
            answer = Failure(str(error))
        else:
            return Row.of(Face(result), store.slot.name, store.labels, store.settings.scheme), "", warnings
    reason = answer.reason.removeprefix(f"{store.scan.absolute()}: ")
    return store.failed_row(reason), reason, []

"""A whole study, from paths to tables."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import joblib
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from face3d.core.errors import Face3dError, InputError
from face3d.face import Face
from face3d.io import files
from face3d.study import job
from face3d.study.cluster import cluster_workers
from face3d.study.finding import find_scans
from face3d.study.inheriting import with_inheritance
from face3d.study.manifest import Manifest, read_manifest
from face3d.study.record import write_record
from face3d.study.rows import Row, judged
from face3d.study.settings import Settings
from face3d.study.store import Store, open_stores, unmatched_corrections
from face3d.study.tables import table_paths, write_tables
from face3d.study.workers import Failure, Workers, local_workers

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
        `texture`, `unit`, `model`, `face`, `formats`, `scheme` and `include_inferred`: see `Settings`.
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
    stores, warnings = with_inheritance(stores, output)
    rows, reused = [], 0
    with _workers(shared, jobs, scheduler, len(scans)) as workers:
        answers = workers.map(job.work, [store.job(fingerprint) for store in stores])
        for index, answer in with_progress(answers, len(scans), "Landmarking") if progress else answers:
            row, kept = _saved_row(stores[index], answer)
            rows.append(row)
            warnings += kept
            reused += row.status != "failed" and answer.result is None
    if corrections:
        warnings += unmatched_corrections(Path(corrections), stores)
    write_record(output, shared, stores, rows)
    rows = judged(rows)
    warnings += write_tables(rows, output, shared)
    return Study(rows, tables, reused, [*joined.warnings, *sorted(warnings)])


def _workers(
    settings: Settings, jobs: int | None, scheduler: str | None, scans: int
) -> AbstractContextManager[Workers]:
    if scheduler:
        return cluster_workers(scheduler, partial(job.model_fingerprint, settings))
    if jobs is not None and jobs < 1:
        raise InputError(f"Expected at least 1 job, received {jobs}.")
    return local_workers(min(jobs or joblib.cpu_count(), scans))


def with_progress(answers: Iterator[Any], total: int, doing: str) -> Iterator[Any]:
    """Yield the answers, under a progress bar if standard error is a terminal."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        yield from bar.track(answers, total, description=doing)


def _saved_row(store: Store, answer: job.Done | Failure) -> tuple[Row, list[str]]:
    if not isinstance(answer, Failure):
        try:
            result, warnings = store.update(answer)
        except (Face3dError, OSError) as error:
            answer = Failure(str(error))
        else:
            return Row.of(Face(result), store.slot.name, store.labels, store.settings.scheme), warnings
    reason = answer.reason.removeprefix(f"{store.scan.absolute()}: ")
    return store.failed_row(reason), []

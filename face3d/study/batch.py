"""Landmarking scans into a folder of results, and bringing its study up to date."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from face3d.core.errors import Face3dError, InputError
from face3d.core.result import Result
from face3d.io import files, landmarks
from face3d.io.landmarks import Saved
from face3d.io.landmarks.corrections import corrected, was_imported
from face3d.methods.gaps import listed_recipe
from face3d.study import exports, job, joint
from face3d.study.case import Case
from face3d.study.decisions import reviewed, set_aside
from face3d.study.index import Index, locked, read_index
from face3d.study.manifest import read_manifest
from face3d.study.membership import Plan, plan_run
from face3d.study.paths import AnyPath, Paths, as_paths, find_scans, is_result
from face3d.study.settings import Settings
from face3d.study.study import Study
from face3d.study.surfaces import with_moments
from face3d.study.tables import table_paths, write_tables
from face3d.study.tasks import task_of, with_answer
from face3d.study.workers import Failure, Workers, local_workers, run_each, worker_count


def landmark_study(
    paths: Paths,
    output: AnyPath = "landmarks",
    *,
    manifest: AnyPath | None = None,
    corrections: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool = True,
    jointly: bool = False,
    **settings: Any,
) -> Study:
    """Landmark many scans, add them to the study in `output`, and write its tables.

    Scans whose saved results are up to date are not done again. A scan that fails does not raise: see
    `Study.failed`.

    Parameters
    ----------
    paths : path or iterable of paths
        Files, folders and glob patterns.
    output : path
        The folder to write into.
    manifest : path, optional
        A table with a `file` column, and labels such as subject, visit, age, sex and group. The study
        remembers it.
    corrections : path, optional
        A folder of landmark files that a person edited, named like the results.
    jobs : int, optional
        How many processes to use; by default, one for each core.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers are used instead.
    progress : bool
        Show a progress bar, if standard error is a terminal.
    jointly : bool
        Landmark the scans that share a subject and a visit together, as `face3d.landmark_jointly` does.
    **settings
        `texture`, `unit`, `model`, `face`, `method`, `formats`, `scheme` and `include_inferred`: see
        `Settings`. A scan keeps its last `unit` and `face`; ``unit="auto"`` forgets the unit.
    """
    shared, output, named = Settings.typed(settings), Path(output), as_paths(paths)
    edits, count = Path(corrections) if corrections else None, worker_count(jobs)
    scans, warnings = find_scans(named, [manifest])
    table = read_manifest(Path(manifest), scans) if manifest else None
    _check_options(shared, output, edits, len(scans))
    fingerprint = job.model_fingerprint(shared)
    with locked(output):
        plan = plan_run(scans, named, output, settings, table)
        plan.warnings += [*warnings, *(table.warnings if table else ())]
        tasks = [task_of(case, fingerprint, plan.decided) for case in plan.cases]
        workers = _workers(shared, min(count, len(tasks)), scheduler)
        doing = "Landmarking" if progress else ""
        if not jointly:
            return _carried_out(plan, run_each(job.work, tasks, workers, doing), edits)
        groups = joint.visit_groups(plan.cases)
        answers = run_each(
            joint.work_jointly, [[tasks[n] for n in group] for group in groups], workers, doing
        )
        return _carried_out(plan, joint.by_case(groups, answers), edits)


def landmark_single(scan: Path, output: Path, given: dict[str, Any], corrections: Path | None) -> Study:
    """Landmark one scan in this process, and raise if it fails. It joins a study in `output`, if any."""
    _check_options(Settings.typed(given), output, corrections, 1)

    def planned() -> tuple[Plan, job.Job]:
        plan = plan_run([scan], [scan], output, given, alone=True)
        return plan, task_of(plan.cases[0], job.model_fingerprint(plan.cases[0].settings), plan.decided)

    # The work comes before the lock, so that a shell can run many scans side by side.
    plan, first = planned()
    before, done = plan.cases[0].origin, job.work(first)
    with locked(output):
        plan, task = planned()
        same = first.settings == task.settings and before == plan.cases[0].origin
        study = _carried_out(plan, [(0, done if same else job.work(task))], corrections)
    if failure := study.latest[0].failure:
        raise InputError(failure)
    return study


def update_tables(index: Index) -> Study:
    """Write a study's tables from its results as they stand, and then its index. Hold the lock."""
    assert index.settings
    scheme, cases = index.settings.scheme, (case.checked() for case in index.cases if not case.removed)
    study = Study([replace(case, settings=replace(case.settings, scheme=scheme)) for case in cases])
    write_tables(study, index.folder, index.settings)
    index.write()
    return study


def _check_options(shared: Settings, output: Path, corrections: Path | None, scans: int) -> None:
    """Refuse now what would fail for each scan in turn."""
    listed_recipe(shared.scheme, shared.method)
    if corrections and not (corrections.is_dir() or (corrections.is_file() and scans == 1)):
        raise InputError(
            f"{corrections}: expected a folder of corrections, or one file of them for one scan."
        )
    files.check_folder(output)
    if not output.exists() and output.suffix.lower() in (".json", *exports.ENDINGS):
        raise InputError(
            f"{output}: expected a folder for the results, received a file's name. Name a folder, and "
            "choose the kind of file with --format."
        )


def _workers(settings: Settings, count: int, scheduler: str | None) -> AbstractContextManager[Workers]:
    if not scheduler:
        return local_workers(count)
    from face3d.study.cluster import cluster_workers

    return cluster_workers(scheduler, partial(job.model_fingerprint, settings))


def _carried_out(plan: Plan, answers: Iterable[tuple[int, Any]], corrections: Path | None) -> Study:
    """Save each answer as it comes, then the study."""
    index, warnings, reused, imported = plan.index, [], 0, set()
    index.restore_stamps()
    for table in table_paths(index.folder, index.settings) if index.settings else ():
        with suppress(PermissionError):  # A table that a spreadsheet holds is reported at the end.
            files.check_replaceable(table)
    for old, new in plan.renamed.items():
        exports.rename(old, new)
        warnings.append(f"{old} is now {new}, as its scan was renamed.")
    if index.settings:
        index.write()  # A run that is killed keeps its labels.
    for number, answer in answers:
        case = plan.cases[number]
        edits = exports.edited_files(corrections, case.name, case.scan) if case.scan.exists() else []
        imported.update(edits)
        try:
            if isinstance(answer, Failure):
                raise InputError(answer.reason)
            warnings += _save(case, answer, plan.decided, edits)
            reused += answer.result is None
        except (Face3dError, OSError) as error:
            case.hold(case.saved, str(error).removeprefix(f"{case.scan.absolute()}: "))
    warnings += exports.unmatched_corrections(corrections, imported) if corrections else []
    study = Study(plan.cases)
    if index.settings:
        index.write()
        study = update_tables(read_index(index.folder))  # With what a viewer has changed meanwhile.
    scans = {case.name: case.scan for case in plan.cases}
    study.latest = [case for case in study if case.name in scans]
    for case in study.latest:
        case.scan = scans[case.name]
    study.reused, study.warnings = reused, [*plan.warnings, *sorted(warnings), *study.warnings]
    return study


def _save(case: Case, done: job.Done, decided: Sequence[Saved], edits: Sequence[Path]) -> list[str]:
    """Save a job's answer with the decisions on its surface and any new `edits`. Return warnings."""
    path, warnings = case.path, []
    before = landmarks.load(path) if is_result(path) else None
    if before is None and done.result is None:
        raise InputError(f"{path} was deleted during the run. Run again.")
    # A viewer may have saved a first result since the job was made.
    same = done.same_surface or bool(
        before and before.origin and before.origin.scan_checksum == done.origin.scan_checksum
    )
    merged = with_answer(case, done._replace(same_surface=same), before, decided)
    new = [file for file in edits if not was_imported(merged, file, path.parent)]
    saved = corrected(merged, new, case.settings.scheme, path.parent)
    saved = with_moments(saved if saved.result is merged.result else reviewed(saved), case.scan)
    changed = before is not None and _points_of(saved.result) != _points_of(before.result)
    if before and before.is_decided and not same:
        warnings.append(
            f"{case.scan} is another surface now. Its decisions are kept in {set_aside(path, before)}."
        )
    elif saved.is_decided and not same and not (new or case.rejection or done.origin.clicks):
        warnings.append(
            f"{path} took over the corrections or rejection of another file with the same surface."
        )
    if done.result is None and not changed and files.was_edited(path):
        warnings.append(f"{path} changed since face3d wrote it, and was used as it is.")
    else:
        landmarks.save(path, saved, case.settings.scheme)
    case.rejection = None
    case.hold(saved)
    return warnings + exports.export(path, saved, case.settings, case.labels, changed, edits)


def _points_of(result: Result) -> list[list]:
    sets = [result.landmarks, *([result.own.landmarks] if result.own else [])]
    return [values.tolist() for marks in sets for values in (marks.points, marks.visible)]

"""One scan on its own, which may be one of a study that was run before."""

from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from face3d.core.errors import InputError
from face3d.core.result import Result
from face3d.study import job
from face3d.study.inheriting import with_inheritance
from face3d.study.manifest import Manifest
from face3d.study.record import Member, note_success, read_record
from face3d.study.rereading import rewrite_tables, with_row
from face3d.study.saving import method_warnings, update
from face3d.study.settings import Settings
from face3d.study.store import Store, open_stores
from face3d.study.tables import table_paths


class Single(NamedTuple):
    """A scan's result, the settings that it was made with, the files that hold it, and any warnings."""

    result: Result
    settings: Settings
    paths: list[Path]
    warnings: list[str]


def landmark_single(scan: Path, output: Path, given: dict[str, Any], corrections: Path | None) -> Single:
    """Landmark a scan with the `given` settings. In its study's folder, bring the tables up to date too."""
    (store,) = open_stores([scan], output, Settings(**given), Manifest(), corrections)
    record = read_record(output)
    members = {one.store.slot.name: one for one in record.members} if record else {}
    if member := members.get(store.slot.name):
        store = _as_in_study(store, member, given)
    if record and (method := record.settings.method) != store.settings.method:
        raise InputError(
            f"{output} holds a study by {method or 'the default'}, which one scan by "
            f"{store.settings.method or 'the default'} would not fit. "
            "Choose another output, or run the whole study."
        )
    replaced = method_warnings([store])
    (store,), inherited = with_inheritance([store], output)
    result, warnings = update(store, job.work(store.job(job.model_fingerprint(store.settings))))
    paths = [store.path(), *(store.path(entry.suffix) for entry in store.settings.exports())]
    if record and member:
        note_success(store)
        problems = rewrite_tables(output)
        paths += [] if problems else table_paths(output, record.settings)
        warnings += problems
    elif record:
        warnings.append(f"The study's tables in {output} lack this scan. Run the whole study to add it.")
    return Single(result, store.settings, paths, replaced + inherited + warnings)


def _as_in_study(store: Store, member: Member, given: dict[str, Any]) -> Store:
    """Give a scan its labels and formats, and its last settings where no others are given."""
    last = with_row(member)[0].store.settings
    formats = dict.fromkeys([*last.formats, *store.settings.formats])
    settings = replace(replace(last, **given), formats=tuple(formats))
    return replace(store, settings=settings, labels=member.store.labels)

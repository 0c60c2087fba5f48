"""A study's rows and tables, made again from its saved results."""

from dataclasses import replace
from pathlib import Path

from face3d.core.errors import Face3dError, InputError
from face3d.face import Face
from face3d.io import landmarks
from face3d.study.naming import Slot
from face3d.study.record import Member, read_record
from face3d.study.rows import Row, judged
from face3d.study.settings import Settings
from face3d.study.tables import write_tables


def rewrite_tables(output: Path) -> list[str]:
    """Write a study's tables again from its saved results. Return a warning if that fails."""
    try:
        if record := read_record(output):
            write_tables(judged([with_row(member)[1] for member in record.members]), output, record.settings)
    except (Face3dError, OSError) as error:
        return [f"The changes are saved, but the study's tables lack them. {error}"]
    return []


def with_row(member: Member) -> tuple[Member, Row]:
    """Read a scan's result. Return the member with that result's origin and options, and its row."""
    store, failure = member.store, member.failure
    try:
        saved = landmarks.load(store.path())
        store = replace(store, slot=Slot(store.slot.name, saved.origin))
        if saved.origin and saved.origin.options and not failure:
            store = replace(store, settings=Settings.from_options(saved.origin.options, store.path()))
        face, scheme = Face(saved.result), member.store.settings.scheme
        row = store.failed_row(failure) if failure else Row.of(face, store.slot.name, store.labels, scheme)
    except InputError as error:
        row = store.failed_row(failure or str(error))
    return member._replace(store=store), replace(row, scan=member.typed or row.scan)

"""One person's record: which scans it is of, and writing it."""

import re
from dataclasses import dataclass
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from face3d.core.errors import InputError
from face3d.io import files
from face3d.measure.norms import ANSUR2
from face3d.report.page import check_page_path
from face3d.study.case import Case
from face3d.study.loader import index_of, open_study
from face3d.study.paths import AnyPath
from face3d.study.settings import Settings
from face3d.study.study import Study
from face3d.study.visits import in_visit_order

_MOST_NAMED = 8


@dataclass(frozen=True)
class Record:
    """A record that was written.

    Attributes
    ----------
    path : Path
    warnings : list of str
        What the page lacks, such as a change between scans that could not be aligned.
    """

    path: Path
    warnings: list[str]


def write_record(
    source: AnyPath,
    output: AnyPath | None = None,
    *,
    subject: str | None = None,
    visit: str | None = None,
    previous: AnyPath | None = None,
    age: float | None = None,
    sex: str | None = None,
    norms: AnyPath = ANSUR2,
    manifest: AnyPath | None = None,
    unit: str | float | None = None,
    scheme: str = "anatomical",
    texture: bool = True,
    **options: Any,
) -> Record:
    """Write one person's printable HTML page: pictures, profile, asymmetry, measurements and change.

    Parameters
    ----------
    source : path
        A scan or its result; or with `subject`, a folder of either.
    output : path, optional
        By default NAME-record.html in the working folder, with a number if that is another scan's record.
    subject, visit : str, optional
        As the manifest has them. By default the subject's last visit; it is compared with the one before.
    previous : path, optional
        The scan or result to compare with instead.
    age, sex : optional
        In years, and such as "f"; by default the manifest's.
    norms : path or "ansur2"
        What `face3d.Norms` reads.
    manifest : path, optional
        Labels, over those that the study remembers.
    unit, scheme
        As for `face3d.landmark`.
    texture : bool
        Draw the scans in their own colours, or else shaded.
    **options
        `stable`, `regions` and `tolerance_mm`, as for `face3d.change`.

    Raises
    ------
    InputError
        If the source is not one person's, a scan failed or was rejected, or a file is at `output` that face3d
        did not write.
    """
    from face3d.report.record_page import RecordPage
    from face3d.report.record_visit import Visit

    if unknown := set(options) - {"stable", "regions", "tolerance_mm"}:
        raise TypeError(f"write_record() got an unexpected keyword argument {unknown.pop()!r}")
    open_at = partial(open_study, settings=Settings(unit=unit, scheme=scheme), manifest=manifest)
    study = open_at(source)
    case, warnings = _chosen(study, source, subject, visit), study.warnings
    if previous:
        before: Case | None = _chosen(open_at(previous), previous, None, None)
        if len(subjects := {one.labels.get("subject", "") for one in (case, before) if one} - {""}) > 1:
            raise InputError(f"Expected two scans of one person, received {' and '.join(sorted(subjects))}.")
    elif len(study) == 1 and case.result and case.labels.get("visit") and (index := index_of(case.result)):
        before = _visit_before(case, open_at(index.folder), warnings)
    else:
        before = _visit_before(case, study, warnings)
    person = case.labels.get("subject") or case.scan.stem
    if output:
        check_page_path(Path(output))
    stated = {"age": "" if age is None else f"{age:g}", "sex": sex or ""}
    now = Visit.of(case, {label: text for label, text in stated.items() if text})
    path = Path(output) if output else _default_path(person, case.labels.get("visit", ""), now.checksum)
    page = RecordPage(person, now, Visit.of(before, {}) if before else None, norms, texture, **options)
    files.write(path, page.html())
    return Record(path, warnings + page.warnings)


def _default_path(person: str, visit: str, checksum: str) -> Path:
    """Return the first name that is free or holds this scan's record. Scanners give many files one name."""
    name = re.sub(r"[^\w-]", "_", "-".join(filter(None, (person, visit, "record"))))
    paths = (Path(f"{name}-{number}.html" if number > 1 else f"{name}.html") for number in count(1))
    path = next(path for path in paths if not path.is_file() or checksum.encode() in path.read_bytes())
    check_page_path(path)
    return path


def _chosen(study: Study, source: AnyPath, subject: str | None, visit: str | None) -> Case:
    """Return the one scan, or a subject's visit, by default the last."""
    if len(study) == 1 and not (subject or visit):
        return study.cases[0]
    people = {name: cases for (name,), cases in study.groups("subject").items()}
    if subject is None and len(people) == 1:
        (subject,) = people
    if subject not in people:
        if not people:
            raise InputError(
                f"{source}: expected one scan, or a manifest that names subjects. Name one file."
            )
        some = ", ".join([*people][:_MOST_NAMED]) + ", ..." * (len(people) > _MOST_NAMED)
        raise InputError(f"{source}: expected a --subject among {some}; received {subject or 'none'}.")
    cases = [case for case in people[subject] if visit in (None, case.labels.get("visit"))]
    if not cases:
        visits = ", ".join(case.labels.get("visit", "") for case in people[subject])
        raise InputError(f"Expected a visit of {subject} among {visits}; received {visit}.")
    cases = [case for case in cases if not case.rejected] or cases
    return in_visit_order(cases)[-1] if len(cases) > 1 else cases[0]


def _visit_before(case: Case, study: Study, warnings: list[str]) -> Case | None:
    """Return the subject's last earlier visit that has landmarks and a scan."""
    own = [
        one for one in study.groups("subject").get((case.labels.get("subject", ""),), []) if not one.rejected
    ]
    try:
        ordered = in_visit_order(own) if len(own) > 1 else []
    except InputError as error:
        warnings.append(f"There is no comparison with an earlier visit. {error}")
        return None
    for one in reversed([*takewhile(lambda one: one.scan.resolve() != case.scan.resolve(), ordered)]):
        if not one.failure and one.scan.exists():
            return one
        warnings.append(f"{one.name} is passed over. {one.failure or 'Its scan is gone.'}")
    return None

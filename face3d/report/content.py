"""What a study's page says, with or without what could name a person."""

from collections import Counter
from collections.abc import Sequence
from importlib.metadata import version
from itertools import compress
from typing import Any

from face3d.core.names import TABLE
from face3d.measure.calipers import measure
from face3d.measure.definitions import standard
from face3d.measure.titles import landmark_title, title_of
from face3d.pictures.marks import abbreviation
from face3d.report.glossary import in_words, problem_of
from face3d.report.sharing import grouping_label, summaries
from face3d.study.case import Case

Content = dict[str, Any]


def full_content(cases: Sequence[Case]) -> Content:
    """Return every scan with its names, labels and measurements."""
    taken = [_measurements(case) for case in cases]
    columns = [one for one in standard() if any(one.name in values for values in taken)]
    scans = [
        _facts(case) | {"values": [values.get(one.name) for one in columns] if values else []}
        for case, values in zip(cases, taken, strict=True)
    ]
    points = {name for case in cases if case.face for name in case.face.result.names}
    method = next((case.method for case in cases if case.face), None)
    return {
        "summary": f"Report by face3d {version('face3d')}" + (f", method {method}." if method else "."),
        "pictures": False,
        "scans": scans,
        "counts": Counter(scan["status"] for scan in scans),
        "labels": list(dict.fromkeys(label for scan in scans for label in scan["labels"])),
        "measurements": [
            {"name": one.name, "title": title_of(one.name), "unit": one.unit, "about": in_words(one)}
            for one in columns
        ],
        "landmarks": {
            name: {
                "title": landmark_title(name),
                "abbreviation": abbreviation(name),
                "definition": row.definition,
            }
            for name, row in TABLE.items()
            if name in points
        },
    }


def shared_content(full: Content, rows: bool, by: str | None) -> Content:
    """Return summaries by group, or with `rows` numbered scans. Only groups' names are the user's text."""
    label = grouping_label(full["labels"], by)
    kept = [label] if by and label else []
    scans = [_nameless(scan, number, kept) for number, scan in enumerate(full["scans"], 1)]
    if rows:
        warning = "Faces and names are left out, but a scan's measurements can identify its person."
        return full | {"summary": f"{full['summary']} {warning}", "scans": scans, "labels": kept}
    problems = Counter((scan["status"], scan["reason"], scan["advice"]) for scan in scans if scan["reason"])
    return full | {
        **summaries(full["scans"], full["labels"], label),
        "summary": f"{full['summary']} It holds summaries only: no faces, names or single scans.",
        "scans": [],
        "labels": [],
        "problems": [
            {"status": status, "reason": reason, "advice": advice, "count": count}
            for (status, reason, advice), count in problems.items()
        ],
    }


def _measurements(case: Case) -> dict[str, list[float]]:
    """Return each value, its uncertainty, its unseen points' count, and a 1 if expression changes it."""
    if case.face is None or case.rejected:
        return {}
    taken = measure(case.face.result)
    if case.landmarks_mm is None:
        taken = taken.without_lengths("the unit is uncertain")
    return {
        name: [round(value, 4), round(value.sigma, 4), len(value.unseen), *[1] * bool(value.changed_by)]
        for name, value in taken.items()
    }


def _facts(case: Case) -> Content:
    facts = {
        "name": case.name,
        "path": case.typed or str(case.scan),
        "labels": dict(case.labels),
        "status": case.status,
        "reason": case.reason,
        "advice": problem_of(case.status, case.reason).advice,
        "notes": list(case.notes),
        "quality": None,
    }
    if case.face is None:
        return facts
    marks = case.face.result.shown
    return facts | {
        "quality": round(case.quality, 3),
        "unit": str(case.face.result.unit),
        "unseen": list(compress(marks.names, ~marks.visible)),
        "corrected": list(compress(marks.names, marks.corrected)),
    }


def _nameless(scan: Content, number: int, labels: Sequence[str]) -> Content:
    # A problem's own words may quote a name or a file's content, and a user may have named a point.
    return {key: scan[key] for key in ("status", "advice", "quality", "unit", "values") if key in scan} | {
        "name": f"Scan {number}",
        "reason": problem_of(scan["status"], scan["reason"]).reason,
        "labels": {label: scan["labels"].get(label, "") for label in labels},
        "notes": [],
        "unseen": [name for name in scan.get("unseen", ()) if name in TABLE],
        "corrected": [name for name in scan.get("corrected", ()) if name in TABLE],
    }

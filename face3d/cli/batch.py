"""What the commands that work through many faces share: finding them, and naming failures."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from face3d.cli.terminal import about, complain
from face3d.core.errors import InputError

if TYPE_CHECKING:
    from face3d.study.case import Case
    from face3d.study.settings import Settings


def find_cases(
    paths: Sequence[Path], settings: "Settings", registrations: bool = False, manifest: Path | None = None
) -> list["Case"]:
    """Return the cases at the paths that nobody rejected; print the warnings and the doubtful scans."""
    from face3d.study.loader import open_study

    study = open_study(paths, settings, manifest=manifest, registrations=registrations)
    for warning in (*study.warnings, *(f"left out: {c.scan}: {c.reason}" for c in study if c.rejected)):
        complain(warning)
    for case in (case for case in study if case.status == "doubtful"):
        complain(f"doubtful: {about(case.scan, case.reason)}")
    if not (cases := [case for case in study if not case.rejected]):
        raise InputError("Expected a face to work on, but all were rejected. Take one back in the viewer.")
    return cases


def succeeded(cases: Sequence["Case"], answers: Sequence[Any]) -> dict[int, Any]:
    """Return the answers by their index, and name each failure."""
    from face3d.study.workers import Failure

    for case, answer in zip(cases, answers, strict=True):
        if isinstance(answer, Failure):
            complain(f"failed: {about(case.scan, answer.reason)}")
    return {index: answer for index, answer in enumerate(answers) if not isinstance(answer, Failure)}

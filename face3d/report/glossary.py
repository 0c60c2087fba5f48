"""Measurements and problems in plain words."""

import re
from typing import NamedTuple

from face3d.core.names import TABLE
from face3d.measure.definitions import Definition
from face3d.measure.titles import stem_and_side, title_of

_VIEW = "Open it with face3d view"


class Problem(NamedTuple):
    """A kind of problem: words that its reasons hold, a reason that quotes no file, and what to do."""

    pattern: str
    reason: str
    advice: str


_PROBLEMS = (
    Problem(
        "expected a face, but .*found none",
        "No face was found.",
        f"{_VIEW}. If it shows a face, click both outer eye corners and the nose tip; if not, reject it.",
    ),
    Problem(
        "expected one face, but found",
        "Several faces were found.",
        f"{_VIEW}, and click both outer eye corners and the nose tip of the right face.",
    ),
    Problem(
        "expected a face of human size",
        "The unit given does not fit the face.",
        "Correct its unit in the manifest or --unit, and run face3d landmark again.",
    ),
    Problem(
        "there is no such file",
        "The file is missing.",
        "Put the file back or mend its name in the manifest, and run face3d landmark again.",
    ),
    Problem(
        "worker process died",
        "Its worker process died.",
        "Run face3d landmark again with fewer --jobs, which leaves more memory for each scan.",
    ),
    Problem(
        "Its scan has changed|Its run has not come",
        "Its landmarks are not up to date.",
        "Run face3d landmark again.",
    ),
    Problem(
        "Its scan was replaced",
        "Its scan was replaced after a review.",
        f"{_VIEW}, check the points, and press S.",
    ),
    Problem(
        "Its scale is only estimated|Its unit, ",
        "Its unit is uncertain.",
        "Give its unit in the manifest's unit column or with --unit, and run face3d landmark again.",
    ),
)
_BY_STATUS = {
    "failed": Problem(
        "",
        "It could not be read or processed.",
        "Export the scan again from the scanner's software, and run face3d landmark again.",
    ),
    "doubtful": Problem(
        "",
        "Its landmarks may be wrong.",
        f"{_VIEW}. Move the points that are wrong, or reject the scan.",
    ),
    "rejected": Problem("", "It was rejected.", f"None. To take it back: {_VIEW.lower()}, and press X."),
    "ok": Problem("", "", ""),
}


def problem_of(status: str, reason: str) -> Problem:
    """Return the kind of a scan's problem."""
    return next((kind for kind in _PROBLEMS if re.search(kind.pattern, reason)), _BY_STATUS[status])


def in_words(definition: Definition) -> str:
    """Return a measurement's description with its codes spelled out: "subalare to subalare (sbal-sbal)"."""
    if definition.kind == "ratio":
        return " over ".join(map(title_of, definition.of))
    stems = {
        TABLE[name].abbreviation: stem_and_side(name)[0] for name in definition.landmarks if name in TABLE
    }
    code = "|".join(filter(None, stems))
    if not code:
        return definition.description

    def spelled(run: re.Match[str]) -> str:
        names = [stems[part] for part in run[0].split("-")]
        if len(names) == 2 and names[0] == names[1]:
            return f"right to left {names[0]} ({run[0]})"
        return f"{' to '.join(names)} ({run[0]})"

    return re.sub(rf"\b({code})(-({code}))*\b", spelled, definition.description)

"""Each subject's scans in the order of their visits."""

import re
from collections.abc import Sequence
from typing import TypeVar

from face3d.core.errors import InputError
from face3d.study.case import Case

AnyCase = TypeVar("AnyCase", bound=Case)
_FIRST = re.compile(r"pre(?!s)|before|baseline|initial|neutral|rest", re.IGNORECASE)
_NUMBER = re.compile(r"(?:^-)?\d+(?:\.\d+$)?")


def in_visit_order(cases: Sequence[AnyCase]) -> list[AnyCase]:
    """Sort one subject's cases by the visits' numbers or year-first dates, or else as the manifest does.

    A visit named as "pre" or "baseline" comes first wherever its row stands.

    Raises
    ------
    InputError
        If two scans have one visit, or one has none.
    """
    visits = [case.labels.get("visit", "").strip() for case in cases]
    for case, visit in zip(cases, visits, strict=True):
        if not visit or visits.count(visit) > 1:
            found = (
                f"{visits.count(visit)} have the visit {visit!r}" if visit else f"{case.name} has no visit"
            )
            raise InputError(
                f"Expected one scan for each visit of {case.labels.get('subject')}, but {found}. "
                "Give each its own in the manifest, or name two scans."
            )
    later = [visit for visit in visits if not _FIRST.match(visit)]
    numbers = {visit: [float(number) for number in _NUMBER.findall(visit)] for visit in later}
    alike = len({_NUMBER.sub("#", visit).casefold() for visit in later}) == 1
    # Day-first and month-first dates cannot be told apart.
    counted = alike and all(len(own) == 1 or (own and own[0] > 1900) for own in numbers.values())
    keys = [(visit in numbers, numbers.get(visit, []) if counted else []) for visit in visits]
    return [cases[row] for row in sorted(range(len(cases)), key=keys.__getitem__)]

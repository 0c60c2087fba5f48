"""Summaries by group, from which no one person's measurements can be read."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from face3d.core.errors import InputError
from face3d.io.sheets import heading

#: A mean of fewer people than this is withheld.
FEWEST_PEOPLE = 5
#: Scans whose usual SD is under this share of their uncertainty are taken for one person's.
_LEAST_SPREAD = 0.9

#: One scan of the page's content.
Row = dict[str, Any]


def grouping_label(labels: Sequence[str], by: str | None) -> str | None:
    """Return the manifest's column that `by` names, or by default the one called "group", if any."""
    found = _column(labels, by or "group")
    if by and not found:
        raise InputError(
            f"Expected a column of the manifest ({', '.join(labels) or 'none'}), received {by!r}."
        )
    return found


def _column(labels: Sequence[str], name: str) -> str | None:
    return next((label for label in labels if heading(label) == heading(name)), None)


def summaries(scans: Sequence[Row], labels: Sequence[str], by: str | None) -> dict[str, Any]:
    """Return each group's number, mean and SD for each measurement, and a note on what they rest on.

    There is no total beside the groups, since subtracting them from it would give back what is withheld.
    """
    subject = _column(labels, "subject")
    people: dict[str, dict[Any, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for number, scan in enumerate(scans):
        if scan["status"] == "ok":
            group = scan["labels"].get(by) or f"no {by}" if by else "all"
            people[group][scan["labels"].get(subject) or number].append(scan)
    small = [people.pop(name) for name in list(people) if len(people[name]) < FEWEST_PEOPLE]
    groups = {name: people[name] for name in sorted(people)}
    for group in small:
        for person, own in group.items():
            groups.setdefault("smaller groups" if by else "all", defaultdict(list))[person] += own
    spreads = {name: _spreads(list(group.values())) for name, group in groups.items()}
    basis = [
        "Of the scans that are ok; doubtful ones, and values that rest on unseen points, are left out.",
        "Each person counts once."
        if subject
        else "The manifest names no subjects, so each scan counts once.",
        f"A figure of fewer than {FEWEST_PEOPLE} people, or of scans alike enough to be one's, is withheld.",
    ]
    return {
        "groups": [{"name": name, "spreads": found} for name, found in spreads.items() if any(found)],
        "basis": " ".join(basis),
    }


def _spreads(people: list[list[Row]]) -> list[dict[str, float] | None]:
    """Return n, mean and SD over people, each at the mean of their own scans; None where it is withheld."""
    spreads: list[dict[str, float] | None] = []
    variation = []
    for column in range(len(people[0][0]["values"])):
        seen = ([one[:2] for scan in own if (one := scan["values"][column]) and not one[2]] for own in people)
        values = np.array([np.mean(own, axis=0) for own in seen if own])
        if len(values) < FEWEST_PEOPLE:
            spreads.append(None)
            continue
        (mean, sigma), sd = values.mean(axis=0), values[:, 0].std(ddof=1)
        decimals = 1 if sigma > 0.3 else 3
        spreads.append({"n": len(values), "mean": round(mean, decimals), "sd": round(sd, decimals)})
        variation.append(sd / sigma)
    return spreads if variation and np.median(variation) >= _LEAST_SPREAD else []

"""Scans and depth frames with their true points."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.core.landmarks import Landmarks
from face3d.core.names import HEAD_POINTS
from face3d.core.schemes import Recipe, Scheme
from face3d.core.synonyms import matched
from face3d.core.units import Unit
from face3d.evaluation.error_table import DEFAULT
from face3d.io.sheets import heading
from face3d.streams.sources import open_stream
from face3d.streams.sources.folder import DEPTH_SUFFIXES
from face3d.streams.sources.images import expecting, files_in_order, read_json
from face3d.study.case import Case
from face3d.study.references import TRUTH_SUFFIX, Reference, placed_points, recipe_for
from face3d.study.settings import Settings

#: The file that holds a recording's labels.
TRUTH = "truth.json"

_VERSION = 1


@dataclass(frozen=True)
class LabelledCase:
    """A scan or depth frame with its true points.

    Attributes
    ----------
    case : Case
        Its labels include the simulator's conditions.
    truth : Landmarks
        In the source's coordinates; or (K, 2) columns and rows in a frame's depth image.
    recipe : dict
        Those of their names that face3d knows, each with the points whose mean it is.
    conditions, held : tuple of str
        The labels that are the simulator's, and those of them that were held fixed while another was varied.
    mm_per_unit : float, optional
        If the truth or the user states it.
    frame : Frame, optional
    """

    case: Case
    truth: Landmarks
    recipe: Recipe
    conditions: tuple[str, ...] = ()
    held: tuple[str, ...] = ()
    mm_per_unit: float | None = None
    frame: Frame | None = None

    def under(self, conditions: Mapping[str, Any], varied: str | None = None) -> Self:
        """Return the case with a truth file's conditions."""
        levels = {name: f"{v:g}" if isinstance(v, float) else str(v) for name, v in conditions.items()}
        case = replace(self.case, labels=levels | dict(self.case.labels))
        held = tuple(name for name in levels if varied and name != varied)
        return replace(self, case=case, conditions=tuple(levels), held=held)


def labelled_scans(
    cases: Sequence[Case], references: Mapping[Path, Reference], scheme: Scheme | None
) -> tuple[list[LabelledCase], list[str]]:
    """Return the cases that have a reference, and a warning about each of the others."""
    found = [_labelled(case, references[case.scan], scheme) for case in cases if case.scan in references]
    return found, [f"{c.scan} has no reference, and was left out." for c in cases if c.scan not in references]


def _labelled(case: Case, reference: Reference, scheme: Scheme | None) -> LabelledCase:
    one = LabelledCase(case, placed_points(reference), recipe_for(reference, scheme))
    with expecting(reference.path, "landmarks, with any conditions by name"):
        truth = read_json(reference.path) if reference.path.name.endswith(TRUTH_SUFFIX) else {}
        if (unit := truth.get("mm_per_unit", case.settings.unit)) is not None:
            one = replace(one, mm_per_unit=Unit.given(unit).mm_per_unit)
        return one.under(dict(truth.get("conditions", {})), truth.get("varied"))


def labelled_frames(folder: Path, name: str, settings: Settings, every: int) -> dict[int, LabelledCase]:
    """Return every so many of a recording's labelled frames, by their place in it and without images."""
    path, images = folder / TRUTH, files_in_order(folder / "depth", DEPTH_SUFFIXES)
    truth = read_json(path)
    with expecting(path, 'each frame\'s points by name, under "frames" or "pixels"'):
        if (version := truth.get("version", _VERSION)) != _VERSION:
            raise InputError(f"Expected format version {_VERSION}, received {version}. Update face3d.")
        pixels = dict(truth.get("pixels", {}))
        if strays := sorted(pixels.keys() - {image.stem for image in images}):
            raise InputError(
                f"Expected a depth image named {strays[0]}, but there is none. Remove its points."
            )
        labels, axes = (
            ([pixels.get(i.stem) for i in images], 2) if "pixels" in truth else (truth["frames"], 3)
        )
        if len(labels) != len(images):
            raise InputError(
                f"Expected points for each of the {len(images)} depth images, received {len(labels)}. "
                "Write null for a frame without labels."
            )
        conditions, cases = truth.get("conditions") or [{}] * len(images), {}
        for index in [index for index, places in enumerate(labels) if places][::every]:
            marks = _marks(dict(labels[index] or {}), axes)
            case = Case(images[index], settings=replace(settings, unit=None), labels={"recording": name})
            one = LabelledCase(case, marks, matched(marks.names), mm_per_unit=1)
            cases[index] = one.under(dict(conditions[index]))
        return cases


def _marks(places: dict[str, Any], axes: int) -> Landmarks:
    placed = {name: place for name, place in places.items() if place is not None}
    for name, place in placed.items():
        if np.shape(place) != (axes,) or not np.isfinite(np.array(place, float)).all():
            raise InputError(f"Expected {axes} numbers or null for {name}, received {place!r:.60}.")
    return Landmarks.from_points(list(placed), np.reshape(list(placed.values()), (-1, axes)))


def with_frames(folder: Path, cases: Mapping[int, LabelledCase]) -> Iterator[LabelledCase]:
    """Yield each case with its frame, or with the reason why the recording broke off before it."""
    waiting, reason = dict(cases), "the recording ends before it."
    try:
        with open_stream(folder) as stream:
            for index, frame in zip(range(max(cases, default=-1) + 1), stream, strict=False):
                if index in waiting:
                    yield replace(waiting.pop(index), frame=frame)
    except InputError as error:
        reason = str(error)
    yield from (replace(one, case=replace(one.case, failure=reason)) for one in waiting.values())


def unknown_names(cases: Sequence[LabelledCase]) -> list[str]:
    """Return a warning of the true points' names that match no point. Raise InputError if that is all."""
    unknown = list({name: 0 for one in cases for name in one.truth.names if name not in one.recipe})
    if not any(one.recipe for one in cases):
        raise InputError(
            f"Expected names such as pronasale, received {', '.join(unknown[:5]) or 'no points'}. "
            "Name their scheme with --scheme; `face3d adapt` makes one for a lab's own points."
        )
    return [f"These names match no point, and were left out: {', '.join(unknown)}."] if unknown else []


def undefined_names(labelled: Sequence[LabelledCase], method: str, names: Sequence[str]) -> list[str]:
    """Return a warning if the method looks for only some of the true points. Refuse if for none."""
    known = {parts for one in labelled for parts in one.recipe.values()}
    lacking = {parts for parts in known if not set(parts) <= set(names)}
    on_head = method == DEFAULT and any(part in HEAD_POINTS for parts in lacking for part in parts)
    advice = " Use --scheme head to score the ears and cranium." * on_head
    if lacking == known:
        raise InputError(
            f"Expected a reference for some point of the method {method} ({', '.join(names)}), "
            f"but there is none.{advice or ' Choose another method.'}"
        )
    scored = f"{len(known - lacking)} of the references' {len(known)} points"
    return [f"Only {scored} are defined by {method}.{advice}"] * bool(lacking)


def columns_named(by: str | Sequence[str], cases: Sequence[LabelledCase]) -> tuple[str, ...]:
    """Return the labels that a user asked for, as the manifest spells them."""
    labels, columns = list({label: 0 for one in cases for label in one.case.labels}), []
    for name in [by] if isinstance(by, str) else by:
        if not (alike := [label for label in labels if heading(label) == heading(name)]):
            known = ", ".join(labels) or "there is none; pass --manifest"
            raise InputError(f"Expected a column of the manifest ({known}), received {name!r}.")
        columns.append(name if name in alike else alike[0])
    return tuple(columns)

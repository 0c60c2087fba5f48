"""Any methods on any labelled set."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

from face3d.core.errors import InputError, NoColorError
from face3d.core.facts import Facts
from face3d.core.frame import Frame
from face3d.core.names import HEAD_POINTS
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.schemes import SCHEMES, needs_head
from face3d.core.units import Unit
from face3d.evaluation.comparison import UNEXPECTED, Comparison
from face3d.evaluation.error_table import DEFAULT, ScoredCase
from face3d.evaluation.ground_truth import (
    TRUTH,
    LabelledCase,
    columns_named,
    labelled_frames,
    labelled_scans,
    undefined_names,
    unknown_names,
    with_frames,
)
from face3d.evaluation.scorer import Answer, score_case, warnings_about
from face3d.io.scans import is_scan_file
from face3d.methods import METHODS, checked_method
from face3d.methods.gaps import defined_by
from face3d.models import fingerprint
from face3d.pictures.surface import has_color
from face3d.pipeline import detect_faces, landmarker_of, locate_face
from face3d.shape.landmarker import Images, Landmarker
from face3d.streams.sources import is_stream
from face3d.study.loader import open_study, with_manifest
from face3d.study.paths import AnyPath, Paths, as_paths, files_at, names_many
from face3d.study.references import pair_for_scoring
from face3d.study.settings import Settings
from face3d.study.workers import Failure, run_all, worker_count

T = TypeVar("T")
#: The methods to run, each with the folder of its model; None for the shipped one.
_Models = Mapping[str, Path | None]

# Frames wait in memory for their turn, so only this many are read ahead.
_BATCH = 256
# Fewer runs of a method than this are done before other processes would have started.
_WORTH_PROCESSES = 100

# The methods that this process has run, whose models are read and whose code is compiled.
_warm: set[tuple[str, Path | None]] = set()


def compare_methods(
    paths: Paths,
    methods: str | Iterable[str] | None = None,
    *,
    reference: AnyPath | None = None,
    manifest: AnyPath | None = None,
    by: str | Sequence[str] = (),
    scheme: str | None = None,
    mend_sides: bool = True,
    every: int = 1,
    model: AnyPath | None = None,
    jobs: int | None = None,
    texture: bool = True,
    unit: str | float | None = None,
    face: int | None = None,
) -> Comparison:
    """Run landmarking methods on a labelled set, and score each on the points that it defines.

    Parameters
    ----------
    paths : path or iterable of paths
        Scans, and recordings with a truth.json; folders and glob patterns.
    methods : str or iterable of str, optional
        Names from `METHODS`, which commas may join; by default all. "default" always runs.
    reference, manifest, by, mend_sides, jobs
        As for `evaluate`. The simulator's conditions need no `by`.
    scheme : str, optional
        The built-in scheme that unnamed reference points follow. With "head", the default also places the
        points of the ears, cranium and neck.
    every : int
        Take every so many of a recording's labelled frames.
    model : path, optional
        A folder from `face3d train`. A method that it lacks uses its shipped model.
    texture, unit, face
        As for `landmark`. Of several faces, the clearest is scored unless `face` says otherwise.

    Returns
    -------
    Comparison
    """
    if every < 1:
        raise InputError(f"Expected --every to be at least 1, received {every}.")
    if scheme is not None and scheme not in SCHEMES:
        raise InputError(
            f"Expected a scheme among {', '.join(SCHEMES)}; received {str(scheme)!r}. One from "
            "`face3d adapt` is fitted to the default alone: score it with `face3d evaluate`."
        )
    models, warnings = _models_of(methods, model)
    settings, (folders, others) = Settings(texture, unit, face=face), _recordings_and_scans(as_paths(paths))
    if not others and (reference or manifest):
        raise InputError(
            f"Expected scans with --reference or --manifest. A recording's labels are its {TRUTH}."
        )
    scans: list[LabelledCase] = []
    if others:  # Every method runs anew, so a saved result only names its scan.
        anew = {case.scan: case.anew() for case in open_study(others, settings, leave_out=[manifest])}
        paired, _, notes = pair_for_scoring(list(anew.values()), reference, scheme)
        scans, left_out = labelled_scans(with_manifest(list(anew.values()), manifest, notes), paired, scheme)
        warnings += notes + left_out
    frames = {folder: labelled_frames(folder, name, settings, every) for folder, name in folders.items()}
    labelled = [*scans, *(one for some in frames.values() for one in some.values())]
    head = needs_head(scheme or "anatomical")
    warnings += unknown_names(labelled) + undefined_names(labelled, DEFAULT, _names_of(DEFAULT, head))
    columns = dict.fromkeys([*_varied_conditions(labelled), *columns_named(by, labelled)])

    if jobs is None and len(labelled) * len(models) >= _WORTH_PROCESSES:
        jobs = worker_count(None)

    waiting = (one for one in chain(scans, *map(with_frames, frames, frames.values())) if one.recipe)
    cases, failures = _run(partial(_scored, models=models, head=head, mend_sides=mend_sides), waiting, jobs)
    warnings += warnings_about(cases, mend_sides)
    whole = Comparison(tuple(models), cases, (), tuple(warnings), tuple(failures))
    return replace(whole, by=tuple(filter(whole.groups, columns)))


def _names_of(method: str, head: bool) -> tuple[str, ...]:
    """Return the points that a method is scored on."""
    names = defined_by(checked_method(method))
    return (*names, *HEAD_POINTS) if head and method == DEFAULT else names


def _varied_conditions(labelled: Sequence[LabelledCase]) -> list[str]:
    """Return the simulator's conditions that have more than one level."""
    levels = dict.fromkeys((name, one.case.labels[name]) for one in labelled for name in one.conditions)
    return [name for name, count in Counter(name for name, _ in levels).items() if count > 1]


def _run(
    score: Callable[[LabelledCase], ScoredCase], waiting: Iterator[LabelledCase], jobs: int | None
) -> tuple[list[ScoredCase], list[str]]:
    """Return the scored cases, and why each of the others failed. Raise InputError if all did."""
    cases, failures = [], []
    while batch := list(islice(waiting, _BATCH)):
        for one, answer in zip(batch, run_all(score, batch, jobs), strict=True):
            if isinstance(answer, Failure):
                failures.append(f"{one.case.scan}: {answer.reason.removeprefix(f'{one.case.scan}: ')}")
            else:
                cases.append(answer)
    if not cases:
        raise InputError(failures[0])
    return cases, failures


def _models_of(methods: str | Iterable[str] | None, model: AnyPath | None) -> tuple[_Models, list[str]]:
    """Return the default and the methods that are named, and a warning of any that the folder lacks."""
    named = METHODS if methods is None else [methods] if isinstance(methods, str) else methods
    published = [checked_method(part.strip()) for name in named for part in name.split(",") if part.strip()]
    models: dict[str, Path | None] = dict.fromkeys([DEFAULT, *filter(None, published)])
    for name in models:
        with suppress(InputError):
            models[name] = Path(model).absolute() if model and fingerprint(model, name) else None
        landmarker_of(name, models[name])  # A damaged model is refused now, not once for each scan.
    shipped = [name for name, own in models.items() if model and own is None]
    if len(shipped) == len(models):
        raise InputError(
            f"{model}: expected a folder from `face3d train` with a model of {' or '.join(models)}, but it "
            "has none. Check the path."
        )
    return models, [f"{model} has no model of {', '.join(shipped)}: the shipped was used."] * bool(shipped)


def _recordings_and_scans(paths: Sequence[Path]) -> tuple[dict[Path, str], list[Path]]:
    """Return each labelled recording at the paths with its name, and where to look for scans."""
    folders: dict[Path, Path] = {}
    others: list[Path] = []
    for path in paths:
        if not (path.exists() or names_many(path)):
            raise InputError(
                f"{path}: expected labelled scans or recordings, but there is none. Check the path."
            )
        files = files_at(path)
        own = [file.parent for file in files if file.name == TRUTH and (file.parent / "depth").is_dir()]
        if not own and is_stream(str(path)):
            raise InputError(
                f"{path}: expected a recording with depth/, camera.json and its labels in {TRUTH}. "
                "docs/methods.md describes that file."
            )
        folders |= {folder.resolve(): folder for folder in own}
        others += filter(is_scan_file, files) if own else [path]
    distinct = len({real.name for real in folders}) == len(folders)
    return {folder: real.name if distinct else str(folder) for real, folder in folders.items()}, others


def _scored(one: LabelledCase, models: _Models, head: bool, mend_sides: bool) -> ScoredCase:
    source, settings = one.frame or one.case.read(), one.case.settings
    if cold := {method: model for method, model in models.items() if (method, model) not in _warm}:
        _warm.update(
            (method, cold[method]) for method, _ in _answers(source, cold, settings, head)
        )  # untimed
    return score_case(one, dict(_answers(source, models, settings, head)), mend_sides)


def _answers(
    source: Scan | Frame, models: _Models, settings: Settings, head: bool
) -> Iterator[tuple[str, Answer]]:
    """Yield each method's answer, but for those that need colour which the source lacks."""
    colored, detections = settings.texture and has_color(source), {}
    for method, model in models.items():
        landmarker = landmarker_of(method, model)
        if getattr(landmarker, "needs_color", False) and not colored:
            continue
        if (detector := (type(landmarker), model)) not in detections:
            detections[detector] = _timed(partial(_detected, landmarker, source, settings))
        (faces, unit, miss), detecting = detections[detector]
        with suppress(NoColorError):
            locate = partial(_located, landmarker, faces, unit, source, settings, head)
            (result, fault), seconds = _timed(locate)
            yield method, Answer(_names_of(method, head), result, miss or fault, detecting + seconds)


def _detected(landmarker: Landmarker, source: Scan | Frame, settings: Settings) -> tuple[list, Unit, str]:
    """Return the faces and their unit, and why there are none, if so."""
    try:
        faces, unit = detect_faces(landmarker, source, Unit.given(settings.unit) if settings.unit else None)
    except InputError as error:  # such as a face of no human size
        return [], Unit.given("mm"), str(error)
    return faces, unit, "" if faces[settings.face or 0 :] else "no face was found"


def _located(
    landmarker: Landmarker, faces: list, unit: Unit, source: Scan | Frame, settings: Settings, head: bool
) -> tuple[Result | None, str]:
    """Return the face that was asked for, or else the clearest; or why there is none."""
    try:
        images = Images(settings.texture)
        results = [locate_face(landmarker, face, source, unit, images, head) for face in faces]
    except NoColorError:
        raise
    except (ValueError, LookupError, ArithmeticError) as error:  # One method's fault is not the others' loss.
        return None, f"{UNEXPECTED} {error!r}"
    ranked = sorted(filter(None, results), key=lambda result: -Facts(result).quality)[settings.face or 0 :]
    return (ranked[0], "") if ranked else (None, "it placed no point")


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start

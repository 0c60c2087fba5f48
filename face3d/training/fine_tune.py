"""Fine-tuning the experts on a lab's labelled scans, from a folder to a folder of models."""

import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.core.landmarks import RADIUS95_PER_SIGMA
from face3d.io.files import check_new_folder
from face3d.io.scans import is_scan_file
from face3d.models import FRAME_EXPERT, SHIPPED, forget_models
from face3d.study.paths import AnyPath, files_at
from face3d.study.settings import Settings
from face3d.training.adapt import Adaptation, Errors, calibrated, own_errors, scheme_errors
from face3d.training.aligned_labels import AlignedLabels
from face3d.training.examples import Examples
from face3d.training.examples.labelled import labelled_examples
from face3d.training.labelled_scans import (
    LabelledScan,
    examples_of,
    find_labelled,
    held_out_subjects,
    landmarked,
)
from face3d.training.outputs import check_effort

SCHEME_NAME = "scheme.json"

_STEPS = 1000


@dataclass(frozen=True)
class FineTuneResult:
    """What fine-tuning came to.

    Attributes
    ----------
    adaptation : Adaptation
        The scheme of all the lab's points on the new models. Its errors are those on the held-out subjects,
        and its `unadapted_mm` those of face3d's own models.
    tuned_mm : dict of str to list of float
        The held-out errors of the new models' points, for the names that face3d knows.
    held_out : int
        How many subjects were not trained on.
    experts : tuple of str
        "shape", and "texture" if enough scans had colour.
    """

    adaptation: Adaptation
    tuned_mm: Errors
    held_out: int
    experts: tuple[str, ...]


def holds_scans(folder: Path) -> bool:
    """Tell a lab's folder of scans from the data of a full training."""
    return (
        folder.is_dir() and not (folder / "ict_facekit").exists() and any(map(is_scan_file, files_at(folder)))
    )


def fine_tune(
    data: AnyPath,
    output: AnyPath,
    *,
    landmarks: AnyPath | None = None,
    manifest: AnyPath | None = None,
    scheme: str | None = None,
    seed: int = 0,
    effort: float = 1.0,
    jobs: int | None = None,
    **settings: Any,
) -> FineTuneResult:
    """Teach the shipped models a lab's points. One subject in five is held out, for the report.

    Parameters
    ----------
    data : path
        A folder of scans.
    output : path
        A new or empty folder, for `model=`. It also gets the scheme of the lab's points.
    landmarks, manifest, jobs, **settings
        As for `adapt`.
    scheme : str, optional
        The scheme that unnamed points follow, such as "ibug68".
    seed : int
    effort : float
        Scales the steps.
    """
    output = Path(output)
    _check(output, seed, effort)
    scans, warnings = find_labelled(data, landmarks, manifest, Settings(**settings), jobs)
    held_out = held_out_subjects(scans, seed)
    learning = [one for one in scans if one.subject not in held_out]
    labels = AlignedLabels(learning)
    examples = examples_of(learning, labels.targets(scheme), _views, seed, jobs)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=output.parent) as scratch:
        folder = Path(scratch, "models")
        experts = _train(examples, folder, max(round(_STEPS * effort), 2), seed)
        pairs = [(s.case.anew(model=folder), s.reference) for s in scans]
        anew = landmarked(pairs, jobs, warnings)
        tested = [one for one in anew if one.subject in held_out]
        if not tested:
            raise InputError(
                "Expected the fine-tuned models to find the held-out faces, but they found none."
            )
        _widen_errors(folder, tested, scheme)
        own = AlignedLabels([one for one in anew if one.subject not in held_out]).scheme()
        errors = scheme_errors([(one, own) for one in tested], jobs)
        own = calibrated(own, learning, errors, folder)
        (folder / SCHEME_NAME).write_text(own.text(), encoding="utf-8")
        folder.replace(output)
    forget_models()
    before = own_errors([one for one in scans if one.subject in held_out], scheme)
    return FineTuneResult(
        Adaptation(own, errors, before, warnings + labels.warnings),
        own_errors(tested, scheme),
        len(held_out),
        experts,
    )


def _check(output: Path, seed: int, effort: float) -> None:
    check_effort(effort, seed)
    check_new_folder(output)
    if output.exists() and output.samefile("."):
        raise InputError(
            f"{output}: the models' folder cannot replace the working folder. Choose another name."
        )
    for module in ("torch", "onnx"):
        require(module, "train")


def _views(one: LabelledScan, targets: np.ndarray, rng: np.random.Generator) -> list[Examples]:
    return labelled_examples(one.case.read(), replace(one.result, landmarks=one.model), targets, rng)


def _train(examples: Examples, folder: Path, steps: int, seed: int) -> tuple[str, ...]:
    from face3d.training.transfer import tune_local, tune_shape, tune_texture

    left_out = shutil.ignore_patterns("methods", "__*", FRAME_EXPERT)
    shutil.copytree(SHIPPED, folder, ignore=left_out, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    tune_shape(examples, folder / "shape.onnx", steps, seed)
    if "kind" in examples:
        tune_local(examples, folder / "local.onnx", steps, seed)
    if 2 * len(examples.get("color_map", ())) < len(examples["fine"]):
        return ("shape",)
    tune_texture(examples, folder / "texture.onnx", steps, seed)
    return "shape", "texture"


def _widen_errors(folder: Path, tested: Sequence[LabelledScan], scheme: str | None) -> None:
    """Raise the stated errors if the networks came to know their examples better than they know new faces."""
    ratios = []
    for one in tested:
        ours = one.own_points(scheme)
        ratios += [
            error / ours.sigma_mm[ours.names.index(name)] for name, error in one.errors_mm(ours).items()
        ]
    with np.load(folder / "accept.npz") as file:
        arrays = dict(file)
    arrays["error_gain"] = arrays["error_gain"] * max(
        1.0, np.quantile(ratios or [0.0], 0.95) / RADIUS95_PER_SIGMA
    )
    np.savez_compressed(folder / "accept.npz", **arrays)

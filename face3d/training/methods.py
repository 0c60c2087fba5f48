"""Training the published methods, and measuring their errors on held-out views."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from os import PathLike
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.core.names import INDEX
from face3d.io.files import check_new_folder
from face3d.methods import METHODS, checked_method
from face3d.methods.placing import snapped
from face3d.methods.store import ERRORS, OFFSETS, Arrays, Method, code_of, versioned
from face3d.methods.views import Sample
from face3d.models import DETECTOR, SHIPPED
from face3d.training.data import check_folder
from face3d.training.detector import train_detector
from face3d.training.examples.views import samples_of, view_examples
from face3d.training.workshop import Workshop, load_examples

_PEOPLE, _HELD_OUT_PEOPLE = 1200, 100
# A point's own errors are pooled with so many of the method's usual one, in case it was seldom found.
_BELIEF_SAMPLES = 2


def train(
    data: str | PathLike[str],
    output: str | PathLike[str],
    methods: Iterable[str],
    seed: int = 0,
    effort: float = 1.0,
) -> None:
    """Train some published methods on the public data.

    Parameters
    ----------
    data : path
        The folder of training data.
    output : path
        A folder for `model=`: a new one, or one of models that lacks these.
    methods : iterable of str
        Names from `face3d.METHODS`, "all" for those twenty, or "detector" for the face detector they share.
    seed : int
    effort : float
        Scales the number of examples; 1 gives the shipped models.
    """
    names = checked_run(Path(output), methods, seed, effort)
    check_folder(Path(data))
    with adding_to(Path(output)) as scratch:
        shop = Workshop(Path(data).resolve(), scratch, seed, effort)
        shop.work.mkdir()
        if DETECTOR in names:
            train_detector(shop)
        train_published(shop, [name for name in names if name != DETECTOR])


def train_published(shop: Workshop, methods: Sequence[str] = METHODS) -> None:
    """Write each method's model with its errors, unless it is there."""

    @lru_cache(maxsize=1)  # The views of one kind fill hundreds of megabytes.
    def views(kind: str) -> list[list[Sample]]:
        learning = shop.chunks("views", view_examples, _PEOPLE)
        testing = shop.chunks("held-out-views", view_examples, _HELD_OUT_PEOPLE, held_out=True)
        keys = [f"{kind}_{part}" for part in ("height", "color", "points")]
        return [samples_of(load_examples(files, *keys), kind) for files in (learning, testing)]

    def trained(method: str) -> Arrays:
        code = code_of(method)
        learning, testing = (usable(code, samples) for samples in views(code.VIEW))
        model = code.train(learning, shop.rng(method))
        return versioned(model | {ERRORS: rms_errors(misses(code, model, testing))})

    (shop.output / "methods").mkdir(exist_ok=True)
    for method in sorted(methods, key=lambda method: code_of(method).VIEW):
        shop.save(shop.output / "methods" / f"{method}.npz", partial(trained, method))


def usable(code: Method, samples: Sequence[Sample]) -> list[Sample]:
    """Return the samples that a method can read."""
    return [sample for sample in samples if sample.view.color is not None or not code.NEEDS_COLOR]


def misses(code: Method, model: Arrays, samples: Sequence[Sample]) -> np.ndarray:
    """Return the (N, K, 3) ways from a method's points to the true ones; NaN where it found none."""
    ways = np.full((len(samples), len(code.NAMES), 3), np.nan)
    for row, (view, truth) in enumerate(samples):
        if (points := code.locate(view, model)) is not None:
            placed, _ = snapped(points + model.get(OFFSETS, 0), view)
            ways[row] = truth[[INDEX[name] for name in code.NAMES]] - placed
    return ways


def rms_errors(ways: np.ndarray) -> np.ndarray:
    """Return the (K,) root mean square lengths of (N, K, 3) misses; NaN if nothing at all was found."""
    squares = np.sum(ways**2, axis=2)
    sums, counts = np.nansum(squares, axis=0), np.isfinite(squares).sum(axis=0)
    usual = sums.sum() / counts.sum() if counts.any() else np.nan
    return np.sqrt((sums + _BELIEF_SAMPLES * usual) / (counts + _BELIEF_SAMPLES)).astype(np.float32)


def checked_run(output: Path, methods: Iterable[str], seed: int, effort: float) -> list[str]:
    """Return the names of the models to train, once it is clear that they can be trained and saved."""
    if not 0 < effort < np.inf or seed < 0:
        raise InputError(f"Expected a positive effort and a seed of 0 or more, received {effort} and {seed}.")
    asked = [methods] if isinstance(methods, str) else methods
    names = list(dict.fromkeys(name for word in asked for name in (METHODS if word == "all" else [word])))
    if not names or not all(name == DETECTOR or checked_method(name) for name in names):
        raise InputError("Expected published methods to train. For the default's models, name no method.")
    if not _holds_models(output):
        check_new_folder(output)
    if there := [name for name in names if (output / "methods" / f"{name}.npz").exists()]:
        raise InputError(
            f"{output}: expected a folder without methods/{there[0]}.npz, which training would replace. "
            "Delete that file, or choose another folder."
        )
    require("sklearn", "train")
    return names


@contextmanager
def adding_to(output: Path) -> Iterator[Path]:
    """Give a scratch folder, and if all goes well, move the models in its methods/ to a folder of models.

    That gets the shipped detector and default if it has none, so that it serves every command.
    """
    output.absolute().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=output if output.exists() else output.parent) as scratch:
        Path(scratch, "methods").mkdir()
        yield Path(scratch)
        (output / "methods").mkdir(parents=True, exist_ok=True)
        for file in Path(scratch, "methods").iterdir():
            file.replace(output / "methods" / file.name)
    default = [] if _holds_models(output) else [*SHIPPED.glob("*.npz"), *SHIPPED.glob("*.onnx")]
    for file in (*default, SHIPPED / "CREDITS.md", SHIPPED / "methods" / f"{DETECTOR}.npz"):
        if not (copy := output / file.relative_to(SHIPPED)).exists():
            shutil.copyfile(file, copy)


def _holds_models(folder: Path) -> bool:
    return (folder / "shape.onnx").is_file()

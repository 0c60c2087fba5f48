"""The checks before a training, and the folder of models that published methods are added to."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError
from face3d.core.extras import require
from face3d.io.files import check_new_folder
from face3d.methods import METHODS, checked_method
from face3d.models import DETECTOR, FILES, FRAME_EXPERT, LATER_FILES, SHIPPED


def check_effort(effort: float, seed: int) -> None:
    """Raise InputError unless a training can run with these."""
    if not 0 < effort < np.inf or seed < 0:
        raise InputError(f"Expected a positive effort and a seed of 0 or more, received {effort} and {seed}.")


def checked_run(output: Path, methods: Iterable[str], seed: int, effort: float) -> list[str]:
    """Return the names of the models to train, once it is clear that they can be trained and saved."""
    check_effort(effort, seed)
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
    default = (
        [] if _holds_models(output) else [SHIPPED / name for name in (*FILES, *LATER_FILES, FRAME_EXPERT)]
    )
    for file in (*default, SHIPPED / "CREDITS.md", SHIPPED / "methods" / f"{DETECTOR}.npz"):
        if not (copy := output / file.relative_to(SHIPPED)).exists():
            copy.parent.mkdir(exist_ok=True)
            shutil.copyfile(file, copy)


def _holds_models(folder: Path) -> bool:
    return (folder / "shape.onnx").is_file()

"""Reading the files that recordings are made of."""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from face3d.core.errors import InputError
from face3d.core.frame import Frame
from face3d.streams.sources.calibration import Calibration, in_mm

CUT_SHORT = "It may be damaged or cut short."


def cut_short(name: object) -> InputError:
    """Return the error for a recording that has lost its end."""
    return InputError(f"{name}: the recording is cut short. Its recorder was interrupted, or its copying.")


@contextmanager
def expecting(name: object, content: str, *library_errors: type[Exception]) -> Iterator[None]:
    """Turn the errors of parsing a file into one that names it."""
    unreadable: tuple[type[Exception], ...] = (IndexError, TypeError, ValueError, OSError, *library_errors)
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {str(error).removeprefix(f'{name}: ')}") from error
    except KeyError as error:
        raise InputError(f"{name}: expected {content}, but {error} is missing.") from error
    except FileNotFoundError as error:
        raise InputError(f"{name}: expected {content}, but the file is missing.") from error
    except unreadable as error:
        reason = " ".join(str(error).split())
        raise InputError(
            f"{name}: expected {content}, but could not read it ({reason}). {CUT_SHORT}"
        ) from error


def read_json(path: Path) -> dict[str, Any]:
    """Return the object in a JSON file."""
    with expecting(path, "a JSON object"):
        try:
            return {**json.loads(path.read_bytes())}
        except json.JSONDecodeError as error:  # People type these files.
            raise InputError(
                f"expected a JSON object, but line {error.lineno} breaks it. Correct it: JSON has no "
                "comments, and no comma before a closing bracket."
            ) from error


def read_lines(path: Path) -> list[str]:
    """Return a text file's lines, stripped."""
    with expecting(path, "UTF-8 text"):
        return [line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines()]


def read_frame(
    calibration: Calibration, depth: Path, mm_per_step: float, picture: Path | None, time_s: float | None
) -> Frame:
    """Return the frame of a depth image file and its partner."""
    steps, color = read_image(depth), None if picture is None else read_image(picture)
    with expecting(depth, "a depth image"):
        if steps.itemsize == 1:
            raise InputError(
                "Expected 16-bit or float depth, received an 8-bit picture. Export the raw depth."
            )
        return calibration.frame(in_mm(steps, mm_per_step), color, time_s)


def read_image(source: Path | IO[bytes], name: object = None) -> np.ndarray:
    """Return an (H, W) or (H, W, 3) RGB image at its own bit depth, its pixels in the sensor's order."""
    # Pillow reports a broken PNG chunk as a SyntaxError.
    errors = (SyntaxError, Image.DecompressionBombError)
    with expecting(name or source, "an image", *errors), Image.open(source) as image:
        plain = image.mode in ("RGB", "L", "F") or image.mode.startswith("I")
        return np.array(image if plain else image.convert("RGB"))


def numbers_in(path: Path) -> tuple[float, ...]:
    """Return the numbers in a file's name, which are its frame number or its time."""
    return tuple(map(float, re.findall(r"\d+(?:\.\d+)?", path.stem)))


def files_in_order(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List a folder's files with these endings, 2 before 10, without hidden ones."""
    files = (p for p in folder.glob("*") if p.suffix.lower() in suffixes and not p.name.startswith("."))
    return sorted(files, key=lambda path: (numbers_in(path), path.name))

"""NumPy archives that state their format and its version."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from face3d.core.errors import InputError, parsing
from face3d.io import files

_BROKEN_ARCHIVE = zipfile.BadZipFile, zlib.error


def write_npz(path: Path, name: str, version: int, arrays: Mapping[str, Any]) -> None:
    """Write arrays as this version of the format `name`."""
    np.savez_compressed(buffer := io.BytesIO(), format=name, version=version, **arrays)
    files.write(path, buffer.getvalue())


@contextmanager
def open_npz(
    path: Path, name: str, newest: int, most_mb: int, expected: str, remedy: str
) -> Iterator[dict[str, np.ndarray]]:
    """Give the arrays of a file of the format `name`, in any version up to the `newest`.

    A fault of the file, and a KeyError, ValueError or TypeError in the block, become an InputError that says
    what was `expected` and the `remedy`.
    """
    if not path.is_file():
        raise InputError(f"{path}: expected {expected}, but there is no such file. Check the path.")
    with parsing(f"{path}: expected {expected}", remedy, TypeError, EOFError, MemoryError, *_BROKEN_ARCHIVE):
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > most_mb * 2**20:
                raise ValueError(f"it holds more than {most_mb} MB")
        with np.load(path) as file:
            arrays = dict(file)
        if str(arrays["format"]) != name or str(arrays["version"]) not in map(str, range(1, newest + 1)):
            raise ValueError(f"its format is not {name} {newest} or older; a newer face3d may read it")
        yield arrays

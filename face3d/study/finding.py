"""From files, folders and glob patterns to a list of scans or results."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files
from face3d.io.landmarks import native
from face3d.io.scans import is_scan_file


def find_scans(paths: Iterable[Path], leave_out: Iterable[Path] = ()) -> list[Path]:
    """Return the scans that the paths name, each once, in a repeatable order.

    A file that is named outright is always taken, so that it fails aloud if it is missing or no scan.
    """
    taken = {os.path.realpath(path) for path in leave_out}
    scans = []
    for path in paths:
        for scan in _scans_at(path):
            if (real := os.path.realpath(scan)) not in taken:
                taken.add(real)
                scans.append(scan)
    return sorted(scans)


def names_many(path: Path) -> bool:
    """Return whether the path is a folder or a pattern. A file's own name may hold brackets."""
    return path.is_dir() or (not path.exists() and any(sign in str(path) for sign in "*?["))


def files_at(path: Path) -> list[Path]:
    """Return the files in a folder or that match a pattern, or else the one file that is named."""
    if not names_many(path):
        return [path]
    # Path.glob takes no absolute pattern.
    matches = [str(path)] if path.is_dir() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    visited: set[str] = set()
    return [file for match in matches for file in _files_under(Path(match), visited)]


def result_files(path: Path) -> list[Path]:
    """Return face3d's JSON files in a folder at any depth, or the path itself if it is one."""
    found = sorted(path.rglob("*.json")) if path.is_dir() else [path]
    shown = (file for file in found if not any(part.startswith(".") for part in file.relative_to(path).parts))
    return [file for file in shown if is_result(file)]


def is_result(path: Path) -> bool:
    """Tell whether a file is one that `face3d landmark` saves for a scan."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return False
    with path.open("rb") as file:
        return f'"{native.FORMAT}"'.encode() in file.read(4096)


def _scans_at(path: Path) -> list[Path]:
    if not names_many(path):
        return [path]
    scans = [file for file in files_at(path) if is_scan_file(file) and not files.was_written(file)]
    if not scans:
        from face3d.streams.sources import is_stream

        if is_stream(str(path)):
            raise InputError(
                f"{path}: expected scans, received a depth camera's recording. Use face3d track."
            )
        raise InputError(f"{path}: expected scans, but found none there. Check the path.")
    return scans


def _files_under(path: Path, visited: set[str]) -> Iterator[Path]:
    if not path.is_dir():
        yield path
    elif (real := os.path.realpath(path)) not in visited:  # Linked folders may form a loop.
        visited.add(real)
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and child.name != "__MACOSX":
                yield from _files_under(child, visited)

"""From files, folders and glob patterns to scans and results."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files
from face3d.io.landmarks.formats import FORMATS
from face3d.io.landmarks.saved import Saved
from face3d.io.scans import is_scan_file, is_scan_folder
from face3d.io.scans.files import extension

AnyPath = str | PathLike
Paths = AnyPath | Iterable[AnyPath]

#: How the name ends of a result that is kept for its decisions, after its scan was replaced.
REPLACED = re.compile(r"\.replaced-[0-9a-f]{8}\.json$")

# What lies among scans as a matter of course: textures, landmarks, tables, notes and face3d's own output.
_COMPANIONS = {
    *(Path(f"a{entry.suffix}").suffix for entry in FORMATS.values()),
    *(".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".tga", ".webp", ".ppm", ".mtl", ".bin"),
    *(".tsv", ".xlsx", ".md", ".pdf", ".docx", ".html", ".log", ".ini", ".db", ".py", ".npz", ".index"),
}
_MOST_NAMED = 5
_MOST_WORDS = 12


def as_paths(paths: Paths) -> list[Path]:
    """Return one path, or several, as a list."""
    if hasattr(paths, "result"):
        raise InputError("Expected paths of scans or results, received a Face. Save it, and pass its file.")
    listed = [Path(path) for path in ([paths] if isinstance(paths, str | PathLike) else paths)]
    _check_quoted(listed)
    return listed


def _check_quoted(paths: list[Path]) -> None:
    """Refuse a path that a shell has split at its spaces."""
    for start in (row for row, path in enumerate(paths) if not os.path.lexists(path)):
        for end in range(start + 2, min(start + _MOST_WORDS, len(paths)) + 1):
            if os.path.lexists(whole := " ".join(map(str, paths[start:end]))):
                raise InputError(f'{paths[start]}: there is no such file. Put "{whole}" in quotes.')


def names_many(path: Path) -> bool:
    """Return whether the path is a pattern, or a folder that is not itself one scan."""
    if path.exists():  # A file's own name may hold brackets.
        return path.is_dir() and not is_scan_folder(path)
    return any(sign in str(path) for sign in "*?[")


def files_at(path: Path) -> list[Path]:
    """Return the files in a folder or that match a pattern, or else the one file that is named."""
    if not names_many(path):
        return [path]
    # Path.glob takes no absolute pattern.
    matches = [str(path)] if path.is_dir() else sorted(glob.glob(str(path), recursive=True))  # noqa: PTH207
    visited: set[str] = set()
    return [file for match in matches for file in _files_under(Path(match), visited)]


def root_of(path: Path) -> Path:
    """Return the folder that holds all that a folder, pattern or file names."""
    return next((one for one in (path, *path.parents) if one.is_dir()), path.parent)


def is_result(path: Path) -> bool:
    """Tell whether a file is one that `face3d landmark` saves for a scan."""
    return files.json_format(path) == files.RESULT_FORMAT


def is_scan(path: Path) -> bool:
    """Tell whether a file in a folder is a scan, and not a mesh or table that face3d wrote."""
    return is_scan_folder(path) if path.is_dir() else is_scan_file(path) and not files.was_written(path)


def find_scans(
    paths: Iterable[Path], leave_out: Iterable[AnyPath | None] = ()
) -> tuple[list[Path], list[str]]:
    """Return the scans that the paths name, each once, in a repeatable order; and warnings.

    A file that is named outright is always taken, so that it fails aloud if it is missing or no scan.
    """
    skipped, warnings = {os.path.realpath(path) for path in leave_out if path}, []
    scans: dict[str, Path] = {}
    for path in paths:
        there = [file for file in files_at(path) if os.path.realpath(file) not in skipped]
        found = [file for file in there if file == path or is_scan(file)]
        warnings += passed_over(path, there, found)
        if not found:
            from face3d.streams.sources import is_stream

            if is_stream(str(path)):
                raise InputError(
                    f"{path}: expected scans, received a depth camera's recording. Use face3d track."
                )
            raise InputError(
                " ".join([f"{path}: expected scans, but found none there. Check the path.", *warnings])
            )
        scans = {os.path.realpath(scan): scan for scan in reversed(found)} | scans
    if not scans:
        raise InputError("Expected at least one scan, folder or pattern; received none.")
    return sorted(scans.values()), warnings


def passed_over(path: Path, there: list[Path], taken: list[Path]) -> list[str]:
    """Return a warning that names the files which may be scans in a format that face3d does not know."""
    exported = {file.with_name(stem_of(file)) for file in taken}
    unknown = [
        str(file)
        for file in there
        if extension(file.name) not in _COMPANIONS
        and file.with_name(stem_of(file)) not in exported
        and not files.was_written(file)
    ]
    more = f" and {len(unknown) - _MOST_NAMED} more" * (len(unknown) > _MOST_NAMED)
    return [
        f"{path}: passed over {', '.join(unknown[:_MOST_NAMED])}{more}, which face3d cannot read. "
        "Export any scans among them as OBJ or PLY."
    ] * bool(unknown)


def stem_of(scan: Path) -> str:
    """Return a scan's name without its suffix, which may be double, as in .abs.gz."""
    if scan.is_dir():
        return scan.resolve().name
    return re.sub(rf"(?i)(?<=.){re.escape(extension(scan.name))}(\.gz)?$", "", scan.name)


def scan_of(saved: Saved, file: Path) -> Path:
    """Return where the scan is, or was, of the result in a file. The working folder is the last resort."""
    folder, typed, origin = file.parent.resolve(), Path(saved.result.source), saved.origin
    if origin and (usual := from_here(folder / origin.scan_path)).exists():
        return usual
    for place in (*(above / typed for above in (folder, *folder.parents)), typed):
        if place.is_file() and (not origin or files.checksum(place) == origin.scan_checksum):
            return from_here(place)
    return usual if origin else typed if typed.suffix else file


def from_here(path: Path) -> Path:
    """Return a path as short as the working folder allows."""
    path = Path(os.path.normpath(path))
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def _files_under(path: Path, visited: set[str]) -> Iterator[Path]:
    if not path.is_dir() or is_scan_folder(path):
        yield path
    elif (real := os.path.realpath(path)) not in visited:  # Linked folders may form a loop.
        visited.add(real)
        for child in sorted(path.iterdir()):
            if not child.name.startswith(".") and child.name != "__MACOSX":
                yield from _files_under(child, visited)

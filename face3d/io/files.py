"""Writing files whole or not at all, and only over what face3d wrote itself.

A hidden folder beside the files holds a stamp for each: the checksums of what face3d last put there.
"""

import hashlib
import os
import shutil
import uuid
from pathlib import Path

from face3d.core.errors import InputError

STAMP_FOLDER = ".face3d"
_STAMP_HEADING = b"face3d-stamp-1"


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_from(folder: Path, file: Path) -> str:
    """Return the way from a folder to a file, which holds when the two move together."""
    start, end = folder.resolve(), Path(os.path.realpath(file))
    return (Path(os.path.relpath(end, start)) if start.drive == end.drive else end).as_posix()


def _stamp_of(path: Path) -> Path:
    # Hashed, so that the stamp's name neither grows too long nor matches a search for results.
    return path.parent / STAMP_FOLDER / hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]


def was_written(path: Path) -> bool:
    """Return whether face3d has written a file at this path, changed since or not."""
    return _stamp_of(path).is_file()


def is_ours(path: Path) -> bool:
    """Return whether the file is exactly as face3d wrote it."""
    if path.is_symlink() or not path.is_file() or not was_written(path):
        return False
    return checksum(path).encode() in _stamp_of(path).read_bytes().split()


def was_edited(path: Path) -> bool:
    """Return whether face3d wrote the file and something has changed it since."""
    return path.is_file() and was_written(path) and not is_ours(path)


def check_new_folder(folder: Path) -> None:
    """Raise InputError unless the folder is missing or empty."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder}: expected a new or empty folder. Choose another name.")


def check_replaceable(path: Path) -> None:
    """Raise InputError if writing at `path` would destroy something that face3d did not put there."""
    empty = path.is_file() and not path.is_symlink() and path.stat().st_size == 0
    if os.path.lexists(path) and not empty and not is_ours(path):
        cause = "it changed since face3d wrote it" if was_written(path) else "face3d did not write it"
        raise InputError(f"{path} was not overwritten: {cause}. Move it away, or choose another output.")


def write(path: Path, content: bytes) -> None:
    """Write a file atomically, making its folders.

    Raises
    ------
    InputError
        If other content is there that face3d did not write, or that changed since.
    """
    new = hashlib.sha256(content).hexdigest()
    old = checksum(path) if path.is_file() else None
    if new == old:
        return
    check_replaceable(path)
    stamp = _stamp_of(path)
    try:
        stamp.parent.mkdir(parents=True, exist_ok=True)
        # The stamp goes first and vouches for both contents, so a kill in between disowns neither.
        _replace(stamp, b"\n".join([_STAMP_HEADING, new.encode(), (old or "").encode()]), stamp.parent)
        _replace(path, content, stamp.parent)
    except OSError as error:  # It names a hidden file, or none.
        raise OSError(error.errno, error.strerror, str(path)) from error


def _replace(path: Path, content: bytes, scratch: Path) -> None:
    partial = scratch / f"{uuid.uuid4().hex}.partial"
    try:
        with partial.open("xb") as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

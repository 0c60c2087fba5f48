"""Writing files whole or not at all, and only over what face3d wrote itself.

face3d's own JSON holds its checksum. Any other file gets a stamp: the checksums of what was last put there.
"""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from pathlib import Path

from face3d.core.errors import InputError

STAMP_FOLDER = ".face3d"
RESULT_FORMAT = "face3d-landmarks"

_STAMP_HEADING = "face3d-stamp-1"
_FORMAT = re.compile(rb'"format":\s*"(face3d-[\w-]+)"')
_HEAD_BYTES = 4096


def checksum(path: Path) -> str:
    """Return the SHA-256 of a file's content, or of the files in a folder, in hexadecimal."""
    if path.is_dir():
        parts = sorted(checksum(file) for file in path.glob("[!.]*") if file.is_file())
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def path_from(folder: Path, file: Path) -> str:
    """Return the way from a folder to a file, which holds when the two move together."""
    start, end = folder.resolve(), Path(os.path.realpath(file))
    return (Path(os.path.relpath(end, start)) if start.drive == end.drive else end).as_posix()


def json_format(path: Path) -> str:
    """Return the format that one of face3d's JSON files states, or nothing for any other file."""
    if path.suffix.lower() != ".json" or not path.is_file():
        return ""
    with path.open("rb") as file:
        return _format_in(file.read(_HEAD_BYTES))


def was_written(path: Path) -> bool:
    """Return whether face3d has written a file at this path, changed since or not."""
    return bool(json_format(path) or stamped(path))


def is_ours(path: Path) -> bool:
    """Return whether the file is as face3d wrote it."""
    if path.is_symlink() or not path.is_file():
        return False
    known = stamped(path)
    if kind := json_format(path):
        try:
            document = dict(json.loads(path.read_bytes()))
        except (ValueError, TypeError, RecursionError):
            return False
        if "checksum" in document:
            return document.pop("checksum") == _json_checksum(document)
        if not known:  # Results did not always hold a checksum, and get copied without their stamps.
            return kind == RESULT_FORMAT
    return bool(known) and checksum(path) in known


def was_edited(path: Path) -> bool:
    """Return whether face3d wrote the file and something has changed it since."""
    return path.is_file() and was_written(path) and not is_ours(path)


def check_folder(folder: Path) -> None:
    """Raise InputError if a file is in an output folder's place."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: expected a folder for the results, but it is a file. Choose another.")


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


def write(path: Path, content: bytes | str, alone: bool = False) -> None:
    """Write a file atomically, making its folders. Text becomes UTF-8.

    With `alone`, no hidden folder is made beside the file; its stamp goes to the user's cache instead.

    Raises
    ------
    InputError
        If other content is there that face3d did not write, or that changed since.
    PermissionError
        If another program holds the file.
    """
    content = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    kind = _format_in(content[:_HEAD_BYTES]) if path.suffix.lower() == ".json" else ""
    if kind:
        seal = f',\n  "checksum": "{_json_checksum(json.loads(content))}"\n}}\n'
        content = content.rstrip().removesuffix(b"}").rstrip() + seal.encode()
    try:
        new, old = hashlib.sha256(content).hexdigest(), checksum(path) if path.is_file() else ""
        if new != old:
            check_replaceable(path)
            if (other := json_format(path)) not in ("", kind):
                raise InputError(f"{path} was not overwritten: it holds {other}. Choose another output.")
            path.parent.mkdir(parents=True, exist_ok=True)
            if not kind:  # The stamp goes first and vouches for both, so a kill in between disowns neither.
                stamp(path, [new, old], alone)
            replace_whole(path, content)
    except OSError as error:  # It names a hidden file, or none.
        held = isinstance(error, PermissionError) and path.is_file() and os.access(path.parent, os.W_OK)
        advice = ". If it is open in a spreadsheet or another program, close it and run again" * held
        raise OSError(error.errno, f"{error.strerror}{advice}", str(path)) from error


def write_all(contents: Mapping[Path, bytes | str]) -> None:
    """Write files that belong together, or none if any of them may not be replaced."""
    for path in contents:
        check_replaceable(path)
    for path, content in contents.items():
        write(path, content)


def stamped(path: Path) -> list[str]:
    """Return the checksums of what face3d last put at a path, the latest first."""
    return [
        word
        for place in (_stamp_beside(path), _stamp_in_cache(path))
        if os.path.isfile(place)  # noqa: PTH113 (a cache that may not be entered holds nothing)
        for word in place.read_text("ascii", "replace").split()[1:]
    ]


def stamp(path: Path, checksums: list[str], alone: bool = False) -> None:
    """Record that content with these checksums, at this path, is face3d's."""
    alone = alone and not _stamp_beside(path).parent.is_dir()
    place = _stamp_in_cache(path) if alone else _stamp_beside(path)
    # Without a cache the file is still saved, and never replaced.
    with suppress(OSError) if alone else nullcontext():
        place.parent.mkdir(parents=True, exist_ok=True)
        replace_whole(place, "\n".join([_STAMP_HEADING, *checksums]).encode())


def _stamp_beside(path: Path) -> Path:
    # Hashed, so that the stamp's name neither grows too long nor matches a search for results.
    return path.parent / STAMP_FOLDER / hashlib.sha256(os.fsencode(path.name)).hexdigest()[:32]


def _stamp_in_cache(path: Path) -> Path:
    from platformdirs import user_cache_path

    name = hashlib.sha256(os.fsencode(path.parent.resolve() / path.name)).hexdigest()[:32]
    return user_cache_path("face3d", False) / "stamps" / name


def _format_in(head: bytes) -> str:
    return found[1].decode() if (found := _FORMAT.search(head)) else ""


def _json_checksum(document: object) -> str:
    """Hash what JSON says and not how, since copying may change its line ends."""
    return hashlib.sha256(json.dumps(document, sort_keys=True).encode()).hexdigest()[:32]


def replace_whole(path: Path, content: bytes) -> None:
    """Write a file atomically, whatever is there."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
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

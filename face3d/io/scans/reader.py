"""The steps that every scan's file goes through, before and after its format's reader."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from face3d.core.errors import Face3dError, InputError
from face3d.core.scan import Scan
from face3d.io.scans.files import extension, reader_of
from face3d.io.scans.folder import Folder, read_file
from face3d.io.scans.limits import check_expansion, truncated
from face3d.io.scans.volumes.series import is_dicom, is_dicom_file

_GZIP = b"\x1f\x8b\x08"
_LFS_POINTER = b"version https://git-lfs"


def read_scan(path: str | os.PathLike[str]) -> Scan:
    """Read a mesh or point cloud, with its colours or texture.

    Parameters
    ----------
    path : path
        Its extension, in any letter case, chooses the format. An MRI or CT volume, or a folder of DICOM
        slices, gives the mesh of its skin.

    Returns
    -------
    Scan
        In the file's own coordinates and unit. A missing texture is reported in its `notes`.

    Raises
    ------
    InputError
        If the file is missing, empty, truncated, too large or not a scan.
    """
    return _read(Folder(Path(path)))


def read_with_companions(path: Path) -> tuple[Scan, set[Path]]:
    """Do the work of `read_scan` and `companion_files` with one parse."""
    folder = Folder(path)
    return _read(folder), {folder.location(member) for member in folder.found}


def companion_files(path: str | os.PathLike[str]) -> list[Path]:
    """Return the material, buffer and image files that a scan uses; for a broken scan, those found so far."""
    folder = Folder(Path(path))
    with suppress(Face3dError):
        _read(folder)
    return sorted({folder.location(member) for member in folder.found})


@contextmanager
def errors_named(name: str) -> Iterator[None]:
    """Put `name` before any InputError. NaN and overflow are ordinary in scans, so NumPy stays quiet."""
    try:
        with np.errstate(all="ignore"):
            yield
    except InputError as error:
        cause = str(error).removeprefix(f"{Scan.name}: ").removeprefix(f"{name}: ")
        raise InputError(f"{name}: {cause}") from error.__cause__


def finished(scan: Scan, name: str, notes: tuple[str, ...] = ()) -> Scan:
    """Name a scan, and refuse one in which no vertex is usable."""
    if not (np.isfinite(scan.vertices[0]).all() or np.isfinite(scan.vertices).all(axis=1).any()):
        raise InputError("expected points, but every vertex is marked as missing. Export the scan again.")
    return replace(scan, name=name, notes=tuple(dict.fromkeys(scan.notes + notes)))


def parse(data: bytes, folder: Folder) -> Scan:
    """Read the bytes of `folder.scan` in the format that its name gives."""
    reader = reader_of(".dcm" if is_dicom(data) else extension(folder.scan))
    data = _gunzipped(data) if data.startswith(_GZIP) else data
    if not data:
        raise InputError("expected a scan, but the file is empty. Copy or export it again.")
    if data.startswith(_LFS_POINTER):
        raise InputError("expected a scan, received a Git LFS pointer to one. Fetch it with git lfs pull.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and extension(folder.scan) != ".stl":
        raise InputError("expected ASCII or UTF-8 text, received UTF-16. Save it as UTF-8.")
    return reader.read(data.removeprefix(codecs.BOM_UTF8), folder)


def _read(folder: Folder) -> Scan:
    with errors_named(str(folder.path)):
        if folder.path.is_file() and not is_dicom_file(folder.path):
            reader_of(extension(folder.scan))  # refuse a large file of another kind without loading it
        file = folder.path if folder.names_one_file else folder.location(folder.scan)
        is_stl = file.suffix.lower() == ".stl"
        scan = reader_of(".stl").read_if_binary(file) if is_stl and file.is_file() else None
        return finished(scan or parse(read_file(file), folder), str(folder.path), tuple(folder.notes))


def _gunzipped(data: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
            while block := stream.read(1 << 22):
                check_expansion(unpacked.tell() + len(block), len(data))
                unpacked.write(block)
    except (OSError, EOFError, zlib.error) as error:
        raise truncated(f"whole gzip data ({error})") from error
    return unpacked.getvalue()

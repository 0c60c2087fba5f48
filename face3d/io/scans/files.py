"""Chooses the reader for a file."""

import codecs
import gzip
import importlib
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path, PurePath
from types import ModuleType

import numpy as np

from face3d.core.errors import Face3dError, InputError
from face3d.core.scan import Scan
from face3d.io.scans.folder import Folder, read_file
from face3d.io.scans.limits import check_expansion, truncated

#: The module that reads each extension. Each has ``read(data: bytes, folder: Folder) -> Scan``.
READERS = {
    ".obj": "obj",
    ".ply": "ply",
    ".stl": "stl",
    ".off": "off",
    ".glb": "gltf",
    ".gltf": "gltf",
    ".wrl": "vrml",
    ".wrz": "vrml",
    ".vtk": "vtk",
    ".pcd": "pcd",
    ".bnt": "bosphorus",
    ".abs": "frgc",
    ".range.json": "range_image",
    ".xyz": "table",
    ".xyzn": "table",
    ".xyzrgb": "table",
    ".asc": "table",
    ".csv": "table",
    ".tsv": "table",
    ".txt": "table",
    ".zip": "archive",
    ".3df": "archive",
}
_CLOSED = {".tsb": "3dMD", ".tom": "Vectra"}
_UNREAD = {
    *(".3dm", ".3ds", ".3mf", ".amf", ".ctm", ".dae", ".drc", ".fbx", ".u3d", ".vrml", ".x3d"),
    *(".usd", ".usda", ".usdc", ".usdz", ".vtp", ".vtu", ".e57", ".las", ".laz", ".ptx", ".splat"),
}
_SELF_CONTAINED = {"stl", "off", "vtk", "pcd", "table", "archive"}
# Most files with these extensions are not scans.
GENERAL_PURPOSE = {".asc", ".csv", ".tsv", ".txt", ".zip"}
_GZIP = b"\x1f\x8b\x08"
_LFS_POINTER = b"version https://git-lfs"


def read_scan(path: str | os.PathLike[str]) -> Scan:
    """Read a mesh or point cloud, with its colours or texture.

    Parameters
    ----------
    path : path
        Its extension, in any letter case, chooses the format.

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
    if READERS.get(extension(folder.scan), "table") in _SELF_CONTAINED:
        return []
    with suppress(Face3dError):
        _read(folder)
    return sorted({folder.location(member) for member in folder.found})


def is_scan_file(path: str | os.PathLike[str]) -> bool:
    """Return whether a file found in a folder should be taken for a scan.

    Tables and ZIP archives are told by their content. A 3D format that cannot be read counts unless an export
    lies beside it, so that the scan is reported and not skipped.
    """
    path = Path(path)
    suffix = extension(path.name)
    if path.name.startswith("._"):  # macOS keeps a file's metadata under its name with this prefix
        return False
    if suffix in _CLOSED or suffix in _UNREAD:
        folder = Folder(path)
        return not any(folder.find(path.stem + export) for export in READERS.keys() - GENERAL_PURPOSE)
    if suffix in GENERAL_PURPOSE:
        return path.is_file() and _reader(suffix).holds_scan(path)
    return suffix in READERS


def extension(name: str) -> str:
    """Return the lower-case extension that gives a file's format, ignoring a last ``.gz``."""
    name = name.lower().removesuffix(".gz")
    return ".range.json" if name.endswith(".range.json") else PurePath(name).suffix


@contextmanager
def reading(name: str) -> Iterator[None]:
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
    reader = _reader(extension(folder.scan))
    data = _gunzipped(data) if data.startswith(_GZIP) else data
    if not data:
        raise InputError("expected a scan, but the file is empty. Copy or export it again.")
    if data.startswith(_LFS_POINTER):
        raise InputError("expected a scan, received a Git LFS pointer to one. Fetch it with git lfs pull.")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and extension(folder.scan) != ".stl":
        raise InputError("expected ASCII or UTF-8 text, received UTF-16. Save it as UTF-8.")
    return reader.read(data.removeprefix(codecs.BOM_UTF8), folder)


def _read(folder: Folder) -> Scan:
    with reading(str(folder.path)):
        if folder.path.is_file():
            _reader(extension(folder.scan))  # refuse a large file of another kind without loading it
        return finished(parse(read_file(folder.path), folder), str(folder.path), tuple(folder.notes))


def _reader(suffix: str) -> ModuleType:
    if suffix in _CLOSED:
        raise InputError(
            f"{suffix} is a closed format. In the {_CLOSED[suffix]} software, export the scan as OBJ with "
            "its texture, and use that."
        )
    if suffix in (".png", ".tif", ".tiff", ".pgm"):
        raise InputError(
            "expected a scan, received an image. For a range image, give its pixel size in a .range.json "
            "file or to read_range_image. For a depth camera's images, give their folder to face3d track."
        )
    if suffix in (".mkv", ".bag", ".db3", ".r3d"):
        raise InputError("expected a scan, received a recording. Use face3d track.")
    if suffix not in READERS:
        raise InputError(
            f"expected one of {' '.join(READERS)}, received {suffix!r}. Export it as OBJ or PLY."
        )
    return importlib.import_module(f"{__package__}.{READERS[suffix]}")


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

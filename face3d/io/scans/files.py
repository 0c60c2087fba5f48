"""Chooses the reader for a file."""

import importlib
import os
from pathlib import Path, PurePath
from types import ModuleType

from face3d.core.errors import InputError
from face3d.io.scans.folder import Folder
from face3d.io.scans.unreadable import UNREADABLE
from face3d.io.scans.volumes.series import is_scan_folder, is_slice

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
    ".vtp": "vtp",
    **dict.fromkeys((".usdz", ".usd", ".usda", ".usdc"), "usd"),
    ".dae": "collada",
    ".3mf": "three_mf",
    ".fbx": "fbx",
    ".e57": "e57",
    ".pcd": "pcd",
    ".bnt": "bosphorus",
    ".abs": "frgc",
    ".range.json": "range_image",
    **dict.fromkeys((".nii", ".mgz", ".mgh"), "volumes.nifti"),
    **dict.fromkeys((".nrrd", ".nhdr"), "volumes.nrrd"),
    **dict.fromkeys((".mha", ".mhd"), "volumes.metaimage"),
    **dict.fromkeys((".dcm", ".ima"), "volumes.dicom"),
    ".gii": "gifti",
    **dict.fromkeys((".surf", ".seghead", ".smseghead"), "freesurfer"),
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
_NOT_SCANS = {
    (".png", ".tif", ".tiff", ".pgm"): (
        "an image. For a range image, give its pixel size in a .range.json file or to read_range_image. "
        "For a depth camera's images, give their folder to face3d track."
    ),
    (".jpg", ".jpeg", ".mtl"): "an image or a material file. Name the mesh, which brings its own texture.",
    (".mkv", ".bag", ".db3", ".mcap", ".r3d"): "a recording. Use face3d track.",
    (".json",): "JSON. If it is a saved result, read it with face3d.load_face.",
    (".npz",): "saved arrays. If they are a registration, read it with face3d.load_registration.",
}
#: Apps save these beside a plainer file of the same scan, which is then the one to read.
NEED_EXTRAS = {".vtp", ".usdz", ".usd", ".usda", ".usdc", ".dae", ".3mf", ".fbx", ".e57"}
# Most files with these extensions are not scans.
GENERAL_PURPOSE = {".asc", ".csv", ".tsv", ".txt", ".zip"}


def is_scan_file(path: str | os.PathLike[str]) -> bool:
    """Return whether a file found in a folder should be taken for a scan.

    Tables and ZIP archives are told by their content. A 3D format that cannot be read counts unless an export
    lies beside it, so that the scan is reported and not skipped.
    """
    path = Path(path)
    suffix = extension(path.name)
    if path.name.startswith("._"):  # macOS keeps a file's metadata under its name with this prefix
        return False
    if suffix in NEED_EXTRAS or (suffix in UNREADABLE and suffix not in READERS):
        exports = READERS.keys() - GENERAL_PURPOSE - (NEED_EXTRAS if suffix in READERS else set())
        return not any(map(Folder(path).find, (path.stem + export for export in exports)))
    if READERS.get(suffix) == "volumes.dicom":  # A series is one scan: its folder.
        return not (is_slice(path) and is_scan_folder(path.parent))
    if suffix in GENERAL_PURPOSE:
        return path.is_file() and reader_of(suffix).holds_scan(path)
    return suffix in READERS


def extension(name: str) -> str:
    """Return the lower-case extension that gives a file's format, ignoring a last ``.gz``."""
    name = name.lower().removesuffix(".gz")
    return ".range.json" if name.endswith(".range.json") else PurePath(name).suffix


def reader_of(suffix: str) -> ModuleType:
    """Return the module that reads an extension, or raise InputError with what to do instead."""
    if suffix in UNREADABLE and suffix not in READERS:
        raise InputError(UNREADABLE[suffix])
    for suffixes, received in _NOT_SCANS.items():
        if suffix in suffixes:
            raise InputError(f"expected a scan, received {received}")
    if suffix not in READERS:
        raise InputError(
            f"expected one of {' '.join(READERS)}, received {suffix!r}. Export it as OBJ or PLY."
        )
    return importlib.import_module(f"{__package__}.{READERS[suffix]}")

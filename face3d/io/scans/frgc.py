"""The .abs range scans of the Face Recognition Grand Challenge."""

import posixpath
import re
from dataclasses import replace

import numpy as np

from face3d.core.scan import ImageLoader, Scan
from face3d.io.scans.folder import Folder
from face3d.io.scans.limits import check_limit, malformed
from face3d.io.scans.meshes import grid_scan, grid_texture
from face3d.io.scans.text import read_numbers

_HEADER = re.compile(rb"\s*(\d{1,9})\s+rows\s+(\d{1,9})\s+columns\s+pixels[^\r\n]*")
_NO_DATA = -999999


def read(data: bytes, folder: Folder) -> Scan:
    """Read the planes flag, x, y and z, and the photograph if it lies beside them."""
    header = _HEADER.match(data)
    if header is None:
        raise malformed("three header lines: rows, columns and pixels", data)
    rows, columns = int(header[1]), int(header[2])
    check_limit(rows * columns, "vertices")
    planes = read_numbers(data, header.end(), 4 * rows * columns, "values")[0].reshape(4, rows, columns)
    scan = grid_scan(
        np.where((planes[0] == 0) | (planes[3] == _NO_DATA), np.nan, planes[1:]).transpose(1, 2, 0)
    )
    return replace(scan, texture=grid_texture((rows, columns), scan.triangles, _photograph(folder)))


def _photograph(folder: Folder) -> ImageLoader | None:
    """Find the image with the scan's name or, as the database has it, with the next number."""
    stem = re.sub(r"(?i)\.abs(\.gz)?$", "", posixpath.basename(folder.scan))
    stems = [stem]
    if numbered := re.fullmatch(r"(\d+d)(\d*[02468])", stem):
        stems.append(f"{numbered[1]}{int(numbered[2]) + 1:0{len(numbered[2])}}")
    names = [stem + suffix for stem in stems for suffix in (".ppm", ".png", ".jpg")]
    return next((folder.image(name) for name in names if folder.find(name)), None)

"""STL, text or binary. Triangles keep their own three vertices."""

import numpy as np

from face3d.core.scan import Scan
from face3d.io.scans.folder import Folder
from face3d.io.scans.limits import check_holds, check_limit, malformed, truncated
from face3d.io.scans.text import read_rows

_HEADER = 84
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])


def read(data: bytes, folder: Folder) -> Scan:
    """Read the triangles."""
    count = int.from_bytes(data[_HEADER - 4 : _HEADER], "little")
    # Binary headers often start with "solid" too. Text has no zero byte; a binary count or facet does.
    is_text = data[:_HEADER].lstrip()[:5].lower() == b"solid" and b"\0" not in data[: 10 * _HEADER]
    vertices = (
        _text(data) if is_text and len(data) != _HEADER + count * _FACET.itemsize else _binary(data, count)
    )
    return Scan(vertices, np.arange(len(vertices), dtype=np.int32).reshape(-1, 3))


def _binary(data: bytes, count: int) -> np.ndarray:
    check_holds(_HEADER, len(data), "bytes of STL header")
    present = (len(data) - _HEADER) // _FACET.itemsize
    check_holds(count, present, "STL triangles")
    count = count or present  # writers that stream leave the count at zero
    check_limit(count, "triangles")
    return np.frombuffer(data, _FACET, count, _HEADER)["corners"].astype(np.float64).reshape(-1, 3)


def _text(data: bytes) -> np.ndarray:
    if b"endsolid" not in data[-2000:].lower().replace(b" ", b""):
        raise truncated("text STL to end with 'endsolid'")
    values, lengths = read_rows(data, initial=ord("v"))
    if len(lengths) % 3 or (lengths != 3).any():
        raise malformed("three vertices of three numbers in each facet", f"{len(values)} numbers")
    check_limit(len(lengths) // 3, "triangles")
    return values.reshape(-1, 3)

"""STL, text or binary. Corners at one place become one vertex."""

import io
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import numpy as np

from face3d.core.jit import loop
from face3d.core.scan import Scan
from face3d.io.scans.folder import Folder
from face3d.io.scans.limits import check_holds, check_limit, malformed, truncated
from face3d.io.scans.text import read_rows

_HEADER = 84
_FACET = np.dtype([("normal", "V12"), ("corners", "V36"), ("attribute", "V2")])
_BATCH = 1 << 13  # triangles
_AHEAD = 768  # corners whose slots are fetched at once


def read(data: bytes, folder: Folder) -> Scan:
    """Read the triangles."""
    # Binary headers often start with "solid" too. Text has no zero byte; a binary count or facet does.
    is_text = data[:_HEADER].lstrip()[:5].lower() == b"solid" and b"\0" not in data[: 10 * _HEADER]
    if is_text and not _fits_its_count(data, len(data)):
        return _text(data)
    check_holds(_HEADER, len(data), "bytes of STL header")
    return _binary(io.BytesIO(data), len(data))


def read_if_binary(path: Path) -> Scan | None:
    """Read a whole binary file in pieces, since it is three times its mesh's size; for any other, None."""
    try:
        with path.open("rb") as file:
            header, size = file.read(_HEADER), path.stat().st_size
            return _binary(file, size) if _fits_its_count(header, size) else None
    except OSError:  # The usual way of reading reports it.
        return None


def _count(header: bytes) -> int:
    return int.from_bytes(header[_HEADER - 4 : _HEADER], "little")


def _fits_its_count(header: bytes, size: int) -> bool:
    return size == _HEADER + _count(header) * _FACET.itemsize


def _binary(file: IO[bytes], size: int) -> Scan:
    file.seek(0)
    stated, present = _count(file.read(_HEADER)), (size - _HEADER) // _FACET.itemsize
    check_holds(stated, present, "STL triangles")
    count = stated or present  # writers that stream leave the count at zero

    def batches() -> Iterator[np.ndarray]:
        for start in range(0, count, _BATCH):
            wanted = min(_BATCH, count - start) * _FACET.itemsize
            check_holds(wanted, len(facets := file.read(wanted)), "more bytes")
            yield np.frombuffer(facets, _FACET)["corners"].copy().view("<f4").reshape(-1, 3)

    return _welded(batches(), count, np.float32)


def _text(data: bytes) -> Scan:
    if b"endsolid" not in data[-2000:].lower().replace(b" ", b""):
        raise truncated("text STL to end with 'endsolid'")
    values, lengths = read_rows(data, initial=ord("v"))
    if len(lengths) % 3 or (lengths != 3).any():
        raise malformed("three vertices of three numbers in each facet", f"{len(values)} numbers")
    batches = np.split(values.reshape(-1, 3), range(3 * _BATCH, len(lengths), 3 * _BATCH))
    return _welded(batches, len(lengths) // 3, np.float64)


def _welded(batches: Iterable[np.ndarray], triangles: int, kind: type[np.floating]) -> Scan:
    """Return the mesh of (N, 3) batches of corners. STL repeats a vertex six times; every stage would pay."""
    check_limit(triangles, "triangles")
    # Pages that are never written cost no memory.
    vertices, corners = np.empty((3 * triangles, 3), kind), np.empty(3 * triangles, np.uint32)
    bits, table = vertices.view(f"u{vertices.itemsize}"), np.zeros(1 << triangles.bit_length(), np.uint32)
    count = done = 0
    for batch in batches:
        while count + len(batch) > 0.7 * len(table):  # Loose triangles share few corners.
            table = np.zeros(4 * len(table), np.uint32)
            _weld(bits[:count], table, bits, 0, np.empty(count, np.uint32))
        count, _ = _weld(batch.view(bits.dtype), table, bits, count, corners[done:])
        done += len(batch)
    return Scan(vertices[:count], corners.view(np.int32).reshape(-1, 3))


@loop
def _weld(
    points: np.ndarray, table: np.ndarray, vertices: np.ndarray, count: int, corners: np.ndarray
) -> tuple[int, int]:
    """Set `corners` to each point's row among the `count` vertices, adding those that are new.

    Points and vertices are their bits, and a slot of the hash `table` holds a row plus one, or 0. Returns the
    new count, and a sum that only keeps the compiler from dropping the early fetches.
    """
    last, fetched = np.uint32(len(table) - 1), 0
    for start in range(0, len(points), _AHEAD):
        first, end = np.uint64(start), np.uint64(min(start + _AHEAD, len(points)))
        for row in range(first, end):
            mixed = np.uint64(0)
            for word in (points[row, 0], points[row, 1], points[row, 2]):
                mixed = (mixed ^ word ^ (word >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            corners[row] = (mixed >> np.uint64(33)) & last
        # Without a branch between them, the waits for memory overlap.
        for row in range(first, end):
            fetched += table[corners[row]]
        for row in range(first, end):
            x, y, z, slot = points[row, 0], points[row, 1], points[row, 2], corners[row]
            while table[slot]:
                found = np.uint32(table[slot] - 1)
                if not (vertices[found, 0] ^ x) | (vertices[found, 1] ^ y) | (vertices[found, 2] ^ z):
                    break
                slot = np.uint32((slot + 1) & last)
            else:
                vertices[count, 0], vertices[count, 1], vertices[count, 2] = x, y, z
                table[slot] = count = count + 1
            corners[row] = table[slot] - 1
    return count, fetched

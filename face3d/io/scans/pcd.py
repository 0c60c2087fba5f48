"""The Point Cloud Library's PCD, in its three encodings."""

import struct
from itertools import accumulate

import numpy as np

from face3d.core.jit import kernel
from face3d.core.scan import Scan
from face3d.io.scans.folder import Folder
from face3d.io.scans.limits import check_holds, check_limit, malformed, truncated
from face3d.io.scans.meshes import as_colors, grid_scan
from face3d.io.scans.text import next_line, read_rows, whole_number

_KEYS = {
    b"VERSION",
    b"FIELDS",
    b"SIZE",
    b"TYPE",
    b"COUNT",
    b"WIDTH",
    b"HEIGHT",
    b"VIEWPOINT",
    b"POINTS",
    b"DATA",
}
_TYPES = {"f4", "f8", *(kind + size for kind in "iu" for size in "1248")}
_DEFAULTS = (b"TYPE", b"F"), (b"SIZE", b"4"), (b"COUNT", b"1")
_BEST_LZF_RATIO = 88  # three bytes can stand for 264

Header = dict[bytes, list[bytes]]
Field = tuple[bytes, np.dtype, int]


def read(data: bytes, folder: Folder) -> Scan:
    """Read points and colours. An organised cloud becomes a mesh."""
    header, start = _header(data)
    width = whole_number(b"".join(header.get(b"WIDTH", header.get(b"POINTS", []))), "WIDTH")
    height = whole_number(b"".join(header.get(b"HEIGHT", [b"1"])), "HEIGHT")
    if header.get(b"POINTS", [b"%d" % (width * height)]) != [b"%d" % (width * height)] or width * height == 0:
        raise malformed(
            f"POINTS to be {width} x {height}, and not zero", b" ".join(header.get(b"POINTS", []))
        )
    check_limit(width * height, "vertices")
    encoding = b"".join(header[b"DATA"]).lower()
    if encoding not in _ENCODINGS:
        raise malformed("DATA ascii, binary or binary_compressed", encoding)
    columns = _ENCODINGS[encoding](data, start, _fields(header), width * height)
    points, colors = np.stack([columns[axis] for axis in (b"x", b"y", b"z")], axis=1), _colors(columns)
    if min(width, height) > 1:
        return grid_scan(points.reshape(height, width, 3), colors)
    return Scan(points, colors=colors)


def _header(data: bytes) -> tuple[Header, int]:
    header: Header = {}
    at = 0
    while b"DATA" not in header:
        line, at = next_line(data, at)
        if not line:
            raise truncated("a PCD header that ends with DATA")
        key, *words = line.split()
        if key.upper() not in _KEYS and not key.startswith(b"#"):
            raise malformed("a PCD header line", line)
        header[key.upper()] = words
    return header, at


def _fields(header: Header) -> list[Field]:
    names = [name.lower() for name in header.get(b"FIELDS", [])]
    kinds, sizes, counts = (header.get(key, [usual] * len(names)) for key, usual in _DEFAULTS)
    if not {b"x", b"y", b"z"} <= {*names} or not len(names) == len(kinds) == len(sizes) == len(counts):
        raise malformed("FIELDS x y z, and a SIZE, TYPE and COUNT for each field", b" ".join(names))
    types = [(kind + size).decode(errors="replace").lower() for kind, size in zip(kinds, sizes, strict=True)]
    repeats = [whole_number(count, "COUNT") for count in counts]
    if not {*types} <= _TYPES or 0 in repeats:
        raise malformed("fields of type I, U or F and a COUNT above 0", " ".join(types))
    return [
        (name, np.dtype(f"<{kind}"), count) for name, kind, count in zip(names, types, repeats, strict=True)
    ]


def _ascii(data: bytes, start: int, fields: list[Field], points: int) -> dict[bytes, np.ndarray]:
    values, lengths = read_rows(data, start)
    check_holds(points, len(lengths), "points")
    if lengths[0] < sum(count for _, _, count in fields):
        fields = [field for field in fields if field[0] != b"_"]  # PCL does not print padding
    offsets = [0, *accumulate(count for _, _, count in fields)]
    if (lengths[:points] != offsets[-1]).any():
        raise truncated(f"{offsets[-1]} values for each point")
    rows = values[: points * offsets[-1]].reshape(points, -1)
    columns = {name: rows[:, offset] for (name, _, _), offset in zip(fields, offsets, strict=False)}
    for name in columns.keys() & {b"rgb", b"rgba"}:
        # The packed bits are printed as an integer or, in older files, as the float that they spell.
        packed = np.nan_to_num(columns[name])
        whole = ((packed % 1 == 0) & (np.abs(packed) < 2**32)).all()
        columns[name] = packed.astype(np.int64).astype("<u4") if whole else packed.astype("<f4")
    return columns


def _binary(data: bytes, start: int, fields: list[Field], points: int) -> dict[bytes, np.ndarray]:
    *offsets, size = _offsets(fields)
    check_holds(points, (len(data) - start) // size, "points")
    return {
        name: np.ndarray(points, kind, data, start + offset, size)
        for (name, kind, _), offset in zip(fields, offsets, strict=True)
    }


def _compressed(data: bytes, start: int, fields: list[Field], points: int) -> dict[bytes, np.ndarray]:
    check_holds(start + 8, len(data), "bytes of header")
    packed, size = struct.unpack_from("<II", data, start)
    check_holds(packed, len(data) - start - 8, "compressed bytes")
    check_holds(size, _BEST_LZF_RATIO * packed, "bytes once unpacked")
    if size < points * _offsets(fields)[-1]:
        fields = [field for field in fields if field[0] != b"_"]  # PCL does not store padding
    *offsets, record = _offsets(fields)
    check_holds(points, size // record, "points")
    planes = np.empty(size, np.uint8)
    if _unpack_lzf(np.frombuffer(data, np.uint8, packed, start + 8), planes) != size:
        raise truncated(f"LZF data that unpacks to {size:,} bytes")
    return {
        name: np.ndarray(points, kind, planes, points * offset, count * kind.itemsize)
        for (name, kind, count), offset in zip(fields, offsets, strict=True)
    }


_ENCODINGS = {b"ascii": _ascii, b"binary": _binary, b"binary_compressed": _compressed}


def _offsets(fields: list[Field]) -> list[int]:
    return [0, *accumulate(kind.itemsize * count for _, kind, count in fields)]


def _colors(columns: dict[bytes, np.ndarray]) -> np.ndarray | None:
    packed = columns.get(b"rgb", columns.get(b"rgba"))
    if packed is not None and packed.itemsize == 4:
        return packed.copy().view(np.uint8).reshape(-1, 4)[:, 2::-1]
    if {b"r", b"g", b"b"} <= columns.keys():
        return as_colors(np.stack([columns[channel] for channel in (b"r", b"g", b"b")], axis=1))
    return None


@kernel
def _unpack_lzf(packed: np.ndarray, out: np.ndarray) -> int:
    """Return how many bytes were written, or -1 if the data is damaged."""
    at = written = 0
    while at < len(packed):
        length, low = divmod(np.int64(packed[at]), 32)
        at += 1
        if length == 0:
            if at + low >= len(packed) or written + low >= len(out):
                return -1
            for _ in range(low + 1):
                out[written] = packed[at]
                at, written = at + 1, written + 1
            continue
        if at + (length == 7) >= len(packed):
            return -1
        if length == 7:
            length, at = length + packed[at], at + 1
        distance, at = 256 * low + packed[at] + 1, at + 1
        if distance > written or written + length + 2 > len(out):
            return -1
        for _ in range(length + 2):
            out[written] = out[written - distance]
            written += 1
    return written

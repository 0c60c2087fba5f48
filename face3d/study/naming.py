"""A name for each scan's results that no other scan has, in this run or an earlier one."""

import os
import re
import zlib
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from face3d.core.errors import InputError
from face3d.io import files, landmarks
from face3d.io.landmarks.saved import Origin
from face3d.io.scans.files import extension

TABLE_NAME = "study"


class Slot(NamedTuple):
    """Where a scan's results go: a path under the output folder without a suffix, and what is there."""

    name: str
    origin: Origin | None


def stem_of(scan: Path) -> str:
    """Return a scan's name without its suffix, which may be double, as in .abs.gz."""
    return re.sub(rf"(?i)(?<=.){re.escape(extension(scan.name))}(\.gz)?$", "", scan.name)


def assign_slots(scans: Sequence[Path], output: Path) -> list[Slot]:
    """Give each scan the name that it had before, or else the shortest that is its alone.

    That is its stem; failing that, its whole name, or either under as many of its folders as it takes.
    """
    wanted = Counter(_key(name) for scan in scans for name in _candidates(scan))
    taken = {TABLE_NAME}
    origin_at = cache(lambda name: _origin_in(output / f"{name}.json"))

    def was_its(scan: Path, name: str) -> bool:
        origin = origin_at(name)
        return origin is not None and _made_from(scan, origin, (output / name).parent)

    def choose(scan: Path) -> str:
        names = [name for name in _candidates(scan) if _key(name) not in taken]
        own = (name for name in names if was_its(scan, name))
        free = (name for name in names if wanted[_key(name)] == 1 and not origin_at(name))
        if name := next(own, None) or next(free, None):
            return name
        raise InputError(f"{scan}: every name for its results in {output} is in use. Choose another output.")

    slots = []
    for scan in scans:
        name = choose(scan)
        taken.add(_key(name))
        slots.append(Slot(name, origin_at(name)))
    return slots


def _key(name: str) -> str:
    return name.casefold()  # Results get copied to disks that ignore case.


def _candidates(scan: Path) -> list[str]:
    folders = Path(os.path.abspath(scan)).parent.parts[1:]  # noqa: PTH100 (a link keeps its own name)
    tails = [stem_of(scan), scan.name]
    names = ["/".join([*folders[start:], tail]) for start in range(len(folders), -1, -1) for tail in tails]
    # The last resort, as for paths that differ only in case.
    names.append(f"{stem_of(scan)}-{zlib.crc32(os.fsencode(Path(*folders, scan.name))):08x}")
    # With .json after it, a name that ends in .mrk would be another scan's Slicer file.
    return [name for name in dict.fromkeys(names) if not name.lower().endswith(".mrk")]


def _origin_in(path: Path) -> Origin | None:
    # What cannot be read is reported when its scan comes to be saved.
    with suppress(InputError, OSError):
        return landmarks.load(path).origin
    return None


def _made_from(scan: Path, origin: Origin, folder: Path) -> bool:
    if origin.scan_path == files.path_from(folder, scan):
        return True
    with suppress(OSError):  # The same content, gone from its old place, has been moved.
        return not (folder / origin.scan_path).exists() and files.checksum(scan) == origin.scan_checksum
    return False

"""A person's work follows a scan's content, under whatever name or folder the scan turns up."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files, landmarks
from face3d.study.finding import files_at
from face3d.study.naming import Slot
from face3d.study.store import Store

# Far quicker than decoding a thousand results, of which few have met a person.
_PERSONS_WORK = re.compile(rb'"(corrected|rejected)":\s*true|"clicks":\s*\[\s*\[')


def with_inheritance(stores: Sequence[Store], output: Path) -> tuple[list[Store], list[str]]:
    """Copy each unclaimed, corrected result to the scan that has its content. Also return warnings."""
    unclaimed = _unclaimed(stores, output)
    heirs, warnings = list(stores), []
    for index, store in enumerate(stores if unclaimed else ()):
        with suppress(InputError, OSError):  # What cannot be read or written is reported in the scan's turn.
            if paths := unclaimed.get(
                (files.checksum(store.scan), store.settings.face or 0, store.settings.method)
            ):
                heirs[index], warning = _inherit(store, max(paths, key=_saved_at))
                warnings += warning
    return heirs, warnings


def _unclaimed(stores: Sequence[Store], output: Path) -> dict[tuple[str, int, str | None], list[Path]]:
    """Return the corrected results that are no scan's own, by their scan's checksum, face and method."""
    scans = {store.path(): store.scan for store in stores}
    found = defaultdict(list)
    for path in files_at(output) if output.is_dir() else ():
        with suppress(InputError, OSError):
            if _holds_work(path) and (origin := landmarks.load(path).origin):
                claimed = path in scans and files.checksum(scans[path]) == origin.scan_checksum
                if not claimed:
                    face, method = origin.options.get("face") or 0, origin.options.get("method")
                    found[origin.scan_checksum, face, method].append(path)
    return found


def _inherit(store: Store, path: Path) -> tuple[Store, list[str]]:
    saved, own = landmarks.load(path), store.slot.origin
    assert saved.origin
    if own and (own.scan_checksum == saved.origin.scan_checksum or _holds_work(store.path())):
        newer = f"{path} holds later corrections of the same scan as {store.path()}. Delete the wrong one."
        return store, [newer] * (_saved_at(path) > _saved_at(store.path()))
    origin = replace(saved.origin, scan_path=files.path_from(store.path().parent, store.scan))
    result = replace(saved.result, source=str(store.scan))
    landmarks.save(store.path(), replace(saved, result=result, origin=origin))
    return replace(store, slot=Slot(store.slot.name, origin)), [
        f"{store.path()} took over the corrections in {path}, as their scans are the same. "
        "Delete the older one, or reports count the scan twice."
    ]


def _holds_work(path: Path) -> bool:
    return path.suffix == ".json" and path.is_file() and bool(_PERSONS_WORK.search(path.read_bytes()))


def _saved_at(path: Path) -> int:
    return path.stat().st_mtime_ns

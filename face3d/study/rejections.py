"""The scans that a person rejected though they have no landmarks, and so no result to say it in."""

import json
from contextlib import suppress
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files
from face3d.io.sheets import read_text, write_text

FORMAT, VERSION = "face3d-rejections", 1


def is_rejected(output: Path, name: str, scan: Path) -> bool:
    """Tell whether the scan of this name in a folder of results was rejected, and is still the same."""
    listed = read_rejections(output)
    return name in listed and listed[name] == _checksum(scan)


def set_rejected(output: Path, name: str, scan: Path, rejected: bool) -> None:
    """Put a scan on the folder's list, or take it off."""
    listed = read_rejections(output)
    others = {key: checksum for key, checksum in listed.items() if key != name}
    if (scans := others | {name: _checksum(scan)} if rejected else others) != listed:
        write_text(_path(output), json.dumps({"format": FORMAT, "version": VERSION, "scans": scans}) + "\n")


def _path(output: Path) -> Path:
    return output / files.STAMP_FOLDER / "rejected.json"


def _checksum(scan: Path) -> str:
    return files.checksum(scan) if scan.is_file() else ""


def read_rejections(output: Path) -> dict[str, str]:
    """Return the checksum of each rejected scan, by its name among the results."""
    if not (path := _path(output)).is_file():
        return {}
    text = read_text(path)
    with suppress(ValueError, KeyError, TypeError):
        document = json.loads(text)
        if (document["format"], document["version"]) == (FORMAT, VERSION):
            return dict(document["scans"])
    raise InputError(f"{path}: expected face3d's list of rejected scans, version {VERSION}. Delete it.")

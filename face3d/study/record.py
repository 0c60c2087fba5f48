"""What a run knew that its results do not say, so that its tables can be written again after a correction."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from face3d.core.errors import InputError
from face3d.io import files
from face3d.io.sheets import read_text, write_text
from face3d.study.naming import Slot
from face3d.study.settings import Settings
from face3d.study.store import Store

FORMAT, VERSION = "face3d-run", 1


class Member(NamedTuple):
    """A scan of a study.

    Attributes
    ----------
    store : Store
    failure : str
        Why the run gave it no landmarks, if so.
    typed : Path, optional
        Its path as the run was given it, which is what the tables show.
    """

    store: Store
    failure: str = ""
    typed: Path | None = None


class Record(NamedTuple):
    """The settings that a run's scans shared, and the scans."""

    settings: Settings
    members: list[Member]


def record_path(output: Path) -> Path:
    """Return where a folder of results keeps its record."""
    return output / files.STAMP_FOLDER / "run.json"


def write_record(output: Path, shared: Settings, members: Sequence[Member]) -> None:
    """Keep the latest run's options, and each scan's place, labels and failure."""
    options = shared.as_options()
    scans = [
        {
            "name": store.slot.name,
            "path": files.path_from(output, store.scan),
            "typed": str(store.scan),
            "options": {k: v for k, v in store.settings.as_options().items() if v != options[k]},
            "labels": dict(store.labels),
            "failure": failure,
            "stale_result": store.checksum() if failure else "",
        }
        for store, failure, _ in members
    ]
    document = {"format": FORMAT, "version": VERSION, "options": options, "scans": scans}
    write_text(record_path(output), json.dumps(document) + "\n")


def note_success(store: Store) -> None:
    """Record that a scan of the latest run has since been landmarked, and where it is now."""
    path, way = record_path(store.output), files.path_from(store.output, store.scan)
    document = json.loads(read_text(path))
    for entry in document["scans"]:
        if entry["name"] == store.slot.name:
            typed = entry["typed"] if entry["path"] == way else str(store.scan)
            entry.update(path=way, typed=typed, failure="", stale_result="")
    write_text(path, json.dumps(document) + "\n")


def read_record(output: Path) -> Record | None:
    """Return the record of the latest run into a folder, if there was one. Its slots have no origins."""
    if not (path := record_path(output)).is_file():
        return None
    text, damaged = read_text(path), f"{path}: expected face3d's record of a run, version {VERSION}."
    try:
        document = json.loads(text)
        if (document["format"], document["version"]) != (FORMAT, VERSION):
            raise InputError(f"{damaged} A newer face3d may read it.")
        options = document["options"]
        members = [_member(entry, options, output) for entry in document["scans"]]
    except (json.JSONDecodeError, KeyError, TypeError) as error:
        raise InputError(f"{damaged} Delete it, and run face3d landmark again.") from error
    return Record(Settings.from_options(options, path), members)


def _member(entry: dict[str, Any], shared: dict[str, Any], output: Path) -> Member:
    if (name := Path(entry["name"])).anchor or ".." in name.parts:
        raise InputError(f"{record_path(output)}: expected names within its folder, received {name}.")
    settings = Settings.from_options(shared | entry["options"], record_path(output))
    scan = Path(os.path.normpath(output.resolve() / entry["path"]))
    store = Store(scan, output, Slot(entry["name"], None), settings, dict(entry["labels"]))
    # A result that was made after the run mends its failure.
    failed = entry["failure"] and store.checksum() in ("", entry["stale_result"])
    return Member(store, str(entry["failure"]) if failed else "", Path(entry["typed"]))

"""A scan's files for other tools: writing them, and finding those that a person has edited."""

from collections.abc import Sequence
from pathlib import Path

from face3d.io import files, landmarks
from face3d.io.landmarks import Saved
from face3d.io.landmarks.corrections import was_imported
from face3d.io.landmarks.formats import WRITTEN
from face3d.study.naming import stem_of
from face3d.study.store import Store

# The endings under which a scan's corrections are looked for.
_TOOL_ENDINGS = (".mrk.json", ".fcsv", ".pp", "_picked_points.pp")
_EDITABLE = (*_TOOL_ENDINGS, ".csv")


def edited_files(store: Store) -> list[Path]:
    """Return the files of corrections for this scan."""
    if store.corrections is None:
        return []
    if store.corrections.is_file():
        return [store.corrections]
    bases = {(store.corrections / store.slot.name).resolve()}
    if (folder := store.scan.parent.resolve()).is_relative_to(store.corrections.resolve()):
        bases.add(folder / stem_of(store.scan))  # Where MeshLab offers to save.
    paths = [Path(f"{base}{ending}") for base in sorted(bases) for ending in _EDITABLE]
    return [path for path in paths if _is_a_persons(path) and not path.samefile(store.scan)]


def export(store: Store, saved: Saved, changed: bool) -> list[str]:
    """Write the other formats. Return a warning for each file that is left behind.

    That is one with edits that are not imported, or, if the points have `changed`, any with older points.
    """
    settings, warnings = store.settings, []
    for name, entry in WRITTEN.items():
        path, wanted = store.path(entry.suffix), entry in settings.exports()
        if not files.was_edited(path):
            if wanted:
                landmarks.save(path, saved, settings.scheme, settings.include_inferred, store.labels)
            elif changed and files.is_ours(path):
                warnings.append(f"{path} is now out of date. --format {name} writes it again.")
        elif any(map(path.samefile, edited_files(store))):
            continue
        elif was_imported(saved, path, store.path().parent):
            warnings += [f"{path} is now out of date. Delete it to have it written again."] * changed
        elif wanted or entry.suffix in _EDITABLE:
            advice = " --corrections imports any new edits." if entry.suffix in _EDITABLE else ""
            warnings.append(f"{path} changed since face3d wrote it, and was left as it is.{advice}")
    return warnings


def unimported_edits(result: Path) -> list[Path]:
    """Return the exports beside a result's file that a person has changed, and that it has not taken in."""
    edited = filter(files.was_edited, (result.with_name(result.stem + ending) for ending in _EDITABLE))
    return [path for path in edited if not was_imported(landmarks.load(result), path, result.parent)]


def unmatched_corrections(folder: Path, stores: Sequence[Store]) -> list[str]:
    """Return a warning for each Slicer or MeshLab file under `folder` that no scan took."""
    taken = {path for store in stores for path in edited_files(store)}
    paths = (path for path in sorted(folder.resolve().rglob("*")) if path.name.endswith(_TOOL_ENDINGS))
    return [
        f"{path} was not imported: it is named after no scan of this run."
        for path in paths
        if path not in taken and _is_a_persons(path)
    ]


def _is_a_persons(path: Path) -> bool:
    return path.is_file() and not files.is_ours(path)

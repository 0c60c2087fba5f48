"""A result's files for other tools: writing them, and finding those that a person has edited."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files, landmarks
from face3d.io.landmarks import Saved
from face3d.io.landmarks.corrections import was_imported
from face3d.io.landmarks.formats import WRITTEN
from face3d.study.paths import stem_of
from face3d.study.settings import Settings

#: Of all that is written for a result or a study, but JSON.
ENDINGS = [one.suffix for one in WRITTEN.values()] + [
    one.for_curves[0] for one in WRITTEN.values() if one.for_curves
]

# The endings under which a scan's corrections are looked for.
_TOOL_ENDINGS = (".mrk.json", ".fcsv", ".pp", "_picked_points.pp")
_EDITABLE = (*_TOOL_ENDINGS, ".csv")


def beside(result: Path, ending: str) -> Path:
    """Return the path of a result's file with another ending."""
    return result.with_name(result.stem + ending)


def edited_files(corrections: Path | None, name: str, scan: Path) -> list[Path]:
    """Return a scan's files of corrections: the one that is named, or those under its name in a folder."""
    if corrections is None or corrections.is_file():
        return [corrections] if corrections else []
    bases = {(corrections / name).resolve()}
    if (folder := scan.parent.resolve()).is_relative_to(corrections.resolve()):
        bases.add(folder / stem_of(scan))  # Where MeshLab offers to save.
    paths = [Path(f"{base}{ending}") for base in sorted(bases) for ending in _EDITABLE]
    return [path for path in paths if _is_a_persons(path) and not path.samefile(scan)]


def export(
    result: Path,
    saved: Saved,
    settings: Settings,
    labels: Mapping[str, str],
    changed: bool,
    imported: Sequence[Path] = (),
) -> list[str]:
    """Write the other formats. Return a warning for each file that is left behind.

    That is one with edits that are not `imported`, or, if the points have `changed`, any with older points.
    """
    warnings = []
    for name, entry in WRITTEN.items():
        path, wanted = beside(result, entry.suffix), entry in settings.exports()
        if not files.was_edited(path):
            if wanted:
                try:
                    landmarks.save(path, saved, settings.scheme, settings.include_inferred, labels)
                except InputError as error:
                    if not (entry.for_curves and files.was_edited(beside(result, entry.for_curves[0]))):
                        raise
                    warnings.append(str(error))
                except PermissionError as error:
                    warnings.append(f"{path} is out of date: {error.strerror}.")
            elif changed and files.is_ours(path):
                warnings.append(f"{path} is now out of date. --format {name} writes it again.")
        elif any(map(path.samefile, imported)):
            continue
        elif was_imported(saved, path, result.parent):
            warnings += [f"{path} is now out of date. Delete it to have it written again."] * changed
        elif wanted or entry.suffix in _EDITABLE:
            advice = " --corrections imports any new edits." if entry.suffix in _EDITABLE else ""
            warnings.append(f"{path} changed since face3d wrote it, and was left as it is.{advice}")
    return warnings


def rename(old: Path, new: Path) -> None:
    """Give a result and its edited exports a new name. The other exports, which hold the old one, go."""
    new.parent.mkdir(parents=True, exist_ok=True)
    for ending in ENDINGS:
        path, target = beside(old, ending), beside(new, ending)
        if files.is_ours(path):
            path.unlink()
        elif files.was_edited(path) and not target.exists():
            files.stamp(target, files.stamped(path))
            path.rename(target)
    if old.exists():
        old.rename(new)


def unimported_edits(result: Path, saved: Saved) -> list[str]:
    """Return a warning for each export that a person has changed, and that its result has not taken in."""
    return [
        f"Edits in {path} were not used. face3d landmark --corrections imports them."
        for path in (beside(result, ending) for ending in _EDITABLE)
        if files.was_edited(path) and not was_imported(saved, path, result.parent)
    ]


def unmatched_corrections(folder: Path, taken: Collection[Path]) -> list[str]:
    """Return a warning for each Slicer or MeshLab file under `folder` that no scan has `taken`."""
    paths = (path for path in sorted(folder.resolve().rglob("*")) if path.name.endswith(_TOOL_ENDINGS))
    return [
        f"{path} was not imported: it is named after no scan of this run."
        for path in paths
        if path not in taken and _is_a_persons(path)
    ]


def _is_a_persons(path: Path) -> bool:
    return path.is_file() and not files.is_ours(path)

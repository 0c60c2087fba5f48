"""One scan's files in the output folder: its result, its exports and its corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from face3d.core.errors import InputError
from face3d.core.result import Result
from face3d.io import files, landmarks
from face3d.io.landmarks import Saved
from face3d.io.landmarks.corrections import FARTHEST_MM, apart_mm, corrected, edits_in, with_edits
from face3d.io.landmarks.native import Origin
from face3d.study.job import Done, Job
from face3d.study.manifest import Manifest
from face3d.study.naming import Slot, assign_slots, path_from, stem_of
from face3d.study.settings import Settings

# The endings under which a scan's corrections are looked for.
_TOOL_ENDINGS = (".mrk.json", ".fcsv", ".pp", "_picked_points.pp")
_EDITABLE = (*_TOOL_ENDINGS, ".csv")


@dataclass(frozen=True)
class Store:
    """Keeps one scan's files up to date.

    Attributes
    ----------
    corrections : Path, optional
        An edited landmark file, or a folder of them named like the results.
    """

    scan: Path
    output: Path
    slot: Slot
    settings: Settings
    labels: Mapping[str, str]
    corrections: Path | None = None

    def path(self, suffix: str = ".json") -> Path:
        """Return where one of the scan's files goes."""
        return self.output / f"{self.slot.name}{suffix}"

    def job(self, model_fingerprint: str) -> Job:
        """Return the scan's job. Its path is absolute, as a worker may have started in any folder."""
        done_checksum = self.slot.origin.inputs_checksum if self.slot.origin else None
        return Job(self.scan.absolute(), self.settings, model_fingerprint, done_checksum)

    def update(self, done: Done) -> tuple[Result, list[str]]:
        """Save a job's answer, with any corrections. Return the result, and a warning for each file kept."""
        before = landmarks.load(self.path()) if self.slot.origin else None
        saved = corrected(self._merged(before, done), self.edited_files(), self.settings.scheme)
        if (
            before
            and done.result is None
            and saved.earlier is before.earlier
            and files.was_edited(self.path())
        ):
            warnings = [f"{self.path()} changed since face3d wrote it, and was used as it is."]
        else:
            landmarks.save(self.path(), saved, self.settings.scheme)
            warnings = []
        return saved.result, warnings + self._export(saved)

    def _merged(self, before: Saved | None, done: Done) -> Saved:
        """Put the job's answer in place of the earlier result, whose corrections live on."""
        origin = Origin(path_from(self.path().parent, self.scan), done.scan_checksum, done.inputs_checksum)
        if done.result is None:
            assert before  # A job is skipped only for the sake of a saved result.
            return replace(before, result=replace(before.result, source=str(self.scan)), origin=origin)
        result = replace(done.result, source=str(self.scan))
        if before is None:
            return Saved(result, done.space, origin)
        old = before.result.landmarks
        if edits := edits_in(old):
            same_file = self.slot.origin and self.slot.origin.scan_checksum == done.scan_checksum
            if (
                not same_file
                or apart_mm(old.points, result.landmarks.points, result.unit.mm_per_unit) > FARTHEST_MM
            ):
                raise InputError(
                    f"{self.path()} holds corrections made on another version of this scan, or on another "
                    "face in it, and was not overwritten. Move it away to start afresh."
                )
            result = replace(result, landmarks=with_edits(result.landmarks, edits))
        return Saved(result, done.space, origin, (*before.earlier, old))

    def edited_files(self) -> list[Path]:
        """Return the files of corrections for this scan."""
        if self.corrections is None:
            return []
        if self.corrections.is_file():
            return [self.corrections]
        bases = {(self.corrections / self.slot.name).resolve()}
        if (folder := self.scan.parent.resolve()).is_relative_to(self.corrections.resolve()):
            bases.add(folder / stem_of(self.scan))  # Where MeshLab offers to save.
        paths = [Path(f"{base}{ending}") for base in sorted(bases) for ending in _EDITABLE]
        return [path for path in paths if _is_a_persons(path) and not path.samefile(self.scan)]

    def _export(self, saved: Saved) -> list[str]:
        settings, warnings = self.settings, []
        for entry in settings.exports():
            path = self.path(entry.suffix)
            if not files.was_edited(path):
                landmarks.save(path, saved, settings.scheme, settings.include_inferred, self.labels)
            elif not any(map(path.samefile, self.edited_files())):
                advice = " --corrections imports any new edits." if entry.suffix in _EDITABLE else ""
                warnings.append(f"{path} changed since face3d wrote it, and was left as it is.{advice}")
        return warnings


def open_stores(
    scans: Sequence[Path], output: Path, shared: Settings, manifest: Manifest, corrections: Path | None
) -> list[Store]:
    """Return a store for each scan."""
    if corrections and not (corrections.is_dir() or (corrections.is_file() and len(scans) == 1)):
        raise InputError(
            f"{corrections}: expected a folder of corrections, or one file of them for one scan."
        )
    if output.exists() and not output.is_dir():
        raise InputError(f"{output}: expected a folder for the results, but it is a file. Choose another.")
    return [
        Store(scan, output, slot, replace(shared, **entry.options), entry.labels, corrections)
        for scan, slot, entry in zip(
            scans, assign_slots(scans, output), map(manifest.entry, scans), strict=True
        )
    ]


def unmatched_corrections(folder: Path, stores: Sequence[Store]) -> list[str]:
    """Return a warning for each Slicer or MeshLab file under `folder` that no scan took."""
    taken = {path for store in stores for path in store.edited_files()}
    paths = (path for path in sorted(folder.resolve().rglob("*")) if path.name.endswith(_TOOL_ENDINGS))
    return [
        f"{path} was not imported: it is named after no scan of this run."
        for path in paths
        if path not in taken and _is_a_persons(path)
    ]


def _is_a_persons(path: Path) -> bool:
    return path.is_file() and not files.is_ours(path)

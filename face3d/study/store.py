"""One scan's files in the output folder: its result, its exports and its corrections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from face3d.analysis.own_points import with_own_points
from face3d.core.errors import InputError
from face3d.core.result import Result
from face3d.core.scan import Scan
from face3d.core.schemes import adapted
from face3d.io import files, landmarks
from face3d.io.landmarks import Saved
from face3d.io.landmarks.corrections import (
    FARTHEST_MM,
    apart_mm,
    corrected,
    edits_in,
    was_imported,
    with_edits,
)
from face3d.io.landmarks.formats import WRITTEN
from face3d.io.landmarks.native import Origin
from face3d.study.job import Done, Job
from face3d.study.manifest import Manifest
from face3d.study.naming import Slot, assign_slots, stem_of
from face3d.study.rows import Row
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

    def checksum(self) -> str:
        """Return the checksum of the result's file, or nothing if there is none."""
        return files.checksum(self.path()) if self.path().is_file() else ""

    def job(self, model_fingerprint: str) -> Job:
        """Return the scan's job. Its path is absolute, as a worker may have started in any folder."""
        job = Job(self.scan.absolute(), self.settings, model_fingerprint)
        if (origin := self.slot.origin) is None:
            return job
        return replace(
            job,
            done_checksum=origin.inputs_checksum,
            clicks=origin.clicks,
            clicked_checksum=origin.scan_checksum,
        )

    def update(self, done: Done) -> tuple[Result, list[str]]:
        """Save a job's answer, with any corrections. Return the result, and a warning for each file kept."""
        before = landmarks.load(self.path()) if self.slot.origin else None
        saved = self.in_scheme(self.merged(before, done))
        saved = corrected(saved, self.edited_files(), self.settings.scheme, self.path().parent)
        if (
            before
            and done.result is None
            and saved.earlier is before.earlier
            and saved.result.own is before.result.own
            and files.was_edited(self.path())
        ):
            warnings = [f"{self.path()} changed since face3d wrote it, and was used as it is."]
        else:
            landmarks.save(self.path(), saved, self.settings.scheme)
            warnings = []
        changed = before is not None and _points_of(saved.result) != _points_of(before.result)
        return saved.result, warnings + self.export(saved, changed)

    def in_scheme(self, saved: Saved, scan: Scan | None = None) -> Saved:
        """Bring an adapted scheme's points up to date with the model's."""
        scheme = adapted(self.settings.scheme)
        return replace(saved, result=with_own_points(saved.result, scheme, scan)) if scheme else saved

    def merged(self, before: Saved | None, done: Done) -> Saved:
        """Put the job's answer in place of the earlier result, whose corrections live on."""
        way, options = files.path_from(self.path().parent, self.scan), self.settings.as_options()
        origin = Origin(way, done.scan_checksum, done.inputs_checksum, options, list(done.clicks))
        if done.result is None:
            assert before  # A job is skipped only for the sake of a saved result.
            return replace(before, result=replace(before.result, source=str(self.scan)), origin=origin)
        result = replace(done.result, source=str(self.scan))
        if before is None:
            return Saved(result, done.space, origin)
        same_file = before.origin is not None and before.origin.scan_checksum == done.scan_checksum
        result = replace(result, rejected=before.result.rejected and same_file)
        old, own = before.result.landmarks, before.result.own
        if (edits := edits_in(old)) or (own and edits_in(own.landmarks)):
            if (
                not same_file
                or apart_mm(old.points, result.landmarks.points, result.unit.mm_per_unit) > FARTHEST_MM
            ):
                raise InputError(
                    f"{self.path()} holds corrections made on another version of this scan, or on another "
                    "face in it, and was not overwritten. Move it away to start afresh."
                )
            result = replace(result, landmarks=with_edits(result.landmarks, edits))
        return Saved(replace(result, own=own), done.space, origin, (*before.earlier, old), before.imported)

    def failed_row(self, reason: str) -> Row:
        """Return the scan's row if it has no landmarks."""
        stale = [f"{self.path()} is from an earlier run."] if self.slot.origin else []
        return Row(self.scan, "failed", reason, self.labels, notes=tuple(stale))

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

    def export(self, saved: Saved, changed: bool = True) -> list[str]:
        """Write the other formats. Return a warning for each file that is left behind.

        That is one with edits that are not imported, or, if the points have `changed`, any with older points.
        """
        settings, warnings = self.settings, []
        for name, entry in WRITTEN.items():
            path, wanted = self.path(entry.suffix), entry in settings.exports()
            if not files.was_edited(path):
                if wanted:
                    landmarks.save(path, saved, settings.scheme, settings.include_inferred, self.labels)
                elif changed and files.is_ours(path):
                    warnings.append(f"{path} is now out of date. --format {name} writes it again.")
            elif any(map(path.samefile, self.edited_files())):
                continue
            elif was_imported(saved, path, self.path().parent):
                warnings += [f"{path} is now out of date. Delete it to have it written again."] * changed
            elif wanted:
                advice = " --corrections imports any new edits." if entry.suffix in _EDITABLE else ""
                warnings.append(f"{path} changed since face3d wrote it, and was left as it is.{advice}")
        return warnings


def _points_of(result: Result) -> list[list]:
    sets = [result.landmarks, *([result.own.landmarks] if result.own else [])]
    return [values.tolist() for marks in sets for values in (marks.points, marks.visible)]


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
    if not output.exists() and output.suffix.lower() in (".json", *(one.suffix for one in WRITTEN.values())):
        raise InputError(
            f"{output}: expected a folder for the results, received a file's name. Name a folder, and "
            "choose the kind of file with --format."
        )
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

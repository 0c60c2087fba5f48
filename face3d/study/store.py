"""One scan's place in the output folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from face3d.core.errors import InputError
from face3d.io import files
from face3d.io.landmarks.formats import WRITTEN
from face3d.methods.gaps import listed_recipe
from face3d.study import rejections
from face3d.study.job import Job
from face3d.study.manifest import Manifest
from face3d.study.naming import Slot, assign_slots
from face3d.study.rows import REJECTED, Row
from face3d.study.settings import Settings


@dataclass(frozen=True)
class Store:
    """A scan, its options, and where its files go.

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

    def is_rejected(self) -> bool:
        """Tell whether a person rejected the scan while it had no landmarks."""
        return rejections.is_rejected(self.output, self.slot.name, self.scan)

    def failed_row(self, reason: str) -> Row:
        """Return the scan's row if it has no landmarks."""
        if self.is_rejected():
            return Row(self.scan, "rejected", REJECTED, self.labels)
        stale = [f"{self.path()} is from an earlier run."] if self.slot.origin else []
        return Row(self.scan, "failed", reason, self.labels, notes=tuple(stale))


def open_stores(
    scans: Sequence[Path], output: Path, shared: Settings, manifest: Manifest, corrections: Path | None
) -> list[Store]:
    """Return a store for each scan."""
    # What would fail for each scan in turn is refused now.
    listed_recipe(shared.scheme, shared.method)
    rejections.read_rejections(output)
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

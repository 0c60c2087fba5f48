"""The files that `face3d track` writes."""

import os
import sys
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Any

from face3d.cli.terminal import counted
from face3d.core.errors import InputError
from face3d.core.extras import require

if TYPE_CHECKING:
    from face3d.core.frame import Frame


class Format(StrEnum):
    """The forms of the results."""

    jsonl = "jsonl"
    csv = "csv"


@dataclass
class Outputs:
    """Where the results go, and what has gone there."""

    table: Path | None
    form: Format
    video: Path | None
    scheme: str
    overwrite: bool
    meshes: Path | None = None
    frames: int = 0
    with_faces: int = 0
    ids: set[int] = field(default_factory=set)

    @property
    def paths(self) -> list[Path]:
        """The files to write."""
        return [path for path in (self.table, self.video) if path is not None]

    def check(self) -> None:
        """Refuse what cannot be written, before a camera is started."""
        from face3d.core.schemes import recipe_of

        recipe_of(self.scheme)
        if self.video is not None:
            if self.video.suffix.lower() != ".mp4":
                raise InputError(f"Expected a video name that ends in .mp4, received {self.video}.")
            require("av", "formats")
        if self.meshes is not None:
            from face3d.io.files import check_new_folder

            check_new_folder(self.meshes)
        for path in self.paths:
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name a file.")
            if os.path.lexists(path) and not self.overwrite:
                raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")

    def open(self, first: "Frame", opened: ExitStack) -> list[Any]:
        """Create the files and return their writers."""
        from face3d.streams.writers import WRITERS, MeshWriter

        for path in self.paths:
            path.parent.mkdir(parents=True, exist_ok=True)
        mode, writers = "w" if self.overwrite else "x", list[Any]()
        if self.video is not None:
            from face3d.streams.video import VideoWriter

            film = opened.enter_context(self.video.open(mode + "b", buffering=0))
            writers.append(opened.enter_context(closing(VideoWriter(film, first))))
        if self.meshes is not None:
            self.meshes.mkdir(parents=True, exist_ok=True)
            writers.append(MeshWriter(self.meshes))
        text: Any = self.table and opened.enter_context(self.table.open(mode, encoding="utf-8", newline=""))
        return [WRITERS[self.form](text or sys.stdout, self.scheme), *writers]

    def summary(self, dropped: int) -> str:
        """Say what was written."""
        places = " and ".join(
            map(str, [self.table or "standard output", *filter(None, [self.video, self.meshes])])
        )
        found = (
            f"{self.with_faces} with a face, {counted(len(self.ids), 'id')}" if self.ids else "no face found"
        )
        stale = f" Dropped {counted(dropped, 'stale frame')} to keep up." if dropped else ""
        return f"Wrote {counted(self.frames, 'frame')} to {places}: {found}.{stale}"


def format_of(output: Path | None, form: Format | None) -> Format:
    """Return the format that the file's ending, or else the option, names."""
    if output is None:
        return form or Format.jsonl
    allowed = [form] if form else list(Format)
    if (ending := output.suffix.lower()[1:]) not in allowed:
        endings = " or ".join(f".{name}" for name in allowed)
        raise InputError(f"Expected an output name that ends in {endings}, received {output}.")
    return Format(ending)

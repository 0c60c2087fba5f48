"""Recordings and live cameras, one module each."""

import os
from pathlib import Path

from face3d.core.errors import InputError
from face3d.streams.sources import folder
from face3d.streams.sources.stream import ImageChoice, Stream


def open_stream(source: str | os.PathLike[str], *, image: ImageChoice = "auto") -> Stream:
    """Open a recording."""
    if folder.matches(Path(source)):
        return folder.read(Path(source), image)
    raise InputError(f"{source}: expected a folder with camera.json and depth/.")

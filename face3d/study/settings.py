"""The options that all scans of a study share."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from face3d.core.errors import InputError
from face3d.core.schemes import recipe_of
from face3d.core.units import Unit
from face3d.io.landmarks.formats import Format, format_named


@dataclass(frozen=True)
class Settings:
    """How to landmark the scans and what to write.

    Attributes
    ----------
    texture, unit, model, face
        As for `face3d.landmark`. A manifest may give a scan its own unit and face.
    formats : sequence of str
        What to write for each scan besides JSON: "csv", "slicer", "fcsv", "pp", "tps", "morphologika",
        "ljson" or "pts".
    scheme : str
        Which points go into those files and the study's tables.
    include_inferred : bool
        Write the model's estimate of a point that was not seen, instead of marking it as missing.
    """

    texture: bool = True
    unit: str | float | None = None
    model: str | PathLike | None = None
    face: int | None = None
    formats: Sequence[str] = ()
    scheme: str = "anatomical"
    include_inferred: bool = False

    def __post_init__(self) -> None:
        # A mistyped option is refused now, not once for each of a thousand scans.
        recipe_of(self.scheme)
        if self.unit is not None:
            Unit.given(self.unit)
        if self.face is not None and self.face < 0:
            raise InputError(f"Expected a face's number, counted from 0; received {self.face}.")
        names = [self.formats] if isinstance(self.formats, str) else self.formats
        object.__setattr__(self, "formats", tuple(part.strip() for name in names for part in name.split(",")))
        self.exports()
        if self.model is not None:  # A worker may have started in any folder.
            object.__setattr__(self, "model", Path(self.model).absolute())

    def exports(self) -> list[Format]:
        """Return the formats to write besides JSON."""
        return [entry for entry in dict.fromkeys(map(format_named, self.formats)) if entry]

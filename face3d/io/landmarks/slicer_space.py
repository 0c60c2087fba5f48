"""How 3D Slicer places a mesh, which landmarks must follow to land on it."""

import re
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

_HEADER_BYTES = 4096


class SlicerSpace(NamedTuple):
    """The coordinate system that Slicer takes a mesh file to be in, and the factor by which it scales it."""

    system: str = "LPS"
    scale: float = 1.0

    @classmethod
    def of(cls, scan: Path) -> Self:
        """Read a mesh file's header. Anything untagged counts as LPS."""
        kind = scan.suffix.lower()
        if kind not in (".obj", ".ply", ".stl", ".vtk") or not scan.is_file():
            return cls()
        with scan.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        unit = re.search(rb"1 unit = (\d{1,9}(?:\.\d+)?) mm", header) if kind == ".obj" else None
        return cls("RAS" if b"SPACE=RAS" in header else "LPS", (unit and float(unit[1])) or 1.0)

    def to_scan(self, points: np.ndarray, system: str) -> np.ndarray:
        """Move (K, 3) points from a Slicer file in `system` to the mesh file's own coordinates."""
        if system not in ("LPS", "RAS"):
            raise ValueError(f"its coordinate system is {system[:20]!r}, not LPS or RAS")
        turn = 1 if system == self.system else -1
        return points * [turn, turn, 1] / self.scale

"""How 3D Slicer places a mesh, which landmarks must follow to land on it."""

import re
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

_HEADER_BYTES = 4096
_ALWAYS_RAS = (".nii", ".mgz", ".mgh", ".gii", ".surf", ".seghead", ".smseghead")
_RAS = re.compile(rb"SPACE=RAS|(?im:^space: *(right-anterior-superior|RAS))")


class SlicerSpace(NamedTuple):
    """The coordinate system that Slicer takes a mesh file to be in, and the factor by which it scales it."""

    system: str = "LPS"
    scale: float = 1.0

    @classmethod
    def of(cls, scan: Path, coordinates: str = "scan") -> Self:
        """Read a mesh's or volume's header, unless its `coordinates` are RAS. Anything untagged is LPS."""
        kind = Path(scan.name.lower().removesuffix(".gz")).suffix
        if kind in _ALWAYS_RAS or coordinates == "RAS":
            return cls("RAS")
        if kind not in (".obj", ".ply", ".stl", ".vtk", ".nrrd", ".nhdr") or not scan.is_file():
            return cls()
        with scan.open("rb") as file:
            header = file.read(_HEADER_BYTES)
        unit = re.search(rb"1 unit = (\d{1,9}(?:\.\d+)?) mm", header) if kind == ".obj" else None
        return cls("RAS" if _RAS.search(header) else "LPS", (unit and float(unit[1])) or 1.0)

    def to_scan(self, points: np.ndarray, system: str) -> np.ndarray:
        """Move (K, 3) points from a Slicer file in `system` to the mesh file's own coordinates."""
        if system not in ("LPS", "RAS"):
            raise ValueError(f"its coordinate system is {system[:20]!r}, not LPS or RAS")
        turn = 1 if system == self.system else -1
        return points * [turn, turn, 1] / self.scale

"""Files of values at a template's vertices."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError
from face3d.core.scan import Scan
from face3d.dense.template import Template
from face3d.io import files
from face3d.io.scans import ply_bytes
from face3d.io.sheets import csv_text

VERSION = 1
#: The distance at which a map's colour is strongest, unless the user gives another.
RANGE_MM = 3.0
FIGURES = (".png", ".pdf", ".svg")

_BLUE_WHITE_RED = np.array([(30, 85, 185), (240, 240, 240), (195, 35, 40)])
_UNKNOWN = (70, 70, 70)


def shade_of(distance_mm: np.ndarray, range_mm: float) -> np.ndarray:
    """Return distances on the colour scale, which runs from -1 to 1."""
    if not 0 < range_mm < np.inf:
        raise InputError(f"Expected the colours' range as a positive distance, received {range_mm}.")
    return distance_mm / range_mm


def colors_of(shade: np.ndarray) -> np.ndarray:
    """Return (..., 3) uint8 RGB: blue at -1, white at 0, red at 1, and dark grey for NaN."""
    ramp = np.stack([np.interp(shade, (-1, 0, 1), channel) for channel in _BLUE_WHITE_RED.T], axis=-1)
    return np.where(np.isnan(ramp), _UNKNOWN, ramp).round().astype(np.uint8)


def cell(value: float) -> str:
    """Return a number for a table, or nothing for NaN."""
    return "" if np.isnan(value) else f"{value + 0.0:.9g}"


def save_rows(path: Path, rows: Iterable[Mapping[str, str | float]]) -> None:
    """Write a CSV table with a column for each key that any row has."""
    rows = list(rows)
    header = list(dict.fromkeys(key for row in rows for key in row))
    values = ([row.get(key, "") for key in header] for row in rows)
    lines = ([*(v if isinstance(v, str) else cell(v) for v in line), VERSION] for line in values)
    files.write(path, csv_text([[*header, "format_version"], *lines]))


def save_map(
    path: Path,
    template: Template,
    vertices: np.ndarray,
    columns: Mapping[str, np.ndarray],
    shade: np.ndarray,
    other_suffixes: Iterable[str] = (),
) -> None:
    """Write (V,) columns to a .csv file, or to a .ply mesh in the colours of `shade`.

    A refusal also lists the `other_suffixes` that the caller can write.
    """
    if path.suffix.lower() == ".ply":
        mesh = Scan(vertices, template.topology.triangles, colors_of(shade))
        files.write(path, ply_bytes(mesh, columns))
    elif path.suffix.lower() == ".csv":
        table = np.column_stack([np.arange(len(vertices)), vertices, *columns.values()])
        rows = ([*map(cell, row), VERSION] for row in table.tolist())
        files.write(path, csv_text([["vertex", *"xyz", *columns, "format_version"], *rows]))
    else:
        raise InputError(
            f"{path}: expected a name that ends in {', '.join([*other_suffixes, '.ply'])} or .csv."
        )

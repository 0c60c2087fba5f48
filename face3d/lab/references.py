"""The reference landmarks of a command's faces."""

from collections.abc import Sequence
from pathlib import Path

from face3d.core.errors import InputError
from face3d.core.schemes import Scheme
from face3d.lab.inputs import AnyPath, Item
from face3d.study.pairing import Reference, pair_with_scans, placed_points, recipe_for

__all__ = ["Reference", "pair_references", "placed_points", "recipe_for"]


def pair_references(
    items: Sequence[Item], location: AnyPath | None, scheme: Scheme | None = None
) -> tuple[dict[Path, Reference], list[Reference]]:
    """Do `pair_with_scans` for faces of which some may have only a result, or be out of reach."""
    if not any(item.result or item.scan.exists() for item in items):
        raise InputError(f"{items[0].scan}: expected a scan or a result, but there is none. Check the path.")
    return pair_with_scans([item.scan for item in items], location, scheme)

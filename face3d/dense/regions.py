"""Named parts of a template: those of regions.csv, and those that users paint.

A row of regions.csv outlines a region on the average head in millimetres, from the front (x, y) and from the
side (z, y). A vertex belongs to the first row whose outlines hold it.
"""

import csv
import json
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from os import PathLike
from pathlib import Path

import numpy as np

from face3d.core.errors import InputError
from face3d.dense.sheet import SKIN
from face3d.dense.template import Template
from face3d.io import files
from face3d.io.sheets import read_text

FORMAT, VERSION = "face3d-regions", 1
MOST_REGIONS = 200
#: With less of its area covered, a region gets no figures.
LEAST_COVERED = 1 / 3

#: A file from `save_regions`, or (V,) masks by name.
OwnRegions = str | PathLike | Mapping[str, np.ndarray] | None

#: Regions that only repeat their parts.
JOINED = {"cheeks": ("cheek_r", "cheek_l"), "lips": ("upper_lip", "lower_lip")}


def regions_of(template: Template, own: OwnRegions = None) -> dict[str, np.ndarray]:
    """Return the (V,) mask of each standard region and of the user's own, which replace any of their name."""
    masks = {name: mask.copy() for name, mask in _standard(template).items()}
    if isinstance(own, str | PathLike):
        return masks | {
            name: np.isin(template.head_vertices, held) for name, held in _read(Path(own)).items()
        }
    return masks | _checked(template, {} if own is None else own)


@cache
def _standard(template: Template) -> dict[str, np.ndarray]:
    x, y, z = template.vertices.T
    masks: dict[str, np.ndarray] = {}
    free = np.ones(len(x), bool)
    for row in csv.DictReader(Path(__file__).with_name("regions.csv").read_text("utf-8").splitlines()):
        held = _inside(row["front"], np.abs(x), y) & _inside(row["side"], z, y)
        held &= free & (template.on_face == (row["template"] == "face"))
        free &= ~held
        sides = {"_r": x < 0, "_l": x >= 0} if row["paired"] == "yes" else {"": held}
        masks |= {row["name"] + side: held & half for side, half in sides.items()}
    masks |= {name: masks[one] | masks[other] for name, (one, other) in JOINED.items()}
    return {name: mask for name, mask in masks.items() if mask.any()}


def _inside(outline: str, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Select the points that a polygon's edges pass an odd number of times on their right."""
    if not outline:
        return np.ones(len(x), bool)
    corners = np.array([corner.split() for corner in outline.split(";")], float)
    (x0, y0), (x1, y1) = corners.T[..., None], np.roll(corners, 1, axis=0).T[..., None]
    passes = ((y0 > y) != (y1 > y)) & (((x1 - x0) * (y - y0) - (x - x0) * (y1 - y0)) * (y1 - y0) > 0)
    return passes.sum(axis=0) % 2 == 1


def named(regions: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    """Return a region's mask, or raise InputError with the names that there are."""
    if name not in regions:
        near = "".join(f" Did you mean {match}?" for match in get_close_matches(str(name), list(regions), 1))
        raise InputError(f"Expected a region among {', '.join(regions)}; received {name!r}.{near}")
    return regions[name]


def checked_mask(template: Template, mask: np.ndarray, label: str) -> np.ndarray:
    """Return `mask` if it has a boolean for each of the template's vertices."""
    mask = np.asarray(mask)
    if mask.shape != template.head_vertices.shape or mask.dtype != bool:
        raise InputError(
            f"Expected {label} as {len(template.head_vertices)} booleans, one for each vertex; received "
            f"shape {mask.shape} of {mask.dtype}."
        )
    return mask


def _checked(template: Template, masks: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    if not isinstance(masks, Mapping) or not all(isinstance(name, str) and name for name in masks):
        raise InputError(f"Expected regions as a file or as masks by name, received {type(masks).__name__}.")
    if len(masks) > MOST_REGIONS:
        raise InputError(f"Expected at most {MOST_REGIONS} regions, received {len(masks)}.")
    return {name: checked_mask(template, mask, f"the region {name}") for name, mask in masks.items()}


def save_regions(
    path: Path, template: Template, masks: Mapping[str, np.ndarray], update: bool = False
) -> None:
    """Write regions as JSON, by the head model's vertex numbers, so that they serve on every face."""
    held = _read(path) if update and path.exists() else {}
    for name, mask in _checked(template, masks).items():
        beyond = np.setdiff1d(held.get(name, []), template.head_vertices).astype(int)
        held[name] = [*template.head_vertices[mask].tolist(), *beyond.tolist()]
        if update and not held[name]:
            del held[name]
    if len(held) > MOST_REGIONS:
        raise InputError(f"{path}: expected at most {MOST_REGIONS} regions. Start another file.")
    files.write(path, json.dumps({"format": FORMAT, "version": VERSION, "regions": held}) + "\n")


def _read(path: Path) -> dict[str, list[int]]:
    expected = f"{path}: expected regions saved by the viewer or by save_regions"
    try:
        content = json.loads(read_text(path))
        kind, regions = (content["format"], content["version"]), dict(content["regions"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{expected}, but it is another kind of file. Check the path.") from error
    if kind != (FORMAT, VERSION):
        raise InputError(f"{expected}, but it is not {FORMAT} {VERSION}. A newer face3d may read it.")
    if len(regions) > MOST_REGIONS:
        raise InputError(f"{path}: expected at most {MOST_REGIONS} regions, received {len(regions)}.")
    for name, held in regions.items():
        if not isinstance(held, list) or not all(type(n) is int and 0 <= n < SKIN for n in held):
            raise InputError(f"{expected}, but {name} is no list of vertex numbers below {SKIN}.")
    return regions

"""The .npz file that holds all of a registration."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from face3d.dense.template import Template, load_template, template_of
from face3d.io.landmarks import Saved, native
from face3d.io.npz import open_npz, write_npz

FORMAT, VERSION = "face3d-registration", 2
#: How the names that ``face3d register`` gives end.
SUFFIX = ".registration.npz"

_MOST_MB = 32


class Stored(NamedTuple):
    """A registration's (V, 3) vertices, (V,) flags, landmarks and mesh."""

    vertices: np.ndarray
    covered: np.ndarray
    saved: Saved
    template: Template


def save(path: Path, stored: Stored) -> None:
    """Write the file, which names its vertices by their numbers in the head model."""
    arrays = {
        "vertices": stored.vertices,
        "covered": stored.covered,
        "triangles": stored.template.topology.triangles,
        "head_vertices": stored.template.head_vertices,
        "face": np.frombuffer(native.encode(stored.saved).encode("utf-8", "backslashreplace"), np.uint8),
    }
    write_npz(path, FORMAT, VERSION, arrays)


def load(path: Path) -> Stored:
    """Read what `save` wrote."""
    with open_npz(
        path, FORMAT, VERSION, _MOST_MB, "a saved registration", "Register the scan again."
    ) as arrays:
        return _decoded(arrays)


def _decoded(arrays: dict[str, np.ndarray]) -> Stored:
    vertices, covered, version = arrays["vertices"], arrays["covered"], str(arrays["version"])
    head_vertices = load_template().head_vertices if version == "1" else arrays["head_vertices"]
    template = template_of(head_vertices, arrays["triangles"])
    if (vertices.shape, covered.shape) != (template.vertices.shape, head_vertices.shape):
        raise ValueError("it has another template's vertices")
    if not np.isfinite(vertices).all():
        raise ValueError("some vertices are not finite")
    saved = native.decode(arrays["face"].tobytes().decode())
    return Stored(vertices.astype(float), covered.astype(bool), saved, template)

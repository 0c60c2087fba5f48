"""How much a roughly aligned range image looks like the average face, as features for a classifier."""

from functools import cache

import numpy as np

from face3d.core.scan import Scan
from face3d.methods.experts.images import blurred
from face3d.models import Models
from face3d.preprocess.resample import SAMPLE_MM, resample, sampled_surface
from face3d.render.window import COARSE
from face3d.shape.face_map import rough_map

_FACE = np.s_[8:53, 8:56]  # of the coarse window: from the forehead to the chin, and from ear to ear
_CELL = 3
# The centre (x, y) and the half axes of the nose, an eye, a cheek, the mouth, the chin, the forehead and the
# whole, on one side of the face, in millimetres.
_PARTS = (
    *((0, 8, 24, 30), (30, 30, 28, 20), (42, -8, 22, 24), (0, -34, 34, 16)),
    *((0, -62, 32, 18), (0, 50, 55, 14), (0, 0, 62, 72)),
)


def likeness(height: np.ndarray) -> np.ndarray:
    """Return the (F,) features of a range image in the coarse window, NaN where it has too little surface.

    They are the same for a face and its mirror image, so that half a face is judged by the half there is.
    """
    layers, average = _layers(height), _average_layers()
    return np.concatenate([_cells(layers - average), _parts(layers, average)], dtype=np.float32)


def _layers(height: np.ndarray) -> np.ndarray:
    """Return (4, rows, columns): the height, its fine and its broad relief, and its vertical slope."""
    height, present = height.astype(np.float32), np.isfinite(height)
    smooth, middle, broad = (np.where(present, blurred(height, pixels), np.nan) for pixels in (0.8, 1.7, 4.0))
    return np.array(
        [layer[_FACE] for layer in (smooth, smooth - middle, middle - broad, np.gradient(smooth)[0])]
    )


@cache
def _average_layers() -> np.ndarray:
    samples = resample(Scan(Models().arrays("average")["surface"][:, :3]), SAMPLE_MM)
    layers = _layers(rough_map(sampled_surface(samples), np.eye(4), COARSE).height)
    return (layers + layers[..., ::-1]) / 2


def _halves(image: np.ndarray) -> np.ndarray:
    """Stack an image's right half and its mirrored left half on a new first axis."""
    left, right = np.split(image, 2, axis=-1)
    return np.array([right, left[..., ::-1]])


def _cells(difference: np.ndarray) -> np.ndarray:
    """Average the difference from the average face in small cells, over both sides."""
    halves = _halves(difference)
    cells = halves.reshape(2, len(difference), halves.shape[2] // _CELL, _CELL, -1, _CELL)
    present, within = np.isfinite(cells), (0, 3, 5)
    with np.errstate(invalid="ignore"):
        return (np.where(present, cells, 0).sum(within) / present.sum(within)).ravel()


def _parts(layers: np.ndarray, average: np.ndarray) -> np.ndarray:
    """Tell for each part how much is there, how near and alike it is, and how symmetric."""
    seen, expected, masks = _halves(layers), _halves(average), _masks()
    present = np.isfinite(seen + expected)
    seen, expected = np.where(present, seen, 0), np.where(present, expected, 0)

    def total(values: np.ndarray) -> np.ndarray:
        return values.reshape(*values.shape[:-2], -1) @ masks

    def correlation(a: np.ndarray, b: np.ndarray, where: np.ndarray) -> np.ndarray:
        return total(a * b) / np.sqrt(total(a * a * where) * total(b * b * where))

    with np.errstate(invalid="ignore", divide="ignore"):
        area = total(present.astype(np.float32))
        misfit = total(np.tanh(np.abs(seen - expected) / np.array([6, 1, 2, 2])[:, None, None])) / area
        by_side = np.hstack([area[:, :1], misfit, correlation(seen, expected, present)[:, 1:]])
        symmetry = correlation(seen[0], seen[1], present.all(axis=0))[1:]
    return np.vstack([np.fmin(*by_side), np.fmax(*by_side), symmetry]).ravel()


@cache
def _masks() -> np.ndarray:
    """Return the (pixels of one side, parts) weights that average over each part."""
    xy, parts = np.split(COARSE.xy[_FACE], 2, axis=1)[1].reshape(-1, 1, 2), np.array(_PARTS)
    inside = np.linalg.norm((xy - parts[:, :2]) / parts[:, 2:], axis=2) < 1
    return (inside / inside.sum(axis=0)).astype(np.float32)

"""A cleft in the upper lip, whose edges the shape shows far better than colour does."""

import numpy as np

from face3d.core.names import Names
from face3d.render.height_map import sample
from face3d.shape.face_map import FaceMap

_BESIDE_A_CLEFT = ("subnasale", "subalare", "nostril", "labiale_superius", "crista", "upper_lip")
_ACROSS_MM = np.arange(-20, 20.1, 1.25)
_PHILTRUM_MM = 0.8
_GAP_MM = 4.0  # the depth taken for a groove whose floor the scanner missed


def cleft_error_mm(seen: FaceMap, points: np.ndarray, names: Names) -> np.ndarray:
    """Return (K,) millimetres: at the upper lip's points, how much deeper it is split than a philtrum."""
    (x, top, _), (_, bottom, _) = points[names.rows("subnasale", "labiale_superius")]
    surface, deepest = seen.points[..., 2].astype(np.float32), 0.0
    for share in (0.4, 0.8):
        line = np.c_[x + _ACROSS_MM, np.full(len(_ACROSS_MM), top + share * (bottom - top))]
        heights = sample(surface, seen.window.pixels(line))
        rim = np.minimum(np.fmax.accumulate(heights), np.fmax.accumulate(heights[::-1])[::-1])
        deepest = max(deepest, np.nan_to_num(rim - heights, nan=_GAP_MM)[np.isfinite(rim)].max(initial=0))
    errors = np.zeros(len(names))
    errors[names.rows(*_BESIDE_A_CLEFT)] = max(deepest - _PHILTRUM_MM, 0.0)
    return errors

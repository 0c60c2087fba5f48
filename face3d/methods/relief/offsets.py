"""How far a landmark usually lies from the feature of the surface that stands for it."""

from collections.abc import Sequence

import numpy as np

from face3d.core.names import opposite


def median_offsets(offsets: np.ndarray, names: Sequence[str]) -> np.ndarray:
    """Return the symmetric (K, 3) medians of (N, K, 3) offsets, which may be NaN; zero where all are."""
    mirrored = offsets[:, [names.index(opposite(name)) for name in names]] * (-1, 1, 1)
    return np.ma.median(np.ma.masked_invalid(np.concatenate([offsets, mirrored])), axis=0).filled(0)

"""Training examples, made from the simulator by the same stages that users' scans pass through."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation

from face3d.core.transform import compose

#: Arrays that have one row for each example.
Examples = dict[str, np.ndarray]


def stacked(rows: Sequence[dict[str, np.ndarray]]) -> Examples:
    """Turn single examples into arrays; a key may be in only some of them."""
    keys = dict.fromkeys(key for row in rows for key in row)
    return {key: np.array([row[key] for row in rows if key in row]) for key in keys}


def misalignment(rng: np.random.Generator, degrees: float, mm: float, scale: float) -> np.ndarray:
    """Draw a (4, 4) error of pose about the middle of the face, with these standard deviations."""
    turn = Rotation.from_rotvec(rng.normal(0, degrees, 3), degrees=True).as_matrix()
    middle = np.array([0.0, 0.0, -20.0])
    return compose(turn, middle + rng.normal(0, mm, 3), float(np.exp(rng.normal(0, scale)))) @ compose(
        np.eye(3), -middle
    )

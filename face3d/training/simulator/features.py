"""Traits of real faces that the head model has too little of. Each function moves (V, 3) vertices."""

import numpy as np

from face3d.core.names import INDEX
from face3d.dense.anatomy import BROWS
from face3d.training.simulator.deformities import bell, ramp


def with_own_features(vertices: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Vary the eyes, nose and mouth of an adult-sized head with these (K, 3) landmarks."""
    front = np.flatnonzero((vertices[:, 2] > -85) & (np.abs(vertices[:, 1]) < 110))
    near, at = vertices[front], dict(zip(INDEX, landmarks, strict=True))
    shift = np.sum(
        [change(near, at, rng) for change in (_lids, _orbits, _nose_tip, _lips, _mouth_corners)], 0
    )
    shift[:, 2] += rng.uniform(0, 0.7) * sum(bell(near, hair, (7, 3.5, 9)) for hair in landmarks[BROWS])
    vertices[front] = near + shift
    return vertices


def _lids(vertices: np.ndarray, at: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Add the relief of lashes, and let closed lids sag as relaxed ones do."""
    shift, (lashes, sag, inward) = np.zeros_like(vertices), rng.uniform(0, (1.5, 3.6, 0.35))
    for side in "rl":
        top, bottom = (at[f"palpebrale_{lid}_{side}"] for lid in ("superius", "inferius"))
        corner = at[f"endocanthion_{side}"]
        shift[:, 2] += lashes * bell(vertices, top + np.array([0, 1.5, 2]), (9, 1.3, 3))
        # A tendon holds the inner corner, so the lids' line climbs towards it.
        free = bell(vertices, bottom + inward * (corner - bottom), (9, 6, 12)) * (
            1 - bell(vertices, corner, 3)
        )
        shift[:, 1] -= sag * np.clip(1 - (top[1] - bottom[1]) / 6, 0, 1) * free
    return shift


def _orbits(vertices: np.ndarray, at: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Bring the eyes forward until they are all but level with the brows and cheeks, or set them deeper."""
    shift = np.zeros_like(vertices)
    fullness = rng.uniform(2, 7) if rng.random() < 0.3 else rng.normal(0, 1)
    rise, slant = rng.normal(0, (1.0, 0.7))
    for side in "rl":
        inner, outer = at[f"endocanthion_{side}"], at[f"exocanthion_{side}"]
        orbit = bell(vertices, 0.65 * inner + 0.35 * outer, (13, 11, 30)) * ramp(
            np.abs(vertices[:, 0]), 2, 14
        )
        shift[:, 2] += fullness * orbit
        shift[:, 1] += rise * orbit + slant * bell(vertices, outer, 10)
    return shift


def _nose_tip(vertices: np.ndarray, at: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Let the tip droop or turn up, and the columella hang."""
    droop, hang = rng.normal(0.4, 1.4), max(rng.normal(0, 1.5), 0)
    tip, base = at["pronasale"], at["subnasale"]
    lowered = droop * bell(vertices, tip, (10, 13, 9)) + hang * bell(
        vertices, 0.4 * tip + 0.6 * base, (4, 5, 4)
    )
    return np.outer(lowered, np.array([0, -1, 0], np.float32))


def _lips(vertices: np.ndarray, at: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Thin or thicken each lip."""
    shift = np.zeros_like(vertices)
    for edge, up, thinning in (
        (at["stomion_superius"], 1, rng.uniform(-0.15, 0.25)),
        (at["stomion_inferius"], -1, rng.uniform(-0.1, 0.35)),
    ):
        beyond = np.maximum(up * (vertices[:, 1] - edge[1]), 0)
        shift[:, 1] -= up * thinning * beyond * bell(vertices, edge, (14, 8, 15))
    return shift


def _mouth_corners(vertices: np.ndarray, at: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
    """Carry the lips' crease on past the corners, fold the cheeks, and round an open mouth."""
    shift, gap = np.zeros_like(vertices), at["stomion_superius"][1] - at["stomion_inferius"][1]
    crease, length, slope = rng.uniform((0, 0.5, -0.5), (1.8, 5, 0.3))
    smile = np.clip((at["cheilion_l"][0] - at["cheilion_r"][0] - 50) / 15, 0, 1)
    fold = rng.random() ** 2 * (0.8 + 1.5 * smile)
    fold_out, drop = rng.uniform(6, 12), rng.uniform(-0.03, 0.2) * max(gap - 8, 0)
    for side, out in (("r", -1), ("l", 1)):
        corner, wing = at[f"cheilion_{side}"], at[f"alar_curvature_{side}"]
        end = corner + length * np.array([out, slope, 0])
        shift[:, 2] -= crease * _groove(vertices, at[f"mouth_corner_{side}"], end, 1.2)
        top, bottom = wing + np.array([3 * out, 0, 0]), corner + np.array([fold_out * out, -2, 0])
        shift[:, 2] -= fold * _groove(vertices, top, bottom, 2.0)
        shift[:, 1] -= drop * bell(vertices, corner, (9, 0.3 * gap + 3, 15))
    return shift


def _groove(vertices: np.ndarray, start: np.ndarray, end: np.ndarray, width: float) -> np.ndarray:
    """Return (V,) weights that are 1 along a line between two points, as seen from the front."""
    offsets, line = vertices[:, :2] - start[:2], end[:2] - start[:2]
    apart = offsets - np.outer(np.clip(offsets @ line / (line @ line + 1e-9), 0, 1), line)
    return np.exp(-np.minimum(np.einsum("vx,vx->v", apart, apart) / (2 * width**2), 30))

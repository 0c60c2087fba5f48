"""Departures from the head model. Each function returns moved (V, 3) vertices of an adult-sized head."""

import numpy as np

from face3d.core.names import INDEX


def bell(vertices: np.ndarray, centre: np.ndarray, width: float | tuple[float, float, float]) -> np.ndarray:
    """Return (V,) weights that fall from 1 at `centre` to 0.6 at `width` from it."""
    scaled = (
        np.subtract(vertices.T, np.asarray(centre, np.float32)[:, None], order="C")
        / np.asarray(width, np.float32).reshape(-1, 1)
    ) ** 2
    return np.exp(-0.5 * np.minimum(scaled.sum(axis=0), 60))


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """Return weights that rise smoothly from 0 at `start` to 1 at `end`."""
    t = np.clip((values - float(start)) / float(end - start), 0, 1)
    return t * t * (3 - 2 * t)


def warped(
    vertices: np.ndarray, landmarks: np.ndarray, rng: np.random.Generator, strength: float
) -> np.ndarray:
    """Push regions about, so that a point has to be read from the surface near it."""
    centres = (landmarks[rng.integers(len(landmarks), size=14)] + rng.normal(0, 5, (14, 3))).astype(
        np.float32
    )
    widths = rng.uniform(6, 24, 14).astype(np.float32)
    pushes = (rng.normal(0, strength, (14, 3)) * (0.3 + 0.04 * widths[:, None])).astype(np.float32)
    squared = vertices**2 @ np.ones((3, 14), np.float32) - 2 * vertices @ centres.T + (centres**2).sum(1)
    return vertices + np.exp(-np.minimum(squared / (2 * widths**2), 30)) @ pushes


def drooped(vertices: np.ndarray, landmarks: np.ndarray, side: str, mm: float) -> np.ndarray:
    """Lower one corner of the mouth by `mm`, as facial palsy does."""
    return vertices - np.outer(
        bell(vertices, landmarks[INDEX[f"cheilion_{side}"]], 15), np.array([0, mm, 0], np.float32)
    )


def lopsided(vertices: np.ndarray, landmarks: np.ndarray, side: str, rng: np.random.Generator) -> np.ndarray:
    """Shrink or swell one cheek and jaw, and displace that side's eye."""
    inward = np.array([-1 if side == "l" else 1, 0.7, -0.5]) * rng.uniform(-4, 9)
    vertices = vertices + np.outer(
        bell(vertices, landmarks[INDEX[f"jaw_5_{side}"]], 38), np.asarray(inward, np.float32)
    )
    eye = bell(vertices, landmarks[INDEX[f"exocanthion_{side}"]], 20)
    return vertices + np.outer(eye, np.float32(rng.normal(0, 2, 3)))


def with_cleft(
    vertices: np.ndarray, landmarks: np.ndarray, side: str, rng: np.random.Generator, repaired: bool
) -> np.ndarray:
    """Split the upper lip from its edge to the nostril, or leave the scar and notch of a repair."""
    outward = 1.0 if side == "l" else -1.0
    peak, wing = landmarks[INDEX[f"crista_philtri_{side}"]], landmarks[INDEX[f"alare_{side}"]]
    across = outward * (vertices[:, 0] - float(peak[0])) - 2.8
    lip_edge, nostril = landmarks[INDEX["stomion_superius"], 1], landmarks[INDEX["subnasale"], 1]
    along = ramp(vertices[:, 1], lip_edge - 2.0, lip_edge + 0.5) * ramp(vertices[:, 1], nostril + 6, nostril)
    along *= ramp(vertices[:, 2], peak[2] - 45, peak[2] - 30)
    depth, gap = (rng.uniform(-0.6, 1.2), 0.0) if repaired else (rng.uniform(7, 16), rng.uniform(1, 4.5))
    shift = np.zeros_like(vertices)
    shift[:, 2] = -depth * along * ramp(np.abs(across), 2.4, 0.9)
    shift[:, 0] = outward * gap * along * np.tanh(across / 1.2) * ramp(np.abs(across), 28, 2)
    shift[:, 1] = rng.uniform(1, 3 if repaired else 5) * along * ramp(np.abs(across), 9, 0)
    shift[:, 1] *= ramp(vertices[:, 1], nostril, lip_edge)
    slump = np.array([outward, -0.5, -1.0]) * rng.uniform(1, 3 if repaired else 6)
    return vertices + shift + np.outer(bell(vertices, wing, 9), np.asarray(slump, np.float32))

"""The head's frame, which its landmarks define."""

from dataclasses import replace

import numpy as np

from face3d.core.landmarks import Landmarks
from face3d.core.names import MODEL_POINTS
from face3d.core.transform import apply, inverse_of, procrustes, scale_of
from face3d.models import Models

POSE_WEIGHTS = MODEL_POINTS.pose_weights


def to_head(points: np.ndarray, average: np.ndarray) -> np.ndarray:
    """Return the (4, 4) similarity that lays a face's (K, 3) model points on the `average` face's."""
    return procrustes(points, average, POSE_WEIGHTS)


def head_frame(points: np.ndarray, models: Models) -> np.ndarray:
    """Do the same for the (K, 3) points that a folder of models names, and its average face."""
    return procrustes(points, models.arrays("average")["landmarks"], models.names.pose_weights)


def located(
    landmarks: Landmarks, scan_to_map: np.ndarray, scan_to_head: np.ndarray, mm_per_unit: float
) -> tuple[Landmarks, np.ndarray]:
    """Return a face map's landmarks in the scan's coordinates, and the rigid (4, 4) pose, head to scan."""
    points = apply(inverse_of(scan_to_map), landmarks.points)
    head_to_scan = inverse_of(scan_to_head)
    head_to_scan[:3, :3] *= scale_of(scan_to_head)
    sigma_mm = landmarks.sigma_mm * (mm_per_unit / scale_of(scan_to_map))
    return replace(landmarks, points=points, sigma_mm=sigma_mm), head_to_scan

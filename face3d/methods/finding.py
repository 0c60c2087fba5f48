"""The face detector that all published methods share."""

from dataclasses import dataclass

import numpy as np

from face3d.methods.store import Arrays
from face3d.methods.views import aligned_by_icp
from face3d.models import Models
from face3d.preprocess.subjects import Subject
from face3d.render.height_map import Surface
from face3d.shape.finding import find_faces


@dataclass(frozen=True, eq=False)
class Detection:
    """A face's surface, its (4, 4) ICP pose, its probability, and the size that its shape suggests."""

    surface: Surface
    scan_to_head: np.ndarray
    confidence: float
    size: float


def detect(subject: Subject, mm_per_unit: float, model: Arrays, thorough: bool = False) -> list[Detection]:
    """Return the faces that have a human size at this scale. For now, the default's search stands in."""
    return [
        Detection(f.surface, aligned_by_icp(f.surface, f.reading.aligned), f.confidence, f.reading.size)
        for f in find_faces(subject, mm_per_unit, Models(), thorough=thorough)
    ]

"""Local descriptions of a surface."""

from face3d.features.curvature import Curvature, curvature
from face3d.features.spin import spin_images

__all__ = ["Curvature", "curvature", "spin_images"]

"""Landmarks from a face's colour: face-map arrays in, points and confidences out."""

from face3d_fusion.expert import Guess, read_texture
from face3d_fusion.illumination import compensate
from face3d_fusion.trust import doubt_outliers, reconcile

__all__ = ["Guess", "compensate", "doubt_outliers", "read_texture", "reconcile"]

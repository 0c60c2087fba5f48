"""All that weighs one source of landmarks against another. It takes arrays, and never imports face3d."""

from face3d_fusion.combination import Fusion, fuse, refine
from face3d_fusion.estimate import Estimate
from face3d_fusion.illumination import chroma_channels, compensate, compensate_patches
from face3d_fusion.point_model import Fit, PointModel
from face3d_fusion.texture import read_texture, texture_answer
from face3d_fusion.trust import reconcile, widen_outliers

__all__ = [
    "Estimate",
    "Fit",
    "Fusion",
    "PointModel",
    "chroma_channels",
    "compensate",
    "compensate_patches",
    "fuse",
    "read_texture",
    "reconcile",
    "refine",
    "texture_answer",
    "widen_outliers",
]

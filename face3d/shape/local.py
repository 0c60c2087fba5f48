"""The local stage: each point is placed again on a small, fine patch, which cannot tell the usual face."""

import numpy as np
from face3d_fusion import Estimate

from face3d.core.camera import Photo
from face3d.core.names import TABLE
from face3d.core.transform import scale_of
from face3d.render.height_map import Surface
from face3d.render.patches import Patches, patch_frames, render_patches
from face3d.render.projection import photo_colors
from face3d.render.window import PATCH
from face3d.shape.channels import patch_channels
from face3d.shape.expert import Prediction

# Points this far apart hold nothing that the whole face's map has not shown. Nor do a depth camera's,
# however near: on simulated frames a patch gained nothing, and on real streams it added jitter.
_WIDEST_SPACING_MM = 1.8
_LEAST_SURFACE = 0.3
_SUREST_IRIS_MM, _LEAST_LID_GAP_MM = 0.5, 6.0
_CLEFT_MM = 1.0
#: The network gives an iris's radius as the difference from this.
USUAL_IRIS_MM = 6.0


def local_estimate(
    surface: Surface,
    prediction: Prediction,
    whole: Estimate,
    wanted: np.ndarray,
    color: bool = False,
    photo: Photo | None = None,
) -> Estimate | None:
    """Look closely at those points of a whole-face estimate that are `wanted`, a (K,) mask.

    With `color`, the patches hold the photograph's or the scan's. None for a frame or a sparse cloud.
    """
    models = prediction.models
    coarse = surface.spacing * scale_of(prediction.scan_to_head) > _WIDEST_SPACING_MM
    if coarse or surface.seen_from_origin or not models.has("local"):
        return None
    listed = models.arrays("local")
    rows = np.array(whole.rows_of(listed["names"].tolist()))
    rows, kinds = rows[wanted[rows]], listed["kinds"][wanted[rows]]
    if not len(rows):
        return None
    is_right = np.array([TABLE[whole.names[row]].side == "r" for row in rows])
    frames = patch_frames(whole.points[rows], listed["axes"][kinds], is_right)
    patches = _patches(surface, prediction.scan_to_head, frames, color, photo)
    channels = patch_channels(patches)
    channels[prediction.cleft_error_mm[rows] > _CLEFT_MM, 5:] = 0  # the shape shows a cleft's edges better
    offsets, covariance = models.network("local")(channels, kinds)
    axes, middle = frames[:, :3, :3], np.s_[:, 16:-16, 16:-16]
    points = whole.points[rows] + np.einsum("pij,pi->pj", axes, offsets)
    covariance = axes.transpose(0, 2, 1) @ covariance @ axes
    shown = np.isfinite(patches.height[middle]).mean(axis=(1, 2)) > _LEAST_SURFACE
    names = tuple(whole.names[row] for row in rows[shown])
    return Estimate(names, points[shown], covariance[shown], whole.visible[rows[shown]]) if names else None


def iris_radius(surface: Surface, prediction: Prediction, photo: Photo | None) -> float | None:
    """Return the irises' radius in the face map's millimetres; None unless both show clearly, and alike."""
    if not (models := prediction.models).has("local"):
        return None
    lids = prediction.points[prediction.names.rows("palpebrale")].reshape(2, 2, 3)
    if (lids[0, :, 1] - lids[1, :, 1]).min() < _LEAST_LID_GAP_MM:
        return None
    frames = patch_frames(lids.mean(axis=0), np.array([[0.0, 0, 1]] * 2), np.array([True, False]))
    patches = _patches(surface, prediction.scan_to_head, frames, True, photo)
    if patches.colors is None:
        return None
    channels = patch_channels(Patches(patches.height + np.nan, patches.colors))
    iris = len(models.arrays("local")["axes"]) - 1  # the last kind, after those of the points
    circles, covariance = models.network("local")(channels, np.full(2, iris))
    radii = USUAL_IRIS_MM + circles[:, 2]
    clear = np.sqrt(covariance[:, 0, 0]).max() < _SUREST_IRIS_MM and np.ptp(radii) < _SUREST_IRIS_MM
    return float(radii.mean()) if clear else None


def _patches(
    surface: Surface, scan_to_head: np.ndarray, frames: np.ndarray, color: bool, photo: Photo | None
) -> Patches:
    patches = render_patches(surface, scan_to_head, frames, PATCH, color and photo is None)
    if not color or photo is None:
        return patches
    places = np.concatenate(
        [np.broadcast_to(PATCH.xy, (*patches.height.shape, 2)), patches.height[..., None]], 3
    )
    places = (places - frames[:, None, None, :3, 3]) @ frames[:, None, :3, :3]
    colors = photo_colors(photo, surface, scan_to_head, places.reshape(-1, PATCH.columns, 3), PATCH.step_mm)
    return Patches(patches.height, colors.reshape(places.shape))

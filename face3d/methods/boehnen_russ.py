"""Boehnen and Russ: range segmentation, skin colour, and a geometric confidence.

C. Boehnen and T. Russ, "A fast multi-modal approach to facial feature detection", WACV/MOTIONS 2005.

The range image removes the background and gives the nose. What is not skin in YCbCr gives candidate eye
and mouth regions, and 3D measurements between the candidates choose the best set.

Departures: the skin model is fitted to each face, with luma, so that it serves any skin and grey images.
The confidence is a Gaussian of the regions' 3D offsets from the nose. The paper determines regions; to give
landmarks, a linear regression reads each region's two corners from the skin map around it.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from face3d.core.names import INDEX
from face3d.methods.experts.descriptors import patches
from face3d.methods.experts.images import blurred, lifted
from face3d.methods.experts.points import M7
from face3d.methods.experts.responses import Response, search_boxes
from face3d.methods.experts.skin import not_skin
from face3d.methods.learners.arrays import nested, part
from face3d.methods.learners.ridge import fit_ridge, regressed
from face3d.methods.store import Arrays
from face3d.methods.views import ALIGNED, Sample, View

NAMES = M7
VIEW = "aligned"
NEEDS_COLOR = True

# Each landmark's region: the right eye, the left eye, the mouth or the nose.
_REGION = np.array([0, 1, 0, 1, 3, 2, 2])
_CENTRES = np.eye(4)[_REGION].T / np.bincount(_REGION)[:, None]
_REGION_PIXELS = ((5.0, 2.5), (5.0, 2.5), (9.0, 3.5))
_CANDIDATES, _BACKGROUND_MM = 6, -75.0
_COLOR_WEIGHT, _NOSE_WEIGHT = 16.0, 1.0  # log odds for a region with no skin, and for a millimetre
_REGION_ERROR_PIXELS, _TRIES = np.array([[2.5], [2.5], [3.5], [1.0]]), 6


def train(samples: Sequence[Sample], rng: np.random.Generator) -> Arrays:
    """Learn where the regions lie, the Gaussian of their 3D offsets, and where their corners are."""
    points = np.array([sample.points[[INDEX[name] for name in NAMES]] for sample in samples])
    shapes, offsets = ALIGNED.pixels(points), _from_nose(_CENTRES @ points)
    centres = (_CENTRES @ shapes)[:, None]
    tried = (centres + rng.normal(0, _REGION_ERROR_PIXELS, (len(samples), _TRIES, 4, 2))).round()
    features = np.vstack([_around(_skin_map(one.view), at) for one, at in zip(samples, tried, strict=True)])
    corners = (shapes[:, None] - tried[:, :, _REGION]).reshape(len(features), -1)
    covariance = np.cov(offsets.T, bias=True) + np.diag(np.tile([9.0, 9.0, 36.0], 3))
    return nested(corners=fit_ridge(features, corners, 0.1, corners.shape[1])) | {
        "boxes": search_boxes(centres[:, 0]),
        "offsets": offsets.mean(axis=0),
        "precision": np.linalg.inv(covariance),
    }


def locate(view: View, model: Arrays) -> np.ndarray | None:
    """Choose the eyes, mouth and nose that are least like skin and best placed, and find their corners."""
    unlike, height = _skin_map(view), blurred(view.relief.height, 2.0)
    if not unlike.any():
        return None
    maps = [
        _COLOR_WEIGHT * cv2.GaussianBlur(unlike, (0, 0), wide, sigmaY=tall) for wide, tall in _REGION_PIXELS
    ]
    height = np.nan_to_num(height, nan=_BACKGROUND_MM)
    regions = [
        Response(scores[top : bottom + 1, left : right + 1], np.array([left, top]))
        for scores, ((left, top), (right, bottom)) in zip(
            [*maps, _NOSE_WEIGHT * height], model["boxes"], strict=True
        )
    ]
    peaks = np.array([region.peaks(_CANDIDATES) for region in regions])
    sets = peaks[np.arange(4), np.indices((_CANDIDATES,) * 4).reshape(4, -1).T]
    columns, rows = sets[..., 0], sets[..., 1]
    misfit = _from_nose(np.dstack([ALIGNED.xy[rows, columns], height[rows, columns]])) - model["offsets"]
    confidence = -np.einsum("na,ab,nb->n", misfit, model["precision"], misfit) / 2
    best = sets[np.argmax(confidence + sum(region.at(sets[:, k]) for k, region in enumerate(regions)))]
    return lifted(
        view, best[_REGION] + regressed(part(model, "corners"), _around(unlike, best)).reshape(-1, 2)
    )


def _skin_map(view: View) -> np.ndarray:
    if view.color is None:
        return np.zeros(ALIGNED.shape, np.float32)
    return not_skin(view.color, view.relief.height > _BACKGROUND_MM)


def _from_nose(centres: np.ndarray) -> np.ndarray:
    """Return the (N, 9) offsets of (N, 4, 3) regions from the last."""
    return (centres[:, :3] - centres[:, 3:]).reshape(len(centres), -1)


def _around(unlike: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Return the skin map around the eyes and the mouth, and the layout, for (..., 4, 2) regions."""
    layout = (centres[..., :3, :] - centres[..., 3:, :]) / 30
    features = np.concatenate([patches(unlike[None], 15, 4)(centres[..., :3, :]), layout], axis=-1)
    return features.reshape(*centres.shape[:-2], -1).astype(np.float32)

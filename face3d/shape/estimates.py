"""What the shape, the image and a user's detector each say about the whole face, in the face map's frame."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np
from face3d_fusion import Estimate, fuse, read_texture, reconcile, widen_outliers

from face3d.core.camera import Photo
from face3d.core.detections import Detections
from face3d.core.names import MODEL_POINTS, Names
from face3d.core.transform import apply
from face3d.render.color_map import color_map
from face3d.render.height_map import Surface, sample
from face3d.render.projection import project_photo
from face3d.render.window import COLOR
from face3d.shape.expert import Prediction
from face3d.shape.face_map import FaceMap
from face3d.shape.landmarker import Images, colors_or_note

# The shape expert's errors are mean distances in three dimensions, and mostly lie along the surface.
_VARIANCE_PER_SQUARED_ERROR = 0.55
# Detectors and anatomists do not mean quite the same point by a name.
_DEFINITION_MM = 0.5
_LEAST_DETECTOR_SHARE = 0.005
_STEEPEST_SLOPE = 2.0
_AROUND_MM = 1.5 * np.array([[1, 0], [-1, 0], [0, 1], [0, -1], [0, 0]])[:, None]

# On simulated heads, pigment and shape agree exactly, so each expert is too sure of what only the other
# can see: the shape expert of the lips' border and the corners, the texture expert of bone and cartilage.
_UNSEEN_IN_SHAPE_MM = (
    (0.7, ("labiale", "crista", "upper_lip", "lower_lip")),
    (0.4, ("exocanthion", "endocanthion", "cheilion")),
)
_UNSEEN_IN_COLOR_MM = (
    (1.2, ("glabella", "nasion", "sellion", "bridge", "pronasale", "nose", "subnasale", "alar", "subalare")),
    (1.2, ("sublabiale", "pogonion", "gnathion", "jaw")),
    # Lashes and shadow hide where lids and lips meet, so portraits mark only where the white or red ends.
    (0.7, ("exocanthion", "endocanthion", "cheilion")),
)


class WholeFace(NamedTuple):
    """What all sources make of the whole face.

    Attributes
    ----------
    estimate : Estimate
    shares : (3, K) array
        Of the shape, the image and the detector.
    image : (rows, columns, 3) array, optional
        The colour map, if it shows the face.
    in_register : bool
        Whether that colour lies where the shape does.
    notes : tuple of str
        What was of no use.
    """

    estimate: Estimate
    shares: np.ndarray
    image: np.ndarray | None
    in_register: bool
    notes: tuple[str, ...]


def whole_face_estimate(surface: Surface, prediction: Prediction, images: Images) -> WholeFace:
    """Fuse the shape's estimate with the image's and a detector's."""
    shape, in_register = shape_estimate(prediction), False
    image, texture, notes = _read_color(surface, prediction, images) if images.texture else (None, None, ())
    if image is not None and texture:
        texture, in_register = reconcile(texture, shape, seems_infrared(image, surface, images.photo))
    elif image is not None:
        notes += ("The colour does not show the face, so it was not used.",)
    detected = detector_estimate(images.detections, prediction, shape) if images.detections else None
    fused = fuse(shape, texture, detected)
    if detected and np.median(fused.shares[2, shape.rows_of(detected.names)]) < _LEAST_DETECTOR_SHARE:
        notes += (
            "The 2D points were of no use on this face. Check their pixels, camera and scan_to_camera.",
        )
    estimate = fused.estimate.widened(prediction.expert.fused_gain)
    return WholeFace(estimate, fused.shares, image if texture else None, in_register, notes)


def _read_color(
    surface: Surface, prediction: Prediction, images: Images
) -> tuple[np.ndarray | None, Estimate | None, tuple[str, ...]]:
    """Return the colour map, where it shows the points, and a note if it cannot be drawn."""
    if reading := prediction.reading:
        return reading.image, reading.texture and _less_sure(reading.texture, prediction.names), ()
    read = partial(face_colors, surface, prediction.scan_to_head, prediction.seen, images.photo)
    image, notes = colors_or_note(read)
    return image, None if image is None else texture_estimate(image, prediction), notes


@cache
def _by_point(names: Names, table: tuple[tuple[float, tuple[str, ...]], ...]) -> np.ndarray:
    values = np.zeros(len(names))
    for value, prefixes in table:
        values[names.rows(*prefixes)] = value
    return values


def shape_variance(prediction: Prediction) -> np.ndarray:
    """Return the (K,) variance of a prediction's points, in each direction along the surface."""
    unseen_mm = _by_point(prediction.names, _UNSEEN_IN_SHAPE_MM)
    return _VARIANCE_PER_SQUARED_ERROR * prediction.errors**2 + unseen_mm**2


def shape_estimate(prediction: Prediction) -> Estimate:
    """Return where the shape expert puts the points. Brows are hair, which only an image shows."""
    seen, points = prediction.seen, prediction.points
    around = seen.window.pixels(points[:, :2] + _AROUND_MM).reshape(-1, 2)
    right, left, up, down, here = sample(seen.height, around).reshape(5, -1)
    slopes = np.c_[left - right, down - up] / (2 * _AROUND_MM.max())
    normals = np.c_[slopes.clip(-_STEEPEST_SLOPE, _STEEPEST_SLOPE), np.ones(len(points))]
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    normals[~(np.abs(here - points[:, 2]) < 5) | np.isnan(normals[:, 0])] = 0
    variance = prediction.expert.shape_gain * shape_variance(prediction)
    estimate = Estimate.on_surface(prediction.names, points, variance, normals)
    estimate.visible[prediction.names.rows("brow_")] = False
    return estimate


def face_colors(
    surface: Surface, scan_to_head: np.ndarray, seen: FaceMap, photo: Photo | None
) -> np.ndarray | None:
    """Return the colour map at a face map's pose: from the photograph, else from the scan, else None."""
    if photo is None:
        return color_map(surface, scan_to_head)
    return project_photo(photo, surface, scan_to_head, seen.height_on(COLOR))


def seems_infrared(image: np.ndarray, surface: Surface, photo: Photo | None) -> bool:
    """Tell whether a colour map is grey and was taken from where the depth was."""
    same_eye = surface.seen_from_origin and photo is not None and not photo.scan_to_camera[:3, 3].any()
    return same_eye and not (abs(image[..., 0] - image[..., 1]) > 0).any()


def texture_estimate(image: np.ndarray, prediction: Prediction) -> Estimate | None:
    """Read a colour map made at the prediction's pose, and its mirror image; None if it shows no face."""
    names, network = prediction.names, prediction.models.network("texture")
    direct, mirrored = (read_texture(view, network, names) for view in (image, image[:, ::-1]))
    if direct is None or mirrored is None:
        return None
    return _less_sure(direct.with_mirrored(mirrored, names.mirror_order), names, prediction.cleft_error_mm)


def _less_sure(texture: Estimate, names: Names, extra_mm: np.ndarray | float = 0.0) -> Estimate:
    unseen = _by_point(names, _UNSEEN_IN_COLOR_MM) ** 2 + extra_mm**2
    return texture.widened(1 + unseen / texture.variance)


def detector_estimate(detections: Detections, prediction: Prediction, shape: Estimate) -> Estimate:
    """Follow each 2D point's ray to the surface."""
    camera_to_head = prediction.scan_to_head @ np.linalg.inv(detections.scan_to_camera)
    eye, surface = camera_to_head[:3, 3], prediction.seen.points.reshape(-1, 3)
    rays = apply(camera_to_head, detections.camera.rays(detections.pixels)) - eye
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    names = tuple(MODEL_POINTS[index] for index in detections.indices)
    distances = np.einsum("kx,kx->k", shape.points[shape.rows_of(names)] - eye, rays)
    for number, ray in enumerate(rays):
        along = (surface - eye) @ ray
        met = along[np.sum((surface - eye) ** 2, axis=1) - along**2 < prediction.seen.window.step_mm**2]
        if len(met):
            distances[number] = np.mean(met[met < met.min() + 4])
    # Seen from the side, a pixel covers more of the map.
    pixel_mm = distances / detections.camera.fx / np.maximum(np.abs(rays[:, 2]), 0.3)
    variance = (detections.error_px * pixel_mm) ** 2 + _DEFINITION_MM**2
    return widen_outliers(Estimate.frontal(names, (eye + distances[:, None] * rays)[:, :2], variance), shape)
